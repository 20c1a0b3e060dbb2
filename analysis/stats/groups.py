"""Compares two groups' peaks and curves, resampling images as well as people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.panel import DRAWS, Panel, Resampled, interval, ratio, resample
from pareidolab.analysis.stats.peak import find_peak, peak_draws

FEWEST_PEOPLE = 3


@dataclass(frozen=True)
class PeakDifference:
    """The second curve's peak less the first's, as a distance along the axis; NaN unless both have a peak."""

    first_peak: float
    second_peak: float
    octaves: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p_peak: float = math.nan


def peak_difference(first: Resampled, second: Resampled) -> PeakDifference:
    peaks = find_peak(first).peak_width, find_peak(second).peak_width
    if np.isnan(peaks).any():
        return PeakDifference(*peaks)
    draws = peak_draws(second) - peak_draws(first)
    smaller_side = min(np.sum(draws <= 0), np.sum(draws >= 0))
    p = min(1.0, 2 * (smaller_side + 1) / (len(draws) + 1))
    return PeakDifference(*peaks, float(np.diff(first.factor.position(peaks))[0]), *interval(draws), float(p))


def curve_difference_p(first: Resampled, second: Resampled) -> float:
    """The chance of so large a standardised difference at any level, if the curves are the same.

    The largest t is put on the normal scale, for small groups, and compared with the bootstrap's maxima.
    """
    draws = second.draws - first.draws
    difference, error = np.abs(second.observed - first.observed), draws.std(axis=0)
    varies = error > 1e-9
    if (difference[~varies] > 1e-9).any():
        return 1 / (len(draws) + 1)
    if not varies.any():
        return 1.0
    df = min(first.observers, second.observers) * 2 - 2
    largest = -special.ndtri(special.stdtr(df, -(difference[varies] / error[varies]).max()))
    null = np.abs(ratio(draws - draws.mean(axis=0), error))[:, varies].max(axis=1)
    return float((np.sum(null >= largest) + 1) / (len(null) + 1))


def resample_groups(
    panel: Panel, first: Sequence[str], second: Sequence[str], seed: int, draws: int = DRAWS
) -> tuple[Resampled, Resampled]:
    """Both groups under the same draws of images, so that images they share cancel."""
    rng = np.random.default_rng(seed)
    images = panel.draw_images(rng, draws)
    rows = [panel.rows(first), panel.rows(second)]
    # By their data, so that it does not matter which group is named first.
    curves = {int(members[0]): resample(panel, members, images, rng) for members in sorted(rows, key=min)}
    return curves[int(rows[0][0])], curves[int(rows[1][0])]


def compare_groups(
    panel: Panel, first: Sequence[str], second: Sequence[str], seed: int, draws: int = DRAWS
) -> tuple[PeakDifference, float]:
    """The difference in peak, and the p value for any difference in curve."""
    if min(len(first), len(second)) < FEWEST_PEOPLE:
        raise Unsupported(f"it needs {FEWEST_PEOPLE} or more people in each group.")
    curves = resample_groups(panel, first, second, seed, draws)
    return peak_difference(*curves), curve_difference_p(*curves)
