"""Reads the label files of boxes.csv, Faces in Things, WIDER FACE, RetinaFace and AnimalWeb."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import IMAGE_SUFFIXES
from pareidolab.formats.tables.reading import read_table
from pareidolab.formats.tables.table import column_key
from pareidolab.machine_observer.datasets.photo import ATTRIBUTES, SPLITS, Photo, split_named

ANIMALWEB_WIDENING = 0.15
# The position, in a line of WIDER FACE, of the flag that marks a box as invalid.
WIDER_INVALID = 7


def spellings(name: str) -> list[str]:
    """Returns the name in each of its Unicode forms.

    macOS writes an accented letter in a file name as two characters, and other systems write it as one.
    """
    return list(dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]))


def corners_of(xywh: ArrayLike, where: str) -> Floats:
    """Converts boxes from x, y, width, height to x1, y1, x2, y2. An error message begins with `where`."""
    try:
        boxes = np.array(xywh, dtype=np.float32).reshape(-1, 4)
    except (ValueError, TypeError):
        boxes = np.full((1, 4), np.nan, dtype=np.float32)
    if not np.isfinite(boxes).all() or (boxes[:, 2:] < 0).any():
        raise UserError(f"{where}: a box needs four numbers, and its width and height cannot be negative.")
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def read_boxes_csv(labels: Path) -> Iterator[Photo]:
    """Yields the photographs of a boxes.csv, which has one row for each face."""
    columns = ("file", "x", "y", "w", "h", "split")
    table = read_table(labels, columns)
    table.require(*columns)
    if not table.length:
        raise UserError(f"{labels} has no rows below its header. Add one row for each face.")
    boxes: defaultdict[str, dict[tuple[float, ...], Floats]] = defaultdict(dict)
    splits: dict[str, str] = {}
    numbers = zip(*(table.required_numbers(name) for name in "xywh"), strict=True)
    for line, file, split, box in zip(table.lines, table.text("file"), table.text("split"), numbers, strict=True):
        file = file.replace("\\", "/")
        split = split_named(split) or split
        where = f"{labels}, line {line}"
        file = next((name for name in spellings(file) if (labels.parent / name).is_file()), file)
        if split not in SPLITS:
            raise UserError(f"{where}: split must be one of {', '.join(SPLITS)}, not '{split}'.")
        if splits.setdefault(file, split) != split:
            raise UserError(f"{where}: {file} is in both {splits[file]} and {split}. Keep it in one split.")
        # A repeated row counts once. A second copy would be a face that no detector can find.
        boxes[file][box] = corners_of(box, where)
    for file, faces in boxes.items():
        yield Photo(labels.parent / file, np.concatenate(list(faces.values())), splits[file], labels=labels)


def read_faces_in_things(labels: Path) -> Iterator[Photo]:
    """Yields the photographs of Faces in Things, without those that are flagged NSFW.

    The split comes from the column `train`, and not from the column `split`.
    """
    columns = ("file", "boxes", "train", "flags")
    table = read_table(labels, columns)
    table.require("file", "boxes", "train")
    answers = {name: list(map(str.title, table.text(column_key(text)))) for name, text in ATTRIBUTES.items()}
    for row, (file, boxes, train, flags) in enumerate(zip(*map(table.text, columns), strict=True)):
        where = f"{labels}, line {table.lines[row]}"
        if "NSFW" in flags:
            continue
        if train.lower() not in ("true", "false"):
            raise UserError(f"{where}: train must be True or False, not '{train}'.")
        try:
            faces = corners_of(json.loads(boxes), where)
        except ValueError:
            raise UserError(f"{where}: boxes must be a list of [x, y, w, h], not '{boxes}'.") from None
        split = "train" if train.lower() == "true" else "test"
        attributes = {name: cells[row] for name, cells in answers.items() if cells[row]}
        yield Photo(labels.parent / "images" / file, faces, split, attributes=attributes)


def numbered_lines(labels: Path) -> list[tuple[str, str]]:
    """Returns each line that is not empty as (its file and line number for error messages, its text)."""
    lines = enumerate(map(str.strip, read_text(labels).splitlines()), start=1)
    return [(f"{labels}, line {number}", line) for number, line in lines if line]


def _numbers(where: str, line: str, counts: Sequence[int]) -> list[float]:
    """Returns the numbers on a line, and refuses the line unless their number is one of `counts`."""
    try:
        values = [float(word) for word in line.split()]
    except ValueError:
        values = []
    if len(values) not in counts:
        raise UserError(f"{where}: expected {' or '.join(map(str, counts))} number(s), but found '{line}'.")
    return values


def read_wider(labels: Path) -> Iterator[Photo]:
    """Yields the photographs of a WIDER FACE label file, wider_face_*_bbx_gt.txt.

    WIDER's test labels are not public, so its validation set is used as the test split.
    """
    subset = "val" if "_val_" in labels.name else "train"
    candidates = [folder / f"WIDER_{subset}" / "images" for folder in (labels.parent.parent, labels.parent)]
    images = next((folder for folder in candidates if folder.is_dir()), labels.parent / "images")
    lines = iter(numbered_lines(labels))
    end = (f"{labels}, at its end", "")
    for where, name in lines:
        count = int(_numbers(*next(lines, end), counts=[1])[0])
        # An image with no faces still has one dummy line.
        faces = [_numbers(*next(lines, end), counts=[10]) for _ in range(max(count, 1))][:count]
        valid = [face[:4] for face in faces if not face[WIDER_INVALID] and min(face[2:4]) > 0]
        yield Photo(images / name, corners_of(valid, where), "test" if subset == "val" else "train")


def read_retinaface_labels(labels: Path) -> Iterator[Photo]:
    """Yields the photographs of RetinaFace's label.txt.

    A line "# path" starts each image. Each face then has a line with x, y, width and height, five landmarks of x, y and
    a flag, and a score. A landmark of -1 is missing.
    """
    faces: dict[str, list[list[float]]] = {}
    current = None
    for where, line in numbered_lines(labels):
        if line.startswith("#"):
            current = faces.setdefault(line[1:].strip(), [])
        elif current is None:
            raise UserError(f"{where}: expected '# path of an image'.")
        else:
            values = _numbers(where, line, counts=[4, 19, 20])
            if min(values[2:4]) > 0:
                current.append([*values, *[-1] * 15][:19])
    split = "test" if labels.resolve().parent.name.lower() in ("val", "wider_val") else "train"
    for name, rows in faces.items():
        table = np.array(rows, dtype=np.float32).reshape(-1, 19)
        landmarks = table[:, 4:].reshape(-1, 5, 3)[..., :2].copy()
        landmarks[(landmarks == -1).any(axis=(1, 2))] = np.nan
        yield Photo(labels.parent / "images" / name, corners_of(table[:, :4], f"{labels}, {name}"), split, landmarks)


def image_of_label(label: Path, folders: Sequence[Path]) -> Path:
    """Returns the image that has the label file's name, or the path of a missing .jpg if there is none."""
    for suffix in sorted(IMAGE_SUFFIXES, key=lambda suffix: (suffix != ".jpg", suffix)):
        for spelling, folder in product([suffix, suffix.upper()], folders):
            path = folder / (label.stem + spelling)
            if path.is_file():
                return path
    return folders[0] / f"{label.stem}.jpg"


def read_animalweb(label: Path) -> Iterator[Photo]:
    """Yields the photograph of an AnimalWeb .pts file.

    As in Hamilton et al. (2024), the box is the smallest one around the landmarks, made 15% wider and 15% higher.
    """
    lines = numbered_lines(label)
    texts = [line for _, line in lines]
    inside = lines[texts.index("{") + 1 : texts.index("}")] if {"{", "}"} <= set(texts) else []
    if len(inside) < 2:
        raise UserError(f"{label} has no points between {{ and }}.")
    points = np.array([_numbers(where, line, counts=[2]) for where, line in inside])
    size = np.ptp(points, axis=0)
    box = [*(points.min(axis=0) - size * ANIMALWEB_WIDENING / 2), *(size * (1 + ANIMALWEB_WIDENING))]
    image = image_of_label(label, [label.parent])
    yield Photo(image, corners_of(box, str(label)), "")
