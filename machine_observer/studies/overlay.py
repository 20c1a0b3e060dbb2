"""Draws each model's detections over the labelled faces (the paper's Figure 5)."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import Pixels, as_rgb, read_image
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.viewing import view_for_boxes
from pareidolab.plotting import PAGE_IN, figure_files, save_figure

TRUTH = "labelled face"
COLOURS = ("#e8000b", "#1e6bff", "#00c83c", "#ffc400", "#c800ff", "#00d7ff")
COLUMNS = 6


def write_overlay(dataset: Path, models: Sequence[Model], count: int, seed: int, folder: Path) -> Path:
    """Writes the figure and its table, and returns the figure's path.

    The `count` test images are drawn at random. They are not chosen by the models' hits, so they are a fair sample.
    """
    check_replaceable(folder / "overlay.csv", "file,source,x1,", figure_files(folder, "overlay"))
    photos = read_dataset(dataset, "test")
    chosen = [photos[int(index)] for index in np.random.default_rng(seed).permutation(len(photos))[:count]]
    images = [read_image(photo.path) for photo in chosen]
    boxes = {TRUTH: [photo.boxes for photo in chosen]}
    for model in models:
        boxes[model.name] = [
            model.counted(found).boxes for found in view_for_boxes(model, (image.copy for image in images))
        ]
    rows = []
    for source, per_image in boxes.items():
        for photo, found in zip(chosen, per_image, strict=True):
            for x1, y1, x2, y2 in found.astype(float).round(2).tolist():
                rows.append({"file": photo.path.name, "source": source, "x1": x1, "y1": y1, "x2": x2, "y2": y2})
    write_table(folder / "overlay.csv", ["file", "source", "x1", "y1", "x2", "y2"], rows)
    return save_figure(folder, "overlay", partial(draw_overlay, images, boxes))


def draw_overlay(images: Sequence[Pixels], boxes: Mapping[str, Sequence[Floats]]) -> Figure:
    rows = math.ceil(len(images) / COLUMNS)
    figure = Figure((PAGE_IN, rows * PAGE_IN / COLUMNS + 0.3), layout="constrained")
    colours = {source: COLOURS[index % len(COLOURS)] for index, source in enumerate(boxes)}
    for index, pixels in enumerate(images):
        axes = figure.add_subplot(rows, COLUMNS, index + 1)
        axes.imshow(as_rgb(pixels))
        axes.set_axis_off()
        for source, per_image in boxes.items():
            for left, top, right, bottom in per_image[index]:
                axes.add_patch(
                    Rectangle((left, top), right - left, bottom - top, fill=False, color=colours[source], linewidth=0.8)
                )
    handles = [Patch(fill=False, color=colour, label=source) for source, colour in colours.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure
