"""Makes a face into a pattern of light and dark that can be added to noise."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pareidolab.errors import UserError
from pareidolab.formats.images import find_images, in_either_unicode_form, read_image, read_unconverted
from pareidolab.stimuli.families.spectra import Luminance

SCHEMATIC = "schematic"
OVAL_RADII = (0.42, 0.5)
# The share of the oval's radius over which it fades out, since a sharp edge would give it away.
FADE = 0.25
# The eyes, nose and mouth of the schematic face. Each has a centre x and y, a half width and height, and a darkness.
FEATURES = (
    (-0.16, -0.12, 0.085, 0.05, 1.0),
    (0.16, -0.12, 0.085, 0.05, 1.0),
    (0.0, 0.07, 0.05, 0.035, 0.4),
    (0.0, 0.22, 0.15, 0.04, 0.9),
)


def face_pattern(face: str, folder: Path, side_px: int, which: float = 0.0, to_srgb: bool = True) -> Luminance:
    """Returns (side_px, side_px) values, with a mean of 0 and an RMS of 1 within the face's oval.

    `which`, from 0 to 1, picks a picture from a folder. `to_srgb` applies the picture's colour profile.
    """
    if face == SCHEMATIC:
        return _pattern(None, 0, side_px, False)
    paths = face_files(face, folder)
    path = paths[int(which * len(paths))]
    return _pattern(path, path.stat().st_mtime_ns, side_px, to_srgb)


def face_files(face: str, folder: Path) -> list[Path]:
    """Returns the pictures that the setting `face` names, in a study's `folder`."""
    if face == SCHEMATIC:
        return []
    source = in_either_unicode_form(folder, face)
    if not source.exists():
        raise UserError(f'stimuli.face: there is no file or folder {source}. Name one, or write "{SCHEMATIC}".')
    return find_images(source) if source.is_dir() else [source]


@lru_cache(maxsize=16)
def _pattern(path: Path | None, modified_ns: int, side_px: int, to_srgb: bool) -> Luminance:
    """Returns the pattern of the picture at `path`, or of the schematic face if that is None.

    `modified_ns` is only part of the cache's key, so that a file is read again after it has changed.
    """
    pixel_centres = (np.arange(side_px) + 0.5) / side_px - 0.5
    x, y = np.meshgrid(pixel_centres, pixel_centres)
    radius = np.hypot(x / OVAL_RADII[0], y / OVAL_RADII[1])
    window = np.sin(np.pi / 2 * np.clip((1 - radius) / FADE, 0, 1)) ** 2
    if path is None:
        spots = [
            darkness * np.exp(-(((x - centre_x) / half_width) ** 2) - ((y - centre_y) / half_height) ** 2)
            for centre_x, centre_y, half_width, half_height, darkness in FEATURES
        ]
        light = -np.sum(spots, axis=0)
    else:
        grey = Image.fromarray(read_image(path) if to_srgb else read_unconverted(path)).convert("L")
        light = np.asarray(ImageOps.fit(grey, (side_px, side_px), Image.Resampling.LANCZOS), dtype=float)
    pattern = window * (light - np.average(light, weights=window))
    rms = np.sqrt(np.mean(pattern[radius < 1] ** 2))
    if rms < 1e-9:
        raise UserError(f"{path} is blank, so it cannot be hidden as a face.")
    return np.asarray(pattern / rms)
