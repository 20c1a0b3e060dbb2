"""Writes image files and ICC profiles byte by byte, and gives the sRGB values that they stand for in closed form."""

import struct
import zlib
from itertools import product

import numpy as np
from PIL import Image

D50, D65 = np.array([0.9642, 1.0, 0.8249]), np.array([0.95046, 1.0, 1.08906])
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
# The chromaticities of red, green and blue, the white point, and the gamma (None is the curve of sRGB).
SPACES = {
    "srgb": ([(0.64, 0.33), (0.30, 0.60), (0.15, 0.06)], D65, None),
    "adobe": ([(0.64, 0.33), (0.21, 0.71), (0.15, 0.06)], D65, 563 / 256),
    "p3": ([(0.68, 0.32), (0.265, 0.69), (0.15, 0.06)], D65, None),
    "prophoto": ([(0.7347, 0.2653), (0.1596, 0.8404), (0.0366, 0.0001)], D50, 461 / 256),
}


def to_xyz(space):
    """Returns the matrix from linear RGB to XYZ under D50."""
    primaries, white, _ = SPACES[space]
    matrix = np.array([[x / y, 1, (1 - x - y) / y] for x, y in primaries]).T
    adaptation = np.linalg.inv(BRADFORD) @ np.diag(BRADFORD @ D50 / (BRADFORD @ white)) @ BRADFORD
    return adaptation @ (matrix * np.linalg.solve(matrix, white))


def linear(shares, gamma):
    return shares**gamma if gamma else np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def encoded(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def srgb_of(shares, space):
    return encoded(linear(shares, SPACES[space][2]) @ to_xyz(space).T @ np.linalg.inv(to_xyz("srgb")).T)


def lab_of_inks(inks):
    """An invented press, whose colours are linear in the inks."""
    cyan, magenta, yellow, black = np.moveaxis(inks, -1, 0)
    return np.stack(
        [100 - 20 * (cyan + magenta + yellow) - 40 * black, 30 * (magenta - cyan), 30 * (yellow - cyan)], -1
    )


def srgb_of_inks(inks):
    lightness, a, b = np.moveaxis(lab_of_inks(inks), -1, 0)
    roots = ((lightness + 16) / 116)[..., None] + np.stack([a / 500, 0 * a, -b / 200], -1)
    xyz = D50 * np.where(roots > 6 / 29, roots**3, 3 * (6 / 29) ** 2 * (roots - 4 / 29))
    return encoded(xyz @ np.linalg.inv(to_xyz("srgb")).T)


def _fixed(values):
    return np.rint(np.ravel(values) * 65536).astype(">i4").tobytes()


def _curve(gamma):
    points = [gamma * 256] if gamma else linear(np.linspace(0, 1, 1024), None) * 65535
    return b"curv" + struct.pack(">II", 0, len(points)) + np.rint(points).astype(">u2").tobytes()


def _profile(space, connection, tags):
    tags = tags | {b"wtpt": b"XYZ " + bytes(4) + _fixed(D50)}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI4s4s4s12x4s28x", start + len(body), 0x02100000, b"scnr", space, connection, b"acsp")
    return (header + _fixed(D50)).ljust(128, b"\0") + table + body


def rgb_profile(space):
    tags = {}
    for channel, primary in zip((b"r", b"g", b"b"), to_xyz(space).T, strict=True):
        tags |= {channel + b"XYZ": b"XYZ " + bytes(4) + _fixed(primary), channel + b"TRC": _curve(SPACES[space][2])}
    return _profile(b"RGB ", b"XYZ ", tags)


def grey_profile(gamma):
    return _profile(b"GRAY", b"XYZ ", {b"kTRC": _curve(gamma)})


def cmyk_profile():
    corners = lab_of_inks(np.array(list(product((0.0, 1.0), repeat=4))))
    grid = np.rint((corners + np.array([0, 128, 128])) * [652.8, 256, 256]).astype(">u2").tobytes()
    straight = struct.pack(">HH", 0, 65535)
    table = b"mft2" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + _fixed(np.eye(3)) + struct.pack(">HH", 2, 2)
    return _profile(b"CMYK", b"Lab ", {b"A2B0": table + 4 * straight + grid + 3 * straight})


def write_png_16(path, values, significant_bits=None, profile=None):
    """Pillow writes neither 16-bit colour nor the chunk that states the depth."""
    channels = values.shape[2] if values.ndim == 3 else 1
    chunks = {b"IHDR": struct.pack(">IIBB3x", values.shape[1], values.shape[0], 16, {1: 0, 3: 2, 4: 6}[channels])}
    if significant_bits:
        chunks[b"sBIT"] = bytes([significant_bits] * channels)
    if profile:
        chunks[b"iCCP"] = b"profile\0\0" + zlib.compress(profile)
    chunks |= {b"IDAT": zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)), b"IEND": b""}
    packed = [
        struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))
        for name, content in chunks.items()
    ]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))


def write_tiff_16(path, values, max_sample_value=None, compressed=False):
    channels = values.shape[2] if values.ndim == 3 else 1
    pixels = values.astype("<u2").tobytes()
    pixels = zlib.compress(pixels) if compressed else pixels
    pixels += bytes(len(pixels) % 2)
    tags = {256: values.shape[1], 257: values.shape[0], 258: 16, 259: 8 if compressed else 1}
    tags |= {262: 2 if channels == 3 else 1, 273: 8, 277: channels, 278: values.shape[0], 279: len(pixels)}
    tags |= {281: max_sample_value} if max_sample_value else {}
    entries = b"".join(struct.pack("<HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    path.write_bytes(
        b"II*\0" + struct.pack("<I", 8 + len(pixels)) + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)
    )


def colours(seed, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (24, 32, channels), dtype=np.uint8)


def write_pictures(folder, names, **options):
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(colours(seed)).save(folder / name, **options)
    return folder
