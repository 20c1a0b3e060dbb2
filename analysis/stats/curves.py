"""Mean scores and response times in each cell of a design."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

MEASURES = ["response", "rt"]


def person_means(trials: pd.DataFrame, per_person: Sequence[str], factors: Sequence[str]) -> pd.DataFrame:
    """One row for each person and cell."""
    grouped = trials.sort_values(MEASURES).groupby(["observer", "participant", *per_person, *factors])
    return grouped[MEASURES].mean().assign(trials=grouped.size()).reset_index()


def mean_curve(units: pd.DataFrame, measure: str, by: Sequence[str]) -> pd.DataFrame:
    """The mean over `units` (people, or a machine's images) with its 95% t interval and their SD."""
    summary = units.sort_values(measure).groupby(list(by))[measure].agg(["mean", "std", "count"])
    margin = special.stdtrit(summary["count"] - 1, 0.975) * summary["std"] / np.sqrt(summary["count"])
    columns = {"ci_low": summary["mean"] - margin, "ci_high": summary["mean"] + margin}
    return summary[["mean"]].assign(**columns, n=summary["count"], sd=summary["std"]).reset_index()


def averaged_within_people(means: pd.DataFrame, measure: str, by: Sequence[str]) -> pd.DataFrame:
    """As `mean_curve`, after averaging each person's means over whatever is not in `by`."""
    own = means.dropna(subset=measure).sort_values(measure).groupby([*by, "participant"])[measure].mean()
    return mean_curve(own.reset_index(), measure, by)


def model_curves(trials: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """Over a model's images or, if it is several training runs, over those."""
    by, is_a_run = ["observer", *factors], trials.groupby("observer")["participant"].transform("nunique") > 1
    curves = mean_curve(trials[~is_a_run], "response", by), averaged_within_people(trials[is_a_run], "response", by)
    return pd.concat([own for own in curves if len(own)] or curves[:1]).sort_values(by, ignore_index=True)
