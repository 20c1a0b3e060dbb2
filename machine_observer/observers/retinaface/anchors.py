"""Defines RetinaFace's anchor boxes, and converts between boxes and the network's offsets from those anchors."""

from functools import lru_cache

import numpy as np

from pareidolab.formats.boxes import Floats

BGR_MEAN = (104.0, 117.0, 123.0)
ANCHOR_SIDES_BY_STRIDE = {8: (16, 32), 16: (64, 128), 32: (256, 512)}
CENTRE_VARIANCE, SIZE_VARIANCE = 0.1, 0.2


@lru_cache(maxsize=8)
def anchors(height_px: int, width_px: int) -> Floats:
    """Returns a row (centre x, centre y, width, height) for each anchor, in the order of the network's outputs."""
    by_stride = []
    for stride, sides in ANCHOR_SIDES_BY_STRIDE.items():
        rows, columns = (np.arange(0, extent, stride) + stride / 2 for extent in (height_px, width_px))
        y, x, side = np.meshgrid(rows, columns, sides, indexing="ij")
        by_stride.append(np.stack([x, y, side, side], axis=-1).reshape(-1, 4))
    return np.concatenate(by_stride, dtype=np.float32)


def corners(centred: Floats) -> Floats:
    """Converts boxes from (centre x, centre y, width, height) to (x1, y1, x2, y2)."""
    half = centred[:, 2:] * np.float32(0.5)
    return np.concatenate([centred[:, :2] - half, centred[:, :2] + half], axis=1)


def decode(offsets: Floats, priors: Floats) -> Floats:
    """Returns the boxes (x1, y1, x2, y2) that the network's offsets from the anchors `priors` stand for.

    As in SSD (Liu et al., 2016), centre = anchor centre + 0.1 × offset × anchor size, and size = anchor size × exp(0.2
    × offset).
    """
    centres = priors[:, :2] + CENTRE_VARIANCE * offsets[:, :2] * priors[:, 2:]
    sizes = priors[:, 2:] * np.exp(SIZE_VARIANCE * offsets[:, 2:])
    return corners(np.concatenate([centres, sizes], axis=1))


def encode(boxes: Floats, priors: Floats) -> Floats:
    """Returns the offsets of the boxes from the anchors `priors`. It is the inverse of `decode`."""
    centres = ((boxes[:, :2] + boxes[:, 2:]) / 2 - priors[:, :2]) / (CENTRE_VARIANCE * priors[:, 2:])
    sizes = np.log((boxes[:, 2:] - boxes[:, :2]) / priors[:, 2:]) / SIZE_VARIANCE
    return np.concatenate([centres, sizes], axis=1, dtype=np.float32)
