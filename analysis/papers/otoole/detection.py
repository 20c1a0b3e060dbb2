"""Computes signal detection measures for observers and for faces."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pareidolab.analysis.stats.agreement import correlation, with_interval
from pareidolab.analysis.stats.score_matrix import Indices, Values

SPLITS = 100
FEWEST_FACES = 6
# The correlations in the paper's Tables 2 and 3. Each key is two cells of the form (learned view, tested view).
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
    """Returns the z score of the rate (yes + 1/2) / (trials + 1).

    This is the log-linear correction (Hautus 1995), which keeps z finite if all answers are the same.
    """
    z: Values = ndtri((yes + 0.5) / (trials + 1))
    return z


def detection_table(tests: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Returns d' and the criterion for each combination of the columns `by` that has both old and new trials.

    With the hit rate H and the false-alarm rate F, d' = z(H) − z(F) and criterion = −(z(H) + z(F)) / 2.
    """
    is_old, said_old = tests["status"] == "old", tests["response"] == "old"
    outcomes = tests[list(by)].assign(
        hits=is_old & said_old, old_trials=is_old, false_alarms=~is_old & said_old, new_trials=~is_old
    )
    cells = outcomes.groupby(list(by), as_index=False).sum()
    cells = cells[(cells["old_trials"] > 0) & (cells["new_trials"] > 0)]
    z_hits = corrected_z(cells["hits"], cells["old_trials"])
    z_false_alarms = corrected_z(cells["false_alarms"], cells["new_trials"])
    return cells.assign(d_prime=z_hits - z_false_alarms, criterion=-(z_hits + z_false_alarms) / 2)


def split_half_reliability(faces: pd.DataFrame, rng: np.random.Generator) -> float:
    """Returns the split-half reliability of the faces' d' in one cell, or NaN if there are too few faces.

    Each face's trials are split at random many times, and r is the mean correlation between the d' of the two halves.
    A positive r is raised to the full number of trials by the Spearman-Brown formula, 2 r / (1 + r).
    """
    faces = faces[(faces["old_trials"] > 1) & (faces["new_trials"] > 1)]
    if len(faces) < FEWEST_FACES:
        return math.nan
    z_hits = _z_of_random_halves(faces["hits"].to_numpy(), faces["old_trials"].to_numpy(), rng)
    z_false_alarms = _z_of_random_halves(faces["false_alarms"].to_numpy(), faces["new_trials"].to_numpy(), rng)
    first_d_prime, second_d_prime = z_hits - z_false_alarms
    r = float(correlation(first_d_prime, second_d_prime).mean())
    return 2 * r / (1 + r) if r > 0 else r


def _z_of_random_halves(yes: Indices, trials: Indices, rng: np.random.Generator) -> Values:
    """Splits each face's trials at random, and returns the z of the rate of yes in each half (2, splits, faces)."""
    first_trials = trials // 2
    first_yes = rng.hypergeometric(yes, trials - yes, first_trials, (SPLITS, len(yes))).astype(float)
    second_yes, second_trials = yes - first_yes, trials - first_trials
    return np.array(
        [corrected_z(first_yes, first_trials.astype(float)), corrected_z(second_yes, second_trials.astype(float))]
    )


def pearson(first: "pd.Series[float]", second: "pd.Series[float]") -> dict[str, float]:
    """Returns Pearson's r over the faces that are in both series, with Fisher's 95% interval, p and their number.

    The statistics are NaN if there are too few faces.
    """
    pairs = pd.concat([first, second], axis=1).dropna().to_numpy()
    faces = len(pairs)
    result = with_interval(float(correlation(*pairs.T)), faces - 2) if faces >= FEWEST_FACES else {}
    statistics = {name: result.get(name, math.nan) for name in ("r", "ci_low", "ci_high", "p")}
    return {**statistics, "faces": faces}


def face_correlations(faces: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Returns the correlations of the paper's Tables 2 and 3, each with the reliabilities of its two cells."""
    cells = {cell: rows.set_index("identity") for cell, rows in faces.groupby(["learn_view", "test_view"])}
    reliability = {cell: split_half_reliability(rows, np.random.default_rng(seed)) for cell, rows in cells.items()}
    rows = []
    for paper_table, correlations in PAPER_CORRELATIONS.items():
        for (first, second), paper_r in correlations.items():
            if first in cells and second in cells:
                rows.append(
                    {
                        "paper_table": paper_table,
                        "first": " to ".join(first),
                        "second": " to ".join(second),
                        **pearson(cells[first]["d_prime"], cells[second]["d_prime"]),
                        "reliability_first": reliability[first],
                        "reliability_second": reliability[second],
                        "paper_r": paper_r,
                    }
                )
    return pd.DataFrame(rows)
