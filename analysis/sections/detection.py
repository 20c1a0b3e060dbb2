"""How well observers tell a hidden face from noise: d', the criterion, and the contrast at which d' is 1."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.figures import curves as draw
from pareidolab.analysis.figures.colours import group_colours
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.circumstances import Circumstances
from pareidolab.analysis.report.wording import as_words, fixed, group_label, series
from pareidolab.analysis.results import Results, TableView, Unsupported
from pareidolab.analysis.sections.curves import Captioned, add_panels
from pareidolab.analysis.sections.sample import Sample
from pareidolab.analysis.stats.contrasts import Test
from pareidolab.analysis.stats.detection import d_prime_at, each_observer, threshold
from pareidolab.analysis.stats.effects import Term
from pareidolab.design import Factor, level_name

CURVE = "d_prime_curve"
MOST_EXTREME_CELLS = 0.15


def add_detection(results: Results, data: Answers, circumstances: Circumstances) -> None:
    signal = data.signal
    if signal is None:
        return
    for trials, factors in ((data.people, data.within), (data.machines, data.machine_factors)):
        if len(trials) and signal.name in [factor.name for factor in factors]:
            conditions = [factor.name for factor in factors if factor.name != signal.name]
            results.append("signal_detection", each_observer(trials, signal.name, conditions))
    if "signal_detection" not in results.tables:
        results.left_out.append(("Signal detection", "nobody has trials both with and without a face."))
        return
    caption = "Each observer's d′ and criterion. Half a trial is added to each count of yes and of no."
    results.show(TableView("signal_detection", caption, is_open=False))
    _note_extremes(results, data)
    for about, sample, condition in _curves(data):
        with results.attempt("Mean d′"):
            results.append(
                CURVE, pd.DataFrame([about | _point(sample, signal, level, condition) for level in signal.levels[1:]])
            )
    table = results.tables["signal_detection"]
    results.append(CURVE, _curves_of_models(table[table["observer"].isin(data.machines["observer"])], signal))
    if CURVE in results.tables:
        results.show(TableView(CURVE, f"Mean d′{_over(data)}.", is_open=False))
        if signal.name == "face_contrast":
            _add_thresholds(results, data, signal)
        _say(results, data, circumstances, signal)
        _add_figure(results, data, circumstances, signal)


def _note_extremes(results: Results, data: Answers) -> None:
    share = data.means["response"].isin([0, 1]).mean()
    if share > MOST_EXTREME_CELLS:
        results.note(
            f"In {share:.0%} of people's cells every answer was the same, so d′ is pulled toward 0 there. A difference "
            "in d′ may then come from one in the criterion."
        )


def _over(data: Answers) -> str:
    over = [f"{data.sampled} for people"] * (data.tested["participant"].nunique() > 2)
    over += ["images for a model"] * bool(len(data.machines))
    return f", with 95% intervals over {', and '.join(over)}" * bool(over)


def _curves(data: Answers) -> Iterator[tuple[dict[str, Any], Sample, dict[str, Any]]]:
    """Of all people, then of each condition and group: what it is, whose, and its condition."""
    if data.tested.empty:
        return
    everyone, about = Sample.of(data, data.tested), {"observer": data.main_group}
    assert data.signal is not None
    cells = everyone.panel.cells[everyone.panel.cells[data.signal.name] > 0]
    yield about | {"factor": "", "level": ""}, everyone, {}
    for name in [name for name in everyone.varied if name != data.signal.name and cells[name].nunique() > 1]:
        for level in sorted(set(cells[name])):
            yield about | {"factor": name, "level": level_name(level)}, everyone, {name: level}
    for name in data.groupings:
        for level, trials in data.tested[data.tested[name] != ""].groupby(name):
            yield about | {"factor": name, "level": level}, Sample.of(data, trials), {}


def _curves_of_models(table: pd.DataFrame, signal: Factor) -> pd.DataFrame:
    """A model sees each image once, so its trials are independent. Runs share the images, and add their spread."""
    conditions = table.assign(variance=table["d_prime_se"] ** 2).groupby(["observer", signal.name, "participant"])
    each = pd.DataFrame(
        {"d_prime": conditions["d_prime"].mean(), "variance": conditions["variance"].mean() / conditions.size()}
    )
    runs = each.groupby(["observer", signal.name])
    mean, spread = runs["d_prime"].mean(), runs["d_prime"].sem().fillna(0) ** 2
    margin = special.ndtri(0.975) * np.sqrt(runs["variance"].mean() + spread)
    curves = pd.DataFrame({"mean": mean, "ci_low": mean - margin, "ci_high": mean + margin})
    return curves.reset_index().assign(factor="", level="", n=1)


def _point(sample: Sample, signal: Factor, level: Any, condition: dict[str, Any]) -> dict[str, Any]:
    scores = d_prime_at(sample.panel, signal.name, level, condition)
    try:
        test = Term().test(scores, sample.people)[0]
    except Unsupported:
        test = Test()
    interval = {name: asdict(test)[name] for name in ("ci_low", "ci_high")}
    return {signal.name: level, "mean": scores.values.mean(), **interval, "n": len(sample.people)}


def _add_thresholds(results: Results, data: Answers, signal: Factor) -> None:
    """The interval runs from where the upper bound of d' reaches 1 to where the lower does."""
    rows = []
    for _, curve in results.tables[CURVE].groupby(["observer", "factor", "level"], sort=False):
        found = [
            threshold(curve[signal.name].to_numpy(), curve[name].to_numpy()) for name in ("mean", "ci_high", "ci_low")
        ]
        about = curve.iloc[0][["observer", "factor", "level", "n"]].to_dict()
        rows.append(about | dict(zip(("threshold", "ci_low", "ci_high"), found, strict=True)))
    results.tables["contrast_thresholds"] = pd.DataFrame(rows)
    caption = "The face contrast at which mean d′ is 1, with its 95% interval. An empty cell lies above those tested."
    results.show(TableView("contrast_thresholds", caption))
    table = results.tables["signal_detection"]
    table = table[~table["observer"].isin(data.machines["observer"])]
    keys = ["participant", *(name for name in data.cell_columns if name != signal.name)]
    own = [
        curve.iloc[0][keys].to_dict()
        | {"threshold": threshold(curve[signal.name].to_numpy(), curve["d_prime"].to_numpy())}
        for _, curve in (table.groupby(keys) if len(table) else ())
    ]
    results.append("person_thresholds", pd.DataFrame(own))


def _say(results: Results, data: Answers, circumstances: Circumstances, signal: Factor) -> None:
    sentences = []
    for name, curve in results.where(CURVE, "factor", "").groupby("observer", sort=False):
        who = group_label(str(name)) if name == data.main_group else circumstances.quoted(str(name))
        ends = list(curve.itertuples())[:: max(1, len(curve) - 1)]
        values = [
            fixed(row.mean)
            + f" (95% CI {fixed(row.ci_low)} to {fixed(row.ci_high)})" * (not math.isnan(row.ci_low))
            + f" at a {signal.label} of {getattr(row, signal.name):g}" * (signal.name == "face_contrast")
            for row in ends
        ]
        sentences.append(f"For {who}, d′ was {series(values)}.")
        for row in results.rows("contrast_thresholds"):
            if row.observer == name and not row.factor and not math.isnan(row.threshold):
                highest = "above those tested" if math.isnan(row.ci_high) else f"{row.ci_high:.2g}"
                interval = f" (95% CI {row.ci_low:.2g} to {highest})" * (not math.isnan(row.ci_low))
                sentences.append(f"It reached 1 at a contrast of {row.threshold:.2g}{interval}.")
    results.answer += sentences
    results.find(*sentences)


def _add_figure(results: Results, data: Answers, circumstances: Circumstances, signal: Factor) -> None:
    panels: list[Captioned] = []
    for name, curves in results.tables[CURVE].groupby("factor", sort=False):
        by, colours = ("level", group_colours(curves["level"])) if name else ("observer", circumstances.colours)
        lines = draw.Lines(curves, signal, by, colours, "d′", fewest_for_interval=1)
        title = as_words(str(name)).capitalize() if name else "Observers"
        panels.append((partial(lines.draw, title=title), f"By {as_words(str(name)) if name else 'observer'}."))
    has_people = bool(len(data.tested))
    title = f"Mean d′ at each {signal.label}{_over(data)}."
    add_panels(results, "d_prime", title, panels, "People" if has_people else "Models", has_people)
