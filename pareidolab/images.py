"""Reading images as 8-bit pixels, and the hash that gives a stimulus its identity."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pareidolab.errors import UserError

Pixels = NDArray[np.uint8]

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".gif"}
MAX_MEGAPIXELS = 50
BEHIND_TRANSPARENCY = (128, 128, 128, 255)


def pixel_sha256(pixels: Pixels) -> str:
    """SHA-256 of the pixel bytes, row by row, so that saving the file again does not change it."""
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()


def find_images(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not found:
        raise UserError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return found


def read_image(path: Path) -> Pixels:
    """The image as a viewer shows it: shape (height, width) if grey, else (height, width, RGB)."""
    try:
        with Image.open(path) as opened:
            if opened.width * opened.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(opened, in_place=True)
            image: Image.Image = opened
            if image.mode == "F":
                raise UserError(f"{path} holds floating-point pixels. Save it with 8 or 16 bits.")
            if image.mode.startswith("I"):
                # Pillow's own conversion clips 16-bit values at 255.
                return np.array(np.rint(np.clip(np.asarray(image) / 257, 0, 255)), dtype=np.uint8)
            if image.has_transparency_data:
                background = Image.new("RGBA", image.size, BEHIND_TRANSPARENCY)
                image = Image.alpha_composite(background, image.convert("RGBA"))
            return np.asarray(
                image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
            )
    except Image.DecompressionBombError:
        raise UserError(f"{path} is above the limit of {MAX_MEGAPIXELS} megapixels. Reduce it.") from None
    except FileNotFoundError:
        raise UserError(f"The image {path} is missing.") from None
    except (OSError, SyntaxError) as error:
        raise UserError(f"{path} cannot be read as an image ({error}). Replace or remove it.") from None


def as_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else pixels[..., None].repeat(3, axis=2)
