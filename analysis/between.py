"""Runs the ANOVAs, and the tests that follow them, for a study's between-subject columns."""

from collections.abc import Mapping, Sequence

import pandas as pd

from pareidolab.analysis.results import Results, Unsupported
from pareidolab.analysis.stats.anova import mixed_anova
from pareidolab.analysis.stats.posthoc import paired_tests, welch_tests
from pareidolab.console import listing


def add_anovas(
    results: Results,
    scores: Mapping[str, pd.DataFrame],
    people: pd.DataFrame,
    designs: Sequence[Sequence[str]],
    within: str,
) -> None:
    """`scores` has a people × levels table for each measure, and `people` their groups ('' if unknown)."""
    for factors in designs:
        _add_design(results, scores, people, list(factors), within)
    if "anova" not in results.tables:
        _add_design(results, scores, people, [], within)
    if "anova" in results.tables:
        for measure, table in scores.items():
            if len(table) > 1:
                results.append("posthoc", _labelled(paired_tests(table, within), measure=measure))


def _add_design(
    results: Results, scores: Mapping[str, pd.DataFrame], people: pd.DataFrame, factors: list[str], within: str
) -> None:
    name = "ANOVA" + (f" by {' and '.join(factors)}" if factors else f" of {within} alone")
    known = people[(people[factors] != "").all(axis=1)]
    with results.attempt(name):
        if len(people) < 2:
            raise Unsupported(f"it needs two or more people who have every {within}.")
        if known.empty:
            raise Unsupported(f"the files give no {' and '.join(factors)}.")
        for factor in factors:
            if known[factor].nunique() == 1:
                raise Unsupported(f"there is only one {factor} group.")
        for measure, table in scores.items():
            groups = known[known.index.isin(table.index)]
            complete = table.loc[groups.index]
            with results.attempt(f"{name} ({measure})"):
                if len(groups) < 2 or any(groups[factor].nunique() < 2 for factor in factors):
                    raise Unsupported(f"too few people have this measure at every {within}.")
                anova = mixed_anova(complete, groups[factors], within)
                results.append("anova", _labelled(anova, measure=measure, between="+".join(factors) or "none"))
                if len(factors) == 1:
                    results.append("posthoc", _labelled(welch_tests(complete, groups[factors[0]]), measure=measure))
        if len(known) < len(people):
            unknown = listing(people.index.difference(known.index), 50)
            results.note(f"Left out of the {name}, because their group is not given: {unknown}.")


def _labelled(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]
