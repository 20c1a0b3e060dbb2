"""RetinaFace's input, and how its outputs become boxes."""

from functools import lru_cache

import numpy as np

from pareidolab.formats.boxes import Floats

BGR_MEAN = (104.0, 117.0, 123.0)
ANCHOR_SIDES_BY_STRIDE = {8: (16, 32), 16: (64, 128), 32: (256, 512)}
CENTRE_VARIANCE, SIZE_VARIANCE = 0.1, 0.2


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
