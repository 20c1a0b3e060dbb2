"""Makes random training views of a photograph (data augmentation).

An array of `faces` has one row of 14 numbers for each face: its box (4) and its five landmarks (10), which may be NaN.
"""

import math

import cv2
import numpy as np

from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import Pixels, as_rgb
from pareidolab.machine_observer.observers.retinaface.anchors import BGR_MEAN

CROP_SHARES = (0.3, 0.45, 0.6, 0.8, 1.0)
CROP_TRIES = 250
BACKGROUND_SHARES = (1 / 16, 0.7)
LOG_STRETCH, TILT_DEG = 0.4, 20
# In a mirror image, the left and right eyes change places, and so do the corners of the mouth.
MIRRORED_POINTS = [3, 2, 4, 6, 5]


def training_view(pixels: Pixels, faces: Floats, side_px: int, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Returns an RGB square of `side_px` and the faces in it.

    It follows RetinaFace's published training: a random square crop, colour jitter, and mirroring half of the time.
    """
    square, faces = _square_with_a_face(as_rgb(pixels), faces, rng)
    faces = faces * np.float32(side_px / len(square))
    filters = (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA, cv2.INTER_NEAREST, cv2.INTER_LANCZOS4)
    view = _jitter_colour(_resized(square, side_px, int(rng.choice(filters))), rng)
    if rng.random() < 0.5:
        view = np.ascontiguousarray(view[:, ::-1])
        faces = faces.reshape(-1, 7, 2)[:, [0, 1, *MIRRORED_POINTS]].reshape(-1, 14)
        faces[:, ::2] = side_px - faces[:, ::2]
        faces[:, [0, 2]] = faces[:, [2, 0]]
    return view, faces[(faces[:, 2:4] - faces[:, :2]).min(axis=1) >= 1]


def background_view(
    pixels: Pixels,
    boxes: Floats,
    side_px: int,
    rng: np.random.Generator,
    shares: tuple[float, float] = BACKGROUND_SHARES,
) -> Pixels | None:
    """Returns an enlarged patch of the photograph that touches no face, or None if it finds no such patch.

    `shares` is the range of the patch's side, as a fraction of the photograph's shorter side.
    """
    height, width = pixels.shape[:2]
    for _ in range(CROP_TRIES):
        side = max(1, int(min(height, width) * math.exp(rng.uniform(*np.log(shares)))))
        left, top = int(rng.integers(width - side + 1)), int(rng.integers(height - side + 1))
        touches = ((boxes[:, :2] < [left + side, top + side]) & (boxes[:, 2:] > [left, top])).all(axis=1)
        if not touches.any():
            patch = as_rgb(pixels[top : top + side, left : left + side])
            return _jitter_colour(_resized(patch, side_px, cv2.INTER_LINEAR), rng)
    return None


def warped(rgb: Pixels, faces: Floats, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Returns the image and its faces, stretched and tilted at random, because faces in things have all proportions."""
    side = len(rgb)
    stretch = math.exp(rng.uniform(-LOG_STRETCH, LOG_STRETCH))
    tilt = math.radians(rng.uniform(-TILT_DEG, TILT_DEG))
    matrix = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]]) * [stretch, 1 / stretch]
    shift = (side - 1) / 2 * (1 - matrix.sum(axis=1))
    image = cv2.warpAffine(rgb, np.column_stack([matrix, shift]), (side, side), borderValue=BGR_MEAN[::-1])
    points = (faces.reshape(-1, 7, 2) - side / 2) @ matrix.T + side / 2
    # A face is taken to be the ellipse in its box, so that tilting does not inflate the box.
    centres = points[:, :2].mean(axis=1)
    half = np.sqrt(((faces[:, 2:4] - faces[:, :2]) / 2) ** 2 @ (matrix**2).T)
    points[:, 0], points[:, 1] = centres - half, centres + half
    inside = ((centres > 0) & (centres < side)).all(axis=1)
    return np.asarray(image, dtype=np.uint8), np.array(points[inside].reshape(-1, 14).clip(0, side), dtype=np.float32)


def _resized(rgb: Pixels, side_px: int, interpolation: int) -> Pixels:
    return np.asarray(cv2.resize(rgb, (side_px, side_px), interpolation=interpolation), dtype=np.uint8)


def _square_with_a_face(rgb: Pixels, faces: Floats, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Returns a random square crop that contains a whole face, or else the whole image padded to a square."""
    height, width = rgb.shape[:2]
    for _ in range(CROP_TRIES):
        side = max(1, int(rng.choice(CROP_SHARES) * min(height, width)))
        left, top = int(rng.integers(width - side + 1)), int(rng.integers(height - side + 1))
        moved = faces - np.array([left, top] * 7, dtype=np.float32)
        if ((moved[:, :4] >= 0) & (moved[:, :4] <= side)).all(axis=1).any():
            centres = (moved[:, :2] + moved[:, 2:4]) / 2
            inside = ((centres > 0) & (centres < side)).all(axis=1)
            return rgb[top : top + side, left : left + side], np.clip(moved[inside], 0, side)
    padded = np.full((max(height, width), max(height, width), 3), BGR_MEAN[::-1], dtype=np.uint8)
    padded[:height, :width] = rgb
    return padded, faces


def _jitter_colour(rgb: Pixels, rng: np.random.Generator) -> Pixels:
    """Changes brightness, contrast, hue and saturation at random, each with a probability of one half."""

    def sometimes(low: float, high: float, unchanged: float) -> float:
        return rng.uniform(low, high) if rng.random() < 0.5 else unchanged

    values = np.arange(256)
    tone = np.clip((values + sometimes(-32, 32, 0)) * sometimes(0.5, 1.5, 1), 0, 255)
    hue = (values + round(sometimes(-18, 18, 0))) % 180
    saturation = np.clip(values * sometimes(0.5, 1.5, 1), 0, 255)
    hsv = cv2.cvtColor(cv2.LUT(rgb, tone.astype(np.uint8)), cv2.COLOR_RGB2HSV)
    shifted = cv2.LUT(hsv, np.stack([hue, saturation, values], axis=-1)[None].astype(np.uint8))
    return np.asarray(cv2.cvtColor(shifted, cv2.COLOR_HSV2RGB), dtype=np.uint8)
