"""How each person's data look. A flag asks for a second look, and never removes anyone."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from pareidolab.console import listing
from pareidolab.roster.reading.reasons import NOT_THEIR_TRIALS

MOST_EXCLUDED = 0.1
LEAST_AGREEMENT = 0.1
MOST_ALIKE = 0.9
MOST_DRIFT = 0.5
MOST_AT_CAP = 0.2
NOT_THEIR_SESSION = (*NOT_THEIR_TRIALS, "simulated, beside real people")


def quality_table(
    trials: pd.DataFrame, planned: Mapping[str, int], factor: str, levels: Collection[float], cap: int
) -> pd.DataFrame:
    """`planned` has each person's planned trials. Where that is 0, they are held to the usual length."""
    own = trials[(trials["observer_kind"] != "machine") & ~trials["excluded"].isin(NOT_THEIR_SESSION)]
    # A simulated trial may have been left out for another reason first.
    own = own[own["participant"].isin(planned)] if planned else own
    own = own.sort_values(["trial", factor, "response", "rt"])
    usual = int(own.groupby("participant").size().mode().max()) if len(own) else 0
    twins = _identical_people(own)
    rows = []
    for participant, read in own.groupby("participant"):
        kept = read[read["excluded"] == ""]
        expected = planned.get(participant) or usual
        missing = [f"{level:g}" for level in sorted(set(levels) - set(kept[factor]))]
        measures = {
            "trials": len(read),
            "completeness": len(read) / expected,
            "excluded_share": 1 - len(kept) / len(read),
            "repeat_agreement": repeat_agreement(kept),
            "commonest_answer_share": kept["response"].value_counts(normalize=True).max(),
            "drift": drift(kept, factor),
            "at_cap_share": (kept["response"] == cap).mean(),
        }
        flags = {
            "incomplete": measures["completeness"] < 1,
            f"no trials at {factor.rpartition('_')[2]} {listing(missing, 50)}": missing,
            "many exclusions": measures["excluded_share"] > MOST_EXCLUDED,
            "repeats disagree": measures["repeat_agreement"] < LEAST_AGREEMENT,
            "constant responding": measures["commonest_answer_share"] >= MOST_ALIKE,
            "strong drift": abs(measures["drift"]) > MOST_DRIFT,
            f"often at the cap of {cap}": measures["at_cap_share"] > MOST_AT_CAP,
            f"same answers and times as {listing(twins[participant])}": twins[participant],
        }
        rows.append({"participant": participant, **measures, "flags": "; ".join(f for f, on in flags.items() if on)})
    return pd.DataFrame(rows)


def repeat_agreement(trials: pd.DataFrame) -> float:
    """The one-way intraclass correlation ICC(1) of a person's answers to repeats of the same image."""
    known = trials[trials["image"] != ""]
    image, _ = pd.factorize(known["image"])
    answers, showings = known["response"].to_numpy(), np.bincount(image)
    if len(showings) < 2 or len(answers) == len(showings) or np.ptp(answers) == 0:
        return math.nan
    means = np.bincount(image, answers) / showings
    within = np.sum((answers - means[image]) ** 2) / (len(answers) - len(showings))
    between = showings @ (means - answers.mean()) ** 2 / (len(showings) - 1)
    repeats = (len(answers) - showings @ showings / len(answers)) / (len(showings) - 1)
    return float((between - within) / (between + (repeats - 1) * within))


def drift(trials: pd.DataFrame, factor: str) -> float:
    """The linear change in count from the first trial to the last, within levels, as a share of the mean."""
    numbered = trials.dropna(subset="trial")
    pair = numbered[["trial", "response"]]
    time, count = (pair - pair.groupby(numbered[factor]).transform("mean")).to_numpy().T
    if not time.any() or not numbered["response"].any():
        return math.nan
    return float(time @ count / (time @ time) * np.ptp(numbered["trial"].to_numpy()) / numbered["response"].mean())


def _identical_people(trials: pd.DataFrame) -> dict[str, list[str]]:
    fingerprints = {
        name: rows[["response", "rt"]].round(3).to_numpy().tobytes() if rows["rt"].notna().any() else name.encode()
        for name, rows in trials.groupby("participant")
    }
    holders = defaultdict(list)
    for name, fingerprint in fingerprints.items():
        holders[fingerprint].append(name)
    return {name: [other for other in holders[mark] if other != name] for name, mark in fingerprints.items()}
