"""Reading images as 8-bit pixels, and the hash that gives a stimulus its identity."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from pareidolab.console import listing, plural
from pareidolab.errors import UserError

Pixels = NDArray[np.uint8]

IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".jpe", ".jp2", ".bmp", ".tif", ".tiff"),
    *(".webp", ".avif", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".tga"),
}
UNREADABLE_SUFFIXES = {".heic", ".heif", ".jxl", ".svg", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf"}
ROTATED_BY_A_QUARTER = (5, 6, 7, 8)
MAX_MEGAPIXELS = 50
BEHIND_TRANSPARENCY = (128, 128, 128, 255)


def pixel_sha256(pixels: Pixels) -> str:
    """SHA-256 of the pixel bytes, row by row, so that saving the file again does not change it."""
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()


def files_in(folder: Path) -> list[Path]:
    """At any depth, but not the hidden ones."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def find_images(folder: Path) -> list[Path]:
    files = files_in(folder)
    found = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    # A camera's original may lie beside the JPEG that was made from it.
    converted = {path.with_suffix("") for path in found}
    unreadable = [p for p in files if p.suffix.lower() in UNREADABLE_SUFFIXES and p.with_suffix("") not in converted]
    if unreadable:
        formats = listing(sorted({path.suffix[1:].upper() for path in unreadable}))
        raise UserError(
            f"{folder} has {plural(len(unreadable), 'image')} in a format that cannot be read ({formats}): "
            f"{listing((path.name for path in unreadable), 3)}. Convert them to PNG or JPEG, or move them away."
        )
    if not found:
        raise UserError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return found


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise UserError(f"{path} is above the limit of {MAX_MEGAPIXELS} megapixels. Reduce it.") from None
    except FileNotFoundError:
        raise UserError(f"The image {path} is missing.") from None
    except (OSError, SyntaxError) as error:
        raise UserError(f"{path} cannot be read as an image ({error}). Replace or remove it.") from None


def upright_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_image` would give."""
    with _opened(path) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation) in ROTATED_BY_A_QUARTER
        return (image.height, image.width) if is_turned else image.size


def read_image(path: Path) -> Pixels:
    """The image as a viewer shows it: shape (height, width) if grey, else (height, width, RGB)."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise UserError(f"{path} holds floating-point pixels. Save it with 8 or 16 bits.")
        if image.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit values at 255.
            return np.array(np.rint(np.clip(np.asarray(image) / 257, 0, 255)), dtype=np.uint8)
        if image.has_transparency_data:
            background = Image.new("RGBA", image.size, BEHIND_TRANSPARENCY)
            return np.asarray(Image.alpha_composite(background, image.convert("RGBA")).convert("RGB"))
        return np.asarray(image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB"))


def as_pixels(image: Any) -> Pixels:
    """From an array or a PIL image. Floats could be on any scale, so they are refused."""
    if isinstance(image, Image.Image):
        image = image if image.mode in ("L", "RGB") else image.convert("RGB")
    pixels = np.asarray(image)
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise UserError(f"An image has the shape (height, width) or (height, width, 3), not {pixels.shape}.")
    if pixels.dtype.kind not in "iu" or pixels.min() < 0 or pixels.max() > 255:
        raise UserError(
            f"An image holds whole numbers from 0 to 255, not {pixels.dtype} from {pixels.min():g} to "
            f"{pixels.max():g}. Scale it to that range, and use .astype('uint8')."
        )
    return pixels.astype(np.uint8, copy=False)


def as_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else pixels[..., None].repeat(3, axis=2)
