"""Where a curve peaks, with an interval."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

from pareidolab.analysis.stats.panel import Values, interval
from pareidolab.analysis.stats.peaks.bumps import find_bumps, rules_out_a_peak
from pareidolab.analysis.stats.peaks.resampled import Resampled

GRID_STEPS = 401
# Of a bump's half width. More would narrow the interval, and pull a lopsided curve's peak further off.
SMOOTHING = 0.28
# These two were chosen on simulated studies, with other seeds than those that the benchmark reports.
PULL_ALLOWED = 1.2
DITHER = 0.8
HALF_WIDTH_IN_SD = math.sqrt(2 * math.log(2))
WIDE_GAP_IN_STEPS = 3
# On a log axis no gap is wide below the first, and every gap is above the second.
WIDE_GAP_OCTAVES = (1.5, 2.5)
NO_PEAK = "no interior peak"
TOO_LITTLE = "too little data to tell"


@dataclass(frozen=True)
class Peak:
    """In the factor's unit; NaN, with a note, where there is none."""

    peak_width: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    height: float = math.nan
    note: str = ""


@dataclass(frozen=True)
class Spline:
    """A cubic through means that are smoothed by a penalty on their third derivative, which spares a parabola."""

    positions: Values
    grid: Values
    basis: Values

    @classmethod
    def over(cls, positions: Values, bump: slice, reach: float) -> "Spline":
        grid, interpolation, penalty = _spline_matrices(tuple(positions), positions[bump][0], positions[bump][-1])
        return cls(positions, grid, interpolation @ np.linalg.inv(np.eye(len(positions)) + reach**6 * penalty))

    def top_of(self, curves: Values) -> Values:
        """The position at which each of (..., levels) is highest."""
        return np.asarray(self.grid[(curves @ self.basis.T).argmax(axis=-1)])

    def half_widths(self, curve: Values) -> tuple[float, float]:
        """How far below and above its top the curve has fallen halfway, or has ended."""
        smooth = self.basis @ curve
        top = int(smooth.argmax())
        is_low = smooth < (smooth.max() + smooth.min()) / 2
        below, above = (int(np.append(side, True).argmax()) for side in (is_low[top::-1], is_low[top:]))
        step = self.grid[1] - self.grid[0]
        return below * step, above * step


@lru_cache(maxsize=256)
def _spline_matrices(levels: tuple[float, ...], start: float, end: float) -> tuple[Values, Values, Values]:
    """Returns the grid, the weights that interpolate onto it, and the penalty. All participants share them."""
    positions = np.array(levels)
    derivative = identity = np.eye(len(positions))
    for order in (1, 2, 3):
        derivative = order * np.diff(derivative, axis=0) / (positions[order:] - positions[:-order])[:, None]
    grid = np.linspace(start, end, GRID_STEPS)
    return grid, CubicSpline(positions, identity, bc_type="natural")(grid), derivative.T @ derivative


def fitted_spline(positions: Values, observed: Values, bump: slice) -> Spline:
    """The smoothing follows the bump's own width, and so holds at any spacing of the levels."""
    step = float(np.median(np.diff(positions[bump])))
    spline = Spline.over(positions, bump, step / 2)
    for _ in range(2):
        half_width = max(float(np.mean(spline.half_widths(observed))), 1e-9)
        # Closer levels give a narrower interval, which leaves less room for the smoothing's pull.
        closeness = min(1.0, 2 * step / half_width) ** (1 / 5)
        spline = Spline.over(positions, bump, SMOOTHING * half_width * closeness)
    return spline


def peak_draws(curve: Resampled, spline: Spline) -> Values:
    """The bootstrap's peaks, as positions.

    Resampling both people and images counts trial noise three times, so the draws are first scaled to the slope's
    true error. A spike at one level could peak anywhere halfway to its neighbours, however many images show it. So
    they are then spread over most of a step, times the square of the share that the curve falls in a step.
    """
    top = int(np.clip((spline.basis @ curve.observed).argmax(), 1, GRID_STEPS - 2))
    slope = spline.basis[top + 1] - spline.basis[top - 1]
    spread, departures = curve.spread, curve.shape_draws - curve.observed
    image_df = max(1.0, spread.image_df / len(slope) * np.sum(slope**2) ** 2 / np.sum(slope**4))
    variance, df = spread.of_sum(
        lambda covariance: slope @ covariance @ slope, spread.people_df * curve.evenness, image_df
    )
    wanted = math.sqrt(max(float(variance), 0)) * special.stdtrit(df, 0.975) / special.ndtri(0.975)
    scale = wanted / max(float(np.std(departures @ slope)), 1e-12)

    nearest = int(np.clip(np.abs(curve.positions - spline.grid[top]).argmin(), 1, len(slope) - 2))
    around = slice(nearest - 1, nearest + 2)
    heights = curve.observed[around] - min(curve.observed.min(), 0)
    fall, step = 1 - heights.min() / heights.max(), np.diff(curve.positions[around]).mean()
    draws: Values = spline.top_of(curve.observed + scale * departures) + DITHER * fall**2 * step * curve.dither
    return draws


def _pull(spline: Spline, observed: Values) -> float:
    """How far the spline would miss the top of two half Gaussians that are as wide as this bump's two sides."""
    top = float(spline.top_of(observed))
    below, above = (max(width, 1e-6) / HALF_WIDTH_IN_SD for width in spline.half_widths(observed))
    offsets = spline.positions - top
    return float(spline.top_of(np.exp(-0.5 * (offsets / np.where(offsets < 0, below, above)) ** 2))) - top


def _peak_in(curve: Resampled, bump: slice) -> Peak:
    positions, observed = curve.positions, curve.observed
    spline = fitted_spline(positions, observed, bump)
    estimate, height, note = float(spline.top_of(observed)), float(np.max(spline.basis @ observed)), ""
    low, high = interval(peak_draws(curve, spline))
    pull = PULL_ALLOWED * _pull(spline, observed)
    low, high = low - max(pull, 0), high - min(pull, 0)

    highest = bump.start + np.flatnonzero(np.isclose(observed[bump], observed[bump].max(), rtol=1e-9, atol=0))
    best = int(highest[0])
    if len(highest) > 2:
        # A flat top, as at the cap of 9, has its peak in the middle and not at an overshoot.
        estimate, height = float(positions[highest].mean()), float(observed[best])
        low, high = min(low, positions[best]), max(high, positions[highest[-1]])
    gaps = [
        (start, end) for start, end in _wide_gaps(curve) if start < estimate < end or positions[best] in (start, end)
    ]
    if gaps:
        estimate, height = float(positions[best]), float(observed[best])
        low, high = (
            min(low, positions[max(best - 1, 0)]),
            max(high, gaps[-1][1], positions[min(best + 1, len(positions) - 1)]),
        )
        first, last = curve.factor.level_at([gaps[0][0], gaps[-1][1]])
        note = (
            f"that is the highest tested level, and the peak may lie anywhere in the wide gap from {first:g} to "
            f"{last:g}"
        )
    ends = np.clip([min(low, estimate), max(high, estimate)], positions[0], positions[-1])
    level, low, high = curve.factor.level_at([estimate, *ends]).tolist()
    return Peak(level, low, high, height, note)


def _wide_gaps(curve: Resampled) -> list[tuple[float, float]]:
    positions = curve.positions
    steps = np.diff(positions)
    is_wide = steps > WIDE_GAP_IN_STEPS * np.percentile(steps, 50, method="lower")
    if curve.factor.scale == "log":
        is_wide = (is_wide & (steps > min(WIDE_GAP_OCTAVES))) | (steps > max(WIDE_GAP_OCTAVES))
    return [(positions[index], positions[index + 1]) for index in np.flatnonzero(is_wide)]


def find_maxima(curve: Resampled) -> list[Peak]:
    """Every maximum that a reliable dip separates from the others, in order."""
    can_peak = len(curve.levels) >= 3 and curve.is_replicated
    return [_peak_in(curve, bump) for bump in find_bumps(curve)] if can_peak else []


def highest_of(curve: Resampled, maxima: list[Peak]) -> Peak:
    if len(curve.levels) < 3:
        return Peak(note="fewer than three levels")
    if not maxima:
        return Peak(note=NO_PEAK if curve.is_replicated and rules_out_a_peak(curve) else TOO_LITTLE)
    peak = max(maxima, key=lambda own: own.height)
    notes = [peak.note, f"the highest of {len(maxima)} maxima" * (len(maxima) > 1)]
    ends = curve.observed[[0, -1]]
    if ends.max() > peak.height:
        notes.append(f"the curve is higher still at its {'first' if ends[0] > ends[1] else 'last'} level")
    return Peak(peak.peak_width, peak.ci_low, peak.ci_high, peak.height, "; ".join(filter(None, notes)))


def find_peak(curve: Resampled) -> Peak:
    return highest_of(curve, find_maxima(curve))
