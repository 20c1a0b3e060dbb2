"""Applies the corruptions of ImageNet-C (Hendrycks and Dietterich, 2019) at severity 3, or a Sobel filter."""

import cv2
import numpy as np

from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import Pixels, as_rgb

SEVERITY = 3
IMAGENET_C = (
    *("gaussian_noise", "shot_noise", "impulse_noise", "defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    *("snow", "frost", "fog", "brightness", "contrast", "elastic_transform", "pixelate", "jpeg_compression"),
)
CORRUPTIONS = ("sobel", *IMAGENET_C)
GEOMETRIC = {"glass_blur", "motion_blur", "zoom_blur", "elastic_transform"}
TAKE_A_SEED = {"glass_blur", "impulse_noise"}


def corrupted(rgb: Pixels, faces: Floats, name: str, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Returns the corrupted image and its faces. If the corruption moves pixels, the boxes move with them.

    Each row of `faces` is a box followed by landmarks.
    """
    if name == "sobel":
        return sobel(rgb), faces
    seed = int(rng.integers(2**31))
    image = np.rint(_apply(name, rgb, seed)).astype(np.uint8)
    if name not in GEOMETRIC:
        return image, faces
    # Applying the same corruption to an image of x and y coordinates shows where each pixel came from.
    y, x = np.indices(rgb.shape[:2]) + 0.5
    scale = 255 / max(rgb.shape[:2])
    source = _apply(name, np.stack([x, y, x], axis=-1) * scale, seed) / scale
    moved = np.full_like(faces, np.nan)
    for row, (left, top, right, bottom) in enumerate(faces[:, :4]):
        across = source[int(top) : int(np.ceil(bottom)), :, 0].mean(axis=0)
        down = source[:, int(left) : int(np.ceil(right)), 1].mean(axis=1)
        moved[row, [0, 2]] = np.interp([left, right], np.maximum.accumulate(across), x[0])
        moved[row, [1, 3]] = np.interp([top, bottom], np.maximum.accumulate(down), y[:, 0])
    return image, moved[(moved[:, 2:4] - moved[:, :2]).min(axis=1) >= 1]


def sobel(rgb: Pixels) -> Pixels:
    """Returns the magnitude of the image's gradient, scaled so that the strongest edge is white."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    edges = np.hypot(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    return as_rgb(np.rint(255 * edges / max(edges.max(), 1)).astype(np.uint8))


def _apply(name: str, image: Pixels | Floats, seed: int) -> Floats:
    from imagecorruptions import corruption_dict
    from PIL import Image

    # The library draws from NumPy's global generator.
    np.random.seed(seed)  # noqa: NPY002
    given = Image.fromarray(image) if image.dtype == np.uint8 else image
    options = {"seed": seed} if name in TAKE_A_SEED else {}
    return np.asarray(corruption_dict[name](given, SEVERITY, **options), dtype=np.float32)
