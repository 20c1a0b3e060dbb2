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
from pareidolab.machine_observer.datasets.label_formats import Photo, corners_of, split_named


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


def _photos(labels: Path, document: dict[str, Any]) -> Iterator[Photo]:
    used = {box.get("category_id") for box in document["annotations"]}
    faces = {own["id"] for own in document.get("categories", []) if "face" in own["name"].lower()} & used
    boxes = defaultdict(list)
    for box in document["annotations"]:
        if not box.get("iscrowd") and (not faces or box["category_id"] in faces):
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
        candidates = (folder / own for own in (name, Path(name).name) for folder in folders)
        path = next((path for path in candidates if path.is_file()), labels.parent / name)
        size = int(image.get("width") or 0), int(image.get("height") or 0)
        corners = corners_of(boxes[image["id"]], f"{labels}, {name}")
        yield Photo(path, corners, split, labelled_size=size if math.prod(size) else None, labels=labels)
