"""The tests that lead, as findings."""

import math
from typing import Any

import numpy as np

from pareidolab.analysis.reading.answers import CHECKED_GROUPINGS, Answers
from pareidolab.analysis.report.wording import as_words, estimate, f_test, fixed, p_value, series
from pareidolab.analysis.results import Results
from pareidolab.analysis.stats.posthoc import holm

ALPHA = 0.05
LEADING = ("level", "centroid", "slope", "shape", "d_prime", "criterion")
# The usual bound of "moderate" evidence.
FAVOURS_NO_DIFFERENCE = 3


def say_effects(results: Results, data: Answers) -> None:
    rows = [row for row in results.rows("effects") if not math.isnan(row.p)]
    if data.axis and not _is_monotone(data, data.axis.name):
        rows = [row for row in rows if row.measure != "slope"]
    if data.signal:
        # d' and the criterion say all that the share of yes answers would.
        rows = [row for row in rows if row.measure in ("d_prime", "criterion") and row.effect != data.signal.name]
    adjusted = [row for row in rows if "|" in row.effect]
    rows = [row for row in rows if "|" not in row.effect]
    checked = [name for name in CHECKED_GROUPINGS if name not in data.groupings]
    main_effects = [*data.groupings, *data.covariates, *(factor.name for factor in data.conditions)]
    if data.across and (data.axis is None or len(data.axis.levels) <= 3 or data.signal):
        main_effects.append(data.across.name)
    about_people: list[str] = []
    # In the paper's kind of study, the question is where the curve lies.
    order = ("centroid", *LEADING) if data.design.response.kind == "count" else LEADING
    for name in main_effects:
        own = sorted((row for row in rows if row.effect == name), key=lambda row: order.index(row.measure))
        sentences = [_sentence(results, data, row) for row in own]
        reason = next((why for what, why in results.left_out if what == f"Tests of {as_words(name)}"), "")
        said = sentences or [f"The effect of {as_words(name)} could not be tested: {reason}"] * bool(reason)
        (about_people if name in data.per_person else results.answer).extend(said)
        results.find(*sentences, *(_held_constant(row, data) for row in adjusted if row.effect.startswith(f"{name} |")))
    results.answer[:0] = about_people
    rest = [row for row in rows if row.effect not in main_effects and row.effect.partition(":")[0] not in checked]
    along = [row for row in rest if ":" not in row.effect and row.measure in ("level", "slope")]
    interactions = [row for row in rest if ":" in row.effect and row.measure != "shape"]
    results.find(*(_sentence(results, data, row) for row in along), _interactions(interactions))
    results.find(_checks([row for row in rows if row.effect in checked], data))


def _held_constant(row: Any, data: Answers) -> str:
    test = f_test(row) if math.isnan(row.estimate) else estimate(row)
    return (
        f"With {series(list(map(as_words, data.covariates)))} held constant, the effect on the {_measure(row)} was "
        f"{test}."
    )


def _is_monotone(data: Answers, factor: str) -> bool:
    means = data.tested.groupby(factor)["response"].mean()
    return bool(means.is_monotonic_increasing or means.is_monotonic_decreasing)


def _sentence(results: Results, data: Answers, row: Any) -> str:
    words, name, is_reliable = data.design.response.words, as_words(row.effect), row.p < ALPHA
    axis = data.axis
    if row.measure == "centroid":
        assert axis is not None
        subject, unit, direction = (
            f"the curve along {axis.label}",
            f" {axis.distance_unit}",
            ("higher up", "lower down"),
        )
    else:
        subject = {"d_prime": "sensitivity (d′)", "criterion": "the criterion"}.get(
            row.measure, f"the mean {words.noun}"
        )
        unit, direction = "", ("higher", "lower")
    side = direction[0] if row.estimate > 0 else direction[1]
    if row.effect in data.covariates or row.measure == "slope":
        per = f"octave of {name}" if axis and row.measure == "slope" and axis.scale == "log" else f"unit of {name}"
        trend = f"was {side} with greater {name}" if is_reliable else f"had no reliable trend over {name}"
        per = axis.unit if axis and row.measure == "slope" and axis.unit and axis.scale != "log" else per
        within = " within groups" * (
            row.effect in data.covariates and any(data.tested[own].nunique() > 1 for own in data.compared)
        )
        return f"{subject.capitalize()} {trend}{within}: {estimate(row, f'{unit} per {per}')}."
    if row.contrast:
        second, _, first = row.contrast.partition(" − ")
        if is_reliable:
            return f"With {name} {second}, {subject} was {side} than with {first}: {estimate(row, unit)}."
        return f"{subject.capitalize()} did not differ reliably by {name} ({row.contrast}): {estimate(row, unit)}."
    verb = "lay differently" if row.measure == "centroid" else "differed"
    text = f"{subject.capitalize()} {verb if is_reliable else 'did not differ reliably'} by {name}, {f_test(row)}."
    pairs = [own for own in results.rows("effect_pairs") if (own.effect, own.measure) == (row.effect, row.measure)]
    if is_reliable and (found := [f"{own.contrast} ({fixed(own.estimate)})" for own in pairs if own.p_holm < ALPHA]):
        text += f" In pairs, with Holm's correction, these differed: {series(found)}."
    return text


def _interactions(rows: list[Any]) -> str:
    if not rows:
        return ""
    corrected = holm(np.array([row.p for row in rows]))
    found = [
        f"{as_words(row.effect)} in the {_measure(row)} ({p_value(p)})"
        for row, p in zip(rows, corrected, strict=True)
        if p < ALPHA
    ]
    tests = (
        f"Of {len(rows)} tests of interactions, with Holm's correction,"
        if len(rows) > 1
        else "In the one test of an interaction,"
    )
    return f"{tests} {f'there was an effect of {series(found)}' if found else 'nothing was reliable'}."


def _checks(rows: list[Any], data: Answers) -> str:
    """Nobody asked about these, so they are corrected together."""
    if not rows:
        return ""
    corrected = holm(np.array([row.p for row in rows]))
    names = series(list(dict.fromkeys(as_words(row.effect) for row in rows)))
    what = f"the mean {data.design.response.words.noun}" + " and the centroid" * any(
        row.measure == "centroid" for row in rows
    )
    what = "d′ and the criterion" if data.signal else what
    found = [
        f"{as_words(row.effect)} in the {_measure(row)} ({p_value(p)})"
        for row, p in zip(rows, corrected, strict=True)
        if p < ALPHA
    ]
    text = f"As a check, {what} {'were' if ' and ' in what else 'was'} compared by {names}, with Holm's correction. "
    if found:
        return f"{text}There was a difference by {series(found)}."
    text += (
        f"No difference was reliable ({'all' if corrected.min() > 0.999 else 'smallest'} {p_value(corrected.min())})."
    )
    factors = [row.bf01 for row in rows if not math.isnan(row.bf01)]
    if factors:
        span = " to ".join(dict.fromkeys(f"{value:.2g}" for value in (min(factors), max(factors))))
        verdict = (
            "which supports it" if min(factors) >= FAVOURS_NO_DIFFERENCE else "too weak to show that there is none"
        )
        text += f" The Bayes factor for no difference was {span}, {verdict}."
    return text


def _measure(row: Any) -> str:
    return {"centroid": "centroid", "d_prime": "sensitivity", "criterion": "criterion"}.get(row.measure, "mean")
