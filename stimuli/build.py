"""Writes a counting study's noise images, their manifest and a contact sheet."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from pareidolab.console import plural, progress
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.images import pixel_sha256
from pareidolab.formats.manifest import Stimulus
from pareidolab.settings.counting import StimulusSettings
from pareidolab.settings.reading import with_options
from pareidolab.stimuli.contact_sheet import SHEET_NAME, tile, write_sheet
from pareidolab.stimuli.families.gaussian import GENERATOR, image_name, noise_image
from pareidolab.stimuli.install import install
from pareidolab.stimuli.png import grey_png
from pareidolab.study import Study

SHEET_IMAGES_PER_WIDTH = 10
SHEET_GROUPS = 4
# Below this the estimate would take longer than it is worth.
WORTH_ESTIMATING_BYTES = 1e9


def write_noise_set(study: Study, seed: int | None = None) -> list[Stimulus]:
    """Write every seed group's images. A `seed` replaces the one in study.toml, and is saved there."""
    settings = with_options(study.counting.stimuli, seed=seed)
    indices = range(1, settings.images_per_width + 1)
    cells = list(product(settings.seed_groups, indices, sorted(settings.filter_widths)))
    _require_room(study, settings, len(cells))
    with scratch_folder(study.folder) as staging, ThreadPoolExecutor(os.cpu_count()) as pool:
        written = pool.map(lambda cell: _write_image(staging, settings, *cell), cells)
        stimuli, tiles = zip(*progress(written, "Stimuli", len(cells)), strict=True)
        write_sheet(staging / SHEET_NAME, [t for t in tiles if t], len(settings.filter_widths))
        install(study, staging, stimuli, settings.model_dump())
    return list(stimuli)


def _require_room(study: Study, settings: StimulusSettings, images: int) -> None:
    needed = images * settings.size_px**2
    if needed > WORTH_ESTIMATING_BYTES:
        # Coarse noise compresses far better than fine noise.
        widths = sorted(settings.filter_widths)
        sampled = [widths[0], widths[len(widths) // 2], widths[-1]]
        sizes = [len(grey_png(noise_image(settings, settings.seed_groups[0], width, 1).pixels)) for width in sampled]
        needed = round(images * np.interp(np.log(widths), np.log(sampled), sizes).mean())
    what = f"{plural(images, 'image')} of {settings.size_px} px"
    require_room(study.folder, needed, what, "Make room, or lower size_px or images_per_width in study.toml.")


def _write_image(
    folder: Path, settings: StimulusSettings, group: str, index: int, width: float
) -> tuple[Stimulus, Image.Image | None]:
    name = image_name(group, width, index)
    image = noise_image(settings, group, width, index)
    path = folder / group / f"{name}.png"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(grey_png(image.pixels))
    levels, counts = np.arange(256), Image.fromarray(image.pixels).histogram()
    mean = float(np.average(levels, weights=counts))
    deviation = float(np.sqrt(np.average((levels - mean) ** 2, weights=counts)))
    stimulus = Stimulus(
        name,
        f"{group}/{path.name}",
        pixel_sha256(image.pixels),
        {"seed_group": group, "filter_width": width},
        {"mean": mean, "rms_contrast": deviation / mean, "clipped_share": image.clipped_share, "generator": GENERATOR},
    )
    on_sheet = index <= SHEET_IMAGES_PER_WIDTH and group in settings.seed_groups[:SHEET_GROUPS]
    return stimulus, tile(image.pixels, name) if on_sheet else None
