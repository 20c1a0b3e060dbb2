"""Random training views of a photograph, after the published RetinaFace recipe."""

import cv2
import numpy as np

from pareidolab.images import Pixels
from pareidolab.machine_observer.boxes import Floats
from pareidolab.machine_observer.network import BGR_MEAN

CROP_SHARES = (0.3, 0.45, 0.6, 0.8, 1.0)
CROP_TRIES = 250


def training_view(pixels: Pixels, boxes: Floats, side_px: int, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """A square crop with colour jitter, mirrored half of the time: RGB (side, side, 3) and its boxes."""
    rgb = pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)
    square, boxes = _square_with_a_face(rgb, boxes, rng)
    boxes = boxes * np.float32(side_px / len(square))
    filters = (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA, cv2.INTER_NEAREST, cv2.INTER_LANCZOS4)
    resized = cv2.resize(square, (side_px, side_px), interpolation=int(rng.choice(filters)))
    view = _jitter_colour(np.asarray(resized, dtype=np.uint8), rng)
    if rng.random() < 0.5:
        view = np.ascontiguousarray(view[:, ::-1])
        boxes[:, [0, 2]] = side_px - boxes[:, [2, 0]]
    return view, boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1]


def _square_with_a_face(rgb: Pixels, boxes: Floats, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    height, width = rgb.shape[:2]
    for _ in range(CROP_TRIES):
        side = max(1, int(rng.choice(CROP_SHARES) * min(height, width)))
        left, top = int(rng.integers(width - side + 1)), int(rng.integers(height - side + 1))
        moved = boxes - np.array([left, top, left, top], dtype=np.float32)
        if ((moved >= 0) & (moved <= side)).all(axis=1).any():
            centres = (moved[:, :2] + moved[:, 2:]) / 2
            inside = ((centres > 0) & (centres < side)).all(axis=1)
            return rgb[top : top + side, left : left + side], np.clip(moved[inside], 0, side)
    padded = np.full((max(height, width),) * 2 + (3,), BGR_MEAN[::-1], dtype=np.uint8)
    padded[:height, :width] = rgb
    return padded, boxes


def _jitter_colour(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    def sometimes(low: float, high: float, unchanged: float) -> float:
        return rng.uniform(low, high) if rng.random() < 0.5 else unchanged

    levels = np.arange(256)
    tone = np.clip((levels + sometimes(-32, 32, 0)) * sometimes(0.5, 1.5, 1), 0, 255)
    hue = (levels + round(sometimes(-18, 18, 0))) % 180
    saturation = np.clip(levels * sometimes(0.5, 1.5, 1), 0, 255)
    hsv = cv2.cvtColor(cv2.LUT(rgb, tone.astype(np.uint8)), cv2.COLOR_RGB2HSV)
    shifted = cv2.LUT(hsv, np.stack([hue, saturation, levels], axis=-1)[None].astype(np.uint8))
    return np.asarray(cv2.cvtColor(shifted, cv2.COLOR_HSV2RGB), dtype=np.uint8)
