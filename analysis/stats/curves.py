"""Mean counts and response times against filter width."""

import numpy as np
import pandas as pd
from scipy import special

MEASURES = ["response", "rt"]


def person_means(trials: pd.DataFrame, per_person: list[str]) -> pd.DataFrame:
    """One row for each person and width."""
    ordered = trials.sort_values(MEASURES)
    grouped = ordered.groupby(["observer", "participant", *per_person, "filter_width"])
    return grouped[MEASURES].mean().assign(trials=grouped.size()).reset_index()


def mean_curve(units: pd.DataFrame, measure: str, by: str = "observer", level: str = "filter_width") -> pd.DataFrame:
    """The mean over `units` (people, or a machine's images) with its 95% t interval and their SD."""
    summary = units.sort_values(measure).groupby([by, level])[measure].agg(["mean", "std", "count"])
    margin = special.stdtrit(summary["count"] - 1, 0.975) * summary["std"] / np.sqrt(summary["count"])
    columns = {"ci_low": summary["mean"] - margin, "ci_high": summary["mean"] + margin}
    return summary[["mean"]].assign(**columns, n=summary["count"], sd=summary["std"]).reset_index()
