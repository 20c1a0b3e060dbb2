"""Where each observer's curve peaks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import comparison
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers, rows_where
from pareidolab.analysis.report.wording import cell_name, group_label, series
from pareidolab.analysis.results import Heading, Plot, SectionResult, TableView
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.sections.curves import curves
from pareidolab.analysis.sections.effects.findings import Finding
from pareidolab.analysis.sections.effects.section import effects
from pareidolab.analysis.sections.models.comparisons import comparisons
from pareidolab.analysis.stats.peaks.bootstrapped import resample_all
from pareidolab.analysis.stats.peaks.locating import NO_PEAK, Peak, Verdict, find_maxima, highest_of
from pareidolab.analysis.stats.peaks.recurring import recurring_maxima
from pareidolab.analysis.stats.score_matrix import DRAWS, ScoreMatrix
from pareidolab.design import Factor
from pareidolab.formats.columns import Row

PEAK_COLUMNS = ["observer", "peak_width", "ci_low", "ci_high", "level", "n", "note", "threshold", "view_px"]
MAXIMA_COLUMNS = ["observer", "peak_width", "height", "ci_low", "ci_high", "level"]
# Nobody reads a third digit of one person's interval, and there may be hundreds of people.
DRAWS_FOR_ONE_PERSON = 500
# The tables call this `level`: a group of participants, a model, one of its training runs, or one participant.
ObserverKind = Literal["group", "machine", "run", "person"]


@dataclass(frozen=True)
class ObserverPeak:
    """The `maxima` of one observer's curve, and the highest of them as `peak`. `n` participants or runs made it."""

    observer: str
    kind: ObserverKind
    n: int
    peak: Peak
    maxima: list[Peak]


@dataclass(frozen=True)
class ConditionPeak:
    """The participants' peak at one `level` of another factor, or in one group."""

    factor: str
    level: object
    n: int
    peak: Peak


@report_section()
def peaks(analysis: Analysis) -> SectionResult:
    """Locates the peak of every observer's curve, if the design has a numeric factor to serve as its axis."""
    data, acquisition = analysis.data, analysis.acquisition
    axis, result = data.axis, SectionResult()
    if axis is None:
        return result
    found = _observer_peaks(data, axis)
    if not found:
        return result
    _add_tables(result, found, acquisition)
    if len(axis.levels) < 3:
        return result
    in_conditions = _condition_peaks(data, axis)
    for each in in_conditions:
        row = {"factor": each.factor, "level": each.level, "n": each.n} | each.peak.as_row()
        result.append("condition_peaks", pd.DataFrame([row]).astype({"level": object}))
    result.method += _method(analysis, axis, has_maxima=any(each.maxima for each in found))
    _say(result, analysis, axis, found, in_conditions)
    _add_recurring_maxima(result, acquisition, axis)
    _show(result, analysis, axis)
    return result


def _observer_peaks(data: Answers, axis: Factor) -> list[ObserverPeak]:
    def locate(observer: str, kind: ObserverKind, matrix: ScoreMatrix) -> ObserverPeak:
        curve = resample_all(matrix, axis, data.seed, DRAWS_FOR_ONE_PERSON if kind == "person" else DRAWS)
        maxima = find_maxima(curve)
        return ObserverPeak(observer, kind, len(matrix.names), highest_of(curve, maxima), maxima)

    found = []
    for name in sorted(data.people["observer"].unique()):
        trials = rows_where(data.complete, data.complete["observer"] == name)
        if len(trials):
            found.append(locate(name, "group", data.matrix_of(trials)))
        else:
            found.append(ObserverPeak(name, "group", 0, Peak(note="nobody has every level"), []))
    if axis.of == "stimulus":
        for name, trials in data.machines.groupby("observer"):
            found.append(locate(name, "machine", data.matrix_of(trials, data.machine_factors)))
        for name, trials in data.runs.groupby("participant"):
            found.append(locate(name, "run", data.matrix_of(trials, data.machine_factors)))
    return found + [locate(name, "person", matrix) for name, matrix in _each_person(data)]


def _add_tables(result: SectionResult, found: Sequence[ObserverPeak], acquisition: Acquisition) -> None:
    highest: list[Row] = []
    maxima: list[Row] = []
    for each in found:
        about = {"observer": each.observer, "level": each.kind}
        settings = acquisition.settings_of(each.observer) if each.kind in ("machine", "run") else {}
        highest.append({**about, **each.peak.as_row(), "n": each.n, **settings})
        maxima += [{**about, **maximum.as_row()} for maximum in each.maxima]
    result.tables["peak"] = pd.DataFrame(highest, columns=PEAK_COLUMNS)
    result.tables["maxima"] = pd.DataFrame(maxima, columns=MAXIMA_COLUMNS)


def _method(analysis: Analysis, axis: Factor, has_maxima: bool) -> list[str]:
    """Returns the Method's sentences on how the position and the peak of a curve were found."""
    if not (analysis.data.has_peak or has_maxima):
        return []
    scale = f"log {axis.label}" if axis.scale == "log" else axis.label
    sentences = []
    if analysis.result_of(effects).compared_centroids or analysis.result_of(comparisons).compared_centroids:
        sentences.append(f"A curve's position was its centroid: the mean {scale}, weighted by the scores.")
    sentences.append(
        "A maximum was reported if the curve reliably rose to it and fell after it, corrected for the number of levels."
    )
    if has_maxima:
        sentences.append(
            f"It was located on a lightly smoothed cubic spline over {scale}. Its interval came from {DRAWS:,} "
            f"bootstrap samples of {analysis.data.sampled}, and allowed for the spacing of the levels and for a "
            "lopsided curve."
        )
    return sentences


def _each_person(data: Answers) -> list[tuple[str, ScoreMatrix]]:
    if data.people.empty or (data.people["image"] == "").any():
        return [(name, data.matrix_of(trials)) for name, trials in data.people.groupby("participant")]
    everyone = data.matrix_of(data.people)
    return [(everyone.names[row], everyone.subset(np.array([row]))) for row in np.argsort(everyone.names)]


def _condition_peaks(data: Answers, axis: Factor) -> list[ConditionPeak]:
    names = [factor.name for factor in data.conditions if not factor.is_signal] + data.compared
    found = []
    for name in names:
        for level, trials in data.tested[data.tested[name] != ""].groupby(name):
            curve = resample_all(data.matrix_of(trials), axis, data.seed)
            peak = highest_of(curve, find_maxima(curve))
            found.append(ConditionPeak(name, level, trials["participant"].nunique(), peak))
    return found


def _is_in_summary(found: ObserverPeak, data: Answers, axis: Factor, family: Sequence[Finding]) -> bool:
    """Says whether this peak, or the lack of it, belongs in the summary. `family` has the participants' tests.

    The lack of a peak is news only where one is expected, which is in counts over a spatial frequency. The
    participants' peak is a finding only if the axis has an effect after the correction for multiple tests.
    """
    if not found.maxima:
        return data.design.response.counts_faces and (axis.unit == "cycles per image" or not family)
    tests = [finding for finding in family if finding.question.names == [axis.name] and not finding.untested]
    tests = [finding for finding in tests if finding.question.measure == "level"]
    return found.kind == "machine" or not tests or tests[0].is_significant


def _say(
    result: SectionResult,
    analysis: Analysis,
    axis: Factor,
    found: Sequence[ObserverPeak],
    in_conditions: Sequence[ConditionPeak],
) -> None:
    """Adds the paragraph about the peaks of the groups and the models, and then about participants and conditions."""
    data, sentences = analysis.data, []
    for each in found:
        if each.kind == "group":
            who = f"{group_label(each.observer).capitalize()} (n = {each.n})"
        elif each.kind == "machine":
            who = analysis.acquisition.quoted(each.observer)
        else:
            continue
        is_in_summary = _is_in_summary(each, data, axis, analysis.result_of(effects).family)
        if is_in_summary or each.maxima:
            sentences.append(_sentence(who, each, axis, data.design.response.words.highest))
        if is_in_summary:
            result.answer.append(sentences[-1])
    if not sentences:
        return
    people = [each for each in found if each.kind == "person"]
    if len(people) > 1:
        with_a_peak = [person for person in people if person.maxima]
        sentences.append(f"Alone, {len(with_a_peak)} of {len(people)} people had a reliable peak.")
    for name in dict.fromkeys(condition.factor for condition in in_conditions):
        factor = next((factor for factor in data.conditions if factor.name == name), Factor(name=name))
        phrases = [
            f"{_where(condition.peak)} for {cell_name([factor], {name: condition.level})}"
            for condition in in_conditions
            if condition.factor == name
        ]
        sentences.append(f"The peak was {series(phrases)}.")
    result.find(*sentences)


def _add_recurring_maxima(result: SectionResult, acquisition: Acquisition, axis: Factor) -> None:
    each, unit = result.where("maxima", "level", "run"), f" {axis.unit}".rstrip()
    for model, maxima in each.groupby(each["observer"].map(acquisition.runs)):
        runs = list(acquisition.runs.values()).count(str(model))
        table = pd.DataFrame([{"observer": model, **bump, "runs": runs} for bump in recurring_maxima(maxima, axis)])
        result.append("recurring_maxima", table)
        phrases = [
            f"{bump.runs_with_it} at {_where(Peak(bump.peak_width, bump.ci_low, bump.ci_high))}"
            for bump in table.itertuples()
        ]
        sentence = f"Taken one by one, the {runs} {model} had maxima: {series(phrases)}{unit}."
        result.answer.append(sentence)
        result.find(sentence)
    caption = "Maxima that recur in a model's training runs, with 95% intervals over runs and images."
    result.show(TableView("recurring_maxima", caption, "Models"))


def _where(peak: Peak) -> str:
    """Returns the peak's level with its interval, or one word if there is no peak."""
    if math.isnan(peak.peak_width):
        return "absent" if peak.verdict is Verdict.ABSENT else "undetermined"
    if math.isnan(peak.ci_low):
        return f"{peak.peak_width:.3g}"
    return f"{peak.peak_width:.3g} (95% CI {peak.ci_low:.3g} to {peak.ci_high:.3g})"


def _sentence(who: str, found: ObserverPeak, axis: Factor, highest: str) -> str:
    """Returns the sentence about one observer. `highest` is the response's wording, such as "saw the most faces"."""
    peak, maxima = found.peak, found.maxima
    if peak.verdict is Verdict.ABSENT:
        return f"{who} showed {NO_PEAK}: the curve was nowhere much higher than at both ends of the range."
    if peak.verdict is Verdict.UNDETERMINED:
        return f"{who}: there is too little data to tell whether the curve has a peak."
    if peak.verdict is Verdict.NOT_ESTIMABLE:
        return f"{who}: no peak can be estimated ({peak.note})."
    unit = f" {axis.unit}".rstrip()
    if len(maxima) > 1:
        levels = series([_where(maximum) for maximum in maxima])
        return (
            f"{who} had {len(maxima)} separate maxima of {axis.label}, at {levels}{unit}; {peak.peak_width:.3g} is "
            "the highest."
        )
    if peak.verdict is Verdict.QUALIFIED:
        return f"{who} had a maximum at a {axis.label} of {_where(peak)}{unit}; {peak.note}."
    article = "an" if axis.label[0] in "aeiou" else "a"
    return (
        f"{who} {highest} at {article} {axis.label} of {axis.amount(peak.peak_width)} "
        f"(95% CI {peak.ci_low:.3g} to {peak.ci_high:.3g})."
    )


def _show(result: SectionResult, analysis: Analysis, axis: Factor) -> None:
    data, acquisition = analysis.data, analysis.acquisition
    table, maxima = result.tables["peak"], result.tables["maxima"]
    has_people, has_models = bool(len(data.people)), bool((table["level"] == "machine").any())
    heading: Heading = "People" if has_people else "Models"
    columns = [name for name in PEAK_COLUMNS if has_models or name not in ("threshold", "view_px")]
    unit = f", in {axis.unit}" if axis.unit else ""
    result.show(
        TableView("peak", f"Each highest maximum{unit}, with its 95% interval.", heading, columns, len(table) <= 24)
    )
    result.show(TableView("condition_peaks", f"The peak in each condition or group{unit}."))
    if len(maxima):
        caption = f"Where each curve peaks, with a 95% interval over {data.sampled}."
        if data.has_several_people:
            caption += f" For one observer it is over {'images' if data.knows_images else 'trials'}."
        if acquisition.runs:
            caption += " For a model's runs together, it is over runs and images."
        if maxima.duplicated(["observer", "level"]).any():
            caption += " An open dot is a lower maximum."
        if has_models:
            models = result.where("peak", "level", "machine")["observer"]
            caption += f" It includes {series([acquisition.quoted(name) for name in models])}."
        whole_range = axis.with_levels(sorted(analysis.result_of(curves).means[axis.name].dropna().unique()))
        figure = partial(comparison.peaks, table, maxima, whole_range, acquisition.colours)
        result.plots.append(Plot("peaks", caption, figure, heading, has_people))
