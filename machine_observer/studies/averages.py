"""Computes and draws average faces (the paper's Figures 4, 16 and 17)."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, read_image
from pareidolab.formats.tables.writing import check_replaceable, write_table
from pareidolab.machine_observer.datasets.photo import ATTRIBUTES, Photo
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.studies.crops import crop_face, large_enough
from pareidolab.plotting import figure_files, save_figure
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

AVERAGE_PX = 128
SMALLEST_FACE_PX = 16


def average_face(photos: Sequence[Photo]) -> tuple[Pixels, Pixels, int]:
    """Returns the average face, a copy with each channel's histogram equalised, and the number of faces.

    Each labelled box is stretched to the same square before it is averaged.
    """

    def faces_of(photo: Photo) -> list[Pixels]:
        pixels = read_image(photo.path)
        return [crop_face(pixels, box, AVERAGE_PX) for box in large_enough(photo.boxes, SMALLEST_FACE_PX)]

    total = np.zeros((AVERAGE_PX, AVERAGE_PX, 3))
    count = 0
    for faces in progress(in_parallel(faces_of, photos), "Averaging", len(photos)):
        total += np.sum(faces, axis=0)
        count += len(faces)
    if not count:
        raise UserError(f"There are no faces of {SMALLEST_FACE_PX} px or more to average.")
    # Stretching first keeps the fine differences of a faint average, which rounding to 8 bits would merge.
    stretched = 255 * (total - total.min(axis=(0, 1))) / np.maximum(np.ptp(total, axis=(0, 1)), 1e-9)
    equalised = ImageOps.equalize(Image.fromarray(np.rint(stretched).astype(np.uint8)))
    return np.rint(total / count).astype(np.uint8), np.array(equalised), count


def split_by_attribute(photos: Sequence[Photo], choice: str) -> dict[str, list[Photo]]:
    """Returns two named groups: the photographs with the chosen answer, and those with another answer.

    `choice` is an answer such as "happy", or an attribute and an answer such as "emotion=happy".
    """
    name, _, value = choice.casefold().rpartition("=")
    known = sorted({(key, answer) for photo in photos for key, answer in photo.attributes.items()})
    matches = [(key, answer) for key, answer in known if answer.casefold() == value and name in ("", key)]
    if len(matches) != 1:
        offered = listing((f"{key}={answer}" for key, answer in matches or known), 60)
        offered = offered or f"{listing(ATTRIBUTES)} (this set has none)"
        raise UserError(f"--attribute {choice} must name one of: {offered}.")
    key, answer = matches[0]
    answered = [photo for photo in photos if key in photo.attributes]
    return {
        answer: [photo for photo in answered if photo.attributes[key] == answer],
        f"Not {answer.lower()}": [photo for photo in answered if photo.attributes[key] != answer],
    }


def write_averages(datasets: Sequence[Path], attribute: str | None, folder: Path) -> Path:
    """Writes the average face of each data set as a figure and a table, and returns the figure's path."""
    stem = "average_faces"
    if attribute:
        stem += "_" + "".join(filter(str.isalnum, attribute.lower()))
    check_replaceable(folder / f"{stem}.csv", "set,faces\n", figure_files(folder, stem))
    groups: dict[str, list[Photo]] = {}
    for dataset in datasets:
        photos, name = read_dataset(dataset, "all"), dataset.resolve().name
        subsets = split_by_attribute(photos, attribute) if attribute else {"": photos}
        groups |= {f"{name}\n{label}".strip(): subset for label, subset in subsets.items() if subset}
    averages = {name: average_face(photos) for name, photos in groups.items()}
    rows = [{"set": name.replace("\n", ": "), "faces": count} for name, (_, _, count) in averages.items()]
    write_table(folder / f"{stem}.csv", ["set", "faces"], rows)
    return save_figure(folder, stem, partial(draw_averages, averages))


def draw_averages(averages: Mapping[str, tuple[Pixels, Pixels, int]]) -> Figure:
    figure = Figure((0.3 + 1.7 * len(averages), 3.9), layout="constrained")
    grid = figure.subplots(2, len(averages), squeeze=False)
    for column, (name, (raw, equalised, count)) in zip(grid.T, averages.items(), strict=True):
        column[0].set_title(f"{name}\n{plural(count, 'face')}", size=8, loc="center")
        for axes, pixels in zip(column, (raw, equalised), strict=True):
            axes.imshow(pixels)
            axes.set(xticks=[], yticks=[], frame_on=False)
    for axes, label in zip(grid[:, 0], ("Average", "Equalised"), strict=True):
        axes.set_ylabel(label)
    return figure
