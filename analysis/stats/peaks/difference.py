"""How far apart two curves peak."""

import math
from dataclasses import dataclass

import numpy as np

from pareidolab.analysis.stats.panel import Values, interval
from pareidolab.analysis.stats.peaks.bumps import find_bumps
from pareidolab.analysis.stats.peaks.locating import find_peak, fitted_spline, peak_draws
from pareidolab.analysis.stats.peaks.resampled import Resampled


@dataclass(frozen=True)
class PeakDifference:
    """The second curve's peak less the first's, as a distance along the axis; NaN unless each has one peak."""

    first_peak: float
    second_peak: float
    octaves: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p_peak: float = math.nan


def peak_difference(first: Resampled, second: Resampled) -> PeakDifference:
    peaks = find_peak(first), find_peak(second)
    levels = peaks[0].peak_width, peaks[1].peak_width
    if any(peak.note for peak in peaks):
        return PeakDifference(*levels)
    draws = _draws(second) - _draws(first)
    smaller_side = min(np.sum(draws <= 0), np.sum(draws >= 0))
    p = min(1.0, 2 * (smaller_side + 1) / (len(draws) + 1))
    return PeakDifference(*levels, float(np.diff(first.factor.position(levels))[0]), *interval(draws), float(p))


def _draws(curve: Resampled) -> Values:
    (bump,) = find_bumps(curve)
    return peak_draws(curve, fitted_spline(curve.positions, curve.observed, bump))
