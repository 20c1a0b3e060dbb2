"""Writes a study's images, their manifest and a contact sheet."""

from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np
from PIL import Image

from pareidolab.console import plural
from pareidolab.design import Cell, as_conditions
from pareidolab.errors import UserError
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.columns import PICTURE, Row
from pareidolab.formats.images import pixel_sha256
from pareidolab.formats.manifest import GENERATOR, Stimulus
from pareidolab.formats.png import as_png
from pareidolab.pixels.matching import moments_of
from pareidolab.settings.family import Family, as_written
from pareidolab.settings.reading import with_options
from pareidolab.stimuli.contact_sheet import CONTACT_SHEET_NAME, tile, write_contact_sheet
from pareidolab.stimuli.image_import import import_images
from pareidolab.stimuli.install import BuiltStimuli, about_clipping, install
from pareidolab.stimuli.settings_checks import (
    new_face_background,
    omitted_defaults,
    require_choice_of_face_profile,
    require_no_idle_settings,
    require_relative_paths,
)
from pareidolab.study import SETTINGS_FILE, StudyFolder
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

SHEET_IMAGES_PER_CELL = 10
SHEET_GROUPS = 4
SHEET_COLUMNS = 12
# A smaller image set is assumed to need one byte per pixel, because a better estimate would take too long.
WORTH_ESTIMATING_BYTES = 1e9
CELLS_TO_ESTIMATE_FROM = 5
WORTH_THREADS_PX = 160
BACKGROUND_REMARK = (
    f'face_background = "remove" is now written in {SETTINGS_FILE}, so that a plain background leaves no halo around a '
    'hidden face. To repeat stimuli that pareidolab 0.2.0 made, change it to "keep".'
)

# An image's entry in the manifest, and its thumbnail if it goes on the contact sheet.
Written = tuple[Stimulus, Image.Image | None]


def build_stimuli(study: StudyFolder, source: Path | None = None, seed: int | None = None) -> BuiltStimuli:
    """Draws the study's images, or imports them from the folder `source`, and returns what was written.

    A `seed` replaces the seed in study.toml, and is saved there.
    """
    require_no_idle_settings(study)
    defaults = omitted_defaults(study)
    added = {} if source else new_face_background(study)
    built = import_images(study, source, seed) if source else _draw_stimuli(study, seed, added)
    remarks = [*built.remarks, *_save_defaults(study, defaults, is_imported=bool(source))]
    if added:
        study.change({"stimuli": added})
        remarks.append(BACKGROUND_REMARK)
    return replace(built, remarks=remarks)


def _save_defaults(study: StudyFolder, defaults: dict[str, dict[str, object]], is_imported: bool) -> list[str]:
    """Adds the defaults that the study now relies on to study.toml, so that it means the same in every release."""
    defaults = {title: values for title, values in defaults.items() if title != "stimuli" or not is_imported}
    if not defaults:
        return []
    study.change(defaults)
    lines = [f"{name} = {as_written(value)}" for values in defaults.values() for name, value in values.items()]
    return [f"These defaults are now written in {SETTINGS_FILE}, where you can change them: {', '.join(lines)}."]


def _draw_stimuli(study: StudyFolder, seed: int | None, added: dict[str, object]) -> BuiltStimuli:
    """Draws the images with the settings in study.toml, and with the `added` settings of [stimuli]."""
    settings = study.crossed
    if settings.stimuli.is_imported:
        raise UserError("This study shows your own images. Name their folder with --from.")
    if settings.stimuli.match and settings.stimuli.has_standard("match"):
        raise UserError(
            f"{study.folder / SETTINGS_FILE}: stimuli.match is for your own images. Name their folder with --from, or "
            "remove match. Generated noise is matched by the settings mean and rms_contrast."
        )
    settings.require_bearable()
    require_relative_paths(study)
    require_choice_of_face_profile(study)
    family = with_options(settings.stimuli, seed=seed, **added).in_folder(study.folder)
    numbers = study.images_to_draw()
    cells = [cell for cell, number in numbers if number]
    images = [
        (group, index, cell)
        for group, index in product(family.seed_groups, range(1, max(number for _, number in numbers) + 1))
        for cell, number in numbers
        if index <= number
    ]
    _require_room(study, family, cells, len(images) * (2 if family.makes_pairs else 1))
    with scratch_folder(study.folder) as staging:
        stimuli, tiles = zip(*_write_images(staging, family, images), strict=True)
        in_a_row = len(cells) * (2 if family.makes_pairs else 1)
        columns = in_a_row if len(cells) > 2 else SHEET_COLUMNS
        write_contact_sheet(staging / CONTACT_SHEET_NAME, [thumbnail for thumbnail in tiles if thumbnail], columns)
        install(study, staging, stimuli, family)
    return BuiltStimuli(list(stimuli), about_clipping(stimuli), study.stimuli / CONTACT_SHEET_NAME)


def _require_room(study: StudyFolder, family: Family, cells: list[Cell], images: int) -> None:
    """Raises a UserError if the disk has no room for this number of images."""
    needed = float(images * family.size_px**2)
    if needed > WORTH_ESTIMATING_BYTES:
        # Coarse noise compresses far better than fine noise.
        sampled = np.unique(np.linspace(0, len(cells) - 1, CELLS_TO_ESTIMATE_FROM).round().astype(int))
        file_sizes = [len(as_png(family.picture(cells[index], "A", 1).pixels)) for index in sampled]
        needed = images * float(np.mean(file_sizes))
    description = f"{plural(images, 'image')} of {family.size_px} px"
    require_room(study.folder, needed, description, "Make room, or lower size_px or images_per_cell in study.toml.")


def _write_images(folder: Path, family: Family, images: list[tuple[str, int, Cell]]) -> list[Written]:
    """Draws and saves the images, each of which is given by its seed group, its number and its cell."""
    for group in family.seed_groups:
        (folder / group).mkdir()
    # A small image is drawn mostly by Python itself, so threads would only wait for each other.
    apply = in_parallel if family.size_px >= WORTH_THREADS_PX else map
    written = apply(lambda image: _write_image(folder, family, *image), images)
    return list(chain(*progress(written, "Drawing the images", len(images))))


def _write_image(folder: Path, family: Family, group: str, index: int, cell: Cell) -> list[Written]:
    """Draws and saves one image, or the two images of a pair."""
    pictures, of_the_picture = family.pictures(cell, group, index), family.of_the_picture(cell)
    shared: Row = {GENERATOR: family.generator or family.kind}
    if family.makes_pairs or of_the_picture != cell:
        shared[PICTURE.name] = family.name_of(of_the_picture, group, index)
    conditions = {"seed_group": group} | as_conditions(cell)
    on_sheet = index <= SHEET_IMAGES_PER_CELL and group in family.seed_groups[:SHEET_GROUPS]
    written = []
    for (name, picture), partner in zip(pictures.items(), [*list(pictures)[1:], ""], strict=True):
        file, moments = f"{group}/{name}.png", moments_of(picture.pixels)
        (folder / file).write_bytes(as_png(picture.pixels))
        notes = {"mean": moments.mean, "rms_contrast": moments.rms_contrast, **picture.notes, **shared}
        stimulus = Stimulus(name, file, pixel_sha256(picture.pixels), conditions, notes, partner)
        written.append((stimulus, tile(picture.pixels, name) if on_sheet else None))
    return written
