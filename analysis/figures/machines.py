"""Draws the figures about a detector's boxes: their scores, their sizes and the noise inside them."""

import math
from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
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
    """Draws where each model's curve peaks at each score threshold, with 95% intervals."""
    figure, (axes,) = panels(1)
    models = peaks.groupby("observer")
    for index, ((name, rows), marker) in enumerate(zip(models, cycle(MARKERS))):
        errors = [rows["peak_width"] - rows["ci_low"], rows["ci_high"] - rows["peak_width"]]
        # The models are moved slightly apart so that their error bars do not overlap.
        x = rows["threshold"] + 0.008 * (index - (len(models) - 1) / 2)
        label = f" {shortened(name)}"
        axes.errorbar(x, rows["peak_width"], errors, marker=marker, color=colours[name], elinewidth=0.7, label=label)
    if factor.scale == "log":
        axes.set_yscale("log", base=2)
    tick_step = math.ceil(len(factor.levels) / MOST_TICKS)
    axes.set_yticks(np.unique(factor.levels)[::tick_step])
    axes.yaxis.set_major_formatter("{x:.3g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Score threshold", ylabel=f"Peak {factor.title.lower()}", xlim=(0, 1))
    axes.legend(loc="lower right", handletextpad=0.2)
    return figure


def face_sizes(sizes: pd.DataFrame, factor: Factor, colours: Mapping[object, str]) -> Figure:
    """Draws the median size of each model's boxes at each level of the factor. Thin lines show the quartiles."""
    labels = {"face_px": "Face size (px)", "cycles_per_face": f"{factor.label.capitalize()} (cycles per face)"}
    labels = {measure: label for measure, label in labels.items() if f"{measure}_median" in sizes}
    figure, all_axes = panels(len(labels))
    for axes, (measure, label) in zip(all_axes, labels.items(), strict=True):
        for (name, rows), marker in zip(sizes.groupby("observer"), cycle(MARKERS)):
            levels, colour = rows[factor.name], colours[name]
            axes.plot(levels, rows[[f"{measure}_q1", f"{measure}_q3"]], color=colour, linewidth=0.4)
            axes.plot(levels, rows[f"{measure}_median"], marker=marker, color=colour, label=f" {shortened(name)}")
        factor_axis(axes, factor, sizes[factor.name])
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylabel(label)
    all_axes[0].legend(loc="upper right", handletextpad=0.2)
    letter(all_axes)
    return figure


def noise_faces(table: pd.DataFrame, factor: Factor) -> Figure:
    """Draws the mean patch inside each model's boxes at each level of the factor, with its z map below it."""
    models, levels = sorted(set(table["observer"])), sorted(set(table[factor.name]))
    levels = levels[:: math.ceil(len(levels) / MOST_PATCHES)]
    patch_in = min(1.0, (PAGE_IN - 1) / len(levels))
    width_in = max(3.2, patch_in * len(levels) + 1)
    height_in = (2 * patch_in + 0.3) * len(models) + 0.1
    figure = Figure((width_in, height_in), layout="constrained")
    all_axes = figure.subplots(len(models), 1, squeeze=False)[:, 0]
    for model, axes in zip(models, all_axes, strict=True):
        shown = table[(table["observer"] == model) & table[factor.name].isin(levels)]
        for level, pixels in shown.groupby(factor.name):
            _draw_patch(axes, pixels, levels.index(level), level_name(level))
        axes.set(xlim=(0, len(levels)), ylim=(0, 2.15))
        axes.set_title(shortened(group_label(model)), size=8, weight="bold")
        axes.set_axis_off()
    scale = ScalarMappable(Normalize(-Z_RANGE, Z_RANGE), "RdBu_r")
    figure.colorbar(scale, ax=all_axes, label="z", extend="both", aspect=14 * len(models), pad=0.02)
    return figure


def _draw_patch(axes: Axes, pixels: pd.DataFrame, left: int, title: str) -> None:
    """Draws one mean patch above its z map, starting at x = `left`. The table has a row for each pixel."""
    side = math.isqrt(len(pixels))
    mean = pixels["mean"].to_numpy().reshape(side, side)
    z = pixels["z"].to_numpy().reshape(side, side)
    right = left + 0.95
    axes.imshow(mean, cmap="gray", interpolation="bilinear", extent=(left, right, 1, 1.95))
    axes.imshow(z, cmap="RdBu_r", vmin=-Z_RANGE, vmax=Z_RANGE, interpolation="bilinear", extent=(left, right, 0, 0.95))
    axes.text(left + 0.475, 1.99, f"{title}, n {pixels['boxes'].iloc[0]}", size=6.5, ha="center")
