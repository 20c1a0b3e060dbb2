"""RetinaFace's input and box geometry. Boxes are rows of (x1, y1, x2, y2) in pixels from the top left."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BGR_MEAN = (104.0, 117.0, 123.0)
ANCHOR_SIDES_BY_STRIDE = {8: (16, 32), 16: (64, 128), 32: (256, 512)}
CENTRE_VARIANCE, SIZE_VARIANCE = 0.1, 0.2
MAX_OVERLAP = 0.4
SUPPRESSION_BLOCK = 64


@dataclass(frozen=True)
class Detections:
    """What a detector saw in one image, best first: boxes (n, 4) and scores (n,)."""

    boxes: Floats
    scores: Floats

    def __len__(self) -> int:
        return len(self.scores)


def iou(first: Floats, second: Floats, inclusive: bool = False) -> Floats:
    """Intersection over union, shape (len(first), len(second)).

    `inclusive` counts both edge pixels, as the published suppression and evaluation do.
    """
    edge = np.float32(inclusive)
    width = np.minimum.outer(first[:, 2], second[:, 2]) - np.maximum.outer(first[:, 0], second[:, 0])
    height = np.minimum.outer(first[:, 3], second[:, 3]) - np.maximum.outer(first[:, 1], second[:, 1])
    shared = np.maximum(width + edge, 0) * np.maximum(height + edge, 0)
    areas = [(boxes[:, 2] - boxes[:, 0] + edge) * (boxes[:, 3] - boxes[:, 1] + edge) for boxes in (first, second)]
    overlap: Floats = shared / (np.add.outer(*areas) - shared)
    return overlap


def suppress_overlaps(boxes: Floats, scores: Floats) -> Detections:
    """Greedy non-maximum suppression."""
    waiting = np.argsort(-scores, kind="stable")
    kept: list[int] = []
    while len(waiting):
        # The best few are settled among themselves and then thin out the rest, which spares most NumPy calls.
        best, waiting = waiting[:SUPPRESSION_BLOCK], waiting[SUPPRESSION_BLOCK:]
        apart = iou(boxes[best], boxes[best], inclusive=True) <= MAX_OVERLAP
        stays = np.ones(len(best), dtype=bool)
        for index in range(len(best)):
            if stays[index]:
                stays[index + 1 :] &= apart[index, index + 1 :]
        kept += best[stays].tolist()
        waiting = waiting[(iou(boxes[best[stays]], boxes[waiting], inclusive=True) <= MAX_OVERLAP).all(axis=0)]
    return Detections(boxes[kept], scores[kept])


@lru_cache(maxsize=8)
def anchors(height_px: int, width_px: int) -> Floats:
    """Rows of (centre x, centre y, width, height), in the order of the network's outputs."""
    levels = []
    for stride, sides in ANCHOR_SIDES_BY_STRIDE.items():
        rows, columns = (np.arange(0, extent, stride) + stride / 2 for extent in (height_px, width_px))
        y, x, side = np.meshgrid(rows, columns, sides, indexing="ij")
        levels.append(np.stack([x, y, side, side], axis=-1).reshape(-1, 4))
    return np.concatenate(levels, dtype=np.float32)


def corners(centred: Floats) -> Floats:
    half = centred[:, 2:] * np.float32(0.5)
    return np.concatenate([centred[:, :2] - half, centred[:, :2] + half], axis=1)


def decode(offsets: Floats, priors: Floats) -> Floats:
    """centre = anchor centre + 0.1 offset × anchor size;  size = anchor size × exp(0.2 offset)."""
    centres = priors[:, :2] + CENTRE_VARIANCE * offsets[:, :2] * priors[:, 2:]
    sizes = priors[:, 2:] * np.exp(SIZE_VARIANCE * offsets[:, 2:])
    return corners(np.concatenate([centres, sizes], axis=1))


def encode(boxes: Floats, priors: Floats) -> Floats:
    """The inverse of `decode`."""
    centres = ((boxes[:, :2] + boxes[:, 2:]) / 2 - priors[:, :2]) / (CENTRE_VARIANCE * priors[:, 2:])
    sizes = np.log((boxes[:, 2:] - boxes[:, :2]) / priors[:, 2:]) / SIZE_VARIANCE
    return np.concatenate([centres, sizes], axis=1, dtype=np.float32)
