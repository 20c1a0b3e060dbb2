"""Photographs with labelled faces, in layouts that are recognised from the folder."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.machine_observer.boxes import Floats
from pareidolab.tables import read_table

SPLITS = ("train", "validation", "test")
VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Photo:
    path: Path
    boxes: Floats
    split: str


def read_dataset(folder: Path, split: str) -> list[Photo]:
    """One split of a data set. 'validation' is cut from the labelled training split, and 'train' is the rest."""
    if split not in SPLITS:
        raise UserError(f"There is no split '{split}'. Choose {', '.join(SPLITS)}.")
    layouts = [(folder / labels, read) for labels, read in LAYOUTS.items() if (folder / labels).is_file()]
    if not layouts:
        raise UserError(
            f"{folder} is not a data set: it has neither boxes.csv (file,x,y,w,h,split) nor the "
            "metadata.csv of Faces in Things (https://aka.ms/faces-dataset)."
        )
    labels, read = layouts[0]
    photos = [photo for photo in read(labels) if _split_of(photo) == split]
    if not any(len(photo.boxes) for photo in photos):
        raise UserError(f"{labels} has no faces in its {split} split.")
    missing = [photo.path.name for photo in photos if not photo.path.is_file()]
    if missing:
        raise UserError(f"{labels} lists {plural(len(missing), 'missing image')}: {listing(missing)}.")
    return photos


def _split_of(photo: Photo) -> str:
    # By name, so that a photograph keeps its side when others are added or the folder moves.
    draw = int.from_bytes(hashlib.sha256(photo.path.name.encode()).digest()[:4], "big") / 2**32
    return "validation" if photo.split == "train" and draw < VALIDATION_SHARE else photo.split


def _corners(xywh: ArrayLike, where: str) -> Floats:
    boxes = np.array(xywh, dtype=np.float32).reshape(-1, 4)
    if not np.isfinite(boxes).all() or (boxes[:, 2:] < 0).any():
        raise UserError(f"{where}: a box needs four numbers, and its width and height cannot be negative.")
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _read_boxes_csv(labels: Path) -> list[Photo]:
    columns = ("file", "x", "y", "w", "h", "split")
    table = read_table(labels, columns)
    table.require(*columns)
    boxes: defaultdict[str, list[Floats]] = defaultdict(list)
    splits: dict[str, str] = {}
    numbers = zip(*(table.required_numbers(name) for name in "xywh"), strict=True)
    for line, file, split, box in zip(table.lines, table.text("file"), table.text("split"), numbers, strict=True):
        file, split, where = file.replace("\\", "/"), split.lower(), f"{labels}, line {line}"
        if split not in SPLITS:
            raise UserError(f"{where}: split must be one of {', '.join(SPLITS)}, not '{split}'.")
        if splits.setdefault(file, split) != split:
            raise UserError(f"{where}: {file} is in both {splits[file]} and {split}. Keep it in one split.")
        boxes[file].append(_corners(box, where))
    return [Photo(labels.parent / file, np.concatenate(boxes[file]), splits[file]) for file in sorted(boxes)]


def _read_faces_in_things(labels: Path) -> list[Photo]:
    # The column `train` is the split; the column `split` is not.
    columns = ("file", "boxes", "train", "flags")
    table = read_table(labels, columns)
    table.require(*columns)
    photos = []
    for line, file, boxes, train, flags in zip(table.lines, *map(table.text, columns), strict=True):
        if "NSFW" in flags:
            continue
        where = f"{labels}, line {line}"
        if train.lower() not in ("true", "false"):
            raise UserError(f"{where}: train must be True or False, not '{train}'.")
        try:
            corners = _corners(json.loads(boxes), where)
        except (ValueError, TypeError):
            raise UserError(f"{where}: boxes must be a list of [x, y, w, h], not '{boxes}'.") from None
        photos.append(Photo(labels.parent / "images" / file, corners, "train" if train.lower() == "true" else "test"))
    return sorted(photos, key=lambda photo: photo.path)


LAYOUTS: dict[str, Callable[[Path], list[Photo]]] = {
    "boxes.csv": _read_boxes_csv,
    "metadata.csv": _read_faces_in_things,
    "FacesInThings/metadata.csv": _read_faces_in_things,
}
