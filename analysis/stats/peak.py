"""Where a count curve peaks, and whether it peaks at all."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

from pareidolab.analysis.stats.panel import Resampled, Values, interval

ALPHA = 0.05
GRID_STEPS = 801
# Stronger smoothing narrows the interval, but it then misses the peak of a lopsided curve too often.
SMOOTHING = 0.03
NO_PEAK = "no interior peak"


@dataclass(frozen=True)
class Peak:
    """In the factor's unit; NaN, with a note, where there is none."""

    peak_width: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    note: str = ""


def peak_position(positions: Values, curves: Values) -> Values:
    """The position at which each curve (..., levels) is highest, between the tested levels too.

    The means are smoothed lightly, by a penalty on their third derivative along the axis, which leaves
    a parabola as it is. A natural cubic spline joins them. No shape is assumed, but a lopsided curve
    still pulls the estimate toward its heavier side (docs/methods.md says how far).
    """
    grid = np.linspace(positions[0], positions[-1], GRID_STEPS)
    basis = CubicSpline(positions, _smoother(positions), bc_type="natural")(grid)
    smooth = curves @ basis.T
    # A flat top, as at the cap of 9, has its peak in the middle and not at an overshoot.
    top = np.isclose(curves, curves.max(axis=-1, keepdims=True), rtol=1e-9, atol=0)
    return np.where(top.sum(axis=-1) > 2, top @ positions / top.sum(axis=-1), grid[smooth.argmax(axis=-1)])


def _smoother(positions: Values) -> Values:
    step = np.median(np.diff(positions))
    derivative = identity = np.eye(len(positions))
    for order in (1, 2, 3):
        derivative = order * np.diff(derivative, axis=0) / (positions[order:] - positions[:-order])[:, None]
    return np.linalg.inv(identity + SMOOTHING * step**6 * derivative.T @ derivative).astype(float)


def peak_draws(curve: Resampled) -> Values:
    """The bootstrap's peaks as positions, spread by what the spacing of the levels leaves unknown.

    A spike at one level could peak anywhere halfway to its neighbours, however many images show it. So the
    draws are spread evenly over half a step each way, times the square of the share that the curve falls in a step.
    """
    best = int(np.clip(curve.observed.argmax(), 1, len(curve.levels) - 2))
    around = slice(best - 1, best + 2)
    fall = 1 - curve.observed[around].min() / curve.observed.max()
    step = np.diff(curve.positions[around]).mean()
    spread: Values = fall**2 * step * curve.dither
    return peak_position(curve.positions, curve.draws) + spread


def has_interior_peak(curve: Resampled) -> bool:
    """Whether the highest level lies above both ends, by one-sided t tests with bootstrap errors.

    They are Bonferroni-corrected for picking the best of the interior levels. How much a draw's people
    count overall says nothing about shape, so it is divided out.
    """
    best = int(curve.observed.argmax())
    shapes = curve.draws / np.maximum(curve.gain, 1e-9)[:, None]
    for end in (0, -1):
        rise = curve.observed[best] - curve.observed[end]
        error = np.std(shapes[:, best] - shapes[:, end])
        critical = special.stdtrit(min(curve.df[best], curve.df[end]), 1 - ALPHA / (len(curve.levels) - 2))
        if rise <= critical * error + 1e-9:
            return False
    return True


def find_peak(curve: Resampled) -> Peak:
    if len(curve.levels) < 3:
        return Peak(note="fewer than three widths")
    if curve.df.min() < 1:
        return Peak(note="too few images to tell")
    if not has_interior_peak(curve):
        return Peak(note=NO_PEAK)
    estimate = float(peak_position(curve.positions, curve.observed))
    low, high = interval(peak_draws(curve))
    return Peak(*curve.factor.level_at([estimate, min(low, estimate), max(high, estimate)]).tolist())
