"""Draws the figures that compare observers with each other."""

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
    """Draws each observer's maxima on one row, with their 95% intervals.

    The highest maximum, which `table` gives, is a filled dot. The observer's other `maxima` are open dots. In both
    tables, the column `level` says what kind of observer a row is about, such as a group or a single participant.
    """
    participant_colours = person_colours(table.loc[table["level"] == "person", "observer"])
    if len(participant_colours) > MOST_PEOPLE_SHOWN:
        table = table[table["level"] != "person"]
    figure = Figure((4.8, 0.9 + 0.17 * len(table)), layout="constrained")
    axes = figure.add_subplot()
    labels = []
    for y, row in enumerate(table.itertuples()):
        colour = participant_colours[row.observer] if row.level == "person" else colours[row.observer]
        if pd.isna(row.peak_width):
            centred: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "center", "va": "center"}
            axes.text(0.5, y, row.note, color=GREY, style="italic", size=7, **centred)
        observer_maxima = maxima[(maxima["observer"] == row.observer) & (maxima["level"] == row.level)]
        for maximum in observer_maxima.itertuples():
            axes.plot([maximum.ci_low, maximum.ci_high], [y, y], color=colour)
            fill = colour if maximum.peak_width == row.peak_width else "white"
            axes.plot(maximum.peak_width, y, "o", color=colour, markerfacecolor=fill)
        name = group_label(row.observer).capitalize() if row.level == "group" else row.observer
        labels.append(shortened(name))
    axes.set_yticks(range(len(table)), labels, size=7)
    factor_axis(axes, factor, factor.levels)
    first, last = factor.position([min(factor.levels), max(factor.levels)])
    margin = 0.03 * (last - first)
    axes.set(xlim=factor.level_at([first - margin, last + margin]), ylim=(len(table) - 0.4, -0.6))
    axes.set_xlabel(f"Peak {factor.title.lower()}")
    axes.grid(axis="x", linewidth=0.3)
    return figure


def image_agreement(departures: pd.DataFrame, summary: pd.DataFrame, colours: Mapping[object, str]) -> Figure:
    """Draws a scatter plot for each model, of the participants' score for each image against the model's score.

    `departures` holds both scores as differences from the mean of the image's cell. `summary` has a row for each model.
    """
    columns = min(len(summary), PANELS_PER_ROW)
    rows = math.ceil(len(summary) / columns)
    figure = Figure((min(PAGE_IN, 3.4 * columns), 2.7 * rows), layout="constrained")
    for index, row in enumerate(summary.itertuples()):
        axes = figure.add_subplot(rows, columns, index + 1)
        images = departures[departures["machine"] == row.machine]
        axes.axhline(0, color=GREY, linewidth=0.4)
        axes.axvline(0, color=GREY, linewidth=0.4)
        style: dict[str, Any] = {"s": 9, "color": colours[row.machine], "alpha": 0.6, "linewidths": 0}
        axes.scatter(images["machine_departure"], images["people_departure"], **style)
        axes.set_title(f"{shortened(row.machine)}\nrank correlation {bounded(row.image_r)}", size=8)
        axes.set(xlabel="Model, less its cell’s mean", ylabel="People, less their cell’s mean")
    return figure


def retest(scores: Mapping[str, pd.DataFrame]) -> Figure:
    """Draws each participant's score in the second session against the first, with the line of equality.

    `scores` has a table for each measure, with a row for each participant and a column for each session.
    """
    figure, all_axes = panels(len(scores))
    for axes, (measure, table) in zip(all_axes, scores.items(), strict=True):
        first, second = table.columns[:2]
        mean = table[first].mean()
        axes.axline((mean, mean), slope=1, color=GREY, linewidth=0.6)
        axes.scatter(table[first], table[second], s=14, color=FULL_FIELD, linewidths=0)
        axes.set(xlabel=f"Session {first}", ylabel=f"Session {second}")
        axes.set_aspect("equal", "datalim")
        axes.set_title(measure if measure == "d′" else measure.capitalize())
    letter(all_axes)
    return figure


def over_covariate(axes: Axes, people: pd.DataFrame, slope: float, labels: tuple[str, str]) -> None:
    """Draws the participants' scores against a covariate, with a regression line for each group.

    `people` has the columns `x`, `y` and `group`. All lines have the same `slope`, and each passes through its group's
    means. `labels` are those of the x axis and the y axis.
    """
    groups = people.groupby("group")
    colours = group_colours(groups.groups) if len(groups) > 1 else dict.fromkeys(groups.groups, FULL_FIELD)
    for name, members in groups:
        x, y = members["x"], members["y"]
        axes.scatter(x, y, s=14, color=colours[name], linewidths=0, label=f" {shortened(str(name))}")
        ends = x.agg(["min", "max"])
        axes.plot(ends, y.mean() + slope * (ends - x.mean()), color=colours[name], linewidth=0.9)
    axes.set(xlabel=labels[0], ylabel=labels[1])
    if len(groups) > 1:
        axes.legend(handletextpad=0)
