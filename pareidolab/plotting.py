"""The style of every figure. The files that it saves are the same, byte for byte, on every run."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike, NDArray

from pareidolab.design import Factor
from pareidolab.files import write_atomically

# Okabe and Ito's colours, which stay apart for colour-blind readers.
VERMILION, BLUE, GREEN, ORANGE, PURPLE, SKY = "#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
GREY = "#666666"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, "#000000", "#999933", "#882255")
MARKERS = "osD^vP<>"
COLUMN_IN, PAGE_IN = 3.5, 7.2
PNG_DPI = 200
MOST_TICKS = 10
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


def drawn(draw: Callable[[], Figure], simulated: bool = False) -> Figure:
    """Returns the figure in our style, with a label on it if its participants are simulated."""
    with house_style():
        figure = draw()
        if simulated:
            figure.suptitle("People are SIMULATED", x=0.995, ha="right", size=7, color="#B00020", weight="bold")
    return figure


def render(draw: Callable[[], Figure], simulated: bool = False) -> dict[str, bytes]:
    """Returns the content of the PNG file and the PDF file of a figure, by suffix."""
    with house_style():
        figure = drawn(draw, simulated)
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=PNG_DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def figure_files(folder: Path, *names: str) -> list[Path]:
    return [folder / f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")]


def save_figure(folder: Path, name: str, draw: Callable[[], Figure]) -> Path:
    """Writes PNG and PDF, and returns the PNG's path."""
    for suffix, content in render(draw).items():
        write_atomically(folder / f"{name}.{suffix}", content)
    return folder / f"{name}.png"


def panels(count: int, height_in: float = 2.8) -> tuple[Figure, list[Axes]]:
    """Returns a figure with this many panels, in one row for up to three panels and otherwise in two columns."""
    columns = count if count <= 3 else 2
    rows = math.ceil(count / columns)
    figure = Figure((COLUMN_IN if count == 1 else PAGE_IN, rows * height_in), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def letter(axes: Sequence[Axes]) -> None:
    """Puts a letter before the title of each panel, if there are several."""
    if len(axes) > 1:
        for index, panel in enumerate(axes):
            panel.set_title(f"{chr(ord('a') + index)}   {panel.get_title('left')}")


def places_on(factor: Factor, all_levels: ArrayLike, levels: ArrayLike) -> NDArray[np.float64]:
    """Returns the x position of each of `levels`. A categorical factor's levels stand at 0, 1, 2 and so on."""
    if factor.is_numeric:
        return np.asarray(levels, dtype=float)
    return np.searchsorted(np.unique(all_levels), np.asarray(levels)).astype(float)


def factor_axis(axes: Axes, factor: Factor, levels: ArrayLike) -> None:
    """Gives the x axis the factor's scale, ticks and title."""
    ticks = np.unique(levels)
    if factor.is_numeric:
        ticks = ticks[:: math.ceil(len(ticks) / MOST_TICKS)]
        if factor.scale == "log":
            axes.set_xscale("log", base=2)
        axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    else:
        is_crowded = sum(len(str(tick)) + 2 for tick in ticks) > 40
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axes.set_xticks(range(len(ticks)), [str(tick)[:24] for tick in ticks], **slant)
        axes.set_xlim(-0.5, len(ticks) - 0.5)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(factor.title)
