"""Computes the mean score and the mean response time in each cell of a design."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

Bounds = tuple[float, float]

UNBOUNDED = (-np.inf, np.inf)
MEASURES = ["response", "rt"]


def person_means(trials: pd.DataFrame, per_person: Sequence[str], factors: Sequence[str]) -> pd.DataFrame:
    """Returns each participant's mean response, mean response time and number of trials in each cell.

    `per_person` names the columns that describe a participant, such as their group, which the result keeps.
    """
    by = ["observer", "participant", *per_person, *factors]
    # Summing in sorted order keeps rounding errors the same, whatever the order of the trials.
    grouped = trials[[*by, *MEASURES]].sort_values(MEASURES).groupby(by)
    return grouped[MEASURES].mean().assign(trials=grouped.size()).reset_index()


def mean_curve(units: pd.DataFrame, measure: str, by: Sequence[str], bounds: Bounds = UNBOUNDED) -> pd.DataFrame:
    """Returns the mean over `units` (participants, or a model's images), with its 95% t interval and their SD.

    The interval is mean ± t(0.975, n − 1) SD / sqrt(n). There is a row for each combination of the columns `by`.
    The true mean cannot lie beyond the `bounds` of its scale, so cutting the interval there keeps its coverage.
    """
    summary = units.sort_values(measure).groupby(list(by))[measure].agg(["mean", "std", "count", "min", "max"])
    margin = special.stdtrit(summary["count"] - 1, 0.975) * summary["std"] / np.sqrt(summary["count"])
    # A user's model may give numbers outside the bounds. The interval is then not cut.
    is_within_bounds = (summary["min"] >= bounds[0]) & (summary["max"] <= bounds[1])
    curve = summary[["mean"]].copy()
    for column, limit in (("ci_low", summary["mean"] - margin), ("ci_high", summary["mean"] + margin)):
        curve[column] = limit.mask(is_within_bounds, limit.clip(*bounds))
    return curve.assign(n=summary["count"], sd=summary["std"]).reset_index()


def averaged_within_people(
    means: pd.DataFrame, measure: str, by: Sequence[str], bounds: Bounds = UNBOUNDED
) -> pd.DataFrame:
    """Returns the `mean_curve` over participants, after averaging each one's means over the factors not in `by`."""
    averaged = means.dropna(subset=measure).sort_values(measure).groupby([*by, "participant"])[measure].mean()
    return mean_curve(averaged.reset_index(), measure, by, bounds)


def model_curves(trials: pd.DataFrame, factors: Sequence[str], bounds: Bounds = UNBOUNDED) -> pd.DataFrame:
    """Returns each model's mean curve over its images or, if it has several training runs, over those runs."""
    by = ["observer", *factors]
    has_several_runs = trials.groupby("observer")["participant"].transform("nunique") > 1
    over_images = mean_curve(trials[~has_several_runs], "response", by, bounds)
    over_runs = averaged_within_people(trials[has_several_runs], "response", by, bounds)
    # An empty table could change the types of the columns, so it is used only if both tables are empty.
    curves = [curve for curve in (over_images, over_runs) if len(curve)] or [over_images]
    return pd.concat(curves).sort_values(by, ignore_index=True)
