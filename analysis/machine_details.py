"""What a machine's scores and boxes add to its counts: the threshold's effect, and the face in the noise."""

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
from pareidolab.analysis.stats.thresholds import threshold_tables
from pareidolab.design import Factor
from pareidolab.errors import UserError
from pareidolab.formats.boxes import BOX_COLUMNS
from pareidolab.formats.manifest import read_manifest
from pareidolab.formats.sessions import boxes_path
from pareidolab.formats.tables import read_table
from pareidolab.roster.judge import Roster

FEWEST_BOXES = 5


def add_thresholds(results: Results, data: Answers, circumstances: Circumstances, seed: int) -> None:
    for name, trials in data.machines.groupby("observer"):
        if lowest := circumstances.machines.get(name, {}).get("lowest_kept_score"):
            with results.attempt(f"Effect of the threshold on {name}"):
                curves, peaks = threshold_tables(trials, data.factor, lowest, seed)
                results.append("threshold_curves", curves)
                results.append("threshold_peaks", peaks)
    if "threshold_peaks" in results.tables:
        caption = (
            "The peak when only scores above each threshold count, with 95% intervals. A gap means no interior peak."
        )
        draw = partial(
            figures.thresholds, results.tables["threshold_peaks"], data.factor, data.machines[data.factor.name]
        )
        results.plots.append(Plot("thresholds", caption, draw))


def add_noise_faces(results: Results, data: Answers, roster: Roster, seed: int) -> None:
    homes = {session.participant: session.home for session in roster.of_kind("machine")}
    averages: dict[tuple[str, float], ClassificationImage] = {}
    for (name, participant), trials in data.machines.groupby(["observer", "participant"]):
        if boxes_path(homes[participant]).is_file():
            with results.attempt(f"The face in the noise for {name}"):
                images, sizes = _average(homes[participant], trials, data.factor, seed)
                averages |= {(name, level): image for level, image in images.items() if image.boxes >= FEWEST_BOXES}
                results.append("face_sizes", _size_summary(name, sizes, data.factor))
    if averages:
        _add_classification_images(results, averages, data.factor)
    if "face_sizes" in results.tables:
        caption = "The size of detected faces (median and quartiles)."
        if "cycles_per_face_median" in results.tables["face_sizes"]:
            caption += (
                " If the peak were only a matter of scale, faces would shrink as the noise gets finer, and the "
                "cycles per face in (b) would stay the same."
            )
        results.plots.append(
            Plot("face_sizes", caption, partial(figures.face_sizes, results.tables["face_sizes"], data.factor))
        )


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
        f"Levels with fewer than {FEWEST_BOXES} boxes are not shown."
    )
    results.plots.append(
        Plot("noise_faces", caption, partial(figures.noise_faces, results.tables["noise_faces"], factor))
    )
