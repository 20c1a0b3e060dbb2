"""Where each observer's curve peaks."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import comparison
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers, rows_where
from pareidolab.analysis.report.wording import cell_name, group_label, series
from pareidolab.analysis.results import Heading, Plot, Results, TableView
from pareidolab.analysis.sections.effects.findings import Finding
from pareidolab.analysis.stats.peaks.bootstrapped import resample_all
from pareidolab.analysis.stats.peaks.locating import NO_PEAK, TOO_LITTLE, Peak, find_maxima, highest_of
from pareidolab.analysis.stats.peaks.recurring import recurring_maxima
from pareidolab.analysis.stats.score_matrix import ScoreMatrix
from pareidolab.design import Factor
from pareidolab.formats.columns import Row
from pareidolab.responses.count import Count

PEAK_COLUMNS = ["observer", "peak_width", "ci_low", "ci_high", "level", "n", "note", "threshold", "view_px"]
MAXIMA_COLUMNS = ["observer", "peak_width", "height", "ci_low", "ci_high", "level"]
# Nobody reads a third digit of one person's interval, and there may be hundreds of people.
DRAWS_FOR_ONE_PERSON = 500


def add_peaks(results: Results, data: Answers, acquisition: Acquisition, family: Sequence[Finding]) -> None:
    """`family` has the tests of the participants' answers, without which their peak is no finding."""
    axis = data.axis
    if axis is None:
        return
    peaks: list[Row] = []
    maxima: list[Row] = []

    def add(observer: str, level: str, matrix: ScoreMatrix | None) -> None:
        peak, own = Peak(note="nobody has every level"), []
        if matrix is not None:
            options = {"draws": DRAWS_FOR_ONE_PERSON} if level == "person" else {}
            curve = resample_all(matrix, axis, data.seed, **options)
            own = find_maxima(curve)
            peak = highest_of(curve, own)
        about = {"observer": observer, "level": level}
        settings = acquisition.settings_of(observer) if level in ("machine", "run") else {}
        peaks.append(about | asdict(peak) | {"n": len(matrix.names) if matrix else 0} | settings)
        maxima.extend(about | asdict(maximum) for maximum in own)

    for name in sorted(data.people["observer"].unique()):
        trials = rows_where(data.complete, data.complete["observer"] == name)
        add(name, "group", data.matrix_of(trials) if len(trials) else None)
    for name, trials in data.machines.groupby("observer") if axis.of == "stimulus" else ():
        add(name, "machine", data.matrix_of(trials, data.machine_factors))
    for name, trials in data.runs.groupby("participant") if axis.of == "stimulus" else ():
        add(name, "run", data.matrix_of(trials, data.machine_factors))
    for name, matrix in _each_person(data):
        add(name, "person", matrix)
    if not peaks:
        return
    results.tables["peak"] = pd.DataFrame(peaks, columns=PEAK_COLUMNS)
    results.tables["maxima"] = pd.DataFrame(maxima, columns=MAXIMA_COLUMNS)
    if len(axis.levels) > 2:
        _add_condition_peaks(results, data, axis)
        _say(results, data, acquisition, axis, family)
        _add_recurring_maxima(results, acquisition, axis)
        _show(results, data, acquisition, axis)


def _each_person(data: Answers) -> list[tuple[str, ScoreMatrix]]:
    if data.people.empty or (data.people["image"] == "").any():
        return [(name, data.matrix_of(trials)) for name, trials in data.people.groupby("participant")]
    everyone = data.matrix_of(data.people)
    return [(everyone.names[row], everyone.subset(np.array([row]))) for row in np.argsort(everyone.names)]


def _add_condition_peaks(results: Results, data: Answers, axis: Factor) -> None:
    splits = [factor.name for factor in data.conditions if not factor.is_signal] + data.compared
    for name in splits:
        for level, trials in data.tested[data.tested[name] != ""].groupby(name):
            curve = resample_all(data.matrix_of(trials), axis, data.seed)
            peak = asdict(highest_of(curve, find_maxima(curve)))
            about = {"factor": name, "level": level, "n": trials["participant"].nunique()}
            results.append("condition_peaks", pd.DataFrame([about | peak]).astype({"level": object}))


def _is_in_summary(row: Any, data: Answers, axis: Factor, family: Sequence[Finding]) -> bool:
    """The lack of a peak is news only where one is expected: in counts over a spatial frequency.

    The participants' peak is a finding only if the axis has an effect after the correction for multiple tests.
    """
    if math.isnan(row.peak_width):
        return isinstance(data.design.response, Count) and (axis.unit == "cycles per image" or not family)
    tests = [finding for finding in family if finding.question.names == [axis.name] and not finding.untested]
    tests = [finding for finding in tests if finding.question.measure == "level"]
    return row.level == "machine" or not tests or tests[0].is_significant


def _say(results: Results, data: Answers, acquisition: Acquisition, axis: Factor, family: Sequence[Finding]) -> None:
    sentences = []
    for row in results.rows("peak"):
        if row.level in ("group", "machine"):
            is_group = row.level == "group"
            who = (
                f"{group_label(row.observer).capitalize()} (n = {row.n})"
                if is_group
                else acquisition.quoted(row.observer)
            )
            maxima = results.where("maxima", "observer", row.observer).query("level == @row.level")
            is_in_summary = _is_in_summary(row, data, axis, family)
            if is_in_summary or len(maxima):
                sentences.append(_sentence(who, row, maxima, axis, data.design.response.words.highest))
            if is_in_summary:
                results.answer.append(sentences[-1])
    if not sentences:
        return
    people = results.where("peak", "level", "person")
    if len(people) > 1:
        sentences.append(f"Alone, {people['peak_width'].notna().sum()} of {len(people)} people had a reliable peak.")
    for name, rows in (
        results.tables["condition_peaks"].groupby("factor", sort=False) if "condition_peaks" in results.tables else ()
    ):
        factor = next((factor for factor in data.conditions if factor.name == name), Factor(name=name))
        each = [f"{_where(own, axis)} for {cell_name([factor], {name: own.level})}" for own in rows.itertuples()]
        sentences.append(f"The peak was {series(each)}.")
    results.find(*sentences)


def _add_recurring_maxima(results: Results, acquisition: Acquisition, axis: Factor) -> None:
    each, unit = results.where("maxima", "level", "run"), f" {axis.unit}".rstrip()
    for model, maxima in each.groupby(each["observer"].map(acquisition.runs)):
        runs = list(acquisition.runs.values()).count(str(model))
        table = pd.DataFrame([{"observer": model, **bump, "runs": runs} for bump in recurring_maxima(maxima, axis)])
        results.append("recurring_maxima", table)
        places = series([f"{bump.runs_with_it} at {_where(bump, axis)}" for bump in table.itertuples()])
        sentence = f"Taken one by one, the {runs} {model} had maxima: {places}{unit}."
        results.answer.append(sentence)
        results.find(sentence)
    caption = "Maxima that recur in a model's training runs, with 95% intervals over runs and images."
    results.show(TableView("recurring_maxima", caption, "Models"))


def _where(row: Any, axis: Factor) -> str:
    if math.isnan(row.peak_width):
        return "absent" if row.note == NO_PEAK else "undetermined"
    if math.isnan(row.ci_low):
        return f"{row.peak_width:.3g}"
    return f"{row.peak_width:.3g} (95% CI {row.ci_low:.3g} to {row.ci_high:.3g})"


def _sentence(who: str, row: Any, maxima: pd.DataFrame, axis: Factor, highest: str) -> str:
    if row.note == NO_PEAK:
        return f"{who} showed {NO_PEAK}: the curve was nowhere much higher than at both ends of the range."
    if row.note == TOO_LITTLE:
        return f"{who}: there is too little data to tell whether the curve has a peak."
    if maxima.empty:
        return f"{who}: no peak can be estimated ({row.note})."
    unit = f" {axis.unit}".rstrip()
    if len(maxima) > 1:
        places = series([_where(own, axis) for own in maxima.itertuples()])
        return (
            f"{who} had {len(maxima)} separate maxima of {axis.label}, at {places}{unit}; {row.peak_width:.3g} is "
            "the highest."
        )
    if row.note:
        return f"{who} had a maximum at a {axis.label} of {_where(row, axis)}{unit}; {row.note}."
    return (
        f"{who} {highest} at {'an' if axis.label[0] in 'aeiou' else 'a'} {axis.label} of {axis.amount(row.peak_width)} "
        f"(95% CI {row.ci_low:.3g} to {row.ci_high:.3g})."
    )


def _show(results: Results, data: Answers, acquisition: Acquisition, axis: Factor) -> None:
    table, maxima = results.tables["peak"], results.tables["maxima"]
    has_people, has_models = bool(len(data.people)), bool((table["level"] == "machine").any())
    heading: Heading = "People" if has_people else "Models"
    columns = [name for name in PEAK_COLUMNS if has_models or name not in ("threshold", "view_px")]
    unit = f", in {axis.unit}" * bool(axis.unit)
    results.show(
        TableView("peak", f"Each highest maximum{unit}, with its 95% interval.", heading, columns, len(table) <= 24)
    )
    results.show(TableView("condition_peaks", f"The peak in each condition or group{unit}."))
    if len(maxima):
        caption = f"Where each curve peaks, with a 95% interval over {data.sampled}."
        if "participants" in data.sampled:
            caption += f" For one observer it is over {'trials' if data.sampled == 'participants' else 'images'}."
        if acquisition.runs:
            caption += " For a model's runs together, it is over runs and images."
        if maxima.duplicated(["observer", "level"]).any():
            caption += " An open dot is a lower maximum."
        if has_models:
            models = results.where("peak", "level", "machine")["observer"]
            caption += f" It includes {series([acquisition.quoted(name) for name in models])}."
        whole_range = axis.with_levels(sorted(results.tables["curve"][axis.name].dropna().unique()))
        figure = partial(comparison.peaks, table, maxima, whole_range, acquisition.colours)
        results.plots.append(Plot("peaks", caption, figure, heading, has_people))
