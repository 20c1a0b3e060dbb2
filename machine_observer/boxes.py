"""How boxes overlap."""

import numpy as np

from pareidolab.formats.boxes import Detections, Floats

MAX_OVERLAP = 0.4
SUPPRESSION_BLOCK = 64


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
