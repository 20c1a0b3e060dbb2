"""Reads the labels of the VGG Image Annotator (versions 1 and 2): a project, or a JSON or CSV export."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.formats.tables.reading import read_table
from pareidolab.formats.tables.table import column_key
from pareidolab.machine_observer.datasets.photo import ATTRIBUTES

CSV_COLUMNS = ("filename", "file_attributes", "region_shape_attributes", "region_attributes")
OUTLINES = ("rect", "polygon", "circle", "ellipse")
ATTRIBUTE_NAMES = {column_key(text): name for name, question in ATTRIBUTES.items() for text in (name, question)}


@dataclass
class ViaLabels:
    """The labels of one image.

    Each box is [x, y, w, h]. If both the file and a face have a value for an attribute, the file's value is used, and
    otherwise the first face's. `other_shapes` names the marked shapes that are not outlines, such as points.
    """

    boxes: list[list[float]] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    other_shapes: list[str] = field(default_factory=list)


def read_via(path: Path) -> dict[str, ViaLabels]:
    """Returns the labels of each image, by the image's name."""
    images: dict[str, ViaLabels] = {}
    regions = _csv_regions(path) if path.suffix.lower() == ".csv" else _json_regions(path)
    try:
        for name, of_file, shape, of_region in regions:
            labelled = images.setdefault(name, ViaLabels())
            is_face = bool(shape) and shape["name"] in OUTLINES
            if is_face:
                labelled.boxes.append(_bounding_box(shape))
            elif shape:
                labelled.other_shapes.append(shape["name"])
            for key, value in [*of_file.items(), *(of_region.items() if is_face else ())]:
                answer = _as_answer(value)
                if column_key(key) in ATTRIBUTE_NAMES and answer:
                    labelled.attributes.setdefault(ATTRIBUTE_NAMES[column_key(key)], answer)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is not a whole VIA 1 or 2 project or export ({type(error).__name__}: {error}). Export it again."
        ) from None
    return images


def _as_answer(value: object) -> str:
    """Returns an attribute's value as text. VIA stores a set of checkboxes as {choice: whether it is ticked}."""
    if isinstance(value, dict):
        return "; ".join(choice for choice, is_ticked in value.items() if is_ticked).strip()
    return str(value).strip()


# The image's name, the file's attributes, the region's shape and the region's attributes.
Region = tuple[str, Mapping[str, Any], Mapping[str, Any], Mapping[str, Any]]


def _json_regions(path: Path) -> Iterator[Region]:
    document = json.loads(read_text(path))
    for image in document.get("_via_img_metadata", document).values():
        regions = list(image["regions"].values()) if isinstance(image["regions"], dict) else image["regions"]
        for region in regions or [{"shape_attributes": {}}]:
            yield (
                image["filename"],
                image.get("file_attributes", {}),
                region["shape_attributes"],
                region.get("region_attributes", {}),
            )


def _csv_regions(path: Path) -> Iterator[Region]:
    table = read_table(path, CSV_COLUMNS)
    table.require("region_shape_attributes")
    names = table.text("filename" if "filename" in table.header else "#filename")
    for name, *cells in zip(names, *map(table.text, CSV_COLUMNS[1:]), strict=True):
        of_file, shape, of_region = (json.loads(cell or "{}") for cell in cells)
        yield name, of_file, shape, of_region


def _bounding_box(shape: Mapping[str, Any]) -> list[float]:
    """Returns the smallest [x, y, w, h] box around a rectangle, polygon, circle or rotated ellipse."""
    kind = shape["name"]
    if kind == "rect":
        xs, ys = [shape["x"], shape["x"] + shape["width"]], [shape["y"], shape["y"] + shape["height"]]
    elif kind == "polygon":
        xs, ys = shape["all_points_x"], shape["all_points_y"]
    else:
        rx, ry = (shape["r"], shape["r"]) if kind == "circle" else (shape["rx"], shape["ry"])
        cos, sin = math.cos(shape.get("theta", 0)), math.sin(shape.get("theta", 0))
        xs = [shape["cx"] + side * math.hypot(rx * cos, ry * sin) for side in (-1, 1)]
        ys = [shape["cy"] + side * math.hypot(rx * sin, ry * cos) for side in (-1, 1)]
    return [float(min(xs)), float(min(ys)), float(max(xs) - min(xs)), float(max(ys) - min(ys))]
