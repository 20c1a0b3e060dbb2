"""Finds the bumps of a curve. A bump is a range of levels in which the curve rises and then falls significantly."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.peaks.bootstrapped import BootstrappedCurve
from pareidolab.analysis.stats.score_matrix import Values, ratio

# The SDs of the smoothing kernels, as shares of the tested range. Smoothing adds power if levels are close together.
BLURS = (0.0, 1 / 24, 1 / 12)
# A peak is negligible if it exceeds the ends of the curve by no more than this share of the curve's maximum.
NEGLIGIBLE_HEIGHT = 1 / 3
# With up to this many observations at a level, no pair of levels may have less than the mean variance of all pairs.
FEW_OBSERVATIONS = 3


@dataclass(frozen=True)
class LevelComparisons:
    """The t tests between all pairs of levels. In each matrix, entry [i, j] is about level j minus level i."""

    difference: Values
    standard_error: Values
    df: Values

    @classmethod
    def of(cls, curve: BootstrappedCurve, blur: float) -> "LevelComparisons":
        """Compares all pairs of levels, after smoothing the curve by one of the `BLURS`."""
        kernel = _smoothing_kernel(curve.positions, blur)

        def variance_of_differences(covariance: Values) -> Values:
            """Returns Var(j − i) = Var(i) + Var(j) − 2 Cov(i, j) for all pairs of smoothed means."""
            smoothed = kernel @ covariance @ kernel.T
            return np.asarray(np.add.outer(np.diag(smoothed), np.diag(smoothed)) - 2 * smoothed)

        # A comparison gets degrees of freedom only from the images of the levels that enter it.
        image_df = max(1.0, 2 * curve.spread.image_df / len(kernel) / np.mean(np.sum(kernel**2, axis=1)))
        variance, df = curve.spread.of_sum(variance_of_differences, curve.spread.people_df, image_df)
        # A few counts can be equal by chance, and their variance is then far too low. So it has a lower limit.
        typical_variance = variance_of_differences(curve.covariance_of_draws).mean()
        if typical_variance > 1e-18:
            variance = np.maximum(variance, typical_variance * min(1, FEW_OBSERVATIONS / curve.fewest_observations))
            df = np.minimum(df, max(1, 2 * curve.fewest_observations - 2))
        means = kernel @ curve.observed
        return cls(-np.subtract.outer(means, means), np.sqrt(np.maximum(variance, 0)), df)

    def is_higher(self, alpha: float) -> NDArray[np.bool_]:
        """Returns a matrix whose entry [i, j] is True if level j is higher than level i in a one-sided test."""
        t = np.nan_to_num(ratio(self.difference, self.standard_error + 1e-12))
        # The t distribution is slow to compute, so it is used only for the pairs that pass the more lenient z test.
        passes = t > -special.ndtri(alpha)
        passes[passes] = special.stdtr(self.df[passes], -t[passes]) < alpha
        return np.asarray(passes & (self.difference > 1e-9))


def _smoothing_kernel(positions: Values, blur: float) -> Values:
    """Returns smoothing weights (levels, levels). They are Gaussian, because that cannot add a bump to a curve."""
    return _shared_kernel(tuple(positions.tolist()), blur)


@lru_cache(maxsize=32)
def _shared_kernel(positions: tuple[float, ...], blur: float) -> Values:
    """All participants have the same levels, so each kernel is computed once. It must not be changed."""
    width = max(blur * np.ptp(positions), 1e-9)
    weights = np.exp(-0.5 * (np.subtract.outer(positions, positions) / width) ** 2)
    kernel: Values = weights / weights.sum(axis=1, keepdims=True)
    return kernel


def find_bumps(curve: BootstrappedCurve) -> list[slice]:
    """Returns a slice of the levels for each significant maximum, from the minimum before it to the one after it."""
    # The pairs share levels, so their tests are correlated. The correction is thus for fewer tests than there are.
    alpha = ALPHA / max(1.0, (len(curve.levels) - 2) ** 1.65)
    maxima_by_blur = {blur: _significant_maxima(curve, blur, alpha) for blur in BLURS}
    # Use the smoothing that finds the most maxima. In a tie, use the strongest smoothing.
    best_blur = max(reversed(BLURS), key=lambda blur: len(maxima_by_blur[blur]))
    maxima = maxima_by_blur[best_blur]
    means = _smoothing_kernel(curve.positions, best_blur) @ curve.observed
    edges = [0, *maxima, len(means) - 1]
    minima = [start + int(means[start : end + 1].argmin()) for start, end in pairwise(edges)]
    # The first and last bumps extend to the ends of the curve, unless the curve climbs above their maximum there.
    if maxima and means[: minima[0] + 1].max() < means[maxima[0]]:
        minima[0] = 0
    if maxima and means[minima[-1] :].max() < means[maxima[-1]]:
        minima[-1] = len(means) - 1
    return [slice(start, end + 1) for start, end in pairwise(minima)]


def _significant_maxima(curve: BootstrappedCurve, blur: float, alpha: float) -> list[int]:
    """Returns the indices of the levels at which the smoothed curve has a significant maximum.

    It goes along the curve, and looks alternately for the next significant rise and the next significant fall.
    """
    is_higher = LevelComparisons.of(curve, blur).is_higher(alpha)
    means = _smoothing_kernel(curve.positions, blur) @ curve.observed
    maxima: list[int] = []
    last_turn, has_risen = 0, False
    for level in range(1, len(means)):
        if not has_risen and is_higher[last_turn:level, level].any():
            last_turn, has_risen = level, True
        elif has_risen and is_higher[level, last_turn:level].any():
            maxima.append(last_turn + int(means[last_turn:level].argmax()))
            last_turn, has_risen = level, False
    return maxima


def rules_out_a_peak(curve: BootstrappedCurve) -> bool:
    """Returns whether the data are evidence against a peak, which is more than failing to show a peak.

    This is an equivalence test. By its one-sided upper confidence limit, no level may exceed both ends of the curve
    by more than a negligible height. The curve must also show no sign of a lower bump.
    """
    pairs = LevelComparisons.of(curve, BLURS[1])
    ends = [0, -1]
    upper_limits = pairs.difference[ends] + special.stdtrit(pairs.df[ends], 1 - ALPHA) * pairs.standard_error[ends]
    highest_above_both_ends = upper_limits.min(axis=0).max()
    is_negligible = highest_above_both_ends <= NEGLIGIBLE_HEIGHT * np.abs(curve.observed).max()
    return bool(is_negligible) and not _has_uncorrected_bump(curve)


def _has_uncorrected_bump(curve: BootstrappedCurve) -> bool:
    """Returns whether a large rise and fall pass uncorrected tests. The bump may be far below an end of the curve."""
    pairs = LevelComparisons.of(curve, BLURS[0])
    is_clearly_higher = pairs.is_higher(ALPHA) & (pairs.difference > NEGLIGIBLE_HEIGHT * np.abs(curve.observed))
    exceeds_an_earlier_level = np.triu(is_clearly_higher).any(axis=0)
    exceeds_a_later_level = np.tril(is_clearly_higher).any(axis=0)
    return bool((exceeds_an_earlier_level & exceeds_a_later_level).any())
