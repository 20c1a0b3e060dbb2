"""What a model's boxes add to its counts: the face in the noise, and its size."""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import machines as figures
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.circumstances import Circumstances
from pareidolab.analysis.results import Plot, Results, Unsupported
from pareidolab.analysis.stats.noise_faces import PATCH_PX, ClassificationImage, mean_side
from pareidolab.analysis.stats.panel import Values
from pareidolab.design import Factor
from pareidolab.errors import UserError
from pareidolab.formats.boxes import BOX_COLUMNS
from pareidolab.formats.manifest import read_manifest
from pareidolab.formats.sessions import boxes_path
from pareidolab.formats.tables import read_table
from pareidolab.roster.judge import Roster

FEWEST_BOXES = 5


def add_noise_faces(results: Results, data: Answers, circumstances: Circumstances, roster: Roster) -> None:
    axis = data.axis
    if axis is None or axis.of != "stimulus":
        return
    homes = {session.participant: session.home for session in roster.of_kind("machine")}
    averages: dict[tuple[str, float], ClassificationImage] = {}
    for (name, participant), trials in data.machines.groupby(["observer", "participant"]):
        if boxes_path(homes[participant]).is_file():
            with results.attempt(f"The face in the noise for {name}"):
                images, sizes = _average(homes[participant], trials, axis, data.seed)
                averages |= {(name, level): image for level, image in images.items() if image.boxes >= FEWEST_BOXES}
                results.append("face_sizes", _size_summary(name, sizes, axis))
    if averages:
        _add_classification_images(results, averages, axis)
    if "face_sizes" in results.tables:
        caption = "The size of detected faces: the median, with thin lines at the quartiles."
        if "cycles_per_face_median" in results.tables["face_sizes"]:
            caption += (
                " If the peak were only a matter of scale, faces would shrink as the noise gets finer, and the "
                "cycles per face in (b) would stay the same."
            )
        figure = partial(figures.face_sizes, results.tables["face_sizes"], axis, circumstances.colours)
        results.plots.append(Plot("face_sizes", caption, figure, "Models", shows_people=False))


def _average(
    session: Path, trials: pd.DataFrame, factor: Factor, seed: int
) -> tuple[dict[float, ClassificationImage], pd.DataFrame]:
    folder = session.resolve().parent.parent / "stimuli"
    if not (folder / "manifest.csv").is_file():
        raise Unsupported("the study's stimuli/ folder is not beside its sessions.")
    images: defaultdict[float, ClassificationImage] = defaultdict(ClassificationImage)
    sizes, rng = [], np.random.default_rng(seed)
    try:
        stimuli = {stimulus.sha256: stimulus for stimulus in read_manifest(folder / "manifest.csv")}
        boxes = _boxes_by_hash(boxes_path(session))
        for row in trials[trials["response"] > 0].sort_values("stimulus_sha256").itertuples():
            if row.stimulus_sha256 not in stimuli or len(boxes.get(row.stimulus_sha256, ())) != row.response:
                raise Unsupported(f"{row.stimulus} is not in the study's stimuli, or its boxes are not this session's.")
            pixels, own = stimuli[row.stimulus_sha256].read(folder), boxes[row.stimulus_sha256]
            level = getattr(row, factor.name)
            images[level].add(pixels, own, rng)
            sizes += [(level, side_px, level * side_px / len(pixels)) for side_px in mean_side(own)]
    except UserError as error:
        raise Unsupported(_without_folder(str(error), folder.parent, session.parent.parent)) from None
    if not sizes:
        raise Unsupported("it saw no faces.")
    table = pd.DataFrame(sizes, columns=[factor.name, "face_px", "cycles_per_face"])
    return images, table if factor.unit == "cycles per image" else table.drop(columns="cycles_per_face")


def _without_folder(message: str, *spellings: Path) -> str:
    """A report is passed on, and must not show where the study lay."""
    for folder in spellings:
        message = message.replace(f"{folder}{os.sep}", "") if folder.name else message
    return message


def _boxes_by_hash(path: Path) -> dict[str, Values]:
    table = read_table(path, BOX_COLUMNS)
    edges = pd.DataFrame({name: table.required_numbers(name) for name in ("x1", "y1", "x2", "y2")})
    return {sha256: rows.to_numpy() for sha256, rows in edges.groupby(pd.Series(table.text("stimulus_sha256")))}


def _size_summary(name: str, sizes: pd.DataFrame, factor: Factor) -> pd.DataFrame:
    rows = []
    for level, faces in sizes.groupby(factor.name):
        quartiles = {
            f"{measure}_{label}": faces[measure].quantile(share)
            for measure in faces.columns.drop(factor.name)
            for label, share in (("q1", 0.25), ("median", 0.5), ("q3", 0.75))
        }
        rows.append({"observer": name, factor.name: level, "boxes": len(faces), **quartiles})
    return pd.DataFrame(rows)


def _add_classification_images(
    results: Results, averages: Mapping[tuple[str, float], ClassificationImage], factor: Factor
) -> None:
    rows, columns = np.indices((PATCH_PX, PATCH_PX)).reshape(2, -1)
    for (name, level), image in sorted(averages.items()):
        cell = {"observer": name, factor.name: level, "boxes": image.boxes, "row": rows, "column": columns}
        results.append("noise_faces", pd.DataFrame(cell | {"mean": image.mean.ravel(), "z": image.z.ravel()}))
    caption = (
        "The face in the noise. Grey: the average of the noise under each detector's boxes, scaled to its own range. "
        "Colour: its z score against the same boxes placed at random, not corrected for the number of pixels. "
        f"Each panel gives its {factor.label} and number of boxes; those with fewer than {FEWEST_BOXES} are not shown."
    )
    figure = partial(figures.noise_faces, results.tables["noise_faces"], factor)
    results.plots.append(Plot("noise_faces", caption, figure, "Models", shows_people=False))
