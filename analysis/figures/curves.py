"""Means along a factor. A band or a bar is always the 95% interval of a mean."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pareidolab.analysis.report.wording import group_label
from pareidolab.design import Factor, level_name
from pareidolab.plotting import GREY, MARKERS, factor_axis, letter, panels, places_on

Drawer = Callable[[Axes], None]
MOST_MARKED_LEVELS = 24
LONGEST_LABEL = 34


@dataclass(frozen=True)
class Lines:
    """One line for each value of the column `by`. `floors` are what models answer to a blank image."""

    curves: pd.DataFrame
    factor: Factor
    by: str
    colours: Mapping[object, str]
    label: str
    floors: Mapping[str, float] = field(default_factory=dict)
    # An interval over two people is twelve standard errors each way, and would dwarf the curves.
    fewest_for_interval: int = 3
    # The curves of which a line is the mean, by participant.
    members: pd.DataFrame | None = None

    def draw(self, axes: Axes, title: str = "") -> None:
        self.plot(axes)
        finish_curves(axes, self.factor, self.curves[self.factor.name], title, self.label)

    def plot(self, axes: Axes) -> None:
        lines, levels = self.curves.groupby(self.by), self.curves[self.factor.name]
        for index, ((name, curve), marker) in enumerate(zip(lines, cycle(MARKERS))):
            colour, x = self.colours[name], places_on(self.factor, levels, curve[self.factor.name])
            label = shortened(group_label(name) if self.by == "observer" else level_name(name))
            label = f" {label} (n = {curve['n'].max()})"
            curve = curve.assign(
                **{end: curve[end].where(curve["n"] >= self.fewest_for_interval) for end in ("ci_low", "ci_high")}
            )
            if self.factor.is_numeric and len(curve) > 1:
                axes.fill_between(x, curve["ci_low"], curve["ci_high"], color=colour, alpha=0.16, linewidth=0)
                axes.plot(x, curve["mean"], marker=marker * (len(x) <= MOST_MARKED_LEVELS), color=colour, label=label)
            else:
                x = x + (not self.factor.is_numeric) * 0.5 * (index + 0.5 - len(lines) / 2) / max(len(lines), 3)
                errors = [curve["mean"] - curve["ci_low"], curve["ci_high"] - curve["mean"]]
                axes.errorbar(
                    x, curve["mean"], errors, fmt=marker, color=colour, elinewidth=1, label=label, markersize=5
                )
            for _, own in (
                self.members[self.members[self.by] == name].groupby("participant") if self.members is not None else ()
            ):
                places = places_on(self.factor, levels, own[self.factor.name])
                axes.plot(places, own["mean"], color=colour, linewidth=0.4, alpha=0.7)
            if self.floors.get(name):
                blank = f" {shortened(name)} on a blank"
                axes.axhline(self.floors[name], color=colour, linestyle="--", linewidth=0.8, label=blank)


def shortened(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL // 2]}…{label[-LONGEST_LABEL // 2 :]}"


def finish_curves(axes: Axes, factor: Factor, levels: "pd.Series[float]", title: str, label: str) -> None:
    factor_axis(axes, factor, levels)
    entries = len(axes.get_legend_handles_labels()[1])
    lowest = min(0.0, *(float(np.nanmin(np.asarray(line.get_ydata(), dtype=float), initial=0)) for line in axes.lines))
    # Room above the curves, so that the legend covers none of them.
    height = max(axes.get_ylim()[1] - lowest, 0.1) / (1 - 0.065 * min(entries, 8))
    axes.set(ylim=(lowest * 1.1, lowest + height), ylabel=label)
    axes.set_title(title)
    if entries:
        axes.legend(loc="upper left", borderaxespad=0.2, handletextpad=0.2, labelspacing=0.3)


def side_by_side(drawers: Sequence[Drawer]) -> Figure:
    figure, axes = panels(len(drawers))
    for draw, panel in zip(drawers, axes, strict=True):
        draw(panel)
    letter(axes)
    return figure


def each_person(axes: Axes, means: pd.DataFrame, factor: Factor, label: str, colours: Mapping[object, str]) -> None:
    people = means.groupby("participant")
    named = GREY not in colours.values()
    for index, (name, curve) in enumerate(people):
        own = {"color": colours[name], "linestyle": "--" if index % 2 else "-"}
        look = own if named else {"color": GREY, "alpha": min(0.3, 4 / math.sqrt(len(people) * 4))}
        x = places_on(factor, means[factor.name], curve[factor.name])
        axes.plot(x, curve["response"], marker="." * (len(x) == 1), linewidth=0.9, label=f" {name[:16]}", **look)
    factor_axis(axes, factor, means[factor.name])
    axes.set(ylim=(min(0, means["response"].min()), None), ylabel=label)
    axes.set_title("Each participant")
    if named:
        spacing = {"labelspacing": 0.25, "handlelength": 1.6, "handletextpad": 0.1}
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=6, **spacing)
