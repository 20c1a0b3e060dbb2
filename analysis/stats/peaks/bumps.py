"""Where a curve reliably rises and then falls."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pareidolab.analysis.stats.panel import Values, ratio
from pareidolab.analysis.stats.peaks.resampled import Resampled

ALPHA = 0.05
# Neighbouring levels are also averaged, over these shares of the range, which helps where they are close.
BLURS = (0.0, 1 / 24, 1 / 12)
# A curve has no peak if none can be higher, above the ends, than this share of its maximum.
NEGLIGIBLE_HUMP = 1 / 3
FEW_UNITS = 3


@dataclass(frozen=True)
class Comparisons:
    """[i, j] is level j less level i."""

    difference: Values
    error: Values
    df: Values

    @classmethod
    def of(cls, curve: Resampled, blur: float) -> "Comparisons":
        kernel = _kernel(curve.positions, blur)

        def of_differences(covariance: Values) -> Values:
            blurred = kernel @ covariance @ kernel.T
            return np.asarray(np.add.outer(np.diag(blurred), np.diag(blurred)) - 2 * blurred)

        # A pair of levels has only its own images.
        image_df = max(1.0, 2 * curve.spread.image_df / len(kernel) / np.mean(np.sum(kernel**2, axis=1)))
        variance, df = curve.spread.of_sum(of_differences, curve.spread.people_df, image_df)
        # A few whole numbers can be alike by chance, so their own scatter is no measure of their error.
        if (typical := of_differences(curve.covariance_of_draws).mean()) > 1e-18:
            variance = np.maximum(variance, typical * min(1, FEW_UNITS / curve.units))
            df = np.minimum(df, max(1, 2 * curve.units - 2))
        means = kernel @ curve.observed
        return cls(-np.subtract.outer(means, means), np.sqrt(np.maximum(variance, 0)), df)

    def is_higher(self, alpha: float) -> NDArray[np.bool_]:
        t = np.nan_to_num(ratio(self.difference, self.error + 1e-12))
        higher = t > -special.ndtri(alpha)
        higher[higher] = special.stdtr(self.df[higher], -t[higher]) < alpha
        return np.asarray(higher & (self.difference > 1e-9))


def _kernel(positions: Values, blur: float) -> Values:
    """A Gaussian one, which cannot give a curve more bumps than it has."""
    width = max(blur * np.ptp(positions), 1e-9)
    weights = np.exp(-0.5 * (np.subtract.outer(positions, positions) / width) ** 2)
    kernel: Values = weights / weights.sum(axis=1, keepdims=True)
    return kernel


def find_bumps(curve: Resampled) -> list[slice]:
    """The stretches of levels, from one dip to the next, that each hold a reliable maximum."""
    # Pairs of levels overlap, so they are worth fewer tests than there are.
    alpha = ALPHA / max(1.0, (len(curve.levels) - 2) ** 1.65)
    found = [(_tops(Comparisons.of(curve, blur).is_higher(alpha), blur, curve), blur) for blur in BLURS]
    tops, blur = max(reversed(found), key=lambda candidate: len(candidate[0]))
    means = _kernel(curve.positions, blur) @ curve.observed
    edges = [0, *tops, len(means) - 1]
    dips = [start + int(means[start : end + 1].argmin()) for start, end in pairwise(edges)]
    # The outer stretches go on to the ends, unless the curve climbs above its top there.
    if tops and means[: dips[0] + 1].max() < means[tops[0]]:
        dips[0] = 0
    if tops and means[dips[-1] :].max() < means[tops[-1]]:
        dips[-1] = len(means) - 1
    return [slice(start, end + 1) for start, end in pairwise(dips)]


def _tops(is_higher: NDArray[np.bool_], blur: float, curve: Resampled) -> list[int]:
    """Walks along the curve, in turn for the first reliable rise and the first reliable fall."""
    means = _kernel(curve.positions, blur) @ curve.observed
    tops: list[int] = []
    since, has_risen = 0, False
    for level in range(1, len(means)):
        if not has_risen and is_higher[since:level, level].any():
            since, has_risen = level, True
        elif has_risen and is_higher[level, since:level].any():
            tops.append(since + int(means[since:level].argmax()))
            since, has_risen = level, False
    return tops


def rules_out_a_peak(curve: Resampled) -> bool:
    """Whether the data show that there is none, and do not merely fail to show one."""
    pairs = Comparisons.of(curve, BLURS[1])
    ends = [0, -1]
    at_most = pairs.difference[ends] + special.stdtrit(pairs.df[ends], 1 - ALPHA) * pairs.error[ends]
    is_low = at_most.min(axis=0).max() <= NEGLIGIBLE_HUMP * np.abs(curve.observed).max()
    return bool(is_low) and not _hints_at_a_bump(curve)


def _hints_at_a_bump(curve: Resampled) -> bool:
    """A marked rise and fall that passes an uncorrected test. It may lie far below one end of the curve."""
    pairs = Comparisons.of(curve, BLURS[0])
    is_marked = pairs.is_higher(ALPHA) & (pairs.difference > NEGLIGIBLE_HUMP * np.abs(curve.observed))
    return bool((np.triu(is_marked).any(axis=0) & np.tril(is_marked).any(axis=0)).any())
