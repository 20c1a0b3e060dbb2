"""Reads labels in COCO's format, as CVAT, Label Studio and Roboflow export them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.machine_observer.datasets.classes import face_classes
from pareidolab.machine_observer.datasets.label_formats import Photo, corners_of, spellings, split_named


def is_coco(path: Path) -> bool:
    content = path.read_bytes()
    return all(key in content for key in (b'"images"', b'"annotations"', b'"bbox"'))


def read_coco(labels: Path) -> Iterator[Photo]:
    """Every box is a face, unless some category has 'face' in its name: then only those are."""
    try:
        yield from _photos(labels, json.loads(read_text(labels)))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{labels} is not a whole COCO file ({type(error).__name__}: {error}). Export it again."
        ) from None


def _face_ids(document: dict[str, Any]) -> set[object]:
    used = {box.get("category_id") for box in document["annotations"]}
    categories = document.get("categories") or []
    # Roboflow lists the project's name as a category above the real ones, and gives it no boxes.
    above = {other.get("supercategory") for other in categories if other.get("supercategory") != other["name"]}
    names = {kind["id"]: kind["name"] for kind in categories if kind["id"] in used or kind["name"] not in above}
    if names and (unknown := used - names.keys()) and len(names) > 1:
        raise ValueError(f"a box has the category {unknown.pop()!r}, which the file does not list")
    faces = face_classes(names.values())
    return {number for number in used if number not in names or names[number] in faces}


def _photos(labels: Path, document: dict[str, Any]) -> Iterator[Photo]:
    faces = _face_ids(document)
    boxes = defaultdict(list)
    for box in document["annotations"]:
        if not int(box.get("iscrowd") or 0) and box.get("category_id") in faces:
            boxes[box["image_id"]].append(box["bbox"])
    if unknown := set(boxes) - {image["id"] for image in document["images"]}:
        raise UserError(f"{labels} has boxes for image {unknown.pop()!r}, which it does not list. Export it again.")

    words = re.split(r"[_.-]", labels.stem)
    split = next(filter(None, map(split_named, words)), "")
    homes = [labels.parent, labels.parent.parent]
    folders = [home / inner / word for home in homes for inner in ("", "images", "data") for word in ["", *words]]
    folders = [folder for folder in folders if folder.is_dir()]
    for image in document["images"]:
        name = image["file_name"].replace("\\", "/")
        candidates = (
            folder / spelling for spelling in [*spellings(name), *spellings(Path(name).name)] for folder in folders
        )
        path = next((path for path in candidates if path.is_file()), labels.parent / name)
        size = int(image.get("width") or 0), int(image.get("height") or 0)
        corners = corners_of(boxes[image["id"]], f"{labels}, {name}")
        yield Photo(path, corners, split, labelled_size=size if math.prod(size) else None, labels=labels)
