"""How well observers tell a hidden face from noise: d′, the criterion, and the contrast at which d′ is 1."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import curves as draw
from pareidolab.analysis.figures.colours import group_colours
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.report.wording import as_words, fixed, group_label, series
from pareidolab.analysis.results import SectionResult, TableView
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.sections.curves import Captioned, add_panels
from pareidolab.analysis.sections.effects.outcomes import Outcomes
from pareidolab.analysis.stats.detection.curves import Sensitivity, sensitivity_of_observer, sensitivity_of_participants
from pareidolab.analysis.stats.detection.observers import each_observer
from pareidolab.analysis.stats.effects import FEWEST_PEOPLE
from pareidolab.analysis.stats.incomplete.crossing import Selection, selected
from pareidolab.design import Factor, level_name

CURVE = "d_prime_curve"
# Only this signal has levels between which a threshold can lie.
CONTRAST = "face_contrast"


@dataclass(frozen=True)
class Curve:
    """The d′ of an `observer` over all conditions or, with a `factor`, at one `level` of it."""

    observer: str
    factor: str
    level: str
    n: int
    sensitivity: Sensitivity

    @property
    def about(self) -> dict[str, object]:
        return {"observer": self.observer, "factor": self.factor, "level": self.level}


@report_section("is_binary")
def detection(analysis: Analysis) -> SectionResult:
    """Estimates d′ and the criterion, if the design has images both with and without a face."""
    data, acquisition, outcomes = analysis.data, analysis.acquisition, analysis.outcomes
    signal, result = data.signal, SectionResult()
    if signal is None:
        return result
    for trials, factors in ((data.people, data.within), (data.machines, data.machine_factors)):
        if len(trials) and signal.name in [factor.name for factor in factors]:
            conditions = [factor.name for factor in factors if factor.name != signal.name]
            result.append("signal_detection", each_observer(trials, signal.name, conditions))
            result.append("overall_detection", each_observer(trials, signal.name, []))
    if "signal_detection" not in result.tables:
        result.left_out.append(("Signal detection", "nobody has trials both with and without a face."))
        return result
    result.method += _method(data)
    corrected = "Half a trial is added to each count of yes and of no, which pulls d′ toward 0 if there are few trials."
    for name, scope in (("overall_detection", "over all conditions"), ("signal_detection", "in each condition")):
        result.show(TableView(name, f"Each observer's d′ and criterion {scope}. {corrected}", is_open=False))
    curves: list[Curve] = []
    for name, level, only in _splits(outcomes, signal):
        with result.attempt(f"Mean d′ at {as_words(name)} {level}" if name else "Mean d′"):
            among = selected(outcomes.answers.people, only)
            sensitivity = sensitivity_of_participants(outcomes.answers.detection((), only), among)
            curves.append(Curve(data.main_group, name, level, int(among.sum()), sensitivity))
    of_models = result.where("overall_detection", "observer", *data.machines["observer"].unique())
    for model, table in of_models.groupby("observer"):
        curves.append(Curve(str(model), "", "", 1, sensitivity_of_observer(table, signal.name)))
    if not curves:
        return result
    result.tables[CURVE] = pd.concat([_points(curve, signal) for curve in curves], ignore_index=True)
    result.show(TableView(CURVE, f"Mean d′.{_intervals(data, curves)}", is_open=False))
    if signal.name == CONTRAST:
        _add_thresholds(result, data, curves)
    sentences = [text for curve in curves if not curve.factor for text in _sentences(curve, data, acquisition)]
    result.answer += sentences
    result.find(*sentences)
    _add_figure(result, data, acquisition, signal, curves)
    return result


def _method(data: Answers) -> list[str]:
    """Returns the Method's sentences about d′ and the criterion."""
    sentences = []
    if data.tested["participant"].nunique() >= FEWEST_PEOPLE:
        sentences.append(
            "Mean d′ and the criterion came from a probit model of the hits and false alarms, in which each "
            "participant had their own rates. Trials were pooled over the factors that were not being tested, "
            "unless the false alarms clearly depended on them."
        )
    sentences.append(
        "For one observer's d′ and criterion, half a trial was added to each count of yes and of no (Hautus, 1995)."
    )
    return sentences


def _splits(outcomes: Outcomes, signal: Factor) -> Iterator[tuple[str, str, Selection]]:
    """Yields the factor, the level and the selection of each curve: all trials, then each condition and group."""
    if outcomes.trials.empty:
        return
    sample = outcomes.answers
    with_a_face = sample.matrix.cells[sample.matrix.cells[signal.name] > 0]
    yield "", "", {}
    for name in [name for name in sample.varied if name != signal.name and with_a_face[name].nunique() > 1]:
        yield from ((name, level_name(level), {name: [level]}) for level in sorted(set(with_a_face[name])))
    for name in outcomes.data.groupings:
        yield from ((name, level, {name: [level]}) for level in sorted(set(sample.people[name]) - {""}))


def _points(curve: Curve, signal: Factor) -> pd.DataFrame:
    found = curve.sensitivity
    means = np.where(found.at_ceiling, np.nan, found.means)
    interval = {"ci_low": found.means - found.margins, "ci_high": found.means + found.margins}
    return pd.DataFrame(curve.about | {signal.name: found.strengths, "mean": means, **interval, "n": curve.n})


def _intervals(data: Answers, curves: list[Curve]) -> str:
    sentences = [""]
    if any(curve.n >= FEWEST_PEOPLE for curve in curves):
        sentences.append(f"The participants' 95% intervals allow for {data.sampled}.")
    if len(data.machines):
        sentences.append("A model's 95% intervals allow for its images.")
    if any(curve.sensitivity.at_ceiling.any() for curve in curves):
        sentences.append("A mean is missing where there were almost no misses or almost no false alarms.")
    return " ".join(sentences)


def _add_thresholds(result: SectionResult, data: Answers, curves: list[Curve]) -> None:
    result.method.append("A threshold was the contrast at which a fitted power function of contrast reached d′ = 1.")
    result.tables["contrast_thresholds"] = pd.DataFrame(
        [curve.about | {"n": curve.n} | asdict(curve.sensitivity.threshold()) for curve in curves]
    )
    caption = "The face contrast at which mean d′ is 1, with its 95% interval. An empty cell lies above those tested."
    result.show(TableView("contrast_thresholds", caption))
    table = result.tables["signal_detection"]
    table = table[~table["observer"].isin(data.machines["observer"])]
    keys = ["participant", *(name for name in data.cell_columns if name != CONTRAST)]
    rows = [
        dict(zip(keys, levels, strict=True))
        | {"threshold": sensitivity_of_observer(rows, CONTRAST).threshold().threshold}
        for levels, rows in (table.groupby(keys) if len(table) else ())
    ]
    result.append("person_thresholds", pd.DataFrame(rows))


def _sentences(curve: Curve, data: Answers, acquisition: Acquisition) -> list[str]:
    assert data.signal is not None
    who = group_label(curve.observer) if curve.observer == data.main_group else acquisition.quoted(curve.observer)
    found, values = curve.sensitivity, []
    for index in sorted({0, len(found.strengths) - 1}):
        mean, margin = found.means[index], found.margins[index]
        if found.at_ceiling[index]:
            value = "not measurable, because there were almost no misses or almost no false alarms,"
        elif math.isnan(margin):
            value = fixed(mean)
        else:
            value = f"{fixed(mean)} (95% CI {fixed(mean - margin)} to {fixed(mean + margin)})"
        is_graded = data.signal.name == CONTRAST or len(found.strengths) > 1
        values.append(f"{value} at a {data.signal.label} of {found.strengths[index]:g}" if is_graded else value)
    sentences = [f"For {who}, d′ was {series(values).rstrip(',')}."]
    threshold = found.threshold()
    if data.signal.name == CONTRAST and not math.isnan(threshold.threshold):
        highest = "above those tested" if math.isnan(threshold.ci_high) else f"{threshold.ci_high:.2g}"
        interval = "" if math.isnan(threshold.ci_low) else f" (95% CI {threshold.ci_low:.2g} to {highest})"
        sentences.append(f"It reached 1 at a contrast of {threshold.threshold:.2g}{interval}.")
    return sentences


def _add_figure(
    result: SectionResult, data: Answers, acquisition: Acquisition, signal: Factor, curves: list[Curve]
) -> None:
    panels: list[Captioned] = []
    for name, points in result.tables[CURVE].dropna(subset="mean").groupby("factor", sort=False):
        by, colours = ("level", group_colours(points["level"])) if name else ("observer", acquisition.colours)
        lines = draw.Lines(points, signal, by, colours, "d′", fewest_for_interval=1)
        title = as_words(str(name)).capitalize() if name else "Observers"
        panels.append((partial(lines.draw, title=title), f"By {as_words(str(name)) if name else 'observer'}."))
    has_people = bool(len(data.tested))
    title = f"Mean d′ at each {signal.label}.{_intervals(data, curves)}"
    add_panels(result, "d_prime", title, panels, "People" if has_people else "Models", has_people)
