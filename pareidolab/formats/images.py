"""Reading images as 8-bit pixels, and the hash that gives a stimulus its identity."""

import hashlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.formats.photographs.colour import DamagedProfile, grey_in_srgb, in_srgb
from pareidolab.formats.photographs.depth import (
    FULL_RANGE,
    SUSPICIOUSLY_DARK,
    has_16_bit_channels,
    low_bytes,
    white_level,
)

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
    """Returns the SHA-256 of the pixels, row by row. Saving the file again does not change it."""
    return hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()


def files_in(folder: Path) -> list[Path]:
    """Returns the files in a folder and its subfolders, without the hidden ones."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Check its name.")
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def in_either_unicode_form(folder: Path, name: str) -> Path:
    """Returns the path of a file that the user has named. macOS may store é as e and a separate accent."""
    spellings = [folder / name, *(folder / unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    return next((path for path in spellings if path.exists()), spellings[0])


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
    """Returns the width and height that the image has after `read_image` has turned it upright."""
    with _opened(path) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation) in ROTATED_BY_A_QUARTER
        return (image.height, image.width) if is_turned else image.size


def read_image(path: Path) -> Pixels:
    """Returns the image as a viewer shows it, upright and in sRGB.

    The shape is (height, width) if the image is grey, and otherwise (height, width, RGB).
    """
    with _opened(path) as image:
        has_more_bits, profile = has_16_bit_channels(image), image.info.get("icc_profile")
        _turn_upright(path, image)
        try:
            if image.mode.startswith("I"):
                levels = _over_16_bits(path, image, np.asarray(image))
                return grey_in_srgb(levels, profile) if profile else _rounded_to_8_bits(levels)
            eight_bit = _with_its_depth(path, image) if has_more_bits else image
            return _flattened(_with_profile_applied(eight_bit, profile) if profile else eight_bit)
        except DamagedProfile:
            raise UserError(
                f"{path} has a colour profile that cannot be read. Open it in an image editor, and save it as sRGB."
            ) from None


def read_unconverted(path: Path) -> Pixels:
    """Returns the image like `read_image`, but ignores its colour profile and any bit depth that it states.

    Stimuli are read like this, so that their checksums hold. Releases up to 0.2.0 also read photographs like this.
    """
    with _opened(path) as image:
        _turn_upright(path, image)
        return _rounded_to_8_bits(np.asarray(image)) if image.mode.startswith("I") else _flattened(image)


def _turn_upright(path: Path, image: Image.Image) -> None:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F":
        raise UserError(f"{path} holds floating-point pixels. Save it with 8 or 16 bits.")


def _rounded_to_8_bits(levels: NDArray[Any]) -> Pixels:
    # Pillow's own conversion clips 16-bit values at 255.
    return np.array(np.rint(np.clip(levels / 257, 0, 255)), dtype=np.uint8)


def _over_16_bits(path: Path, image: Image.Image, values: NDArray[Any]) -> NDArray[np.uint16]:
    gain = FULL_RANGE / white_level(path, image, int(values.max()))
    return np.array(np.rint(np.clip(values * gain, 0, FULL_RANGE)), dtype=np.uint16)


def _with_its_depth(path: Path, image: Image.Image) -> Image.Image:
    """Returns a 16-bit colour image, of which Pillow has kept only the high bytes, scaled to the depth it states."""
    pixels = np.array(image)
    high_bytes = pixels[..., :3].astype(np.uint16)
    if high_bytes.max() > SUSPICIOUSLY_DARK >> 8:
        return image
    pixels[..., :3] = _rounded_to_8_bits(_over_16_bits(path, image, high_bytes << 8 | low_bytes(path)[..., :3]))
    return Image.fromarray(pixels)


def _with_profile_applied(image: Image.Image, profile: bytes) -> Image.Image:
    if image.has_transparency_data:
        with_alpha = image.convert("RGBA")
        converted = in_srgb(with_alpha.convert("RGB"), profile)
        return Image.merge("RGBA", [*converted.split(), with_alpha.getchannel("A")])
    return in_srgb(image if image.mode == "CMYK" else Image.fromarray(_flattened(image)), profile)


def _flattened(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, BEHIND_TRANSPARENCY)
        return np.asarray(Image.alpha_composite(background, image.convert("RGBA")).convert("RGB"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB"))


def as_pixels(image: Any) -> Pixels:
    """Converts an array or a PIL image to 8-bit pixels. Floats could be on any scale, so they are refused."""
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
