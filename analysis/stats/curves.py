"""Mean counts and response times at each level of a factor."""

import numpy as np
import pandas as pd
from scipy import special

MEASURES = ["response", "rt"]


def person_means(trials: pd.DataFrame, per_person: list[str], factor: str) -> pd.DataFrame:
    """One row for each person and level."""
    ordered = trials.sort_values(MEASURES)
    grouped = ordered.groupby(["observer", "participant", *per_person, factor])
    return grouped[MEASURES].mean().assign(trials=grouped.size()).reset_index()


def mean_curve(units: pd.DataFrame, measure: str, level: str, by: str = "observer") -> pd.DataFrame:
    """The mean over `units` (people, or a machine's images) with its 95% t interval and their SD."""
    summary = units.sort_values(measure).groupby([by, level])[measure].agg(["mean", "std", "count"])
    margin = special.stdtrit(summary["count"] - 1, 0.975) * summary["std"] / np.sqrt(summary["count"])
    columns = {"ci_low": summary["mean"] - margin, "ci_high": summary["mean"] + margin}
    return summary[["mean"]].assign(**columns, n=summary["count"], sd=summary["std"]).reset_index()
