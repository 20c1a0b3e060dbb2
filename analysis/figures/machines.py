"""Figures of what lies behind a machine's counts."""

import math
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pareidolab.analysis.figures.curves import shortened
from pareidolab.analysis.report.wording import group_label
from pareidolab.design import Factor, level_name
from pareidolab.plotting import MARKERS, MOST_TICKS, PAGE_IN, factor_axis, letter, panels

Z_RANGE = 8
MOST_PATCHES = 10


def thresholds(peaks: pd.DataFrame, factor: Factor, colours: Mapping[object, str]) -> Figure:
    figure, (axes,) = panels(1)
    models = peaks.groupby("observer")
    for index, ((name, rows), marker) in enumerate(zip(models, cycle(MARKERS))):
        errors = [rows["peak_width"] - rows["ci_low"], rows["ci_high"] - rows["peak_width"]]
        x = rows["threshold"] + 0.008 * (index - (len(models) - 1) / 2)
        look: dict[str, Any] = {
            "marker": marker,
            "color": colours[name],
            "elinewidth": 0.7,
            "label": f" {shortened(name)}",
        }
        axes.errorbar(x, rows["peak_width"], errors, **look)
    if factor.scale == "log":
        axes.set_yscale("log", base=2)
    axes.set_yticks(np.unique(factor.levels)[:: math.ceil(len(factor.levels) / MOST_TICKS)])
    axes.yaxis.set_major_formatter("{x:.3g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Score threshold", ylabel=f"Peak {factor.title.lower()}", xlim=(0, 1))
    axes.legend(loc="lower right", handletextpad=0.2)
    return figure


def face_sizes(sizes: pd.DataFrame, factor: Factor, colours: Mapping[object, str]) -> Figure:
    labels = {"face_px": "Face size (px)", "cycles_per_face": f"{factor.label.capitalize()} (cycles per face)"}
    labels = {measure: label for measure, label in labels.items() if f"{measure}_median" in sizes}
    figure, both = panels(len(labels))
    for axes, (measure, label) in zip(both, labels.items(), strict=True):
        for (name, rows), marker in zip(sizes.groupby("observer"), cycle(MARKERS)):
            levels, colour = rows[factor.name], colours[name]
            axes.plot(levels, rows[[f"{measure}_q1", f"{measure}_q3"]], color=colour, linewidth=0.4)
            axes.plot(levels, rows[f"{measure}_median"], marker=marker, color=colour, label=f" {shortened(name)}")
        factor_axis(axes, factor, sizes[factor.name])
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylabel(label)
    both[0].legend(loc="upper right", handletextpad=0.2)
    letter(both)
    return figure


def noise_faces(table: pd.DataFrame, factor: Factor) -> Figure:
    """For each observer, a row of averages above a row of z maps."""
    names, levels = sorted(set(table["observer"])), sorted(set(table[factor.name]))
    levels = levels[:: math.ceil(len(levels) / MOST_PATCHES)]
    cell_in = min(1.0, (PAGE_IN - 1) / len(levels))
    figure = Figure((max(3.2, cell_in * len(levels) + 1), (2 * cell_in + 0.3) * len(names) + 0.1), layout="constrained")
    rows = figure.subplots(len(names), 1, squeeze=False)[:, 0]
    for name, axes in zip(names, rows, strict=True):
        own = table[(table["observer"] == name) & table[factor.name].isin(levels)]
        for level, cell in own.groupby(factor.name):
            left, side = levels.index(level), math.isqrt(len(cell))
            mean, z = (cell[values].to_numpy().reshape(side, side) for values in ("mean", "z"))
            axes.imshow(mean, cmap="gray", interpolation="bilinear", extent=(left, left + 0.95, 1, 1.95))
            look: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -Z_RANGE, "vmax": Z_RANGE, "interpolation": "bilinear"}
            axes.imshow(z, extent=(left, left + 0.95, 0, 0.95), **look)
            axes.text(left + 0.475, 1.99, f"{level_name(level)}, n {cell['boxes'].iloc[0]}", size=6.5, ha="center")
        axes.set(xlim=(0, len(levels)), ylim=(0, 2.15))
        axes.set_title(shortened(group_label(name)), size=8, weight="bold")
        axes.set_axis_off()
    scale = ScalarMappable(Normalize(-Z_RANGE, Z_RANGE), "RdBu_r")
    figure.colorbar(scale, ax=rows, label="z", extend="both", aspect=14 * len(names), pad=0.02)
    return figure
