"""Runs the ANOVAs, and the tests that follow them, for a study's between-subject columns."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from pareidolab.analysis.reading.answers import CHECKED_GROUPINGS, Answers
from pareidolab.analysis.report.wording import as_words, series
from pareidolab.analysis.results import Results, TableView, Unsupported
from pareidolab.analysis.stats.anova import mixed_anova
from pareidolab.analysis.stats.curves import MEASURES
from pareidolab.analysis.stats.posthoc import paired_tests, welch_tests
from pareidolab.console import listing

ASSUMES = "It treats the images as fixed, so its p values hold for these very images, and may be too small for others."
SHOWN = ["measure", "between", "effect", "df1", "df2", "F", "p", "p_gg", "epsilon_gg", "partial_eta_sq", "n"]


def add_design_anovas(results: Results, data: Answers, is_the_papers: bool) -> None:
    """As in Hamilton et al. (2024): on everyone with every cell, at both fields of view."""
    varied = [name for name in data.cell_columns if data.cells[name].nunique() > 1]
    means = data.means.merge(data.cells) if data.cell_columns else data.means
    means = means[means["participant"].isin(data.complete["participant"].unique())]
    scores = {m: means.set_index(["participant", *varied])[m] for m in MEASURES if means[m].notna().any()}
    tables = {m: own.unstack(varied).sort_index(axis=1) if varied else own.to_frame() for m, own in scores.items()}
    if "rt" in tables and (untimed := sorted(tables["rt"].index[tables["rt"].isna().any(axis=1)])):
        results.note(
            f"Without a response time in every cell, and so not in the ANOVA of times: {listing(untimed, 50)}."
        )
        tables["rt"] = tables["rt"].dropna()
    people = means.groupby("participant")[data.per_person].first()
    checked = [name for name in CHECKED_GROUPINGS if len(set(people[name]) - {""}) > 1]
    designs = [[name] for name in dict.fromkeys([*checked * is_the_papers, *data.groupings])]
    if len(data.cells) < math.prod(data.cells[name].nunique() for name in varied):
        results.left_out.append(("ANOVA", f"it needs every combination of {series(list(map(as_words, varied)))}."))
    elif varied or designs:
        add_anovas(results, tables, people, designs + [list(data.groupings)] * (len(data.groupings) > 1), varied)
    show_anovas(results, "The ANOVA of Hamilton et al. (2024)" if is_the_papers else "ANOVA")


def show_anovas(results: Results, whose: str, is_open: bool = False) -> None:
    caption = f"{whose}: mixed, Type III, on each person's means. p gg corrects for sphericity. {ASSUMES}"
    results.show(TableView("anova", caption, columns=SHOWN, is_open=is_open))


def add_anovas(
    results: Results,
    scores: Mapping[str, pd.DataFrame],
    people: pd.DataFrame,
    designs: Sequence[Sequence[str]],
    within: Sequence[str],
) -> None:
    """`scores` has a people × levels table for each measure, and `people` their groups ('' if unknown)."""
    for factors in designs:
        _add_design(results, scores, people, list(factors), within)
    if "anova" not in results.tables and within:
        _add_design(results, scores, people, [], within)
    if "anova" in results.tables:
        for measure, table in scores.items():
            if len(table) > 1:
                for name in within:
                    results.append("posthoc", _labelled(paired_tests(_along(table, name), name), measure=measure))


def _add_design(
    results: Results,
    scores: Mapping[str, pd.DataFrame],
    people: pd.DataFrame,
    factors: list[str],
    within: Sequence[str],
) -> None:
    name = "ANOVA" + (
        f" by {' and '.join(map(as_words, factors))}" if factors else f" of {as_words(':'.join(within))} alone"
    )
    known = people[(people[factors] != "").all(axis=1)]
    with results.attempt(name):
        if len(people) < 2:
            raise Unsupported("it needs two or more people who have every cell.")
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
                    raise Unsupported("too few people have this measure in every cell.")
                anova = mixed_anova(complete, groups[factors], within)
                results.append("anova", _labelled(anova, measure=measure, between="+".join(factors) or "none"))
                if len(factors) == 1 and len(within) == 1:
                    results.append("posthoc", _labelled(welch_tests(complete, groups[factors[0]]), measure=measure))
        if len(known) < len(people):
            unknown = listing(people.index.difference(known.index), 50)
            results.note(f"Left out of the {name}, because their group is not given: {unknown}.")


def _along(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Each person's means at one factor's levels, over the other factors."""
    return table.T.groupby(level=name).mean().T if table.columns.nlevels > 1 else table


def _labelled(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]
