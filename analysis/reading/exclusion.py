"""Which trials are analysed. No person is ever excluded for how they answered."""

import numpy as np
import pandas as pd

from pareidolab.console import listing, plural
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.responses.count import HIGHEST_KEY
from pareidolab.settings.common import AnalysisSettings

# A value that comes this often is no slip, but something that we have misunderstood.
FEWEST_SYSTEMATIC = 3
SYSTEMATIC_SHARE = 0.05
# Leaving out high counts lowers the means, so fewer of them are enough.
SYSTEMATIC_SHARE_ABOVE_CAP = 0.005


def exclude(trials: pd.DataFrame, which: "pd.Series[bool]", reason: str) -> None:
    """A trial keeps the first reason that it is given."""
    trials.loc[which & (trials["excluded"] == ""), "excluded"] = reason


def exclude_slips(
    trials: pd.DataFrame, wrong: "pd.Series[bool]", column: str, allowed: str, reason: str, example: str
) -> None:
    """Leaves out a few trials with a value that cannot be. Many of them, in all or in one file, are refused."""
    live = trials[trials["excluded"] == ""]
    slips = live[wrong[live.index]]
    for file, own in [("", slips), *slips.groupby("file")]:
        total = (live["file"] == file).sum() if file else len(live)
        # One person may hit the key beside the right one now and then.
        share = 0.5 if file else SYSTEMATIC_SHARE
        if len(own) >= min(FEWEST_SYSTEMATIC, total) and len(own) > share * total:
            typed = own["typed" if column == "response" else column]
            if typed.value_counts().max() > 1 or len(own) == total:
                first = own[typed == typed.mode().iloc[0]].iloc[0]
                value = typed[first.name]
                raise UserError(
                    f"{first['file']}, line {first['line']}: {column} is '{value}', and {plural(len(own), 'trial')} in "
                    f"all {'has' if len(own) == 1 else 'have'} a value that is not {allowed}.\nSay what it means, as "
                    f"in --value {column}:{example}={value}, or leave it out with --value {column}:={value}"
                )
    exclude(trials, wrong, reason)


def exclude_simulated_beside_people(trials: pd.DataFrame, people_are_real: bool) -> None:
    if people_are_real:
        exclude(trials, trials["observer_kind"] == "simulated", "simulated, beside real people")


def exclude_by_rt(trials: pd.DataFrame, timed: "pd.Series[bool]", settings: AnalysisSettings) -> None:
    """The bounds themselves stay in, and so does an answer with no time."""
    rt = trials["rt"]
    exclude(trials, timed & ((rt < 0) | np.isinf(rt)), "impossible response time")
    exclude(trials, timed & (rt < settings.min_rt_s), f"too fast (under {settings.min_rt_s:g} s)")
    exclude(trials, timed & (rt > settings.max_rt_s), f"too slow (over {settings.max_rt_s:g} s)")


def exclude_unclear_keys(trials: pd.DataFrame, asked: "pd.Series[bool] | bool" = True) -> None:
    exclude(trials, asked & (trials["keys"] > 1), "several keys")
    exclude(trials, asked & (trials["keys"] == 0), "no key")


def exclude_unusable_answers(trials: pd.DataFrame, design: Design, settings: AnalysisSettings) -> None:
    is_person = trials["observer_kind"] != "machine"
    if design.is_timed("deadline_s"):
        exclude(trials, is_person & trials["own"] & (trials["keys"] == 0), "no answer by the deadline")
    exclude_unclear_keys(trials)
    if design.is_timed("exposure_s"):
        is_brief = ~trials["exposure_s"].isin(["0", 0]) if design.varies("exposure_s") else True
        exclude(trials, is_brief & (trials["interruptions"] > 0), "timed image interrupted, or shown again")
    for factor in design.factors:
        levels = trials[factor.name]
        exclude(
            trials, (levels.isna() | (levels == "")) & (is_person | (factor.of == "stimulus")), f"no {factor.label}"
        )
        if factor.is_numeric and factor.role == "within":
            exclude(trials, np.isinf(levels) | ((levels <= 0) & (factor.scale == "log")), f"impossible {factor.label}")
    scores = trials["response"].to_numpy(dtype=float)
    # A model of the lab's own may give any number.
    from_our_model = ~is_person & trials["own"] & np.isfinite(scores)
    is_possible = from_our_model | design.response.is_possible(scores)
    exclude_slips(
        trials,
        ~is_possible,
        "response",
        design.response.possible,
        "impossible response",
        example="1" if design.response.meanings else "3",
    )
    if design.response.kind == "count":
        _exclude_above_cap(trials, is_person, settings.max_response)
    exclude_by_rt(trials, is_person, settings)


def _exclude_above_cap(trials: pd.DataFrame, is_person: "pd.Series[bool]", cap: int) -> None:
    """Our own task accepts 0 to 9, whatever the setting says."""
    above = is_person & (trials["response"] > np.where(trials["own"], max(cap, HIGHEST_KEY), cap))
    live = is_person & (trials["excluded"] == "")
    found = trials[above & live]
    if len(found) >= FEWEST_SYSTEMATIC and len(found) > SYSTEMATIC_SHARE_ABOVE_CAP * live.sum():
        highest = found.loc[found["response"].idxmax()]
        raise UserError(
            f"{highest['file']}, line {highest['line']}: response is '{highest['typed']}', and {len(found):,} answers "
            f"in all are above max_response = {cap}. Leaving them out would bias the means.\nAdd --max-response "
            f"{highest['response']:g} or, if that is a code for no answer, --value response:={highest['typed']}"
        )
    exclude(trials, above, "impossible response")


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
