"""Pairwise t tests that follow an ANOVA, Holm-corrected within each family."""

from itertools import combinations

import numpy as np
import pandas as pd

from pareidolab.analysis.stats.score_matrix import Values, ratio
from pareidolab.analysis.stats.t_tests import TTests, against_zero, welch

COLUMNS = ["factor", "at", "first", "second", "difference", "t", "df", "p", "p_holm", "effect_size", "effect_size_kind"]
NO_SPREAD = 1e-12


def holm(p: Values) -> Values:
    """Returns the p values after Holm's correction. Tests that could not be run are NaN, and do not count.

    Pingouin's `multicomp` gives the same values, but importing it would slow down every analysis.
    """
    adjusted, ran = np.full(len(p), np.nan), ~np.isnan(p)
    order = np.flatnonzero(ran)[np.argsort(p[ran])]
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def paired_tests(scores: pd.DataFrame, within: str) -> pd.DataFrame:
    """Returns a paired t test for every two columns of `scores`, as second minus first, with Cohen's dz."""
    if len(scores.columns) < 2:
        return pd.DataFrame(columns=COLUMNS)
    first, second = map(list, zip(*combinations(scores.columns, 2), strict=True))
    changes = _in_order(scores[second].to_numpy() - scores[first].to_numpy())
    spread = changes.std(axis=0, ddof=1)
    names = {"factor": within, "at": "", "first": list(map(_label, first)), "second": list(map(_label, second))}
    tests = _tests(against_zero(changes), spread)
    return _family([pd.DataFrame(names | tests | {"effect_size_kind": "dz"})])


def welch_tests(scores: pd.DataFrame, groups: "pd.Series[str]") -> pd.DataFrame:
    """Returns Welch's test with Hedges' g at each column of `scores`, for every two groups of at least two."""
    members = {name: _in_order(part.to_numpy()) for name, part in scores.groupby(groups) if len(part) > 1}
    parts = []
    for (first, a), (second, b) in combinations(members.items(), 2):
        people = len(a) + len(b)
        pooled = np.sqrt((len(a) * a.var(axis=0) + len(b) * b.var(axis=0)) / (people - 2))
        tests = _tests(welch(a, b), pooled)
        tests["effect_size"] *= 1 - 3 / (4 * people - 9)
        tests["df"] = np.where(pooled > NO_SPREAD, tests["df"], np.nan)
        names = {"factor": groups.name, "at": list(map(_label, scores.columns)), "first": first, "second": second}
        parts.append(pd.DataFrame(names | tests | {"effect_size_kind": "g"}))
    return _family(parts)


def _in_order(values: Values) -> Values:
    """Returns the values sorted, so that the order of the participants cannot change the rounding errors."""
    return np.ascontiguousarray(np.sort(values, axis=0))


def _tests(tests: TTests, spread: Values) -> dict[str, Values]:
    """Returns the columns of some t tests. A test is NaN if the participants' values do not vary."""
    varies = np.where(spread > NO_SPREAD, 1.0, np.nan)
    tested = {"t": tests.t * varies, "df": tests.df, "p": tests.p * varies}
    return {"difference": tests.estimate, **tested, "effect_size": ratio(tests.estimate, spread) * varies}


def _label(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


def _family(parts: list[pd.DataFrame]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat(parts, ignore_index=True)
    return table.assign(p_holm=holm(table["p"].to_numpy(dtype=float)))[COLUMNS]
