"""How a detector's curve and peak depend on the score that counts as a face."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.curves import model_curves
from pareidolab.analysis.stats.panel import Panel
from pareidolab.analysis.stats.peaks.locating import find_peak
from pareidolab.analysis.stats.peaks.resampled import resample_all
from pareidolab.design import Factor

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def threshold_tables(
    trials: pd.DataFrame, factors: Sequence[Factor], axis: Factor, lowest_kept_score: float, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Curves and peaks of one machine, counted again from its `scores` at each threshold."""
    try:
        scores = [np.array(cell.replace(",", ".").split(), dtype=float) for cell in trials["scores"]]
    except ValueError:
        raise Unsupported("its scores column holds something other than numbers.") from None
    if (trials["response"] > [len(kept) for kept in scores]).any():
        raise Unsupported("its scores column is missing or cut short.")
    curves, peaks = [], []
    for threshold in [threshold for threshold in THRESHOLDS if threshold >= lowest_kept_score]:
        counted = trials.assign(response=[float(np.sum(kept > threshold)) for kept in scores])
        curves.append(model_curves(counted, [factor.name for factor in factors]).assign(threshold=threshold))
        peak = asdict(find_peak(resample_all(Panel.of(counted, factors), axis, seed)))
        peaks.append({"observer": trials["observer"].iloc[0], "threshold": threshold, **peak})
    return pd.concat(curves, ignore_index=True), pd.DataFrame(peaks)
