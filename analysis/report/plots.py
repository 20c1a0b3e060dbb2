"""Chooses the figures of a study that crosses its factors, and captions them."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from pareidolab.analysis.figures import comparison
from pareidolab.analysis.figures import curves as draw
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.circumstances import Circumstances
from pareidolab.analysis.results import Plot, Results
from pareidolab.design import Factor

CaptionedPanel = tuple[draw.Drawer, str]


def add_plots(results: Results, data: Answers, circumstances: Circumstances) -> None:
    _add_main_curves(results, data, circumstances)
    _add_group_curves(results, data)


def add_panels(results: Results, name: str, title: str, panels: Sequence[CaptionedPanel]) -> None:
    if panels:
        letters = [f"({chr(ord('a') + index)}) " if len(panels) > 1 else "" for index in range(len(panels))]
        caption = " ".join([title, *(letter + text for letter, (_, text) in zip(letters, panels, strict=True))])
        results.plots.append(Plot(name, caption, partial(draw.side_by_side, [drawer for drawer, _ in panels])))
    else:
        results.left_out.append((title.rstrip("."), "the sessions have no data for it."))


def rows_of(results: Results, table: str, column: str, *values: str) -> pd.DataFrame:
    rows = results.tables.get(table, pd.DataFrame({column: []}))
    return rows[rows[column].isin(values)]


def _add_main_curves(results: Results, data: Answers, circumstances: Circumstances) -> None:
    tables = results.tables
    panels: list[CaptionedPanel] = []
    if data.main_group:
        curve, peak = rows_of(results, "curve", "observer", data.main_group), tables["peak"].iloc[0]
        text = "The mean of people's own means, with its 95% t interval over people."
        panels.append((partial(draw.people_curve, factor=data.factor, curve=curve, peak=peak), text))
    if len(data.machines):
        curves = rows_of(results, "curve", "observer", *set(data.machines["observer"]))
        floors = {
            name: max(model.get("blank_counts", {}).values(), default=0)
            for name, model in circumstances.machines.items()
        }
        text = "Each detector's uncapped count, with its 95% t interval over images."
        panels.append((partial(draw.machine_curves, factor=data.factor, curves=curves, floors=floors), text))
    add_panels(results, "curves", f"Faces seen at each {data.factor.label}.", panels)
    caption = "Where each curve peaks, with a 95% bootstrap interval over images and, for a group, over people."
    results.plots.append(
        Plot(
            "peaks", caption, partial(comparison.peaks, tables["peak"], data.factor, tables["curve"][data.factor.name])
        )
    )
    if "people_vs_machines" in tables:
        caption = (
            "Do people and machines see more in the same images? Each point is one image, set against the others "
            "of its level and seed group. Machine counts are capped like the people's. The ceiling is the "
            "correlation that a perfect model could expect with so few people."
        )
        scatter = partial(comparison.image_agreement, tables["image_agreement"], tables["people_vs_machines"])
        results.plots.append(Plot("image_agreement", caption, scatter))


def groups_panel(results: Results, axis: Factor, factor: str, title: str) -> list[CaptionedPanel]:
    curves = rows_of(results, "group_curves", "between", factor)
    text = f"Counts by {title.lower()}; bands are ±1 SD over people."
    return [(partial(draw.group_curves, factor=axis, curves=curves, title=title), text)] if len(curves) else []


def _add_group_curves(results: Results, data: Answers) -> None:
    times: list[CaptionedPanel] = []
    people: list[CaptionedPanel] = []
    if data.main_group:
        curve = rows_of(results, "rt_curve", "observer", data.main_group)
        if len(curve):
            times.append(
                (partial(draw.rt_curve, factor=data.factor, curve=curve), "Mean response time, ±1 SD over people.")
            )
        means = rows_of(results, "person_means", "observer", data.main_group)
        people.append((partial(draw.each_person, factor=data.factor, means=means), "Each person's mean count."))
    seed_groups, genders = (
        groups_panel(results, data.factor, "seed_group", "Seed group"),
        groups_panel(results, data.factor, "gender", "Gender"),
    )
    add_panels(results, "seed_groups_and_rt", "Image sets and response times.", seed_groups + times)
    add_panels(results, "people_and_gender", "Individuals and gender.", people + genders)
    for number, factor in enumerate(data.named_groupings, start=1):
        add_panels(
            results, f"between_{number}", f"Groups by {factor}.", groups_panel(results, data.factor, factor, factor)
        )
