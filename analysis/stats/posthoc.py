"""Pairwise t tests that follow an ANOVA, Holm-corrected within each family."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.stats.panel import Values

COLUMNS = ["factor", "at", "first", "second", "difference", "t", "df", "p", "effect_size", "effect_size_kind"]


def holm(p: Values) -> Values:
    """Step-down adjusted p values. Tests that could not be run (NaN) do not count."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def paired_tests(scores: pd.DataFrame, within: str) -> pd.DataFrame:
    """Every pair of the columns of `scores`. A difference is second less first; its size is Cohen's dz."""
    rows = []
    for first, second in combinations(scores.columns, 2):
        change = np.sort(scores[second].to_numpy() - scores[first].to_numpy())
        dz = _standardised(change.mean(), change.var(ddof=1))
        test = _t_test(dz * math.sqrt(len(change)), len(change) - 1)
        rows.append([within, "", _label(first), _label(second), change.mean(), *test, dz, "dz"])
    return _family(rows)


def welch_tests(scores: pd.DataFrame, groups: "pd.Series[str]") -> pd.DataFrame:
    """Every pair of groups, of two or more people, at each column of `scores`. The size is Hedges' g."""
    rows = []
    members = {name: np.sort(part.to_numpy(), axis=0) for name, part in scores.groupby(groups) if len(part) > 1}
    for first, second in combinations(members, 2):
        for index, level in enumerate(scores.columns):
            a, b = members[first][:, index], members[second][:, index]
            n, variance = np.array([len(a), len(b)]), np.array([a.var(ddof=1), b.var(ddof=1)])
            difference, errors = b.mean() - a.mean(), variance / n
            df = errors.sum() ** 2 / np.sum(errors**2 / (n - 1)) if errors.any() else math.nan
            g = _standardised(difference, (n - 1) @ variance / (n.sum() - 2)) * (1 - 3 / (4 * n.sum() - 9))
            test = _t_test(_standardised(difference, errors.sum()), df)
            rows.append([groups.name, _label(level), first, second, difference, *test, g, "g"])
    return _family(rows)


def _standardised(difference: float, variance: float) -> float:
    return difference / math.sqrt(variance) if variance > 1e-24 else math.nan


def _t_test(t: float, df: float) -> tuple[float, float, float]:
    return t, float(df), 2 * special.stdtr(df, -abs(t))


def _label(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)


def _family(rows: list[list[object]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.insert(COLUMNS.index("p") + 1, "p_holm", holm(table["p"].to_numpy(dtype=float)))
    return table
