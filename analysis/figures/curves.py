"""Draws means at each level of a factor. A band or an error bar always shows the 95% interval of a mean."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from pareidolab.analysis.report.wording import group_label
from pareidolab.design import Factor, level_name
from pareidolab.plotting import GREY, MARKERS, factor_axis, letter, panels, places_on

# A function that draws one panel of a figure.
Drawer = Callable[[Axes], None]
MOST_MARKED_LEVELS = 24
LONGEST_LABEL = 34


@dataclass(frozen=True)
class Lines:
    """One panel with a line of means for each value of the column `by`.

    Attributes:
        curves: The columns `mean`, `ci_low`, `ci_high` and `n`, with a row for each line and level of `factor`.
        label: The label of the y axis.
        floors: Each model's response to a blank image, which is drawn as a dashed line.
        fewest_for_interval: An interval is drawn only if n is at least this. With n = 2 it is over twelve standard
            errors on each side, and would make the curves look flat.
        members: The individual curves of which each line is the mean, by `participant`. They are drawn as thin lines.
    """

    curves: pd.DataFrame
    factor: Factor
    by: str
    colours: Mapping[object, str]
    label: str
    floors: Mapping[str, float] = field(default_factory=dict)
    fewest_for_interval: int = 3
    members: pd.DataFrame | None = None

    def draw(self, axes: Axes, title: str = "") -> None:
        """Draws the complete panel, with its axes, title and legend."""
        self.plot(axes)
        finish_curves(axes, self.factor, self.curves[self.factor.name], title, self.label)

    def plot(self, axes: Axes) -> None:
        """Draws only the data, so that the caller can add more before it calls `finish_curves`."""
        lines = self.curves.groupby(self.by)
        for index, ((name, curve), marker) in enumerate(zip(lines, cycle(MARKERS))):
            # At the levels of a categorical factor, the lines' points are moved apart so that they do not overlap.
            offset = 0.0 if self.factor.is_numeric else 0.5 * (index + 0.5 - len(lines) / 2) / max(len(lines), 3)
            self._plot_means(axes, name, curve, marker, offset)
            self._plot_members(axes, name)
            if self.floors.get(name):
                label = f" {shortened(name)} on a blank"
                axes.axhline(self.floors[name], color=self.colours[name], linestyle="--", linewidth=0.8, label=label)

    def _plot_means(self, axes: Axes, name: str, curve: pd.DataFrame, marker: str, offset: float) -> None:
        """Draws a line with a band if the factor is numeric and has several levels, and error bars otherwise."""
        colour = self.colours[name]
        x = places_on(self.factor, self.curves[self.factor.name], curve[self.factor.name])
        shown_name = group_label(name) if self.by == "observer" else level_name(name)
        label = f" {shortened(shown_name)} (n = {curve['n'].max()})"
        has_interval = curve["n"] >= self.fewest_for_interval
        mean, low, high = curve["mean"], curve["ci_low"].where(has_interval), curve["ci_high"].where(has_interval)
        if self.factor.is_numeric and len(curve) > 1:
            axes.fill_between(x, low, high, color=colour, alpha=0.16, linewidth=0)
            axes.plot(x, mean, marker=marker if len(x) <= MOST_MARKED_LEVELS else "", color=colour, label=label)
        else:
            errors = [mean - low, high - mean]
            axes.errorbar(x + offset, mean, errors, fmt=marker, color=colour, elinewidth=1, label=label, markersize=5)

    def _plot_members(self, axes: Axes, name: str) -> None:
        if self.members is None:
            return
        for _, curve in self.members[self.members[self.by] == name].groupby("participant"):
            x = places_on(self.factor, self.curves[self.factor.name], curve[self.factor.name])
            axes.plot(x, curve["mean"], color=self.colours[name], linewidth=0.4, alpha=0.7)


def shortened(label: str) -> str:
    """Returns the label, with its middle replaced by an ellipsis if it is too long for a legend."""
    if len(label) <= LONGEST_LABEL:
        return label
    half = LONGEST_LABEL // 2
    return f"{label[:half]}…{label[-half:]}"


def finish_curves(axes: Axes, factor: Factor, levels: "pd.Series[float]", title: str, label: str) -> None:
    """Sets the axes, title and legend of a panel whose curves are already drawn. The y axis always includes zero."""
    factor_axis(axes, factor, levels)
    legend_entries = len(axes.get_legend_handles_labels()[1])
    lowest = 0.0
    for line in axes.lines:
        y = np.asarray(line.get_ydata(), dtype=float)
        lowest = min(lowest, float(np.nanmin(y, initial=0)))
    if lowest < 0:
        # The scale goes below zero, so the intervals must be shown there too.
        lowest = min(lowest, axes.dataLim.ymin)
    # Leave room above the curves, so that the legend covers none of them.
    legend_share = 0.065 * min(legend_entries, 8)
    height = max(axes.get_ylim()[1] - lowest, 0.1) / (1 - legend_share)
    axes.set(ylim=(lowest * 1.1, lowest + height), ylabel=label)
    axes.set_title(title)
    if legend_entries:
        axes.legend(loc="upper left", borderaxespad=0.2, handletextpad=0.2, labelspacing=0.3)


def side_by_side(drawers: Sequence[Drawer]) -> Figure:
    """Returns a figure with one lettered panel for each of the drawing functions."""
    figure, all_axes = panels(len(drawers))
    for draw, axes in zip(drawers, all_axes, strict=True):
        draw(axes)
    letter(all_axes)
    return figure


def each_person(axes: Axes, means: pd.DataFrame, factor: Factor, label: str, colours: Mapping[object, str]) -> None:
    """Draws each participant's curve. If there are too many to tell apart by colour, they are grey, with no legend."""
    participants = means.groupby("participant")
    has_legend = GREY not in colours.values()
    points = np.column_stack([places_on(factor, means[factor.name], means[factor.name]), means["response"]])
    curves = {name: points[rows] for name, rows in participants.indices.items()}
    grey: dict[str, Any] = {"color": GREY, "alpha": min(0.3, 2 / math.sqrt(len(curves)))}
    if has_legend:
        for index, (name, curve) in enumerate(curves.items()):
            style: dict[str, Any] = {
                "color": colours[name],
                "linestyle": "--" if index % 2 else "-",
                "label": f" {name[:16]}",
            }
            axes.plot(*curve.T, marker="." if len(curve) == 1 else "", linewidth=0.9, **style)
    else:
        # One collection is drawn much faster than thousands of lines.
        axes.add_collection(LineCollection(list(curves.values()), linewidth=0.9, **grey))
        single_points = np.reshape([curve for curve in curves.values() if len(curve) == 1], (-1, 2))
        axes.plot(*single_points.T, ".", **grey)
    factor_axis(axes, factor, means[factor.name])
    axes.set(ylim=(min(0, means["response"].min()), None), ylabel=label)
    axes.set_title("Each participant")
    if has_legend:
        spacing = {"labelspacing": 0.25, "handlelength": 1.6, "handletextpad": 0.1}
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=6, **spacing)
