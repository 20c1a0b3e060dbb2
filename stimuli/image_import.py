"""Imports a lab's own images into a study."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from pareidolab.console import plural, progress
from pareidolab.design import as_conditions
from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.columns import PICTURE, Row
from pareidolab.formats.images import Pixels, pixel_sha256, read_image, read_unconverted
from pareidolab.formats.manifest import PRACTICE_GROUP, Stimulus
from pareidolab.settings.editing import Sections, with_changes
from pareidolab.settings.family import Family
from pareidolab.settings.reading import settings_in
from pareidolab.stimuli.already_shown import shown_stimuli
from pareidolab.stimuli.conditions import PRACTICE, Factors, SourceImage, composed, list_images
from pareidolab.stimuli.contact_sheet import CONTACT_SHEET_NAME, tile, write_contact_sheet
from pareidolab.stimuli.image_factors import changes_for, factors_of, summary_of
from pareidolab.stimuli.install import BuiltStimuli, install
from pareidolab.study import SETTINGS_FILE, StudyFolder

MOST_ON_SHEET = 240


def import_images(study: StudyFolder, source: Path, seed: int | None = None) -> BuiltStimuli:
    """Copies the images in `source` into the study, and writes their kind and their factors into study.toml."""
    if source.resolve().is_relative_to(study.stimuli.resolve()):
        raise UserError(f"{source} is inside the study's stimuli/, which this writes. Keep the originals elsewhere.")
    shown = shown_stimuli(study.folder)
    declared = study.crossed.image_factors if study.crossed.stimuli.is_imported else {}
    listed, about_files = list_images(source, declared, is_in_use=bool(shown))
    for_trials = [image for image in listed if not image.is_practice]
    factors, about_columns = factors_of(for_trials, declared)
    changes, about_settings = changes_for(study, factors)
    if seed is not None:
        changes["stimuli"]["seed"] = seed
    changed = _with_changes(study, changes, source)
    settings = changed.crossed
    practice = len(listed) - len(for_trials)
    settings.require_possible_trials([image.conditions for image in for_trials])
    settings.require_bearable(len(for_trials))
    if settings.session.practice_trials > practice:
        raise UserError(
            f"practice_trials = {settings.session.practice_trials} needs as many images in {source / PRACTICE}, "
            f"which has {practice}."
        )
    needed = 2 * len(listed) * settings.stimuli.size_px**2
    require_room(study.folder, needed, plural(len(listed), "image"), "Make room, or lower size_px in study.toml.")
    with scratch_folder(study.folder) as staging:
        stimuli = _write(listed, factors, settings.stimuli, shown, staging)
        _require_different(source, listed, stimuli)
        install(changed, staging, stimuli, settings.stimuli)
    study.change(changes)
    remarks = [*about_files, *about_columns, *about_settings, summary_of(for_trials, factors)]
    return BuiltStimuli(stimuli, remarks, study.stimuli / CONTACT_SHEET_NAME)


def _with_changes(study: StudyFolder, changes: Sections, source: Path) -> StudyFolder:
    """Returns the study as it will be, without saving anything."""
    path = study.folder / SETTINGS_FILE
    try:
        return replace(study, settings=settings_in(with_changes(read_text(path), changes, study.folder), path))
    except UserError as error:
        raise UserError(f"The conditions of the images in {source} do not fit {SETTINGS_FILE}: {error}") from None


def _write(
    listed: Sequence[SourceImage], factors: Factors, family: Family, shown: Mapping[str, str], folder: Path
) -> list[Stimulus]:
    """Saves the images and a contact sheet in `folder`, and returns the manifest's entries."""
    (folder / "images").mkdir()
    stimuli = []
    tiles: list[Image.Image] = []
    shown_checksums = set(shown.values())
    for name, image in progress(zip(_names(listed, shown), listed, strict=True), "Images", len(listed)):
        pixels = _pixels_of(image.path, family.size_px, shown_checksums)
        Image.fromarray(pixels).save(folder / f"images/{name}.png", compress_level=1)
        conditions: Row = {"seed_group": PRACTICE_GROUP if image.is_practice else family.seed_groups[0]}
        conditions |= as_conditions({key: image.conditions.get(key, levels[0]) for key, levels in factors.items()})
        notes: Row = {"original": composed(image.path.name), "width_px": pixels.shape[1], "height_px": pixels.shape[0]}
        notes |= {
            key if key == PICTURE.name else f"about_{key}": value
            for key, value in image.conditions.items()
            if key not in factors
        }
        stimuli.append(Stimulus(name, f"images/{name}.png", pixel_sha256(pixels), conditions, notes))
        if len(tiles) < MOST_ON_SHEET:
            tiles.append(tile(pixels, name))
    write_contact_sheet(folder / CONTACT_SHEET_NAME, tiles, columns=10)
    return stimuli


def _pixels_of(path: Path, size_px: int, shown_checksums: Collection[str]) -> Pixels:
    """Returns the image in sRGB, reduced to at most `size_px`.

    If participants have already seen it without that colour conversion, it keeps the pixels that they saw.
    """
    if shown_checksums:
        unconverted = _reduced(read_unconverted(path), size_px)
        if pixel_sha256(unconverted) in shown_checksums:
            return unconverted
    return _reduced(read_image(path), size_px)


def _reduced(pixels: Pixels, size_px: int) -> Pixels:
    image = Image.fromarray(pixels)
    image.thumbnail((size_px, size_px), Image.Resampling.LANCZOS, reducing_gap=None)
    return np.asarray(image)


def _require_different(source: Path, listed: Sequence[SourceImage], stimuli: Sequence[Stimulus]) -> None:
    """Refuses the import if two files hold the same image."""
    files = defaultdict(list)
    for image, stimulus in zip(listed, stimuli, strict=True):
        files[stimulus.sha256].append(image.path.relative_to(source).as_posix())
    copies = [" and ".join(names) for names in files.values() if len(names) > 1]
    if copies:
        raise UserError(
            f"In {source}, the files on each of these lines are the same image. Keep one file of each line.\n"
            + "\n".join(copies)
        )


def _names(listed: Sequence[SourceImage], shown: Collection[str]) -> list[str]:
    """Returns a name for each image. Names that participants have been shown stay as release 0.2.0 gave them."""
    paths = [image.path for image in listed]
    numbered = [f"{number}-{_safe(path.stem)}" for number, path in enumerate(paths, start=1)]
    as_stored = _distinct_names(paths, str) or numbered
    if shown and set(shown) <= set(as_stored):
        return as_stored
    return _distinct_names(paths, composed) or _with_numbers_where_alike(paths)


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]", "-", name)[:80].strip("-") or "image"


def _distinct_names(paths: Sequence[Path], spell: Callable[[str], str]) -> list[str] | None:
    """Returns each file's name or, if two are alike, each with its folder's name. If those are too, returns None."""
    for names in ([path.stem for path in paths], [f"{path.parent.name}_{path.stem}" for path in paths]):
        safe_names = [_safe(spell(name)) for name in names]
        if len({name.casefold() for name in safe_names}) == len(safe_names):
            return safe_names
    return None


def _with_numbers_where_alike(paths: Sequence[Path]) -> list[str]:
    """Numbers the later files with the same name. The order of the rows in conditions.csv makes no difference."""
    stems = {path: _safe(composed(path.stem)) for path in paths}
    names: dict[Path, str] = {}
    taken: set[str] = set()
    unnumbered = {stem.casefold() for stem in stems.values()}
    for path in sorted(paths, key=lambda path: composed(path.as_posix())):
        name, number = stems[path], 1
        while name.casefold() in taken or (number > 1 and name.casefold() in unnumbered):
            number += 1
            name = f"{stems[path]}-{number}"
        names[path] = name
        taken.add(name.casefold())
    return [names[path] for path in paths]
