"""Writes PNG files. Images are a study's largest files, and writing them with Pillow takes most of a command's time.

Pillow tries four ways to predict each row of pixels. We always predict a row from the row above, and compress it with
Intel's ISA-L. The files are about as small, are written several times as fast, and are also faster to read.
"""

import struct
import zlib

import numpy as np
from isal import isal_zlib

from pareidolab.formats.images import Pixels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
# These are the codes of the PNG specification.
GREY, RGB, FILTER_UP = 0, 2, 2


def as_png(pixels: Pixels, is_compressed: bool = True) -> bytes:
    """Returns a PNG file with these grey or RGB pixels and no metadata.

    If it is not compressed, its size depends only on the shape of the pixels.
    """
    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, GREY if pixels.ndim == 2 else RGB, 0, 0, 0)
    data = isal_zlib.compress(filtered.data, 2) if is_compressed else zlib.compress(filtered.data, 0)
    return b"".join([SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", data), _chunk(b"IEND", b"")])


def _chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", isal_zlib.crc32(data, zlib.crc32(name)))
