"""Estimates and tests the distance between the peaks of two curves."""

import math
from dataclasses import dataclass

import numpy as np

from pareidolab.analysis.stats.peaks.bootstrapped import BootstrappedCurve
from pareidolab.analysis.stats.peaks.bumps import find_bumps
from pareidolab.analysis.stats.peaks.locating import Verdict, find_peak, fitted_spline, peak_draws
from pareidolab.analysis.stats.score_matrix import Values, interval


@dataclass(frozen=True)
class PeakDifference:
    """The peaks of two curves in the factor's unit, and the second peak minus the first.

    The difference, `octaves`, is a distance along the factor's axis, so it is in octaves only on a log axis. The
    difference, its 95% interval and its p value are NaN unless each curve has one clear peak.
    """

    first_peak: float
    second_peak: float
    octaves: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p_peak: float = math.nan


def peak_difference(first: BootstrappedCurve, second: BootstrappedCurve) -> PeakDifference:
    """Returns the difference between the two peaks, with a bootstrap interval and a two-sided bootstrap test.

    Of B bootstrap differences, let k lie on the rarer side of zero. Then p = 2 (k + 1) / (B + 1).
    """
    first_peak, second_peak = find_peak(first), find_peak(second)
    levels = first_peak.peak_width, second_peak.peak_width
    if first_peak.verdict is not Verdict.CLEAR or second_peak.verdict is not Verdict.CLEAR:
        return PeakDifference(*levels)
    difference = float(np.diff(first.factor.position(levels))[0])
    draws = _draws_of_only_peak(second) - _draws_of_only_peak(first)
    on_rarer_side = min(np.sum(draws <= 0), np.sum(draws >= 0))
    p = min(1.0, 2 * (on_rarer_side + 1) / (len(draws) + 1))
    return PeakDifference(*levels, difference, *interval(draws), float(p))


def _draws_of_only_peak(curve: BootstrappedCurve) -> Values:
    """Returns the bootstrap positions of the peak, for a curve that has exactly one bump."""
    (bump,) = find_bumps(curve)
    return peak_draws(curve, fitted_spline(curve.positions, curve.observed, bump))
