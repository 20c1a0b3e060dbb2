"""Draws the figures that show images: galleries, maps of clicks and classification images."""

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
from pareidolab.analysis.stats.score_matrix import Values
from pareidolab.formats.images import Pixels
from pareidolab.plotting import PAGE_IN, SKY

THUMBNAIL_PX = 320
MOST_ACROSS = 6
LARGEST_TILE_IN = 1.8
YELLOW = "#F0E442"


@dataclass(frozen=True)
class ClickMap:
    """One image, with the participants' clicks and each model's boxes.

    `pixels` may be a thumbnail. `clicks` and `boxes` are in pixels of the original image, whose size is `size`.
    """

    name: str
    pixels: Pixels
    size: tuple[float, float]
    clicks: Values
    boxes: Mapping[str, Values]


def thumbnail(pixels: Pixels) -> Pixels:
    """Returns a copy of the image whose longer side is at most `THUMBNAIL_PX`."""
    image = Image.fromarray(pixels)
    image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    return np.asarray(image)


def _tiles(count: int, across: int, title_in: float) -> tuple[Figure, list[Axes]]:
    """Returns a figure with a grid of `count` empty tiles. Each has `title_in` inches above it for a title."""
    down = math.ceil(count / across)
    side_in = min(LARGEST_TILE_IN, PAGE_IN / across)
    figure = Figure((max(3.2, across * side_in), down * (side_in + title_in) + 0.2), layout="constrained")
    tiles = [figure.add_subplot(down, across, index + 1) for index in range(count)]
    for axes in tiles:
        axes.set_axis_off()
    return figure, tiles


def _set_tile_title(axes: Axes, title: str) -> None:
    """Sets the title, after removing the middle of any line that is wider than a tile."""
    lines = [line if len(line) <= 24 else f"{line[:11]}…{line[-12:]}" for line in title.split("\n")]
    axes.set_title("\n".join(lines), size=6.5, loc="center", pad=3)


def gallery(pictures: Sequence[tuple[str, Pixels]], across: int) -> Figure:
    """Draws a grid of images from pairs of a title and its pixels, with at most `across` images in a row."""
    title_lines = max(title.count("\n") + 1 for title, _ in pictures)
    figure, tiles = _tiles(len(pictures), min(across, MOST_ACROSS, len(pictures)), 0.12 * title_lines)
    for axes, (title, pixels) in zip(tiles, pictures, strict=True):
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=255)
        _set_tile_title(axes, title)
    return figure


def click_maps(maps: Sequence[ClickMap], colours: Mapping[object, str]) -> Figure:
    """Draws each image with the participants' clicks as dots and the models' boxes as rectangles."""
    figure, tiles = _tiles(len(maps), min(4, len(maps)), 0.2)
    models: set[str] = set()
    for axes, click_map in zip(tiles, maps, strict=True):
        _draw_click_map(axes, click_map, colours)
        models.update(click_map.boxes)
    if models:
        keys = [Patch(fill=False, color=colours[model], label=f" {shortened(model)}") for model in sorted(models)]
        figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 3))
    return figure


def _draw_click_map(axes: Axes, click_map: ClickMap, colours: Mapping[object, str]) -> None:
    width, height = click_map.size
    axes.imshow(click_map.pixels, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    for model, boxes in click_map.boxes.items():
        for left, top, right, bottom in boxes:
            axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color=colours[model], lw=1))
    x, y = click_map.clicks[:, 0], click_map.clicks[:, 1]
    axes.scatter(x, y, s=9, color=FULL_FIELD, edgecolors="white", linewidths=0.4, zorder=3)
    axes.set(xlim=(0, width), ylim=(height, 0))
    _set_tile_title(axes, click_map.name)


def classification_images(pixels: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Draws a row of classification images for each observer, with a column for each condition.

    If there is only one condition, the observers are side by side. `pixels` has a row for each pixel, and `tests` has
    a row for each classification image.
    """
    observers = list(dict.fromkeys(tests["observer"]))
    # The observer with the most conditions sets the order of the columns.
    with_most_conditions = tests[tests["observer"] == tests["observer"].value_counts().idxmax()]
    conditions = list(dict.fromkeys([*with_most_conditions["condition"], *tests["condition"]]))
    across = len(conditions) if len(conditions) > 1 else min(len(observers), 4)
    figure, tiles = _tiles(len(observers) * len(conditions), across, 0.3)
    for test in tests.itertuples():
        axes = tiles[observers.index(test.observer) * len(conditions) + conditions.index(test.condition)]
        in_this_image = (pixels["observer"] == test.observer) & (pixels["condition"] == test.condition)
        _draw_classification_image(axes, pixels[in_this_image], test.reliable_z)
        _set_tile_title(axes, f"{group_label(str(test.observer))}\n{test.condition}, n {test.images}")
    return figure


def _draw_classification_image(axes: Axes, pixels: pd.DataFrame, critical_z: float) -> None:
    """Draws the image in grey, and outlines significant areas: yellow if they are light, and blue if they are dark."""
    side = math.isqrt(len(pixels))
    mean = pixels["mean"].to_numpy().reshape(side, -1)
    z = pixels["z"].to_numpy().reshape(side, -1)
    limit = max(np.abs(mean).max(), 1e-9)
    axes.imshow(mean, cmap="gray", vmin=-limit, vmax=limit, interpolation="bilinear")
    for signed_z, colour in ((z, YELLOW), (-z, SKY)):
        if signed_z.min() < critical_z < signed_z.max():
            axes.contour(signed_z, [critical_z], colors=colour, linewidths=0.6)
