"""Figures that set observers against each other."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pareidolab.analysis.figures.colours import FULL_FIELD, group_colours, person_colours
from pareidolab.analysis.figures.curves import shortened
from pareidolab.analysis.report.wording import bounded, group_label
from pareidolab.design import Factor
from pareidolab.plotting import GREY, PAGE_IN, factor_axis, letter, panels

MOST_PEOPLE_SHOWN = 40
PANELS_PER_ROW = 3


def peaks(table: pd.DataFrame, maxima: pd.DataFrame, factor: Factor, colours: Mapping[object, str]) -> Figure:
    """An observer's highest maximum is a filled dot, and its others are open."""
    people = person_colours(table.loc[table["level"] == "person", "observer"])
    if len(people) > MOST_PEOPLE_SHOWN:
        table = table[table["level"] != "person"]
    figure = Figure((4.8, 0.9 + 0.17 * len(table)), layout="constrained")
    axes = figure.add_subplot()
    for place, row in enumerate(table.itertuples()):
        colour = (people if row.level == "person" else colours)[row.observer]
        if pd.isna(row.peak_width):
            centred: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "center", "va": "center"}
            axes.text(0.5, place, row.note, color=GREY, style="italic", size=7, **centred)
        for own in maxima[(maxima["observer"] == row.observer) & (maxima["level"] == row.level)].itertuples():
            axes.plot([own.ci_low, own.ci_high], [place] * 2, color=colour)
            face = colour if own.peak_width == row.peak_width else "white"
            axes.plot(own.peak_width, place, "o", color=colour, markerfacecolor=face)
    names = [group_label(r.observer).capitalize() if r.level == "group" else r.observer for r in table.itertuples()]
    axes.set_yticks(range(len(table)), list(map(shortened, names)), size=7)
    factor_axis(axes, factor, factor.levels)
    first, last = factor.position([min(factor.levels), max(factor.levels)])
    margin = 0.03 * (last - first)
    axes.set(xlim=factor.level_at([first - margin, last + margin]), ylim=(len(table) - 0.4, -0.6))
    axes.set_xlabel(f"Peak {factor.title.lower()}")
    axes.grid(axis="x", linewidth=0.3)
    return figure


def image_agreement(departures: pd.DataFrame, summary: pd.DataFrame, colours: Mapping[object, str]) -> Figure:
    columns = min(len(summary), PANELS_PER_ROW)
    rows = math.ceil(len(summary) / columns)
    figure = Figure((min(PAGE_IN, 3.4 * columns), 2.7 * rows), layout="constrained")
    for index, row in enumerate(summary.itertuples()):
        axes = figure.add_subplot(rows, columns, index + 1)
        images = departures[departures["machine"] == row.machine]
        axes.axhline(0, color=GREY, linewidth=0.4)
        axes.axvline(0, color=GREY, linewidth=0.4)
        look: dict[str, Any] = {"s": 9, "color": colours[row.machine], "alpha": 0.6, "linewidths": 0}
        axes.scatter(images["machine_departure"], images["people_departure"], **look)
        axes.set_title(f"{shortened(row.machine)}\nrank correlation {bounded(row.image_r)}", size=8)
        axes.set(xlabel="Model, less its cell’s mean", ylabel="People, less their cell’s mean")
    return figure


def retest(scores: Mapping[str, pd.DataFrame]) -> Figure:
    """Each table has a row for each person, and a column for each session."""
    figure, each = panels(len(scores))
    for axes, (measure, table) in zip(each, scores.items(), strict=True):
        first, second = table.columns[:2]
        axes.axline((table[first].mean(),) * 2, slope=1, color=GREY, linewidth=0.6)
        axes.scatter(table[first], table[second], s=14, color=FULL_FIELD, linewidths=0)
        axes.set(xlabel=f"Session {first}", ylabel=f"Session {second}")
        axes.set_aspect("equal", "datalim")
        axes.set_title(measure if measure == "d′" else measure.capitalize())
    letter(each)
    return figure


def over_covariate(axes: Axes, people: pd.DataFrame, slope: float, labels: tuple[str, str]) -> None:
    """`people` has x, y and a group. Each group's line has the common slope, through its own means."""
    groups = people.groupby("group")
    colours = group_colours(groups.groups) if len(groups) > 1 else dict.fromkeys(groups.groups, FULL_FIELD)
    for name, own in groups:
        axes.scatter(own["x"], own["y"], s=14, color=colours[name], linewidths=0, label=f" {shortened(str(name))}")
        ends = own["x"].agg(["min", "max"])
        axes.plot(ends, own["y"].mean() + slope * (ends - own["x"].mean()), color=colours[name], linewidth=0.9)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    if len(groups) > 1:
        axes.legend(handletextpad=0)
