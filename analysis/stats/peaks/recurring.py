"""Finds the maxima that recur in several training runs of a model, and estimates where they are."""

import math

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.design import Factor
from pareidolab.formats.columns import Row

# Neighbouring maxima belong to the same bump if they are within this share of the tested range. For the filter widths
# of Hamilton et al. (2024), that is one octave.
SAME_BUMP_WITHIN = 1 / 8
FEWEST_RUNS_FOR_INTERVAL = 3


def recurring_maxima(maxima: pd.DataFrame, factor: Factor) -> list[Row]:
    """Groups the maxima of all runs into bumps, and returns a row for each bump.

    `maxima` has a row for each maximum, with the run's name in the column `observer`. If a run has several maxima in
    one bump, only the highest is used.
    """
    ordered = maxima.sort_values("peak_width")
    positions = factor.position(ordered["peak_width"])
    tested_range = np.ptp(factor.position(factor.levels))
    starts_a_bump = np.diff(positions, prepend=positions[:1]) > SAME_BUMP_WITHIN * tested_range
    rows = []
    for _, bump in ordered.groupby(starts_a_bump.cumsum()):
        highest_of_each_run = bump.sort_values("height").drop_duplicates("observer", keep="last")
        rows.append(_mean_location(highest_of_each_run, factor))
    return rows


def _mean_location(maxima: pd.DataFrame, factor: Factor) -> Row:
    """Returns the mean location of one maximum from each run, with a 95% interval.

    All runs saw the same images, so the error that is due to the images does not average out. Each side of the
    interval is therefore sqrt(a² + b²), where a is the margin of a t interval over runs, and b is the mean margin of
    a single run.
    """
    runs = len(maxima)
    positions = factor.position(maxima["peak_width"])
    centre = positions.mean()
    limits = np.full(2, math.nan)
    if runs >= FEWEST_RUNS_FOR_INTERVAL:
        run_margin = special.stdtrit(runs - 1, 0.975) * positions.std(ddof=1) / math.sqrt(runs)
        image_margins = np.array([factor.position(maxima[limit]).mean() - centre for limit in ("ci_low", "ci_high")])
        tested = factor.position(factor.levels)
        limits = np.clip(centre + np.hypot(run_margin, image_margins) * [-1, 1], tested.min(), tested.max())
    level, low, high = factor.level_at([centre, *limits]).tolist()
    return {"peak_width": level, "ci_low": low, "ci_high": high, "runs_with_it": runs}
