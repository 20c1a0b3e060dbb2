"""The tests that lead the report: what each factor, group and covariate does."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from pareidolab.analysis.figures.comparison import over_covariate
from pareidolab.analysis.reading.answers import LIST, Answers
from pareidolab.analysis.reading.exclusion import were_interrupted
from pareidolab.analysis.report.wording import as_words, bounded, series
from pareidolab.analysis.results import SectionResult, Unsupported
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.sections.curves import Captioned, add_panels
from pareidolab.analysis.sections.effects.findings import Finding, Question
from pareidolab.analysis.sections.effects.outcomes import LOSSES, Outcomes
from pareidolab.analysis.sections.effects.phrases import Phrases
from pareidolab.analysis.sections.effects.questions import (
    MOST_LEVELS_IN_PAIRS,
    is_check,
    names_of,
    read_planned,
    terms_of,
)
from pareidolab.analysis.sections.effects.sample import Sample
from pareidolab.analysis.sections.effects.sentences import say_effects, say_times_and_losses
from pareidolab.analysis.sections.effects.tables import add_tables
from pareidolab.analysis.sections.effects.testing import family_of, find_effects
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.effects import Term
from pareidolab.analysis.stats.peaks.bootstrapped import resample_groups
from pareidolab.analysis.stats.peaks.difference import peak_difference
from pareidolab.console import plural
from pareidolab.settings.common import AnalysisSettings

MOST_COVARIATES_SHOWN = 6


@dataclass(kw_only=True)
class EffectsResult(SectionResult):
    """`family` has the tests that can be findings of the study. `compared_centroids` says if any test used those."""

    family: list[Finding] = field(default_factory=list)
    compared_centroids: bool = False


@report_section()
def effects(analysis: Analysis) -> EffectsResult:
    """Tests every effect on the participants' answers, response times and lost trials."""
    result = EffectsResult()
    if len(analysis.data.people):
        with result.attempt("Tests of people"):
            _add_effects(result, analysis.outcomes, analysis.settings.analysis)
    return result


@report_section()
def times_and_losses(analysis: Analysis) -> SectionResult:
    """Reports the effects on response times and lost trials. They are secondary, so they come later in the text."""
    result = SectionResult()
    say_times_and_losses(result, analysis.result_of(effects).family, analysis.data)
    return result


def _add_effects(result: EffectsResult, outcomes: Outcomes, settings: AnalysisSettings) -> None:
    data = outcomes.data
    if data.complete.empty:
        raise Unsupported(f"nobody has trials at every {' and '.join(factor.label for factor in data.within)}.")
    if data.tested.empty:
        raise Unsupported("nobody at full field has trials in every cell.")
    findings = find_effects(outcomes, read_planned(settings, data))
    add_tables(result, findings, data)
    if estimated := [finding for finding in findings if finding.means]:
        say_effects(result, findings, data)
        result.family = family_of(findings, data)
        result.compared_centroids = any(finding.question.measure == "centroid" for finding in estimated)
    if any(not math.isnan(finding.test.p) for finding in estimated):
        result.method += _method(result.family, data)
    _note_untested(result, findings, outcomes)
    if data.has_peak:
        for name in dict.fromkeys(term.groups[0] for term in terms_of(data) if len(term.groups) == 1):
            _add_peak_differences(result, outcomes, name)
    _add_covariate_figure(result, findings, outcomes.answers)


def _note_untested(result: SectionResult, findings: Sequence[Finding], outcomes: Outcomes) -> None:
    """Lists what has no test and no sentence that says so."""
    data = outcomes.data
    has_sentences = any(finding.means for finding in findings)
    for finding in findings:
        question = finding.question
        is_unsaid = is_check(question, data) or question.term.beside_covariates or not has_sentences
        if finding.untested and is_unsaid and not (question.within and question.term.names):
            name = f"Tests of {' by '.join(map(as_words, question.term.names)) or 'the factors'}"
            if question.term.beside_covariates:
                name += ", with the covariates held constant"
            if name not in dict(result.left_out):
                result.left_out.append((name, finding.untested))
        elif finding.untested and question.measure == "d_prime" and not question.names:
            result.left_out.append(("Tests of d′", finding.untested))
    if has_sentences and outcomes.times is None and data.tested["rt"].nunique() > 1:
        result.left_out.append(("Tests of response times", "too few participants have a usable time in every cell."))


def _method(family: Sequence[Finding], data: Answers) -> list[str]:
    """Returns the Method's sentences about these tests."""
    tested = [finding for finding in family if not finding.untested]
    measures, words = {finding.question.measure for finding in tested}, Phrases(data)
    how = "by adding the variance over each and removing their overlap (Clark, 1973)"
    if data.has_several_people and not data.knows_images:
        how = "only"
    sentences = [
        f"Tests treated {data.sampled} as random samples {how}, with Satterthwaite's degrees of freedom. They were "
        f"two-sided at α = {bounded(ALPHA)}."
    ]
    if data.lists:
        sentences.append(
            f"The pictures were counterbalanced over the conditions in {len(set(data.lists.values()))} lists, which "
            "were held constant and weighted equally."
        )
    if any(set(finding.question.term.beside_groups) - {LIST} for finding in tested):
        sentences.append("Each effect was tested with the participants' groups held constant and weighted equally.")
    if any(condition.is_adjusted for finding in tested for condition in finding.means):
        sentences.append("An adjusted mean is the one that was tested, with that weighting. The SDs are not adjusted.")
    if "log_rt" in measures:
        trials = "the correct trials" if data.signal else "all analysed trials"
        sentences.append(f"Response times were analysed on a logarithmic scale, in {trials}.")
        if interrupted := int(were_interrupted(data.tested).sum()):
            sentences.append(f"The tests of response times left out {plural(interrupted, 'interrupted trial')}.")
    if measures & set(LOSSES):
        sentences.append("The shares of lost trials were compared between the conditions in the same way.")
    planned = dict.fromkeys(
        " × ".join(words.labels([name]) for name in names_of(finding.question, data))
        + (" on response times" if finding.question.measure == "log_rt" else "")
        for finding in tested
        if finding.is_planned
    )
    if planned:
        sentences.append(
            f"The following effects were planned, and were tested without correction: {series(list(planned))}."
        )
    if (corrected := sum(not finding.is_planned for finding in tested)) > 1:
        sentences.append(
            f"The {corrected} {'other ' if planned else ''}tests of main effects and interactions were corrected "
            "together by Holm's method, and an effect was called significant only if its corrected p value was below "
            ".05."
        )
    if any(finding.is_significant and (finding.pairs or finding.simple_effects) for finding in tested):
        sentences.append("The simple effects or pairs of levels that followed an effect were corrected within it.")
    if "d" in {finding.effect_size_kind for finding in tested}:
        sentences.append(
            "Cohen's d was the estimate divided by the SD between participants in the compared conditions."
        )
    if data.complete["observer"].nunique() > 1:
        exception = ", except to compare the two fields" if "fov" in data.groupings else ""
        sentences.append(f"They used the participants at full field of view{exception}.")
    return sentences


def _add_covariate_figure(result: SectionResult, findings: Sequence[Finding], sample: Sample) -> None:
    data, panels = sample.data, list[Captioned]()
    measure, label = ("d_prime", "d′") if data.signal else ("level", data.design.response.words.axis)
    slopes = [
        finding
        for finding in findings
        if finding.question.term.slope and finding.question.measure == measure
        if finding.means and not finding.question.within
    ]
    for finding in slopes[:MOST_COVARIATES_SHOWN]:
        name, groups = finding.question.term.slope, sample.people[data.compared]
        group = groups.agg(", ".join, axis=1) if data.compared else ""
        people = pd.DataFrame({"x": sample.people[name], "y": sample.individual_scores(measure), "group": group})
        people = people[(groups != "").all(axis=1)].dropna()
        labels = as_words(name).capitalize(), label
        draw = partial(over_covariate, people=people, slope=finding.test.estimate, labels=labels)
        panels.append((draw, f"Over {as_words(name)}."))
    add_panels(result, "covariates", "Each participant, with the fitted slope.", panels)


def _add_peak_differences(result: SectionResult, outcomes: Outcomes, name: str) -> None:
    """Compares the peaks of each two groups."""
    data = outcomes.data
    outcomes = Outcomes(data, data.complete) if name == "fov" else outcomes
    groups = outcomes.answers.people[name].to_numpy()
    levels = sorted(set(groups) - {""})
    assert data.axis is not None
    for first, second in combinations(levels if len(levels) <= MOST_LEVELS_IN_PAIRS else [], 2):
        shape = outcomes.find(Question("shape", (data.axis.name,), Term((name,)), {name: [first, second]}))
        if not shape.means:
            continue
        matrix = outcomes.answers.matrix.subset(np.flatnonzero(np.isin(groups, [first, second])))
        rows = [matrix.rows(outcomes.answers.people.index[groups == level]) for level in (first, second)]
        peaks = peak_difference(*resample_groups(matrix, data.axis, rows[0], rows[1], data.seed))
        pair = {"between": name, "first": first, "second": second, "n_first": len(rows[0]), "n_second": len(rows[1])}
        result.append("group_tests", pd.DataFrame([pair | asdict(peaks) | {"p_curve": shape.test.p}]))
