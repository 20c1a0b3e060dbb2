"""How each person's data look. A flag needs evidence, asks for a second look, and never removes anyone."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.console import listing
from pareidolab.sessions.reading.reasons import NOT_THEIR_TRIALS

MOST_EXCLUDED = 0.1
LEAST_AGREEMENT = 0.1
MOST_ALIKE = 0.9
MOST_DRIFT = 0.5
MOST_AT_CAP = 0.2
ALPHA = 0.02
NOT_THEIR_SESSION = (*NOT_THEIR_TRIALS, "simulated, beside real people")


def quality_table(
    trials: pd.DataFrame, planned: Mapping[str, int], factors: Sequence[str], lacking: Mapping[str, str], cap: float
) -> pd.DataFrame:
    """`planned` has each person's planned trials, or 0 to hold them to the usual. `lacking` names their empty cells."""
    own = trials[(trials["observer_kind"] != "machine") & ~trials["excluded"].isin(NOT_THEIR_SESSION)]
    # A simulated trial may have been left out for another reason first.
    own = own[own["participant"].isin(planned)] if planned else own
    own = own.sort_values(["trial", *factors, "response", "rt"])
    own = own.assign(cell=own.groupby(list(factors), dropna=False).ngroup() if factors else 0)
    people = dict(list(own[["trial", "cell", "image", "response", "rt", "excluded"]].groupby(own["participant"])))
    usual = int(own.groupby("participant").size().mode().max()) if len(own) else 0
    kept = {name: read[read["excluded"] == ""] for name, read in people.items()}
    agreement = {name: repeat_agreement(rows) for name, rows in kept.items()}
    typical_agreement = pd.Series([value for value, _ in agreement.values()], dtype=float).dropna().median()
    twins = _identical_people(people)
    rows = []
    for participant, read in people.items():
        answers = kept[participant]["response"].to_numpy()
        commonest = int(np.unique(answers, return_counts=True)[1].max(initial=0))
        (icc, icc_at_most), (change, drift_p) = agreement[participant], drift(kept[participant])
        measures = {
            "trials": len(read),
            "completeness": len(read) / (planned.get(participant) or usual),
            "excluded_share": 1 - len(answers) / len(read),
            "repeat_agreement": icc,
            "commonest_answer_share": commonest / len(answers) if len(answers) else math.nan,
            "drift": change,
            "at_cap_share": np.mean(answers == cap) if len(answers) else math.nan,
        }
        flags = {
            "incomplete": measures["completeness"] < 1,
            f"no trials at {lacking.get(participant)}": participant in lacking,
            "many exclusions": _surely_above(len(read) - len(answers), len(read), MOST_EXCLUDED),
            "repeats disagree": icc < LEAST_AGREEMENT and icc_at_most < typical_agreement / 2,
            "constant responding": commonest == len(answers) >= 20
            or _surely_above(commonest, len(answers), MOST_ALIKE),
            "strong drift": abs(change) > MOST_DRIFT and drift_p < ALPHA,
            f"often at the cap of {cap:g}": _surely_above(int(np.sum(answers == cap)), len(answers), MOST_AT_CAP),
            f"same answers and times as {listing(twins[participant])}": twins[participant],
        }
        rows.append({"participant": participant, **measures, "flags": "; ".join(f for f, on in flags.items() if on)})
    return pd.DataFrame(rows)


def _surely_above(count: int, total: int, share: float) -> bool:
    return count > 0 and bool(special.bdtrc(count - 1, total, share) < ALPHA)


def repeat_agreement(trials: pd.DataFrame) -> tuple[float, float]:
    """ICC(1) of a person's answers to repeats of one image, which may be unequal in number, and its upper bound."""
    known = trials[trials["image"] != ""]
    image = pd.factorize(known["image"] + known["cell"].astype(str))[0]
    answers, showings = known["response"].to_numpy(), np.bincount(image)
    if len(showings) < 2 or len(answers) == len(showings) or np.ptp(answers) == 0:
        return math.nan, math.nan
    means, df = np.bincount(image, answers) / showings, (len(showings) - 1, len(answers) - len(showings))
    between = showings @ (means - answers.mean()) ** 2 / df[0]
    within = np.sum((answers - means[image]) ** 2) / df[1]
    repeats = (len(answers) - showings @ showings / len(answers)) / df[0]
    squares = between * np.array([1, special.fdtri(df[1], df[0], 1 - ALPHA)])
    icc, at_most = (squares - within) / np.maximum(squares + (repeats - 1) * within, 1e-12)
    return float(icc), float(at_most)


def drift(trials: pd.DataFrame) -> tuple[float, float]:
    """The linear change from the first trial to the last, within cells, as a share of the mean; and its p.

    The test uses the variance that the trend would have if trials were permuted within cells.
    """
    numbered = trials.dropna(subset="trial")
    cell = pd.factorize(numbered["cell"])[0]
    trial, score = numbered[["trial", "response"]].to_numpy(dtype=float).T
    sizes = np.bincount(cell)
    time, change = (values - (np.bincount(cell, values) / sizes)[cell] for values in (trial, score))
    if not time.any() or score.mean() <= 0:
        return math.nan, math.nan
    variance = np.sum(np.bincount(cell, time**2) * np.bincount(cell, change**2) / np.maximum(sizes - 1, 1))
    p = 2 * special.ndtr(-abs(time @ change) / math.sqrt(variance)) if variance > 1e-12 else 1.0
    return float(time @ change / (time @ time) * np.ptp(trial) / score.mean()), float(p)


def _identical_people(people: Mapping[str, pd.DataFrame]) -> dict[str, list[str]]:
    fingerprints = {
        name: rows[["response", "rt"]].round(3).to_numpy().tobytes() if rows["rt"].notna().any() else name.encode()
        for name, rows in people.items()
    }
    holders = defaultdict(list)
    for name, fingerprint in fingerprints.items():
        holders[fingerprint].append(name)
    return {name: [other for other in holders[mark] if other != name] for name, mark in fingerprints.items()}
