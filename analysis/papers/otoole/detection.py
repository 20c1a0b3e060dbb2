"""Signal detection measures for observers and for faces."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pareidolab.analysis.stats.agreement import correlation, with_interval
from pareidolab.analysis.stats.panel import Values

SPLITS = 100
FEWEST_FACES = 6
# Each row is two (learned view, tested view) cells, as in the paper's tables.
PAPER_CORRELATIONS = {
    "2": {
        (("full", "full"), ("three_quarter", "three_quarter")): 0.35,
        (("full", "full"), ("profile", "profile")): 0.41,
        (("profile", "profile"), ("three_quarter", "three_quarter")): 0.34,
    },
    "3": {
        (("full", "full"), ("full", "three_quarter")): 0.25,
        (("full", "full"), ("full", "profile")): 0.18,
        (("three_quarter", "three_quarter"), ("three_quarter", "full")): 0.36,
        (("three_quarter", "three_quarter"), ("three_quarter", "profile")): 0.26,
        (("profile", "profile"), ("profile", "full")): 0.18,
        (("profile", "profile"), ("profile", "three_quarter")): 0.37,
    },
}


def corrected_z(yes: Values, trials: Values) -> Values:
    """z of the log-linear rate (yes + 1/2) / (trials + 1), which stays finite at rates of 0 and 1."""
    z: Values = ndtri((yes + 0.5) / (trials + 1))
    return z


def detection_table(tests: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """d' = z(H) − z(F) and criterion = −(z(H) + z(F)) / 2, for each cell that has old and new trials."""
    old, yes = tests["status"] == "old", tests["response"] == "old"
    counts = {"hits": old & yes, "old_trials": old, "false_alarms": ~old & yes, "new_trials": ~old}
    cells = tests[list(by)].assign(**counts).groupby(list(by), as_index=False).sum()
    cells = cells[(cells["old_trials"] > 0) & (cells["new_trials"] > 0)]
    hit, false_alarm = (
        corrected_z(cells["hits"], cells["old_trials"]),
        corrected_z(cells["false_alarms"], cells["new_trials"]),
    )
    return cells.assign(d_prime=hit - false_alarm, criterion=-(hit + false_alarm) / 2)


def split_half_reliability(faces: pd.DataFrame, rng: np.random.Generator) -> float:
    """Of the faces' d' in one cell: the mean r between random halves of their trials, by Spearman-Brown."""
    faces = faces[(faces["old_trials"] > 1) & (faces["new_trials"] > 1)]
    if len(faces) < FEWEST_FACES:
        return math.nan
    halves = np.zeros((2, SPLITS, len(faces)))
    for sign, columns in ((1, ["hits", "old_trials"]), (-1, ["false_alarms", "new_trials"])):
        yes, trials = faces[columns].to_numpy().T
        size = trials // 2
        first = rng.hypergeometric(yes, trials - yes, size, (SPLITS, len(faces))).astype(float)
        halves += sign * np.array([corrected_z(first, size), corrected_z(yes - first, trials - size)])
    r = float(correlation(*halves).mean())
    return 2 * r / (1 + r) if r > 0 else r


def pearson(first: "pd.Series[float]", second: "pd.Series[float]") -> dict[str, float]:
    """Over the faces that both have, with Fisher's 95% interval."""
    both = pd.concat([first, second], axis=1).dropna().to_numpy()
    result = with_interval(float(correlation(*both.T)), len(both) - 2) if len(both) >= FEWEST_FACES else {}
    return {name: result.get(name, math.nan) for name in ("r", "ci_low", "ci_high", "p")} | {"faces": len(both)}


def face_correlations(faces: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The paper's Tables 2 and 3, each correlation beside the reliability of its two cells."""
    cells = {cell: rows.set_index("identity") for cell, rows in faces.groupby(["learn_view", "test_view"])}
    reliability = {cell: split_half_reliability(rows, np.random.default_rng(seed)) for cell, rows in cells.items()}
    rows = [
        {"paper_table": table, "first": " to ".join(first), "second": " to ".join(second)}
        | pearson(cells[first]["d_prime"], cells[second]["d_prime"])
        | {"reliability_first": reliability[first], "reliability_second": reliability[second], "paper_r": paper_r}
        for table, pairs in PAPER_CORRELATIONS.items()
        for (first, second), paper_r in pairs.items()
        if first in cells and second in cells
    ]
    return pd.DataFrame(rows)
