"""Grey PNGs that are quick to read. Pillow picks the Paeth filter for noise, which doubles the time to decode it."""

import struct
import zlib

import numpy as np

from pareidolab.formats.images import Pixels

UP_FILTER = 2


def grey_png(pixels: Pixels) -> bytes:
    rows = np.insert(np.diff(pixels, axis=0, prepend=np.uint8(0)), 0, UP_FILTER, axis=1)
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    chunks = [
        b"IHDR" + struct.pack(">II5B", *pixels.shape[::-1], 8, 0, 0, 0, 0),
        b"IDAT" + compressor.compress(rows.data) + compressor.flush(),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
