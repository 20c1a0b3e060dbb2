"""Measures how well a model tells images with a face from images without one.

Average precision cannot show this in a data set where every image has a face.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import stats

from pareidolab.formats.boxes import Detections, Floats
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels, read_image, upright_size
from pareidolab.machine_observer.boxes import touches_a_face
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.evaluation.bootstrap import percentile_interval
from pareidolab.machine_observer.model import Model, Output, highest_score
from pareidolab.machine_observer.viewing import Loader, view
from pareidolab.responses.yes_no import YesNo
from pareidolab.seeds import seeded_by
from pareidolab.work.progress import progress

Square = tuple[int, int, int, int]
Values = NDArray[np.float64]

# A region's side is this many times the longer side of its face. The model views the region at REGION_PX.
REGION_OVER_FACE, REGION_PX = 1.5, 256
SMALLEST_FACE_PX = 24
POSITIONS_TO_TRY = 200
FEWEST_PAIRS = 5


def matched_regions(boxes: Floats, size: tuple[int, int], rng: np.random.Generator) -> tuple[Square, Square] | None:
    """Returns a square around one of the faces, and a square of the same size that touches no face.

    `size` is the photograph's width and height. Returns None if there is no room for such a pair.
    """
    for box in boxes[rng.permutation(len(boxes))]:
        side = round(REGION_OVER_FACE * float((box[2:] - box[:2]).max()))
        room = np.array(size) - side
        if side < REGION_OVER_FACE * SMALLEST_FACE_PX or room.min() < 0:
            continue
        corners = rng.integers(room + 1, size=(POSITIONS_TO_TRY, 1, 2))
        is_free = ~touches_a_face(boxes, corners, side)
        if is_free.any():
            left, top = np.clip((box[:2] + box[2:] - side) // 2, 0, room).astype(int).tolist()
            free_left, free_top = corners[is_free][0, 0].tolist()
            return (left, top, left + side, top + side), (free_left, free_top, free_left + side, free_top + side)
    return None


def on_regions(model: Model, photos: Sequence[Photo]) -> Row:
    """Returns how well the model tells regions with a face from matched regions of the same photographs without one.

    The row is empty if too few photographs have room for a pair of regions.
    """
    regions: list[Loader] = []
    for photo in photos:
        pair = matched_regions(photo.boxes, upright_size(photo.path), seeded_by(photo.path.name))
        if pair:
            regions += [partial(_region, photo.path, square) for square in pair]
    if len(regions) < 2 * FEWEST_PAIRS:
        return {}
    outputs = _outputs(replace(model, view_px="native"), regions)
    scores = separation(model, outputs[::2], outputs[1::2], are_pairs=True)
    return {f"region_{name}": value for name, value in scores.items()}


def on_face_free(model: Model, with_faces: Sequence[Output], paths: Sequence[Path]) -> Row:
    """Returns how well the model tells photographs with faces from the face-free photographs at `paths`."""
    outputs = _outputs(model, [partial(read_image, path) for path in paths])
    scores = separation(model, with_faces, outputs, are_pairs=False)
    return {f"face_free_{name}": value for name, value in scores.items()}


def _region(path: Path, square: Square) -> Pixels:
    region = Image.fromarray(read_image(path)).crop(square)
    return np.asarray(region.resize((REGION_PX, REGION_PX), Image.Resampling.BICUBIC))


def _outputs(model: Model, images: Sequence[Loader]) -> list[Output]:
    return [output for _, output in progress(view(model, images), "Without a face", len(images))]


def separation(model: Model, with_faces: Sequence[Output], without: Sequence[Output], are_pairs: bool) -> Row:
    """Returns the area under the ROC curve with its 95% interval, the hit rate and the false-alarm rate, in percent.

    The ROC curve is that of each image's highest score. If the images `are_pairs`, the bootstrap resamples pairs.
    """
    face_scores = np.array([highest_score(output) for output in with_faces])
    other_scores = np.array([highest_score(output) for output in without])
    low, high = percentile_interval(roc_area, [face_scores, other_scores], np.random.default_rng(0), are_pairs)
    return {
        "auc": roc_area(face_scores, other_scores),
        "ci_low": low,
        "ci_high": high,
        "hits": _percent_yes(model, with_faces),
        "false_alarms": _percent_yes(model, without),
        "images": len(without),
    }


def _percent_yes(model: Model, outputs: Sequence[Output]) -> float:
    counted = [model.counted(output) if isinstance(output, Detections) else output for output in outputs]
    answers = np.array([YesNo().from_model(output) for output in counted], dtype=float)
    return 100 * float(answers.mean())


def roc_area(with_faces: Values, without: Values) -> float:
    """Returns the probability, in percent, that an image with a face scores higher than one without.

    A tie counts half. This is the area under the ROC curve, U / (n₁ n₂), where U is the Mann-Whitney statistic (Hanley
    and McNeil, 1982).
    """
    ranks = stats.rankdata(np.r_[with_faces, without])[: len(with_faces)]
    return float(100 * (ranks.mean() - (len(with_faces) + 1) / 2) / len(without))
