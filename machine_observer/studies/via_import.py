"""Makes a data set like Faces in Things (the paper's section 3) from labels made in the VGG Image Annotator."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.folders import require_empty, staged_folder
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels, as_rgb, find_images, read_image
from pareidolab.formats.tables.writing import write_table
from pareidolab.machine_observer.datasets.photo import ATTRIBUTES
from pareidolab.machine_observer.studies.near_duplicates import duplicates_of, embed
from pareidolab.machine_observer.studies.via_labels import ViaLabels, read_via
from pareidolab.work.progress import progress

SIDE_PX = 512
TRAIN_SHARE = 0.7
COLUMNS = (
    "file",
    "url",
    "boxes",
    "is_primary",
    "Is there a face?",
    *ATTRIBUTES.values(),
    "Flags",
    "num_boxes",
    "train",
)


@dataclass(frozen=True)
class ImportSummary:
    """The numbers of images that were kept and left out, and the marked shapes that outline no face."""

    train: int
    test: int
    duplicates: int
    without_faces: int
    not_outlines: list[str]


def padded(pixels: Pixels, boxes: Sequence[Sequence[float]]) -> tuple[Image.Image, list[list[float]]]:
    """Returns the image resized to SIDE_PX and centred on a white square, and its [x, y, w, h] boxes in that square."""
    size = np.array(pixels.shape[1::-1])
    scaled = np.maximum(np.rint(size * SIDE_PX / size.max()), 1).astype(int)
    left, top = ((SIDE_PX - scaled) // 2).tolist()
    square = Image.new("RGB", (SIDE_PX, SIDE_PX), "white")
    square.paste(Image.fromarray(as_rgb(pixels)).resize(scaled.tolist(), Image.Resampling.LANCZOS), (left, top))
    moved = np.array(boxes) * np.tile(scaled / size, 2) + [left, top, 0, 0]
    return square, moved.round(3).tolist()


def import_via(
    labels: Path, images: Path, folder: Path, threshold: float, seed: int, encoder: str, device: str
) -> ImportSummary:
    """Writes a new data set into `folder`, and returns a summary of it.

    Images without a face are left out, and so is an image whose similarity to an earlier one is at least `threshold`.
    The `seed` decides which 70% of the images are for training. `encoder` names the model that measures similarity.
    """
    require_empty(folder, "Name a new folder with --out.")
    labelled = read_via(labels)
    with_faces = {name: entry for name, entry in sorted(labelled.items()) if entry.boxes}
    if not with_faces:
        raise UserError(f"{labels} has no faces marked in it.")
    paths = _locate(list(with_faces), images)
    with staged_folder(folder) as new_set:
        staged = new_set / "images"
        staged.mkdir(parents=True)
        entries = progress(enumerate(with_faces.items()), "Padding", len(with_faces))
        rows = [
            _write_image(paths[name], name, entry, staged / f"{number:09d}.jpg") for number, (name, entry) in entries
        ]
        dropped = duplicates_of(embed([staged / row["file"] for row in rows], encoder, device), threshold)
        for index in dropped:
            (staged / rows[index]["file"]).unlink()
        kept = [row for index, row in enumerate(rows) if index not in dropped]
        train = round(TRAIN_SHARE * len(kept))
        shuffled = np.random.default_rng(seed).permutation(len(kept)).tolist()
        metadata = [row | {"train": position < train} for row, position in zip(kept, shuffled, strict=True)]
        write_table(new_set / "metadata.csv", COLUMNS, metadata)
        duplicates = [
            {"dropped": rows[index]["url"], "kept": rows[original]["url"], "similarity": similarity}
            for index, (original, similarity) in dropped.items()
        ]
        write_table(new_set / "near_duplicates.csv", ["dropped", "kept", "similarity"], duplicates)
    not_outlines = [f"a {kind} in {name}" for name, entry in labelled.items() for kind in entry.other_shapes]
    return ImportSummary(train, len(kept) - train, len(dropped), len(labelled) - len(with_faces), not_outlines)


def _locate(names: Sequence[str], folder: Path) -> dict[str, Path]:
    """Returns the file of each labelled image.

    VIA stores only a file's name, so that must be unique among the subfolders.
    """
    files: dict[str, list[Path]] = {}
    for path in find_images(folder):
        files.setdefault(path.name, []).append(path)
    found = {name: files.get(PureWindowsPath(name).name, []) for name in names}
    missing = [name for name in names if not found[name]]
    if missing:
        raise UserError(f"{folder} lacks {plural(len(missing), 'labelled image')}: {listing(missing)}.")
    twice = [name for name in names if len(found[name]) > 1]
    if twice:
        raise UserError(f"{folder} has several files named {listing(twice)}. Keep only the labelled one.")
    return {name: paths[0] for name, paths in found.items()}


def _without_local_folders(name: str) -> str:
    """Returns only the file's name if `name` is a full path, because a lab's folders must not be published."""
    path = PureWindowsPath(name.removeprefix("file:"))
    return path.name if path.root else name


def _write_image(source: Path, name: str, entry: ViaLabels, target: Path) -> Row:
    """Saves the padded image as `target`, and returns its row of metadata.csv."""
    pixels = read_image(source)
    if any(not (0 <= x + w / 2 <= pixels.shape[1] and 0 <= y + h / 2 <= pixels.shape[0]) for x, y, w, h in entry.boxes):
        raise UserError(f"A face's box lies outside {source}. Was the image resized after it was labelled?")
    square, boxes = padded(pixels, entry.boxes)
    square.save(target, quality=95)
    return {
        "file": target.name,
        "url": _without_local_folders(name),
        "boxes": json.dumps(boxes),
        "is_primary": str([index == 0 for index in range(len(boxes))]),
        "Is there a face?": "Yes" if len(boxes) == 1 else "Several",
        "num_boxes": len(boxes),
    } | {ATTRIBUTES[attribute]: answer for attribute, answer in entry.attributes.items()}
