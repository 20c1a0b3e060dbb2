"""One look for all figures, and files that are the same byte for byte on every run."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pareidolab.analysis.results import Plot

# Okabe and Ito's colours, which stay apart for colour-blind readers.
VERMILION, BLUE, GREEN, ORANGE, PURPLE, SKY = "#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
GREY = "#666666"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, "#000000", "#999933", "#882255")
MARKERS = "osD^vP<>"
COLUMN_IN, PAGE_IN = 3.5, 7.2
COUNT_LABEL = "Faces per image"
PNG_DPI = 200
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    # A dollar sign in a participant's name is not mathematics.
    "text.parse_math": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render(plot: Plot, simulated: bool) -> dict[str, bytes]:
    """The figure as PNG and PDF."""
    with house_style():
        figure = plot.draw()
        if simulated:
            figure.suptitle("SIMULATED participants", x=0.995, ha="right", size=7, color="#B00020", weight="bold")
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=PNG_DPI, metadata={"Software": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def panels(count: int, height_in: float = 2.8) -> tuple[Figure, list[Axes]]:
    figure = Figure((COLUMN_IN if count == 1 else PAGE_IN, height_in), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def letter(axes: Sequence[Axes]) -> None:
    if len(axes) > 1:
        for index, panel in enumerate(axes):
            panel.set_title(f"{chr(ord('a') + index)}   {panel.get_title('left')}")


def width_axis(axes: Axes, widths: "Sequence[float] | pd.Series[float]") -> None:
    ticks = np.unique(widths)
    ticks = ticks[:: -(-len(ticks) // 10)]
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Filter width (cycles per image)")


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
