"""Mean scores and response times in each cell of a design."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

Bounds = tuple[float, float]

UNBOUNDED = (-np.inf, np.inf)
MEASURES = ["response", "rt"]


def person_means(trials: pd.DataFrame, per_person: Sequence[str], factors: Sequence[str]) -> pd.DataFrame:
    """One row for each person and cell."""
    by = ["observer", "participant", *per_person, *factors]
    grouped = trials[[*by, *MEASURES]].sort_values(MEASURES).groupby(by)
    return grouped[MEASURES].mean().assign(trials=grouped.size()).reset_index()


def mean_curve(units: pd.DataFrame, measure: str, by: Sequence[str], bounds: Bounds = UNBOUNDED) -> pd.DataFrame:
    """Returns the mean over `units` (participants, or a model's images), with its 95% t interval and their SD.

    The true mean cannot lie beyond the `bounds` of its scale, so cutting the interval there keeps its coverage.
    """
    summary = units.sort_values(measure).groupby(list(by))[measure].agg(["mean", "std", "count", "min", "max"])
    margin = special.stdtrit(summary["count"] - 1, 0.975) * summary["std"] / np.sqrt(summary["count"])
    # A lab's own model may give numbers that are not on the scale.
    is_on_the_scale = (summary["min"] >= bounds[0]) & (summary["max"] <= bounds[1])
    ends = {"ci_low": summary["mean"] - margin, "ci_high": summary["mean"] + margin}
    columns = {name: end.mask(is_on_the_scale, end.clip(*bounds)) for name, end in ends.items()}
    return summary[["mean"]].assign(**columns, n=summary["count"], sd=summary["std"]).reset_index()


def averaged_within_people(
    means: pd.DataFrame, measure: str, by: Sequence[str], bounds: Bounds = UNBOUNDED
) -> pd.DataFrame:
    """As `mean_curve`, after averaging each participant's means over whatever is not in `by`."""
    averaged = means.dropna(subset=measure).sort_values(measure).groupby([*by, "participant"])[measure].mean()
    return mean_curve(averaged.reset_index(), measure, by, bounds)


def model_curves(trials: pd.DataFrame, factors: Sequence[str], bounds: Bounds = UNBOUNDED) -> pd.DataFrame:
    """Returns the means over a model's images or, if it is several training runs, over those."""
    by, is_a_run = ["observer", *factors], trials.groupby("observer")["participant"].transform("nunique") > 1
    curves = (
        mean_curve(trials[~is_a_run], "response", by, bounds),
        averaged_within_people(trials[is_a_run], "response", by, bounds),
    )
    return pd.concat([curve for curve in curves if len(curve)] or curves[:1]).sort_values(by, ignore_index=True)
