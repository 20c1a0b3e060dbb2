"""Reads labels in COCO's format, as CVAT, Label Studio and Roboflow export them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.machine_observer.datasets.classes import face_classes
from pareidolab.machine_observer.datasets.label_formats import corners_of, spellings
from pareidolab.machine_observer.datasets.photo import Photo, split_named


def is_coco(path: Path) -> bool:
    content = path.read_bytes()
    return all(key in content for key in (b'"images"', b'"annotations"', b'"bbox"'))


def read_coco(labels: Path) -> Iterator[Photo]:
    """Yields the photographs of a COCO file.

    If some categories have "face" in their name, only their boxes are faces. Otherwise every box is a face.
    """
    try:
        yield from _photos(labels, json.loads(read_text(labels)))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{labels} is not a whole COCO file ({type(error).__name__}: {error}). Export it again."
        ) from None


def _face_ids(document: dict[str, Any]) -> set[object]:
    """Returns the IDs of the categories whose boxes are faces."""
    used = {box.get("category_id") for box in document["annotations"]}
    categories = document.get("categories") or []
    # Roboflow lists the project's name as a category above the real ones, and gives it no boxes.
    parents = {
        category.get("supercategory") for category in categories if category.get("supercategory") != category["name"]
    }
    names = {}
    for category in categories:
        if category["id"] in used or category["name"] not in parents:
            names[category["id"]] = category["name"]
    unknown = used - names.keys()
    if unknown and len(names) > 1:
        raise ValueError(f"a box has the category {unknown.pop()!r}, which the file does not list")
    faces = face_classes(names.values())
    return {number for number in used if number not in names or names[number] in faces}


def _photos(labels: Path, document: dict[str, Any]) -> Iterator[Photo]:
    faces = _face_ids(document)
    boxes = defaultdict(list)
    for box in document["annotations"]:
        if not int(box.get("iscrowd") or 0) and box.get("category_id") in faces:
            boxes[box["image_id"]].append(box["bbox"])
    unknown = set(boxes) - {image["id"] for image in document["images"]}
    if unknown:
        raise UserError(f"{labels} has boxes for image {unknown.pop()!r}, which it does not list. Export it again.")

    words = re.split(r"[_.-]", labels.stem)
    split = next(filter(None, map(split_named, words)), "")
    folders = _image_folders(labels, words)
    for image in document["images"]:
        name = image["file_name"].replace("\\", "/")
        path = _find_image(name, folders) or labels.parent / name
        size = int(image.get("width") or 0), int(image.get("height") or 0)
        corners = corners_of(boxes[image["id"]], f"{labels}, {name}")
        yield Photo(path, corners, split, labelled_size=size if math.prod(size) else None, labels=labels)


def _image_folders(labels: Path, words: list[str]) -> list[Path]:
    """Returns the folders in which exports keep their images. `words` are the parts of the label file's name."""
    roots = [labels.parent, labels.parent.parent]
    candidates = [root / inner / word for root, inner, word in product(roots, ["", "images", "data"], ["", *words])]
    return [folder for folder in candidates if folder.is_dir()]


def _find_image(name: str, folders: list[Path]) -> Path | None:
    """Looks in each folder for the image's whole path, and then for its file name alone."""
    for spelling, folder in product([*spellings(name), *spellings(Path(name).name)], folders):
        if (folder / spelling).is_file():
            return folder / spelling
    return None
