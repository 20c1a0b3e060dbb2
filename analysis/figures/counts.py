"""Figures of what people and machines counted. Each panel is drawn only if its table is given."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pareidolab.analysis.report.wording import group_label
from pareidolab.plotting import (
    BLUE,
    GREEN,
    GREY,
    MARKERS,
    ORANGE,
    PALETTE,
    PURPLE,
    VERMILION,
    letter,
    panels,
    width_axis,
)

Panel = Callable[[Axes], None]
MOST_NAMED_PEOPLE = 20
COUNT_LABEL = "Faces per image"


def draw_curve(axes: Axes, curve: pd.DataFrame, colour: str, label: str, band: str = "ci", marker: str = "o") -> None:
    """A mean with a band of its confidence interval ('ci') or of one SD ('sd')."""
    low, high = (
        (curve["ci_low"], curve["ci_high"])
        if band == "ci"
        else (curve["mean"] - curve["sd"], curve["mean"] + curve["sd"])
    )
    axes.fill_between(curve["filter_width"], low, high, color=colour, alpha=0.16, linewidth=0)
    axes.plot(curve["filter_width"], curve["mean"], marker=marker, color=colour, label=label)


def finish_curves(axes: Axes, widths: "pd.Series[float]", title: str, ylabel: str = COUNT_LABEL) -> None:
    width_axis(axes, widths)
    entries = len(axes.get_legend_handles_labels()[1])
    # Room above the curves, so that the legend covers none of them.
    axes.set_ylim(0, max(axes.get_ylim()[1], 0.1) * (1 + 0.05 * min(entries, 6)))
    axes.set_ylabel(ylabel)
    axes.set_title(title)
    if entries:
        axes.legend(loc="upper left", borderaxespad=0.2)


def side_by_side(drawers: Sequence[Panel]) -> Figure:
    figure, axes = panels(len(drawers))
    for draw, panel in zip(drawers, axes, strict=True):
        draw(panel)
    letter(axes)
    return figure


def _with_n(name: str, curve: pd.DataFrame) -> str:
    return f"{name} (n = {curve['n'].max()})"


def people_curve(axes: Axes, curve: pd.DataFrame, peak: "pd.Series[float]") -> None:
    draw_curve(axes, curve, VERMILION, _with_n(group_label(curve["observer"].iloc[0]).capitalize(), curve))
    if pd.notna(peak["peak_width"]):
        axes.axvspan(peak["ci_low"], peak["ci_high"], color=GREY, alpha=0.13, linewidth=0)
        axes.axvline(peak["peak_width"], color=GREY, linestyle=":", linewidth=1, label="Peak, 95% interval")
    finish_curves(axes, curve["filter_width"], "People")


def machine_curves(axes: Axes, curves: pd.DataFrame, floors: Mapping[str, int]) -> None:
    for (name, curve), colour, marker in zip(curves.groupby("observer"), cycle(PALETTE), cycle(MARKERS)):
        draw_curve(axes, curve, colour, name, marker=marker)
        if floors.get(name):
            axes.axhline(floors[name], color=colour, linestyle="--", linewidth=0.8, label=f"{name} on a blank image")
    finish_curves(axes, curves["filter_width"], "Machines", "Detections per image")


def group_curves(axes: Axes, curves: pd.DataFrame, title: str) -> None:
    for (name, curve), colour, marker in zip(curves.groupby("group"), cycle(PALETTE), cycle(MARKERS)):
        draw_curve(axes, curve, colour, _with_n(name, curve), "sd", marker)
    finish_curves(axes, curves["filter_width"], title)


def rt_curve(axes: Axes, curve: pd.DataFrame) -> None:
    draw_curve(axes, curve, VERMILION, _with_n(group_label(curve["observer"].iloc[0]).capitalize(), curve), "sd")
    finish_curves(axes, curve["filter_width"], "Response time", "Response time (s)")


def each_person(axes: Axes, means: pd.DataFrame) -> None:
    people = means.groupby("participant")
    named = len(people) <= MOST_NAMED_PEOPLE
    colours = [mpl.colormaps["tab10"](index) for index in range(10)]
    for index, (name, curve) in enumerate(people):
        look = {"color": colours[index % 10], "linestyle": "--" if index >= 10 else "-"}
        axes.plot(
            curve["filter_width"],
            curve["response"],
            linewidth=0.9,
            label=f" {name[:16]}",
            **(look if named else {"color": GREY, "alpha": 0.3}),
        )
    width_axis(axes, means["filter_width"])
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


def sensitivity(axes: Axes, csf: pd.DataFrame, model: str) -> None:
    """Against cycles per image, where the two fields of view differ; each curve ends at its Nyquist limit."""
    for (fov, curve), colour, dashes in zip(csf.groupby("fov"), (BLUE, ORANGE), ("-", "--"), strict=True):
        label = f"{fov}: {curve['image_deg'].iloc[0]:.1f}°, to {curve['cycles_per_degree'].max():.0f} cpd"
        axes.plot(curve["cycles_per_image"], curve[model], dashes, color=colour, label=label)
    width_axis(axes, [0.5, 2, 8, 32, 128, 512])
    ylabel = "1 / threshold contrast" if model == "barten" else "Relative sensitivity"
    axes.set(xlabel="Frequency (cycles per image)", ylabel=ylabel, ylim=(0, 1.3 * csf[model].max()))
    axes.set_title("Barten CSF" if model == "barten" else "Mannos–Sakrison CSF")
    axes.legend(loc="upper left", borderaxespad=0.2)


def model_fit(axes: Axes, people: pd.DataFrame, fitted: pd.DataFrame, viola_jones: pd.DataFrame) -> None:
    shown = [people, viola_jones]
    if len(people):
        name = group_label(people["observer"].iloc[0]).capitalize()
        errors = [people["mean"] - people["ci_low"], people["ci_high"] - people["mean"]]
        axes.errorbar(
            people["filter_width"], people["mean"], errors, fmt="o", color=VERMILION, linewidth=0.8, label=name
        )
    if len(fitted):
        axes.plot(fitted["filter_width"], fitted["count"], color=GREEN, label="Gaussian model, fitted")
    for (name, curve), colour in zip(viola_jones.groupby("observer"), cycle([PURPLE, BLUE, ORANGE, GREY])):
        draw_curve(axes, curve, colour, name.replace("viola-jones", "Viola-Jones"), marker="s")
    finish_curves(axes, pd.concat([part["filter_width"] for part in shown if len(part)]), "")
