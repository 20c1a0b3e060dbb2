"""How well a model tells images with a face from images without. AP cannot show it where every image has one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import stats

from pareidolab.console import progress
from pareidolab.formats.boxes import Detections, Floats
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels, read_image, upright_size
from pareidolab.machine_observer.datasets.label_formats import Photo
from pareidolab.machine_observer.model import Model, Output
from pareidolab.machine_observer.viewing import Loader, view
from pareidolab.responses.yes_no import YesNo
from pareidolab.seeds import seeded_by

Square = tuple[int, int, int, int]
Values = NDArray[np.float64]

# A region is this many times its face's longer side, and is viewed at REGION_PX.
REGION_OVER_FACE, REGION_PX = 1.5, 256
SMALLEST_FACE_PX = 24
PLACES_TO_TRY, DRAWS = 200, 1000
FEWEST_PAIRS = 5


def matched_regions(boxes: Floats, size: tuple[int, int], rng: np.random.Generator) -> tuple[Square, Square] | None:
    """A square around one of the faces, and one as large in the same photograph that touches none."""
    for box in boxes[rng.permutation(len(boxes))]:
        side = round(REGION_OVER_FACE * float((box[2:] - box[:2]).max()))
        room = np.array(size) - side
        if side < REGION_OVER_FACE * SMALLEST_FACE_PX or room.min() < 0:
            continue
        corners = rng.integers(room + 1, size=(PLACES_TO_TRY, 1, 2))
        touches = np.asarray(((boxes[:, :2] < corners + side) & (boxes[:, 2:] > corners)).all(axis=2))
        is_free = ~touches.any(axis=1)
        if is_free.any():
            around = np.clip((box[:2] + box[2:] - side) // 2, 0, room).astype(int)
            (left, top), (free_left, free_top) = around.tolist(), corners[is_free][0, 0].tolist()
            return (left, top, left + side, top + side), (free_left, free_top, free_left + side, free_top + side)
    return None


def on_regions(model: Model, photos: Sequence[Photo]) -> Row:
    """Empty if too few photographs have room for a pair."""
    pairs = [
        (photo.path, matched_regions(photo.boxes, upright_size(photo.path), seeded_by(photo.path.name)))
        for photo in photos
    ]
    regions = [partial(_region, path, square) for path, pair in pairs if pair for square in pair]
    if len(regions) < 2 * FEWEST_PAIRS:
        return {}
    outputs = _outputs(replace(model, view_px="native"), regions)
    return {f"region_{name}": value for name, value in separation(model, outputs[::2], outputs[1::2], True).items()}


def on_face_free(model: Model, with_faces: Sequence[Output], paths: Sequence[Path]) -> Row:
    outputs = _outputs(model, [partial(read_image, path) for path in paths])
    return {f"face_free_{name}": value for name, value in separation(model, with_faces, outputs, False).items()}


def _region(path: Path, square: Square) -> Pixels:
    return np.asarray(Image.fromarray(read_image(path)).crop(square).resize((REGION_PX,) * 2, Image.Resampling.BICUBIC))


def _outputs(model: Model, images: Sequence[Loader]) -> list[Output]:
    return [output for _, output in progress(view(model, images), "Without a face", len(images))]


def separation(model: Model, with_faces: Sequence[Output], without: Sequence[Output], are_pairs: bool) -> Row:
    """In percent: the area under the ROC of each image's best score, and how often the model says yes to each kind."""
    first, second = (np.array([_best(output) for output in own]) for own in (with_faces, without))
    rng, draws = np.random.default_rng(0), []
    for _ in range(DRAWS):
        chosen = rng.integers(len(first), size=len(first))
        draws.append(
            roc_area(first[chosen], second[chosen if are_pairs else rng.integers(len(second), size=len(second))])
        )
    low, high = np.percentile(draws, [2.5, 97.5])
    hits, false_alarms = (
        100
        * np.mean([YesNo().from_model(model.counted(own) if isinstance(own, Detections) else own) for own in outputs])
        for outputs in (with_faces, without)
    )
    area = {"auc": roc_area(first, second), "ci_low": low, "ci_high": high}
    return area | {"hits": hits, "false_alarms": false_alarms, "images": len(second)}


def _best(output: Output) -> float:
    return float(output.scores.max(initial=0)) if isinstance(output, Detections) else output


def roc_area(with_faces: Values, without: Values) -> float:
    """The chance, in percent, that an image with a face scores above one without. A tie counts half."""
    ranks = stats.rankdata(np.r_[with_faces, without])[: len(with_faces)]
    return float(100 * (ranks.mean() - (len(with_faces) + 1) / 2) / len(without))
