"""Reads labels in YOLO's format, as Ultralytics, Roboflow, CVAT and Darknet lay them out.

Each image has a text file with one line for each object: its class, then the centre, width and height of its box as
shares of the image's width and height.
"""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.images import IMAGE_SUFFIXES, files_in, upright_size
from pareidolab.machine_observer.datasets.classes import face_classes
from pareidolab.machine_observer.datasets.label_formats import numbered_lines
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.datasets.yolo_description import YoloDescription, read_description

IMAGE_FOLDERS = ("images", "jpegimages")
LABEL_FOLDERS = ("labels", "label")
# Labelling tools round, so a share may lie this far outside 0 to 1.
ROUNDING = 0.01
BOX_NUMBERS, ROTATED_BOX_NUMBERS = 4, 8


@dataclass(frozen=True)
class _Line:
    where: str
    class_number: int
    numbers: tuple[float, ...]


def read_yolo(folder: Path) -> list[Photo]:
    """Returns the photographs of a YOLO data set, or an empty list if the folder has no YOLO labels.

    An image without a label file has no faces.
    """
    labels_of = _labels_of_images(folder) if folder.is_dir() else {}
    if not any(labels_of.values()):
        return []
    description = read_description(folder)
    lines = {image: _read_lines(labels) if labels else [] for image, labels in labels_of.items()}
    every_line = [line for image_lines in lines.values() for line in image_lines]
    faces = _face_numbers(every_line, description, folder)
    _refuse_unclear_points(every_line, description)
    photos = []
    for image, labels in labels_of.items():
        # A repeated line counts once. A second copy would be a face that no detector can find.
        shares = dict.fromkeys(_corners(line, description) for line in lines[image] if line.class_number in faces)
        # A missing image is reported later, together with any others.
        size = upright_size(image) if shares and image.is_file() else (1, 1)
        boxes = (np.reshape(list(shares), (-1, 4)) * np.tile(size, 2)).astype(np.float32)
        photos.append(Photo(image, boxes, description.split_of(image), labels=labels))
    return photos


def _labels_of_images(folder: Path) -> dict[Path, Path | None]:
    """Returns each image's label file, or None if it has none.

    A label file without an image is listed under the path where its image should be, so that it is reported as missing.
    """
    files = files_in(folder)
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    texts = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".txt" and path.stem != "classes"}
    label_folders = {parent: _label_folder(parent) for parent in {image.parent for image in images}}
    if any(label_folders.values()):
        # Pictures outside images/ are plots and previews.
        images = [image for image in images if _images_folder(image.parent)]
    labels_of: dict[Path, Path | None] = {}
    for image in images:
        label_folder = label_folders[image.parent]
        in_label_folder = label_folder / f"{image.stem}.txt" if label_folder else None
        if in_label_folder and not in_label_folder.is_file():
            in_label_folder = texts.get(in_label_folder.with_suffix(""))
        labels_of[image] = in_label_folder or texts.get(image.with_suffix(""))
    uses = Counter(filter(None, labels_of.values()))
    shared = [labels for labels, count in uses.items() if count > 1]
    if shared:
        names = listing(image.name for image in images if labels_of[image] == shared[0])
        raise UserError(f"{shared[0]} could be the labels of several images ({names}). Keep only the labelled image.")
    for text in texts.values():
        if text not in uses and _holds_labels(text):
            labels_of[_missing_image_of(text)] = text
    return labels_of


def _images_folder(folder: Path) -> Path | None:
    """Returns the nearest folder named images/, searching from this folder upwards."""
    absolute = folder.absolute()
    for steps, parent in enumerate([absolute, *absolute.parents]):
        if parent.name.lower() in IMAGE_FOLDERS:
            return Path(os.path.normpath(folder.joinpath(*[".."] * steps)))
    return None


def _label_folder(folder: Path) -> Path | None:
    """Returns the folder that has labels/ in its path where this folder has images/, or None if there is none."""
    images = _images_folder(folder)
    if images is None:
        return None
    for sibling in Path(os.path.normpath(images / "..")).iterdir():
        if sibling.name.lower() in LABEL_FOLDERS:
            candidate = sibling / os.path.relpath(folder, images)
            if candidate.is_dir():
                return candidate
    return None


def _holds_labels(text: Path) -> bool:
    """Returns whether a text file has YOLO labels, and is not a README or a list of images."""
    try:
        return bool(_read_lines(text))
    except UserError:
        return False


def _missing_image_of(labels: Path) -> Path:
    """Returns the path where the image of this label file should be."""
    parts = list(labels.with_suffix(".jpg").parts)
    label_folders = [index for index, part in enumerate(parts) if part.lower() in LABEL_FOLDERS]
    if label_folders:
        parts[label_folders[-1]] = "images"
    image = Path(*parts)
    if image.is_file():
        raise UserError(f"{image} has two label files, of which one is {labels}. Keep one.")
    return image


def _read_lines(labels: Path) -> list[_Line]:
    lines = []
    for where, text in numbered_lines(labels):
        try:
            first, *numbers = map(float, text.split())
        except ValueError:
            first, numbers = math.nan, []
        if not (first >= 0 and first.is_integer() and len(numbers) >= BOX_NUMBERS and all(map(math.isfinite, numbers))):
            raise UserError(
                f"{where}: '{text[:60]}' is not a YOLO label. Write the class number, the box's centre x and y, and "
                "its width and height, with spaces between them and with decimal points, as in '0 0.5 0.5 0.2 0.3'."
            )
        lines.append(_Line(where, int(first), tuple(numbers)))
    return lines


def _face_numbers(lines: Sequence[_Line], description: YoloDescription, folder: Path) -> set[int]:
    """Returns the numbers of the classes that are faces."""
    used = {line.class_number for line in lines}
    if not description.names:
        if len(used) > 1:
            raise UserError(
                f"The labels in {folder} have the classes {listing(sorted(used))}, but no file says which are faces. "
                "Add a classes.txt there with one name on each line, beginning with the name of class 0."
            )
        return used
    for line in lines:
        if line.class_number not in description.names:
            raise UserError(
                f"{line.where}: class {line.class_number} is not among the classes that {description.source} names "
                f"({listing(description.names)}). Correct the label, or add the class there."
            )
    faces = face_classes(description.names.values())
    return {number for number, name in description.names.items() if name in faces}


def _refuse_unclear_points(lines: Sequence[_Line], description: YoloDescription) -> None:
    """Refuses lines that could be either an outline or a box with keypoints, unless data.yaml says which.

    Both can have the same count of numbers, and reading a box with keypoints as an outline would give a wrong box.
    """
    long_lines = [line for line in lines if len(line.numbers) > ROTATED_BOX_NUMBERS]
    if description.keypoint_numbers or description.has_outlines or len({len(line.numbers) for line in long_lines}) != 1:
        return
    if 2 * sum(map(_has_points_in_box, long_lines)) >= len(long_lines) and len(long_lines[0].numbers) % 2 == 0:
        points = (len(long_lines[0].numbers) - BOX_NUMBERS) // 2
        raise UserError(
            f"{long_lines[0].where}: these numbers may be an outline, or a box with keypoints. In data.yaml, write "
            f"'task: segment' for outlines, or the keypoints' shape, as in 'kpt_shape: [{points}, 2]'."
        )


def _has_points_in_box(line: _Line) -> bool:
    """Returns whether the line's later numbers are points in its box. A hidden keypoint, 0 or -1, is ignored."""
    x, y, width, height, *rest = line.numbers
    points = [point for point in zip(rest[::2], rest[1::2], strict=False) if max(point) > 0]
    return all(abs(px - x) <= width / 2 + ROUNDING and abs(py - y) <= height / 2 + ROUNDING for px, py in points)


def _corners(line: _Line, description: YoloDescription) -> tuple[float, float, float, float]:
    """Returns the left, top, right and bottom of the line's box, as fractions of the image's size.

    For an outline, it returns the smallest box around the outline.
    """
    count = len(line.numbers)
    is_box = count in (BOX_NUMBERS, BOX_NUMBERS + description.keypoint_numbers)
    if not is_box and (count % 2 or description.keypoint_numbers):
        raise UserError(
            f"{line.where}: {count} numbers follow the class, but a box has 4 and an outline has pairs. Remove any "
            "confidence score. For keypoints, give their shape in data.yaml, as in 'kpt_shape: [5, 3]'."
        )
    shares = line.numbers[:BOX_NUMBERS] if is_box else line.numbers
    wrong = [share for share in shares if not -ROUNDING <= share <= 1 + ROUNDING]
    if wrong:
        raise UserError(
            f"{line.where}: {wrong[0]:g} is not a share of the image from 0 to 1. "
            "If the labels are in pixels, divide them by the image's width and height."
        )
    if is_box:
        x, y, width, height = shares
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        corners = min(shares[::2]), min(shares[1::2]), max(shares[::2]), max(shares[1::2])
    if corners[2] <= corners[0] or corners[3] <= corners[1]:
        raise UserError(f"{line.where}: this box has no width or no height. Correct the line, or remove it.")
    return corners
