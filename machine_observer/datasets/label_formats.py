"""Readers of the data sets' official label files."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import IMAGE_SUFFIXES
from pareidolab.formats.tables.reading import read_table
from pareidolab.formats.tables.table import column_key

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {"train": r"train(ing)?", "validation": r"val(id(ation)?)?", "test": r"test(ing)?"}
ANIMALWEB_WIDENING = 0.15
WIDER_INVALID = 7
VOC_LABEL_FOLDERS = ("annotations", "labels", "label")
VOC_IMAGE_FOLDERS = ("images", "JPEGImages", "Images", "image")
ATTRIBUTES = {
    "difficulty": "Hard to spot?",
    "origin": "Accident or design?",
    "emotion": "Emotion?",
    "resembles": "Person or creature?",
    "gender": "Gender?",
    "amusing": "Amusing?",
    "common": "Common?",
}


@dataclass(frozen=True)
class Photo:
    """`landmarks` is (faces, 5, 2), with NaN for a face that has none. `split` is empty if the labels give none.

    `labels` is set for the formats that labs write themselves, whose boxes are checked against the image.
    `classes` names the class of each box, where the whole data set decides which of them are faces.
    """

    path: Path
    boxes: Floats
    split: str
    landmarks: Floats | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    labelled_size: tuple[int, int] | None = None
    labels: Path | None = None
    classes: Sequence[str] = ()


def split_named(word: str) -> str:
    """The split that a name such as val2017 or Training stands for, if any."""
    return next(
        (split for split, name in SPLIT_NAMES.items() if re.fullmatch(rf"{name}\d{{4}}|{name}", word.lower())), ""
    )


def spellings(name: str) -> list[str]:
    """macOS writes an accented letter in a file name as two characters, and other systems write it as one."""
    return list(dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]))


def corners_of(xywh: ArrayLike, where: str) -> Floats:
    try:
        boxes = np.array(xywh, dtype=np.float32).reshape(-1, 4)
    except (ValueError, TypeError):
        boxes = np.full((1, 4), np.nan, dtype=np.float32)
    if not np.isfinite(boxes).all() or (boxes[:, 2:] < 0).any():
        raise UserError(f"{where}: a box needs four numbers, and its width and height cannot be negative.")
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def read_boxes_csv(labels: Path) -> Iterator[Photo]:
    columns = ("file", "x", "y", "w", "h", "split")
    table = read_table(labels, columns)
    table.require(*columns)
    if not table.length:
        raise UserError(f"{labels} has no rows below its header. Add one row for each face.")
    boxes: defaultdict[str, dict[tuple[float, ...], Floats]] = defaultdict(dict)
    splits: dict[str, str] = {}
    numbers = zip(*(table.required_numbers(name) for name in "xywh"), strict=True)
    for line, file, split, box in zip(table.lines, table.text("file"), table.text("split"), numbers, strict=True):
        file, split, where = file.replace("\\", "/"), split_named(split) or split, f"{labels}, line {line}"
        file = next((name for name in spellings(file) if (labels.parent / name).is_file()), file)
        if split not in SPLITS:
            raise UserError(f"{where}: split must be one of {', '.join(SPLITS)}, not '{split}'.")
        if splits.setdefault(file, split) != split:
            raise UserError(f"{where}: {file} is in both {splits[file]} and {split}. Keep it in one split.")
        # A row that was pasted twice would be a face that no detector can find.
        boxes[file][box] = corners_of(box, where)
    for file, faces in boxes.items():
        yield Photo(labels.parent / file, np.concatenate(list(faces.values())), splits[file], labels=labels)


def read_faces_in_things(labels: Path) -> Iterator[Photo]:
    """The column `train` is the split; the column `split` is not. Rows flagged NSFW are left out."""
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
        yield Photo(
            labels.parent / "images" / file, faces, split, None, {k: v[row] for k, v in answers.items() if v[row]}
        )


def numbered_lines(labels: Path) -> list[tuple[str, str]]:
    lines = enumerate(map(str.strip, read_text(labels).splitlines()), start=1)
    return [(f"{labels}, line {number}", line) for number, line in lines if line]


def _numbers(where: str, line: str, counts: Sequence[int]) -> list[float]:
    try:
        values = [float(word) for word in line.split()]
    except ValueError:
        values = []
    if len(values) not in counts:
        raise UserError(f"{where}: expected {' or '.join(map(str, counts))} number(s), but found '{line}'.")
    return values


def read_wider(labels: Path) -> Iterator[Photo]:
    """wider_face_*_bbx_gt.txt. The test labels are not public, so WIDER's validation set is our test split."""
    part = "val" if "_val_" in labels.name else "train"
    homes = [home / f"WIDER_{part}" / "images" for home in (labels.parent.parent, labels.parent)]
    images = next((home for home in homes if home.is_dir()), labels.parent / "images")
    lines = iter(numbered_lines(labels))
    end = (f"{labels}, at its end", "")
    for where, name in lines:
        count = int(_numbers(*next(lines, end), counts=[1])[0])
        # An image with no faces still has one dummy line.
        faces = [_numbers(*next(lines, end), counts=[10]) for _ in range(max(count, 1))][:count]
        valid = [face[:4] for face in faces if not face[WIDER_INVALID] and min(face[2:4]) > 0]
        yield Photo(images / name, corners_of(valid, where), "test" if part == "val" else "train")


def read_retinaface_labels(labels: Path) -> Iterator[Photo]:
    """label.txt: '# path', then for each face x y w h, five times x y flag, and a score. -1 is no landmark."""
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


def _image_of(label: Path, folders: Sequence[Path]) -> Path:
    suffixes = sorted(IMAGE_SUFFIXES, key=lambda suffix: (suffix != ".jpg", suffix))
    candidates = (
        folder / (label.stem + s) for suffix in suffixes for s in (suffix, suffix.upper()) for folder in folders
    )
    return next((path for path in candidates if path.is_file()), folders[0] / f"{label.stem}.jpg")


def read_animalweb(label: Path) -> Iterator[Photo]:
    """A .pts file. As in the paper, the box is the tightest around its points, made 15% larger each way."""
    lines = numbered_lines(label)
    texts = [line for _, line in lines]
    inside = lines[texts.index("{") + 1 : texts.index("}")] if {"{", "}"} <= set(texts) else []
    if len(inside) < 2:
        raise UserError(f"{label} has no points between {{ and }}.")
    points = np.array([_numbers(where, line, counts=[2]) for where, line in inside])
    size = np.ptp(points, axis=0)
    box = [*(points.min(axis=0) - size * ANIMALWEB_WIDENING / 2), *(size * (1 + ANIMALWEB_WIDENING))]
    image = _image_of(label, [label.parent])
    yield Photo(image, corners_of(box, str(label)), "")


def read_voc(label: Path) -> Iterator[Photo]:
    """A Pascal VOC file. Its pixels count from 1."""
    try:
        document = ElementTree.parse(label).getroot()
        if not document.tag.lower().endswith("annotation"):
            raise ValueError(f"it begins with <{document.tag}>, and not with <annotation>")
        sides = (document.findtext(f"{{*}}size/{{*}}{side}", "").strip() for side in ("width", "height"))
        width, height = (round(float(side or 0)) for side in sides)
        objects = document.findall(".//{*}object")
        edges = [[_voc_edge(found, edge) for edge in ("xmin", "ymin", "xmax", "ymax")] for found in objects]
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise UserError(f"{label} is not a whole Pascal VOC label ({error}). Export it again.") from None
    xywh = [[left - 1, top - 1, right - left + 1, bottom - top + 1] for left, top, right, bottom in edges]
    root, image = _voc_root_and_image(label)
    yield Photo(
        image,
        corners_of(xywh, str(label)),
        _voc_split(root.absolute(), image),
        labelled_size=(width, height) if width and height else None,
        labels=label,
        classes=[found.findtext("{*}name", "").strip() for found in objects],
    )


def _voc_root_and_image(label: Path) -> tuple[Path, Path]:
    """A label lies beside its image, in ROOT/labels, or one folder deeper, as in ROOT/labels/train."""
    parent, grandparent = label.absolute().parent, label.absolute().parent.parent
    part = parent.name if parent.name == "xmls" or grandparent.name.lower() in VOC_LABEL_FOLDERS else ""
    root = Path(os.path.normpath(label.parent / ("../.." if part else "..")))
    folders = [root / name / inner for name in VOC_IMAGE_FOLDERS for inner in dict.fromkeys([part, ""])]
    folders = [label.parent, *folders, label.parent / "images"]
    if parent.name.lower() in VOC_LABEL_FOLDERS:
        folders.append(root)
    return root, _image_of(label, [folder for folder in folders if folder.is_dir()])


def _voc_edge(found: ElementTree.Element, edge: str) -> float:
    text = found.findtext(f"{{*}}bndbox/{{*}}{edge}")
    if text is None:
        raise ValueError(f"an object has no <bndbox> with <{edge}>")
    return float(text)


def _voc_split(root: Path, image: Path) -> str:
    held_out = _voc_held_out(root)
    return "" if held_out is None else "test" if image.stem in held_out else "train"


@cache
def _voc_held_out(root: Path) -> frozenset[str] | None:
    lists = [path for name in ("test.txt", "val.txt") for path in root.glob(f"ImageSets/Main/{name}")]
    return frozenset(read_text(lists[0]).split()) if lists else None
