"""Finds out how much of its range a 16-bit file uses. Scientific cameras often store 10, 12 or 14 bits in one."""

import re
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pareidolab.errors import UserError

FULL_RANGE = 2**16 - 1
# The highest value of 14-bit data, which is a quarter of the range.
SUSPICIOUSLY_DARK = 2**14 - 1
CAMERA_DEPTHS = (8, 10, 12, 14)
BITS_PER_SAMPLE, MAX_SAMPLE_VALUE, S_MAX_SAMPLE_VALUE = 258, 281, 341
PNG_SIGNATURE_BYTES = 8
# Pillow's name for the layout of a file's pixels, such as RGB;16B.
SIXTEEN_BIT_CHANNELS = re.compile(r"RGB[AX]?;16[BLN]")


def white_level(path: Path, image: Image.Image, brightest: int) -> int:
    """Returns the value that stands for white in a 16-bit file whose highest value is `brightest`."""
    stated = [2**bits - 1 for bits in _stated_depths(path, image) if 8 <= bits < 16]
    # A file may state its depth and yet have its values spread over all 16 bits, as the PNG standard asks.
    if stated and brightest <= max(stated):
        return int(max(stated))
    if 0 < brightest <= SUSPICIOUSLY_DARK:
        bits = min(bits for bits in CAMERA_DEPTHS if brightest < 2**bits)
        raise UserError(
            f"{path} would look nearly black, because its brightest pixel is {brightest:,} of {FULL_RANGE:,}. It may "
            f"hold {bits}-bit data, but the file does not say so. Scale its values so that white is {FULL_RANGE:,}, "
            "or save it with 8 bits."
        )
    return FULL_RANGE


def has_16_bit_channels(image: Image.Image) -> bool:
    """Returns whether a colour file, which must not be loaded yet, has more bits than the 8 that Pillow keeps."""
    return any(SIXTEEN_BIT_CHANNELS.fullmatch(_layout_of(tile)) for tile in getattr(image, "tile", []))


def low_bytes(path: Path) -> NDArray[np.uint8]:
    """Returns the bytes that Pillow drops from 16-bit colour, by reading the file in the opposite byte order."""
    with Image.open(path) as image:
        image.tile = [_in_opposite_byte_order(tile) for tile in image.tile]
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image)


def _layout_of(tile: Any) -> str:
    arguments = tile[3]
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _in_opposite_byte_order(tile: Any) -> Any:
    layout = _layout_of(tile)
    is_little_endian = layout.endswith("L") or (layout.endswith("N") and sys.byteorder == "little")
    opposite = layout[:-1] + ("B" if is_little_endian else "L")
    arguments = (opposite, *tile[3][1:]) if isinstance(tile[3], tuple) else opposite
    # Before Pillow 11, a tile was a plain tuple.
    return tile._replace(args=arguments) if hasattr(tile, "_replace") else (*tile[:3], arguments)


def _stated_depths(path: Path, image: Image.Image) -> list[int]:
    if image.format == "PNG":
        return list(_significant_bits(path)[:3])
    tags = getattr(image, "tag_v2", {})
    depths = [int(bits) for bits in np.ravel(tags.get(BITS_PER_SAMPLE, []))]
    highest = [int(value) for tag in (MAX_SAMPLE_VALUE, S_MAX_SAMPLE_VALUE) for value in np.ravel(tags.get(tag, []))]
    # Some programs write the brightest pixel into these tags, which says nothing about the depth.
    return depths + [value.bit_length() for value in highest if value == 2 ** value.bit_length() - 1]


def _significant_bits(path: Path) -> bytes:
    """Returns the sBIT chunk of a PNG file, which Pillow skips. It has one byte for each channel."""
    with path.open("rb") as file:
        file.seek(PNG_SIGNATURE_BYTES)
        while True:
            length, name = struct.unpack(">I4s", file.read(8))
            if name in (b"IDAT", b"IEND"):
                return b""
            content = file.read(length + 4)[:length]
            if name == b"sBIT":
                return content
