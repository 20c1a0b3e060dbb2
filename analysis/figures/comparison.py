"""Figures that set observers against each other."""

import pandas as pd
from matplotlib.figure import Figure

from pareidolab.analysis.report.wording import group_label
from pareidolab.design import Factor
from pareidolab.plotting import BLUE, GREY, PAGE_IN, VERMILION, factor_axis

MOST_PEOPLE_SHOWN = 40
PANELS_PER_ROW = 3


def peaks(table: pd.DataFrame, factor: Factor, levels: "pd.Series[float]") -> Figure:
    if (table["level"] == "person").sum() > MOST_PEOPLE_SHOWN:
        table = table[table["level"] != "person"]
    figure = Figure((4.6, 0.9 + 0.17 * len(table)), layout="constrained")
    axes = figure.add_subplot()
    for position, row in enumerate(table.itertuples()):
        colour = {"group": VERMILION, "machine": BLUE, "person": GREY}[row.level]
        if pd.isna(row.peak_width):
            axes.text(
                0.5,
                position,
                row.note,
                transform=axes.get_yaxis_transform(),
                ha="center",
                va="center",
                color=GREY,
                style="italic",
                size=7,
            )
        else:
            axes.plot([row.ci_low, row.ci_high], [position] * 2, color=colour)
            axes.plot(row.peak_width, position, "o", color=colour)
    names = [
        group_label(r.observer).capitalize() if r.level == "group" else r.observer[:24] for r in table.itertuples()
    ]
    axes.set_yticks(range(len(table)), names, size=7)
    factor_axis(axes, factor, levels)
    first, last = factor.position([levels.min(), levels.max()])
    margin = 0.03 * (last - first) or 0.25
    axes.set(
        xlim=factor.level_at([first - margin, last + margin]),
        ylim=(len(table) - 0.4, -0.6),
        xlabel=f"Peak {factor.title.lower()}",
    )
    axes.grid(axis="x", linewidth=0.3)
    return figure


def image_agreement(departures: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    columns = min(len(summary), PANELS_PER_ROW)
    rows = -(-len(summary) // columns)
    figure = Figure((min(PAGE_IN, 3.4 * columns), 2.7 * rows), layout="constrained")
    for index, row in enumerate(summary.itertuples()):
        axes = figure.add_subplot(rows, columns, index + 1)
        images = departures[departures["machine"] == row.machine]
        axes.axhline(0, color=GREY, linewidth=0.4)
        axes.axvline(0, color=GREY, linewidth=0.4)
        axes.scatter(images["machine_departure"], images["people_departure"], s=9, color=BLUE, alpha=0.6, linewidths=0)
        r, ceiling = (f"{value:.2f}" if pd.notna(value) else "undefined" for value in (row.image_r, row.noise_ceiling))
        axes.set_title(f"{row.machine}\nr = {r}, ceiling = {ceiling}", size=8)
        axes.set(xlabel="Machine: count − level’s mean", ylabel="People: count − level’s mean")
    return figure
