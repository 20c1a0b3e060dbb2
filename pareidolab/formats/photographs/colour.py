"""Converts an image from the colour space of its ICC profile to sRGB, which is what screens and models expect."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

# An ICC profile names its colour space in these bytes.
SPACE = slice(16, 20)
MODES = {b"RGB ": "RGB", b"CMYK": "CMYK", b"GRAY": "I;16"}
# The many sRGB profiles in circulation differ from each other by rounding. In levels of 255.
SAME_AS_SRGB = 2
SIXTEEN_PER_EIGHT_BITS = 257


class DamagedProfile(Exception):
    """The profile cannot be read, so the image's colours are not known."""


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Returns an image of mode L, RGB or CMYK in sRGB. An image that is in sRGB already is returned unchanged."""
    if profile[SPACE] == b"GRAY" and image.mode != "CMYK":
        levels = np.asarray(image).astype(np.uint16) * SIXTEEN_PER_EIGHT_BITS
        return Image.fromarray(grey_in_srgb(levels, profile))
    transform = _transform(profile)
    if profile[SPACE] == b"CMYK" and image.mode == "CMYK":
        return transform.apply(image)
    # Like other viewers, we ignore a profile that was left over from a conversion to another colour space.
    if profile[SPACE] != b"RGB " or image.mode == "CMYK" or _is_srgb(profile):
        return image
    return transform.apply(image.convert("RGB")).convert(image.mode)


def grey_in_srgb(levels: NDArray[np.uint16], profile: bytes) -> NDArray[np.uint8]:
    """Returns 16-bit grey levels as 8-bit sRGB. Converting before rounding keeps the detail in the shadows."""
    return _grey_table(profile)[levels]


@lru_cache(maxsize=8)
def _grey_table(profile: bytes) -> NDArray[np.uint8]:
    levels = np.arange(2**16, dtype=np.uint16)[None]
    rounded = np.rint(levels / SIXTEEN_PER_EIGHT_BITS).astype(np.uint8)
    transform = _transform(profile)
    if profile[SPACE] == b"CMYK":
        return np.asarray(rounded[0])
    ramp = Image.fromarray(levels) if profile[SPACE] == b"GRAY" else Image.fromarray(rounded).convert("RGB")
    converted = np.asarray(transform.apply(ramp).convert("L"))
    return np.asarray((rounded if _are_alike(rounded, converted) else converted)[0])


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    colours = np.array([list(product(range(0, 256, 15), repeat=3))], dtype=np.uint8)
    return _are_alike(colours, np.asarray(_transform(profile).apply(Image.fromarray(colours))))


def _are_alike(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> bool:
    return bool(np.abs(first.astype(int) - second).max() <= SAME_AS_SRGB)


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform:
    """Colours that sRGB can show keep their values in CIE XYZ, and the blackest ink becomes the screen's black."""
    try:
        mode = MODES[profile[SPACE]]
        flags = {
            "RGB": ImageCms.Flags.NONE,
            "CMYK": ImageCms.Flags.BLACKPOINTCOMPENSATION,
            # The optimised transform has too few steps for the dark greys.
            "I;16": ImageCms.Flags.NOOPTIMIZE,
        }
        return ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            flags[mode],
        )
    except (KeyError, OSError, ImageCms.PyCMSError):
        raise DamagedProfile from None
