"""Cuts faces out of their photographs."""

import numpy as np
from PIL import Image

from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import Pixels, as_rgb


def crop_face(pixels: Pixels, box: Floats, face_px: int, margin_px: int = 0) -> Pixels:
    """Returns the box stretched to a square of `face_px`, with a margin of `margin_px` around it.

    Where the margin reaches beyond the photograph, the photograph's edge pixels are repeated.
    """
    reach = (box[2:] - box[:2]) * margin_px / face_px
    wanted = np.concatenate([box[:2] - reach, box[2:] + reach]).astype(float)
    start, stop = np.floor(wanted[:2]).astype(int), np.ceil(wanted[2:]).astype(int) + 1
    columns = np.arange(start[0], stop[0]).clip(0, pixels.shape[1] - 1)
    rows = np.arange(start[1], stop[1]).clip(0, pixels.shape[0] - 1)
    left, top, right, bottom = wanted - np.tile(start, 2)
    region = Image.fromarray(as_rgb(pixels[rows][:, columns]))
    side = face_px + 2 * margin_px
    return np.array(region.resize((side, side), Image.Resampling.BILINEAR, (left, top, right, bottom)))


def large_enough(boxes: Floats, side_px: float) -> Floats:
    """Returns the boxes whose shorter side is at least `side_px`."""
    chosen: Floats = boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= side_px]
    return chosen
