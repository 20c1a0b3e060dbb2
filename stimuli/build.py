"""Writes a study's images, their manifest and a contact sheet."""

import io
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from pareidolab.console import plural, progress
from pareidolab.design import Cell, as_conditions
from pareidolab.errors import UserError
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.manifest import Stimulus
from pareidolab.settings.family import Family, as_written
from pareidolab.settings.reading import with_options
from pareidolab.stimuli.contact_sheet import CONTACT_SHEET_NAME, tile, write_contact_sheet
from pareidolab.stimuli.image_import import import_images
from pareidolab.stimuli.install import BuiltStimuli, install
from pareidolab.stimuli.settings_checks import (
    omitted_defaults,
    require_choice_of_face_profile,
    require_no_idle_settings,
    require_relative_paths,
)
from pareidolab.study import SETTINGS_FILE, StudyFolder

SHEET_IMAGES_PER_CELL = 10
SHEET_GROUPS = 4
SHEET_COLUMNS = 12
# A smaller image set is assumed to need one byte per pixel, because a better estimate would take too long.
WORTH_ESTIMATING_BYTES = 1e9
CELLS_TO_ESTIMATE_FROM = 5


def build_stimuli(study: StudyFolder, source: Path | None = None, seed: int | None = None) -> BuiltStimuli:
    """Draws the study's images, or imports them from the folder `source`, and returns what was written.

    A `seed` replaces the seed in study.toml, and is saved there.
    """
    require_no_idle_settings(study)
    defaults = omitted_defaults(study)
    built = import_images(study, source, seed) if source else _draw_stimuli(study, seed)
    return replace(built, remarks=[*built.remarks, *_save_defaults(study, defaults, is_imported=bool(source))])


def _save_defaults(study: StudyFolder, defaults: dict[str, dict[str, object]], is_imported: bool) -> list[str]:
    """Adds the defaults that the study now relies on to study.toml, so that it means the same in every release."""
    defaults = {title: values for title, values in defaults.items() if title != "stimuli" or not is_imported}
    if not defaults:
        return []
    study.change(defaults)
    lines = [f"{name} = {as_written(value)}" for values in defaults.values() for name, value in values.items()]
    return [f"These defaults are now written in {SETTINGS_FILE}, where you can change them: {', '.join(lines)}."]


def _draw_stimuli(study: StudyFolder, seed: int | None) -> BuiltStimuli:
    if study.crossed.stimuli.is_imported:
        raise UserError("This study shows your own images. Name their folder with --from.")
    study.crossed.require_bearable()
    require_relative_paths(study)
    require_choice_of_face_profile(study)
    family = with_options(study.crossed.stimuli, seed=seed).in_folder(study.folder)
    cells = study.design.stimulus_cells()
    images = list(product(family.seed_groups, range(1, family.images_per_cell + 1), cells))
    _require_room(study, family, cells, len(images))
    with scratch_folder(study.folder) as staging, ThreadPoolExecutor(os.cpu_count()) as pool:
        written = pool.map(lambda image: _write_image(staging, family, *image), images)
        stimuli, tiles = zip(*progress(written, "Stimuli", len(images)), strict=True)
        columns = len(cells) if len(cells) > 2 else SHEET_COLUMNS
        write_contact_sheet(staging / CONTACT_SHEET_NAME, [thumbnail for thumbnail in tiles if thumbnail], columns)
        install(study, staging, stimuli, family)
    clipped = [float(stimulus.notes.get("clipped_share", 0)) for stimulus in stimuli]
    remark = f"Clipped pixels: {np.mean(clipped):.3%} on average, {max(clipped):.3%} at most."
    return BuiltStimuli(list(stimuli), [remark] if any(clipped) else [], study.stimuli / CONTACT_SHEET_NAME)


def _png(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    # Noise has no repeated stretches, so looking for them only takes time.
    Image.fromarray(pixels).save(file, "png", compress_level=1, compress_type=zlib.Z_HUFFMAN_ONLY)
    return file.getvalue()


def _require_room(study: StudyFolder, family: Family, cells: list[Cell], images: int) -> None:
    """Raises a UserError if the disk has no room for this number of images."""
    needed = float(images * family.size_px**2)
    if needed > WORTH_ESTIMATING_BYTES:
        # Coarse noise compresses far better than fine noise.
        sampled = np.unique(np.linspace(0, len(cells) - 1, CELLS_TO_ESTIMATE_FROM).round().astype(int))
        file_sizes = [len(_png(family.picture(cells[index], "A", 1).pixels)) for index in sampled]
        needed = images * float(np.mean(file_sizes))
    description = f"{plural(images, 'image')} of {family.size_px} px"
    require_room(study.folder, needed, description, "Make room, or lower size_px or images_per_cell in study.toml.")


def _write_image(
    folder: Path, family: Family, group: str, index: int, cell: Cell
) -> tuple[Stimulus, Image.Image | None]:
    """Draws and saves one image. Returns its manifest entry, and a thumbnail if it goes on the contact sheet."""
    name, picture = family.name_of(cell, group, index), family.picture(cell, group, index)
    path = folder / group / f"{name}.png"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(_png(picture.pixels))
    notes = {**_mean_and_contrast(picture.pixels), **picture.notes, "generator": family.generator or family.kind}
    conditions = {"seed_group": group} | as_conditions(cell)
    stimulus = Stimulus(name, f"{group}/{path.name}", pixel_sha256(picture.pixels), conditions, notes)
    on_sheet = index <= SHEET_IMAGES_PER_CELL and group in family.seed_groups[:SHEET_GROUPS]
    return stimulus, tile(picture.pixels, name) if on_sheet else None


def _mean_and_contrast(pixels: Pixels) -> dict[str, float]:
    """Returns the mean pixel value and the RMS contrast, which is SD / mean."""
    values = np.arange(256)
    counts = np.reshape(Image.fromarray(pixels).histogram(), (-1, 256)).sum(axis=0)
    mean = float(np.average(values, weights=counts))
    deviation = float(np.sqrt(np.average((values - mean) ** 2, weights=counts)))
    return {"mean": mean, "rms_contrast": deviation / mean if mean else 0.0}
