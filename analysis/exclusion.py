"""Which counting trials are analysed. No person is ever excluded for how they answered."""

import numpy as np
import pandas as pd

from pareidolab.analysis.reading import exclude
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.settings.common import AnalysisSettings


def exclude_simulated_beside_people(trials: pd.DataFrame) -> None:
    if ((trials["observer_kind"] == "human") & (trials["excluded"] == "")).any():
        exclude(trials, trials["observer_kind"] == "simulated", "simulated, beside real people")


def exclude_by_rt(trials: pd.DataFrame, timed: "pd.Series[bool]", settings: AnalysisSettings) -> None:
    """The bounds themselves stay in."""
    rt = trials["rt"]
    exclude(trials, timed & rt.isna(), "no response time")
    exclude(trials, timed & ((rt < 0) | np.isinf(rt)), "impossible response time")
    exclude(trials, timed & (rt < settings.min_rt_s), f"too fast (under {settings.min_rt_s:g} s)")
    exclude(trials, timed & (rt > settings.max_rt_s), f"too slow (over {settings.max_rt_s:g} s)")


def exclude_counting_trials(trials: pd.DataFrame, settings: AnalysisSettings) -> None:
    is_person = trials["observer_kind"] != "machine"
    width, response = trials["filter_width"], trials["response"]
    exclude(trials, trials["keys"] == 0, "no key")
    exclude(trials, width.isna(), "no filter width")
    exclude(trials, (width <= 0) | np.isinf(width), "impossible filter width")
    is_count = (response >= 0) & (response == response.round()) & np.isfinite(response)
    exclude(trials, ~is_count | (is_person & (response > settings.max_response)), "impossible response")
    exclude_by_rt(trials, is_person, settings)
    exclude_simulated_beside_people(trials)


def count_exclusions(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each reason, with the number of trials and whose they were."""
    rows = [
        {
            "reason": reason,
            "trials": len(excluded),
            "percent_of_read": 100 * len(excluded) / len(trials),
            "participants": ", ".join(sorted(set(excluded["participant"]) - {""})),
        }
        for reason, excluded in trials[trials["excluded"] != ""].groupby("excluded")
    ]
    return pd.DataFrame(rows, columns=["reason", "trials", "percent_of_read", "participants"])


def require_trials(trials: pd.DataFrame) -> None:
    if (trials["excluded"] != "").all():
        reasons = [f"{row.reason} ({row.trials})" for row in count_exclusions(trials).itertuples()]
        raise UserError(f"Every trial was excluded, so there is nothing to analyse: {listing(reasons)}.")
