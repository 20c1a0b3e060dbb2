"""Estimates where a curve peaks, with a 95% interval.

A level is a value of the factor, in its unit. A position is where a level lies on the factor's axis. On a log axis,
the position is log2 of the level. All calculations use positions, and the results are converted back to levels.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

from pareidolab.analysis.stats.peaks.bootstrapped import BootstrappedCurve
from pareidolab.analysis.stats.peaks.bumps import find_bumps, rules_out_a_peak
from pareidolab.analysis.stats.score_matrix import Values, interval

GRID_STEPS = 401
# The smoothing distance, as a share of a bump's half width. More smoothing would narrow the interval, but would
# increase the bias for an asymmetric bump.
SMOOTHING = 0.28
# The interval is extended by this multiple of the estimated bias, and the draws are jittered by up to this share of a
# step. Both values were chosen on simulated studies, with other seeds than those that the benchmark reports.
BIAS_ALLOWANCE = 1.2
JITTER_IN_STEPS = 0.8
# The half width at half maximum of a Gaussian.
HALF_WIDTH_IN_SD = math.sqrt(2 * math.log(2))
# A gap between two neighbouring levels is wide if it is more than this many times the median step.
WIDE_GAP_IN_STEPS = 3
# On a log axis, a gap up to the first size is never wide, and a gap above the second size is always wide.
NEVER_WIDE_OCTAVES = 1.5
ALWAYS_WIDE_OCTAVES = 2.5
NO_PEAK = "no interior peak"
TOO_LITTLE = "too little data to tell"


class Verdict(Enum):
    """What a curve's data show about its peak."""

    # There is one peak, and nothing qualifies it.
    CLEAR = auto()
    # There is a peak, but it is beside a wide gap, is one of several, or is lower than an end of the curve.
    QUALIFIED = auto()
    # The data rule out a peak between the ends of the range.
    ABSENT = auto()
    # The data neither show a peak nor rule one out.
    UNDETERMINED = auto()
    # The design does not allow a peak to be estimated.
    NOT_ESTIMABLE = auto()


@dataclass(frozen=True)
class Peak:
    """The level at which a curve peaks (`peak_width`) with its 95% interval, and the curve's `height` there.

    If there is no peak, the numbers are NaN. `note` explains the `verdict` to a reader, unless the peak is clear.
    """

    peak_width: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    height: float = math.nan
    note: str = ""
    verdict: Verdict = Verdict.NOT_ESTIMABLE

    def as_row(self) -> dict[str, float | str]:
        """Returns the columns that a table of peaks has."""
        return {name: value for name, value in vars(self).items() if name != "verdict"}


@dataclass(frozen=True)
class Spline:
    """A cubic spline through smoothed means. `basis @ means` gives its values on a fine `grid` of positions.

    The smoothed means m minimise |m − means|² + smoothing⁶ |D m|², where D takes the third derivative. This is
    Whittaker smoothing. The third derivative of a parabola is zero, so the penalty leaves a parabolic peak unchanged.
    """

    positions: Values
    grid: Values
    basis: Values

    @classmethod
    def over(cls, positions: Values, bump: slice, smoothing: float) -> "Spline":
        """Returns the spline whose grid covers the bump. `smoothing` is a distance along the axis."""
        grid, interpolation, penalty = _spline_matrices(tuple(positions), positions[bump][0], positions[bump][-1])
        smoother = np.linalg.inv(np.eye(len(positions)) + smoothing**6 * penalty)
        return cls(positions, grid, interpolation @ smoother)

    def peak_position(self, curves: Values) -> Values:
        """Returns the position at which the spline is highest, for each of the `curves` (..., levels)."""
        return np.asarray(self.grid[(curves @ self.basis.T).argmax(axis=-1)])

    def half_widths(self, curve: Values) -> tuple[float, float]:
        """Returns the distances to the left and right of the peak at which the spline has fallen halfway, or ends."""
        smooth = self.basis @ curve
        top = int(smooth.argmax())
        is_low = smooth < (smooth.max() + smooth.min()) / 2
        # The appended True stops the search at the end of the grid.
        steps_left = int(np.append(is_low[top::-1], True).argmax())
        steps_right = int(np.append(is_low[top:], True).argmax())
        step = self.grid[1] - self.grid[0]
        return steps_left * step, steps_right * step


@lru_cache(maxsize=256)
def _spline_matrices(tested: tuple[float, ...], start: float, end: float) -> tuple[Values, Values, Values]:
    """Returns the grid, the weights that interpolate from the `tested` positions onto it, and the penalty matrix.

    They are cached because they are the same for all participants.
    """
    positions = np.array(tested)
    derivative = identity = np.eye(len(positions))
    for order in (1, 2, 3):
        derivative = order * np.diff(derivative, axis=0) / (positions[order:] - positions[:-order])[:, None]
    grid = np.linspace(start, end, GRID_STEPS)
    return grid, CubicSpline(positions, identity, bc_type="natural")(grid), derivative.T @ derivative


def fitted_spline(positions: Values, observed: Values, bump: slice) -> Spline:
    """Returns a spline whose smoothing is proportional to the bump's width, so it suits any spacing of the levels."""
    step = float(np.median(np.diff(positions[bump])))
    spline = Spline.over(positions, bump, step / 2)
    # The width is measured on the spline, which depends on the width. So both are updated twice.
    for _ in range(2):
        half_width = max(float(np.mean(spline.half_widths(observed))), 1e-9)
        # Closer levels give a narrower interval, in which a bias would matter more. So they are smoothed less.
        reduction = min(1.0, 2 * step / half_width) ** (1 / 5)
        spline = Spline.over(positions, bump, SMOOTHING * half_width * reduction)
    return spline


def peak_draws(curve: BootstrappedCurve, spline: Spline) -> Values:
    """Returns the position of the peak in each bootstrap sample."""
    top = int(np.clip((spline.basis @ curve.observed).argmax(), 1, GRID_STEPS - 2))
    deviations = curve.shape_draws - curve.observed
    slope_weights = spline.basis[top + 1] - spline.basis[top - 1]
    scale = _bootstrap_scale(curve, deviations, slope_weights)
    peaks = spline.peak_position(curve.observed + scale * deviations)
    draws: Values = peaks + _jitter_range(curve, spline.grid[top]) * curve.jitter
    return draws


def _bootstrap_scale(curve: BootstrappedCurve, deviations: Values, slope_weights: Values) -> float:
    """Returns the factor by which to multiply the bootstrap samples' `deviations` from the observed curve.

    Resampling both participants and images counts the trial noise three times. The factor corrects this. It gives
    the spline's slope at the peak, `slope_weights @ means`, a bootstrap interval as wide as its t interval.
    """
    spread = curve.spread
    image_df = spread.image_df / len(slope_weights) * np.sum(slope_weights**2) ** 2 / np.sum(slope_weights**4)
    variance, df = spread.of_sum(
        lambda covariance: slope_weights @ covariance @ slope_weights,
        spread.people_df * curve.evenness,
        max(1.0, image_df),
    )
    target_sd = math.sqrt(max(float(variance), 0)) * special.stdtrit(df, 0.975) / special.ndtri(0.975)
    bootstrap_sd = float(np.std(deviations @ slope_weights))
    return float(target_sd / max(bootstrap_sd, 1e-12))


def _jitter_range(curve: BootstrappedCurve, peak_position: float) -> float:
    """Returns the distance over which the bootstrap peaks are spread, because only some levels were tested.

    If the curve is high at only one level, its true peak could be anywhere up to halfway to the neighbouring levels,
    however many images were shown. The distance is most of a step, times the square of the share by which the curve
    falls in one step from its peak.
    """
    nearest = int(np.clip(np.abs(curve.positions - peak_position).argmin(), 1, len(curve.positions) - 2))
    neighbourhood = slice(nearest - 1, nearest + 2)
    heights = curve.observed[neighbourhood] - min(curve.observed.min(), 0)
    fall = 1 - heights.min() / heights.max()
    step = np.diff(curve.positions[neighbourhood]).mean()
    return float(JITTER_IN_STEPS * fall**2 * step)


def _smoothing_bias(spline: Spline, observed: Values) -> float:
    """Returns how far the spline moves the peak of an asymmetric bump. A positive bias is to the right.

    The bias is measured on a curve with a known peak: two half Gaussians as wide as the two sides of this bump.
    """
    peak = float(spline.peak_position(observed))
    left_sd, right_sd = (max(width, 1e-6) / HALF_WIDTH_IN_SD for width in spline.half_widths(observed))
    offsets = spline.positions - peak
    known_curve = np.exp(-0.5 * (offsets / np.where(offsets < 0, left_sd, right_sd)) ** 2)
    return float(spline.peak_position(known_curve)) - peak


def _peak_in(curve: BootstrappedCurve, bump: slice) -> Peak:
    """Returns the peak of one bump. It is the spline's maximum, unless the top is flat or is beside a wide gap."""
    positions, observed = curve.positions, curve.observed
    spline = fitted_spline(positions, observed, bump)
    estimate = float(spline.peak_position(observed))
    height = float(np.max(spline.basis @ observed))
    low, high = interval(peak_draws(curve, spline))
    # Extend the interval on the side that is opposite to the bias.
    bias = BIAS_ALLOWANCE * _smoothing_bias(spline, observed)
    low, high = low - max(bias, 0), high - min(bias, 0)

    is_highest = np.isclose(observed[bump], observed[bump].max(), rtol=1e-9, atol=0)
    highest_levels = bump.start + np.flatnonzero(is_highest)
    highest = int(highest_levels[0])
    if len(highest_levels) > 2:
        # The spline overshoots at the edges of a flat top, such as a ceiling of 9 faces. So use the middle of the top.
        estimate, height = float(positions[highest_levels].mean()), float(observed[highest])
        low, high = min(low, positions[highest]), max(high, positions[highest_levels[-1]])

    note = ""
    gaps = [
        (start, end) for start, end in _wide_gaps(curve) if start < estimate < end or positions[highest] in (start, end)
    ]
    if gaps:
        # There are no data inside a wide gap, so the estimate stays at a tested level and the interval is extended.
        estimate, height = float(positions[highest]), float(observed[highest])
        gap_start, gap_end = gaps[0][0], gaps[-1][1]
        low = min(low, positions[max(highest - 1, 0)])
        high = max(high, gap_end, positions[min(highest + 1, len(positions) - 1)])
        first, last = curve.factor.level_at([gap_start, gap_end])
        note = (
            "that is the tested level with the highest mean, and the peak may lie anywhere in the wide gap from "
            f"{first:g} to {last:g}"
        )
    limits = np.clip([min(low, estimate), max(high, estimate)], positions[0], positions[-1])
    level, low, high = curve.factor.level_at([estimate, *limits]).tolist()
    return Peak(level, low, high, height, note, Verdict.QUALIFIED if gaps else Verdict.CLEAR)


def _wide_gaps(curve: BootstrappedCurve) -> list[tuple[float, float]]:
    """Returns the positions of each two neighbouring levels that are too far apart to interpolate between."""
    positions = curve.positions
    steps = np.diff(positions)
    is_wide = steps > WIDE_GAP_IN_STEPS * np.percentile(steps, 50, method="lower")
    if curve.factor.scale == "log":
        is_wide = (is_wide & (steps > NEVER_WIDE_OCTAVES)) | (steps > ALWAYS_WIDE_OCTAVES)
    return [(positions[index], positions[index + 1]) for index in np.flatnonzero(is_wide)]


def find_maxima(curve: BootstrappedCurve) -> list[Peak]:
    """Returns every maximum that a significant dip separates from the others, from the lowest level to the highest."""
    if len(curve.levels) < 3 or not curve.is_replicated:
        return []
    return [_peak_in(curve, bump) for bump in find_bumps(curve)]


def highest_of(curve: BootstrappedCurve, maxima: list[Peak]) -> Peak:
    """Returns the highest of the curve's `maxima`. If there are none, the result's note gives the reason."""
    if len(curve.levels) < 3:
        return Peak(note="fewer than three levels")
    if not maxima and curve.is_replicated and rules_out_a_peak(curve):
        return Peak(note=NO_PEAK, verdict=Verdict.ABSENT)
    if not maxima:
        return Peak(note=TOO_LITTLE, verdict=Verdict.UNDETERMINED)
    peak = max(maxima, key=lambda maximum: maximum.height)
    notes = [peak.note] if peak.verdict is Verdict.QUALIFIED else []
    if len(maxima) > 1:
        notes.append(f"the highest of {len(maxima)} maxima")
    ends = curve.observed[[0, -1]]
    if ends.max() > peak.height:
        higher_end = "first" if ends[0] > ends[1] else "last"
        notes.append(f"the curve is higher still at its {higher_end} level")
    return replace(peak, note="; ".join(notes), verdict=Verdict.QUALIFIED if notes else Verdict.CLEAR)


def find_peak(curve: BootstrappedCurve) -> Peak:
    """Returns the curve's highest significant maximum, or a note on why it has none."""
    return highest_of(curve, find_maxima(curve))
