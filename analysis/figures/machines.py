"""Figures of what lies behind a machine's counts."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pareidolab.design import Factor
from pareidolab.plotting import MARKERS, PAGE_IN, PALETTE, factor_axis, letter, panels

Z_RANGE = 8


def thresholds(peaks: pd.DataFrame, factor: Factor, levels: "pd.Series[float]") -> Figure:
    figure, (axes,) = panels(1)
    for (name, rows), colour, marker in zip(peaks.groupby("observer"), cycle(PALETTE), cycle(MARKERS)):
        axes.fill_between(rows["threshold"], rows["ci_low"], rows["ci_high"], color=colour, alpha=0.16, linewidth=0)
        axes.plot(rows["threshold"], rows["peak_width"], marker=marker, color=colour, label=name)
    if factor.scale == "log":
        axes.set_yscale("log", base=2)
    axes.set_yticks(np.unique(levels))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Score threshold", ylabel=f"Peak {factor.title.lower()}", xlim=(0, 1))
    axes.legend(loc="lower left")
    return figure


def face_sizes(sizes: pd.DataFrame, factor: Factor) -> Figure:
    labels = {"face_px": "Face size (px)", "cycles_per_face": f"{factor.label.capitalize()} (cycles per face)"}
    labels = {measure: label for measure, label in labels.items() if f"{measure}_median" in sizes}
    figure, both = panels(len(labels))
    for axes, (measure, label) in zip(both, labels.items(), strict=True):
        for (name, rows), colour, marker in zip(sizes.groupby("observer"), cycle(PALETTE), cycle(MARKERS)):
            low, high = rows[f"{measure}_q1"], rows[f"{measure}_q3"]
            axes.fill_between(rows[factor.name], low, high, color=colour, alpha=0.16, linewidth=0)
            axes.plot(rows[factor.name], rows[f"{measure}_median"], marker=marker, color=colour, label=name)
        factor_axis(axes, factor, sizes[factor.name])
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylabel(label)
    both[0].legend(loc="best")
    letter(both)
    return figure


def noise_faces(table: pd.DataFrame, factor: Factor) -> Figure:
    names, levels = sorted(set(table["observer"])), sorted(set(table[factor.name]))
    cell_in = min(1.0, (PAGE_IN - 1) / len(levels))
    figure = Figure(
        (max(3.2, cell_in * len(levels) + 1), (2 * cell_in + 0.42) * len(names) + 0.2), layout="constrained"
    )
    for name, part in zip(names, figure.subfigures(len(names), 1, squeeze=False)[:, 0], strict=True):
        part.suptitle(name, x=0.01, ha="left", size=8, weight="bold")
        grid = part.subplots(2, len(levels), squeeze=False)
        for axes in grid.flat:
            axes.set_axis_off()
        for level, cell in table[table["observer"] == name].groupby(factor.name):
            above, below = grid[:, levels.index(level)]
            mean, z = (cell.pivot(index="row", columns="column", values=values) for values in ("mean", "z"))
            above.imshow(mean, cmap="gray", interpolation="bilinear")
            above.set_title(f"{level:g}, n {cell['boxes'].iloc[0]}", size=6.5, loc="center", pad=2)
            shown = below.imshow(z, cmap="RdBu_r", vmin=-Z_RANGE, vmax=Z_RANGE, interpolation="bilinear")
        part.colorbar(shown, ax=grid, label="z", extend="both", aspect=14, pad=0.02)
    return figure
