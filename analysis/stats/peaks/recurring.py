"""Which maxima recur in a model's training runs, and where they lie."""

import math

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.design import Factor
from pareidolab.formats.columns import Row

# Of the tested range: an octave, at the paper's widths.
SAME_BUMP_WITHIN = 1 / 8
FEWEST_RUNS_FOR_INTERVAL = 3


def recurring_maxima(maxima: pd.DataFrame, factor: Factor) -> list[Row]:
    """`maxima` has each run's, with the run as `observer`. A run gives a bump only its highest."""
    ordered = maxima.sort_values("peak_width")
    positions = factor.position(ordered["peak_width"])
    is_apart = np.diff(positions, prepend=positions[:1]) > SAME_BUMP_WITHIN * np.ptp(factor.position(factor.levels))
    return [
        _located(bump.sort_values("height").drop_duplicates("observer", keep="last"), factor)
        for _, bump in ordered.groupby(is_apart.cumsum())
    ]


def _located(bump: pd.DataFrame, factor: Factor) -> Row:
    """The runs share their images, so the error of one run does not average out, and is added to their spread."""
    runs, positions = len(bump), factor.position(bump["peak_width"])
    centre, ends = positions.mean(), np.full(2, math.nan)
    if runs >= FEWEST_RUNS_FOR_INTERVAL:
        over_runs = special.stdtrit(runs - 1, 0.975) * positions.std(ddof=1) / math.sqrt(runs)
        over_images = np.array([factor.position(bump[end]).mean() - centre for end in ("ci_low", "ci_high")])
        tested = factor.position(factor.levels)
        ends = np.clip(centre + np.hypot(over_runs, over_images) * [-1, 1], tested.min(), tested.max())
    level, low, high = factor.level_at([centre, *ends]).tolist()
    return {"peak_width": level, "ci_low": low, "ci_high": high, "runs_with_it": runs}
