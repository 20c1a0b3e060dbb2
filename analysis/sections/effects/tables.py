"""The findings as the tables effects, effect_pairs, simple_effects and condition_means."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import pandas as pd

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.results import SectionResult, TableView
from pareidolab.analysis.sections.effects.findings import Finding
from pareidolab.analysis.sections.effects.questions import names_of
from pareidolab.design import level_name
from pareidolab.formats.columns import Row

MEANINGS = {
    "level": "the mean answer",
    "centroid": "the position of the whole curve",
    "shape": "the curve divided by its mean",
    "slope": "the linear trend",
    "log_rt": "the natural logarithm of the response time",
    "timed_out": "the share of trials without an answer",
    "excluded": "the share of trials that were excluded for another reason",
}
ESTIMATE = ["measure", "contrast", "estimate", "ci_low", "ci_high", "p", "p_holm"]
SIZE = ["effect_size", "effect_size_kind"]


def add_tables(result: SectionResult, findings: Sequence[Finding], data: Answers) -> None:
    effects, pairs, simple, means = [], [], [], []
    for finding in [finding for finding in findings if finding.means]:
        row = _row(finding, data)
        about = {"effect": row["effect"], "measure": row["measure"]}
        effects.append(row)
        if finding.question.factors and finding.question.measure != "shape":
            means += [
                about | {"condition": _named(mean.levels), "mean": mean.mean, "sd": mean.sd, "n": mean.n}
                for mean in finding.means
            ]
        for each in [each for group in finding.simple_effects.values() for each in group if each.means]:
            simple.append(
                {"effect": "", "at": _named(each.question.at)} | _row(each, data) | {"interaction": row["effect"]}
            )
    pairs = [_row(pair, data) for finding in findings for pair in finding.pairs if pair.means]
    tables = {"effects": effects, "effect_pairs": pairs, "simple_effects": simple, "condition_means": means}
    for name, rows in tables.items():
        result.append(name, pd.DataFrame(rows))
    _show(result, findings, data)


def _show(result: SectionResult, findings: Sequence[Finding], data: Answers) -> None:
    tested = [finding.question for finding in findings if finding.means]
    caption = [f"Tests that allow for {data.sampled}. p is uncorrected, and p holm is corrected for multiple tests."]
    measures = {question.measure for question in tested}
    caption += [f"{measure} is {meaning}." for measure, meaning in MEANINGS.items() if measure in measures]
    if any(question.term.beside_covariates for question in tested):
        caption.append("a | b is the effect of a with b held constant.")
    simple = "The simple effects of interactions. p holm is corrected within each interaction, effect and measure."
    pairs = "The levels of a factor in pairs. p holm is corrected within each effect and measure."
    means = "The mean and SD over participants in each condition of each effect."
    for view in (
        TableView("effects", " ".join(caption), columns=["effect", *ESTIMATE, "F", "df1", "df2", *SIZE, "n"]),
        TableView("simple_effects", simple, columns=["effect", "at", *ESTIMATE, "t", "df2", *SIZE]),
        TableView("effect_pairs", pairs, columns=["effect", *ESTIMATE, "t", "df2", *SIZE]),
        TableView("condition_means", means),
    ):
        result.show(replace(view, is_open=view.name != "condition_means"))


def _named(levels: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {level_name(level)}" for name, level in levels.items())


def _row(finding: Finding, data: Answers) -> Row:
    question, test = finding.question, finding.test
    effect = ":".join(names_of(question, data))
    if question.term.beside_covariates:
        effect += f" | {' '.join(question.term.beside_covariates)}"
    first, second = finding.means[0], finding.means[-1]
    differences = [f"{level_name(second.levels[name])} − {level_name(first.levels[name])}" for name in first.levels]
    means = {"mean_first": first.mean, "sd_first": first.sd, "mean_second": second.mean, "sd_second": second.sd}
    return {
        "effect": effect,
        "measure": question.measure,
        **asdict(test),
        "n": finding.n,
        "contrast": "" if math.isnan(test.estimate) else "; ".join(differences),
        "bf01": bayes_factor(finding),
        "t": test.t,
        "effect_size": finding.effect_size,
        "effect_size_kind": finding.effect_size_kind,
        **(means if finding.is_difference else dict.fromkeys(means, math.nan)),
        "planned": finding.is_planned,
        "p_holm": finding.p_holm,
    }


def bayes_factor(finding: Finding) -> float:
    """Returns the evidence that two groups do not differ, under the default Cauchy prior (Rouder et al. 2009)."""
    term = finding.question.term
    if len(term.groups) != 1 or term.beside_covariates or math.isnan(finding.test.t):
        return math.nan
    from pingouin import bayesfactor_ttest

    first, second = sorted([finding.means[0].n, finding.means[-1].n])
    return 1 / float(bayesfactor_ttest(abs(finding.test.t), first, second))
