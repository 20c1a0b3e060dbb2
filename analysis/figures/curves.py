"""Figures of what people and machines counted. Each panel is drawn only if its table is given."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pareidolab.analysis.report.wording import group_label
from pareidolab.design import Factor
from pareidolab.plotting import (
    GREY,
    MARKERS,
    PALETTE,
    VERMILION,
    factor_axis,
    letter,
    panels,
)

Drawer = Callable[[Axes], None]
MOST_NAMED_PEOPLE = 20
COUNT_LABEL = "Faces per image"


def draw_curve(
    axes: Axes, factor: Factor, curve: pd.DataFrame, colour: str, label: str, band: str = "ci", marker: str = "o"
) -> None:
    """A mean with a band of its confidence interval ('ci') or of one SD ('sd')."""
    low, high = (
        (curve["ci_low"], curve["ci_high"])
        if band == "ci"
        else (curve["mean"] - curve["sd"], curve["mean"] + curve["sd"])
    )
    axes.fill_between(curve[factor.name], low, high, color=colour, alpha=0.16, linewidth=0)
    axes.plot(curve[factor.name], curve["mean"], marker=marker, color=colour, label=label)


def finish_curves(
    axes: Axes, factor: Factor, levels: "pd.Series[float]", title: str, ylabel: str = COUNT_LABEL
) -> None:
    factor_axis(axes, factor, levels)
    entries = len(axes.get_legend_handles_labels()[1])
    # Room above the curves, so that the legend covers none of them.
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.1) * (1 + 0.05 * min(entries, 6)))
    axes.set_ylabel(ylabel)
    axes.set_title(title)
    if entries:
        axes.legend(loc="upper left", borderaxespad=0.2)


def side_by_side(drawers: Sequence[Drawer]) -> Figure:
    figure, axes = panels(len(drawers))
    for draw, panel in zip(drawers, axes, strict=True):
        draw(panel)
    letter(axes)
    return figure


def _with_n(name: str, curve: pd.DataFrame) -> str:
    return f"{name} (n = {curve['n'].max()})"


def people_curve(axes: Axes, factor: Factor, curve: pd.DataFrame, peak: "pd.Series[float]") -> None:
    draw_curve(axes, factor, curve, VERMILION, _with_n(group_label(curve["observer"].iloc[0]).capitalize(), curve))
    if pd.notna(peak["peak_width"]):
        axes.axvspan(peak["ci_low"], peak["ci_high"], color=GREY, alpha=0.13, linewidth=0)
        axes.axvline(peak["peak_width"], color=GREY, linestyle=":", linewidth=1, label="Peak, 95% interval")
    finish_curves(axes, factor, curve[factor.name], "People")


def machine_curves(axes: Axes, factor: Factor, curves: pd.DataFrame, floors: Mapping[str, int]) -> None:
    for (name, curve), colour, marker in zip(curves.groupby("observer"), cycle(PALETTE), cycle(MARKERS)):
        draw_curve(axes, factor, curve, colour, name, marker=marker)
        if floors.get(name):
            axes.axhline(floors[name], color=colour, linestyle="--", linewidth=0.8, label=f"{name} on a blank image")
    finish_curves(axes, factor, curves[factor.name], "Machines", "Detections per image")


def group_curves(axes: Axes, factor: Factor, curves: pd.DataFrame, title: str) -> None:
    for (name, curve), colour, marker in zip(curves.groupby("group"), cycle(PALETTE), cycle(MARKERS)):
        draw_curve(axes, factor, curve, colour, _with_n(name, curve), "sd", marker)
    finish_curves(axes, factor, curves[factor.name], title)


def rt_curve(axes: Axes, factor: Factor, curve: pd.DataFrame) -> None:
    draw_curve(
        axes, factor, curve, VERMILION, _with_n(group_label(curve["observer"].iloc[0]).capitalize(), curve), "sd"
    )
    finish_curves(axes, factor, curve[factor.name], "Response time", "Response time (s)")


def each_person(axes: Axes, factor: Factor, means: pd.DataFrame) -> None:
    people = means.groupby("participant")
    named = len(people) <= MOST_NAMED_PEOPLE
    colours = [mpl.colormaps["tab10"](index) for index in range(10)]
    for index, (name, curve) in enumerate(people):
        look = {"color": colours[index % 10], "linestyle": "--" if index >= 10 else "-"}
        axes.plot(
            curve[factor.name],
            curve["response"],
            linewidth=0.9,
            label=f" {name[:16]}",
            **(look if named else {"color": GREY, "alpha": 0.3}),
        )
    factor_axis(axes, factor, means[factor.name])
    axes.set(ylim=(0, None), ylabel=COUNT_LABEL)
    axes.set_title("Each participant")
    if named:
        axes.legend(
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            fontsize=6,
            labelspacing=0.25,
            handlelength=1.6,
            handletextpad=0.1,
        )
