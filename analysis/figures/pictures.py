"""Figures that are made of images."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from pareidolab.analysis.figures.colours import FULL_FIELD
from pareidolab.analysis.figures.curves import shortened
from pareidolab.analysis.report.wording import group_label
from pareidolab.analysis.stats.panel import Values
from pareidolab.formats.images import Pixels
from pareidolab.plotting import PAGE_IN, SKY

THUMBNAIL_PX = 320
MOST_ACROSS = 6
LARGEST_TILE_IN = 1.8


@dataclass(frozen=True)
class ClickMap:
    """`clicks` and each model's `boxes` are in the pixels of the image's own `size`."""

    name: str
    pixels: Pixels
    size: tuple[float, float]
    clicks: Values
    boxes: Mapping[str, Values]


def thumbnail(pixels: Pixels) -> Pixels:
    image = Image.fromarray(pixels)
    image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    return np.asarray(image)


def _tiles(count: int, across: int, title_in: float) -> tuple[Figure, list[Axes]]:
    down, side_in = math.ceil(count / across), min(LARGEST_TILE_IN, PAGE_IN / across)
    figure = Figure((max(3.2, across * side_in), down * (side_in + title_in) + 0.2), layout="constrained")
    tiles = [figure.add_subplot(down, across, index + 1) for index in range(count)]
    for axes in tiles:
        axes.set_axis_off()
    return figure, tiles


def _title(axes: Axes, words: str) -> None:
    lines = [line if len(line) <= 24 else f"{line[:11]}…{line[-12:]}" for line in words.split("\n")]
    axes.set_title("\n".join(lines), size=6.5, loc="center", pad=3)


def gallery(pictures: Sequence[tuple[str, Pixels]], across: int) -> Figure:
    lines = max(title.count("\n") + 1 for title, _ in pictures)
    figure, tiles = _tiles(len(pictures), min(across, MOST_ACROSS, len(pictures)), 0.12 * lines)
    for axes, (title, pixels) in zip(tiles, pictures, strict=True):
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=255)
        _title(axes, title)
    return figure


def click_maps(maps: Sequence[ClickMap], colours: Mapping[object, str]) -> Figure:
    figure, tiles = _tiles(len(maps), min(4, len(maps)), 0.2)
    for axes, own in zip(tiles, maps, strict=True):
        width, height = own.size
        axes.imshow(own.pixels, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
        for model, boxes in own.boxes.items():
            for left, top, right, bottom in boxes:
                axes.add_patch(
                    Rectangle((left, top), right - left, bottom - top, fill=False, color=colours[model], lw=1)
                )
        axes.scatter(
            own.clicks[:, 0], own.clicks[:, 1], s=9, color=FULL_FIELD, edgecolors="white", linewidths=0.4, zorder=3
        )
        axes.set(xlim=(0, width), ylim=(height, 0))
        _title(axes, own.name)
    if models := sorted({model for own in maps for model in own.boxes}):
        keys = [Patch(fill=False, color=colours[model], label=f" {shortened(model)}") for model in models]
        figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 3))
    return figure


def classification_images(pixels: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """A row for each observer or, without conditions, one row of all."""
    observers = list(dict.fromkeys(tests["observer"]))
    fullest = tests[tests["observer"] == tests["observer"].value_counts().idxmax()]
    conditions = list(dict.fromkeys([*fullest["condition"], *tests["condition"]]))
    across = len(conditions) if len(conditions) > 1 else min(len(observers), 4)
    figure, tiles = _tiles(len(observers) * len(conditions), across, 0.3)
    for test in tests.itertuples():
        axes = tiles[observers.index(test.observer) * len(conditions) + conditions.index(test.condition)]
        own = pixels[(pixels["observer"] == test.observer) & (pixels["condition"] == test.condition)]
        mean, z = (own[name].to_numpy().reshape(math.isqrt(len(own)), -1) for name in ("mean", "z"))
        reach = max(np.abs(mean).max(), 1e-9)
        axes.imshow(mean, cmap="gray", vmin=-reach, vmax=reach, interpolation="bilinear")
        for sign, colour in ((1, "#F0E442"), (-1, SKY)):
            if (sign * z).min() < test.reliable_z < (sign * z).max():
                axes.contour(sign * z, [test.reliable_z], colors=colour, linewidths=0.6)
        _title(axes, f"{group_label(str(test.observer))}\n{test.condition}, n {test.images}")
    return figure
