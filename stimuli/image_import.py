"""Imports a lab's own images into a study."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from pareidolab.console import plural
from pareidolab.design import as_conditions
from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.columns import PICTURE, Row
from pareidolab.formats.images import Pixels, pixel_sha256, read_image, read_unconverted
from pareidolab.formats.manifest import GENERATOR, PRACTICE_GROUP, Stimulus
from pareidolab.formats.png import as_png
from pareidolab.pixels.matching import Moments, moments_of
from pareidolab.pixels.transforms import Transform
from pareidolab.settings.editing import Sections, with_changes
from pareidolab.settings.family import TRANSFORM, Family, Picture
from pareidolab.settings.reading import settings_in
from pareidolab.stimuli.already_shown import shown_stimuli
from pareidolab.stimuli.conditions import PRACTICE, Factors, SourceImage, composed, list_images
from pareidolab.stimuli.contact_sheet import CONTACT_SHEET_NAME, tile, write_contact_sheet
from pareidolab.stimuli.families.imported import ImportedImages
from pareidolab.stimuli.image_factors import changes_for, factors_of, summary_of
from pareidolab.stimuli.image_versions import Levels, face_notes, prepared, shared_moments, versions_to_make
from pareidolab.stimuli.install import BuiltStimuli, about_clipping, install
from pareidolab.study import SETTINGS_FILE, StudyFolder
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

MOST_ON_SHEET = 240
SHEET_COLUMNS = 10
# Each thread holds a photograph at its full size.
MOST_PHOTOGRAPHS_AT_ONCE = 4
GENERATOR_OF_VERSIONS = "transforms-1"


@dataclass(frozen=True)
class Version:
    """One stimulus that is made from an image file."""

    name: str
    image: SourceImage
    transform: Transform


def import_images(study: StudyFolder, source: Path, seed: int | None = None) -> BuiltStimuli:
    """Copies the images in `source` into the study, and writes their kind and their factors into study.toml."""
    if source.resolve().is_relative_to(study.stimuli.resolve()):
        raise UserError(
            f"{source} is inside the study's stimuli/, which this command overwrites. Keep the originals elsewhere."
        )
    shown = shown_stimuli(study.folder)
    declared = study.crossed.image_factors if study.crossed.stimuli.is_imported else {}
    listed, about_files = list_images(source, declared, is_in_use=bool(shown))
    factors, about_columns = factors_of([image for image in listed if not image.is_practice], declared)
    if levels := versions_to_make(study.crossed, listed):
        factors[TRANSFORM] = list(levels)
    changes, about_settings = changes_for(study, factors)
    if seed is not None:
        changes["stimuli"]["seed"] = seed
    changed = _with_changes(study, changes, source)
    settings = changed.crossed
    versions = _versions_of(listed, levels, settings.stimuli, shown)
    every_version = list(chain(*versions))
    for_trials = [version.image for version in every_version if not version.image.is_practice]
    practice = len(every_version) - len(for_trials)
    settings.require_possible_trials([image.conditions for image in for_trials])
    settings.require_bearable(len(for_trials))
    if settings.session.practice_trials > practice:
        raise UserError(
            f"practice_trials = {settings.session.practice_trials} needs as many images in {source / PRACTICE}, "
            f"which has {practice}."
        )
    needed = 2 * len(every_version) * settings.stimuli.size_px**2
    require_room(
        study.folder, needed, plural(len(every_version), "image"), "Make room, or lower size_px in study.toml."
    )
    with scratch_folder(study.folder) as staging:
        stimuli = _write(versions, factors, settings.stimuli, shown, staging)
        _require_different(source, every_version, stimuli)
        install(changed, staging, stimuli, settings.stimuli)
    study.change(changes)
    remarks = [*about_files, *about_columns, *about_settings, summary_of(for_trials, factors), *about_clipping(stimuli)]
    if levels:
        remarks += _unmatched_negatives(stimuli, settings.stimuli)
    return BuiltStimuli(stimuli, remarks, study.stimuli / CONTACT_SHEET_NAME)


def _with_changes(study: StudyFolder, changes: Sections, source: Path) -> StudyFolder:
    """Returns the study as it will be, without saving anything."""
    path = study.folder / SETTINGS_FILE
    try:
        return replace(study, settings=settings_in(with_changes(read_text(path), changes, study.folder), path))
    except UserError as error:
        raise UserError(f"The conditions of the images in {source} do not fit {SETTINGS_FILE}: {error}") from None


def _versions_of(
    listed: Sequence[SourceImage], levels: Sequence[Transform], family: Family, shown: Mapping[str, str]
) -> list[list[Version]]:
    """Returns the versions of each image. `levels` are those of the factor `transform`, if there is one."""
    in_turn = cycle(levels)
    versions = []
    for name, image in zip(_names(listed, shown), listed, strict=True):
        if not levels:
            versions.append([Version(name, image, family.transform)])
            continue
        picture = image.conditions.get(PICTURE.name) or name
        versions.append([])
        # An image for practice has only one version, so that practice shows no picture twice.
        for level in [next(in_turn)] if image.is_practice else levels:
            conditions = image.conditions | {TRANSFORM: level, PICTURE.name: picture}
            named = name if level == "none" else f"{name}_{level}"
            versions[-1].append(Version(named, replace(image, conditions=conditions), level))
    names = Counter(version.name.casefold() for version in chain(*versions))
    if taken := [name for name, count in names.items() if count > 1]:
        raise UserError(f"{taken[0]} is the name of a file, and of another file's version. Rename or remove that file.")
    return versions


def _write(
    versions: Sequence[Sequence[Version]], factors: Factors, family: Family, shown: Mapping[str, str], folder: Path
) -> list[Stimulus]:
    """Saves the images and a contact sheet in `folder`, and returns the manifest's entries."""
    assert isinstance(family, ImportedImages)
    (folder / "images").mkdir()
    shown_checksums = set(shown.values())
    on_sheet = {version.name for version in islice(chain(*versions), MOST_ON_SHEET)}

    def original_of(image: SourceImage) -> Picture:
        pixels = _pixels_of(image.path, family.size_px, shown_checksums)
        return Picture(pixels, face_notes(image, pixels.shape))

    def measure(of_image: Sequence[Version]) -> list[Levels]:
        # The other transforms keep the mean and the contrast.
        pixels = original_of(of_image[0].image).pixels
        return [Levels.of(255 - pixels if version.transform == "negative" else pixels) for version in of_image]

    def save(of_image: Sequence[Version], shared: Moments | None) -> list[tuple[Stimulus, Image.Image | None]]:
        saved, original = [], original_of(of_image[0].image)
        for version in of_image:
            final = prepared(original, version.transform, family, shared, version.name)
            stimulus = _stimulus(version, final, factors, family)
            (folder / stimulus.file).write_bytes(as_png(final.pixels))
            saved.append((stimulus, tile(final.pixels, version.name) if version.name in on_sheet else None))
        return saved

    shared = None
    if family.match:
        for_trials = [of_image for of_image in versions if not of_image[0].image.is_practice]
        measured = in_parallel(measure, for_trials, most_threads=MOST_PHOTOGRAPHS_AT_ONCE)
        shared = shared_moments(family, list(chain(*progress(measured, "Measuring the images", len(for_trials)))))
    written = in_parallel(partial(save, shared=shared), versions, most_threads=MOST_PHOTOGRAPHS_AT_ONCE)
    stimuli, tiles = zip(*chain(*progress(written, "Saving the images", len(versions))), strict=True)
    columns = SHEET_COLUMNS if len(versions[0]) < 3 else 3 * len(versions[0])
    write_contact_sheet(folder / CONTACT_SHEET_NAME, [thumbnail for thumbnail in tiles if thumbnail], columns)
    return list(stimuli)


def _stimulus(version: Version, picture: Picture, factors: Factors, family: Family) -> Stimulus:
    """Returns the manifest's entry for one version of an image."""
    image, pixels, moments = version.image, picture.pixels, moments_of(picture.pixels)
    conditions: Row = {"seed_group": PRACTICE_GROUP if image.is_practice else family.seed_groups[0]}
    conditions |= as_conditions({key: image.conditions.get(key, levels[0]) for key, levels in factors.items()})
    notes: Row = {"original": composed(image.path.name), "width_px": pixels.shape[1], "height_px": pixels.shape[0]}
    notes |= {"mean": moments.mean, "rms_contrast": moments.rms_contrast, **picture.notes}
    if version.transform != "none":
        notes[GENERATOR] = GENERATOR_OF_VERSIONS
    notes |= {
        key if key == PICTURE.name else f"about_{key}": value
        for key, value in image.conditions.items()
        if key not in factors
    }
    return Stimulus(version.name, f"images/{version.name}.png", pixel_sha256(pixels), conditions, notes)


def _unmatched_negatives(stimuli: Sequence[Stimulus], family: Family) -> list[str]:
    """Returns a remark if the negative images differ in mean luminance from the other versions."""
    means = defaultdict(list)
    for stimulus in stimuli:
        means[stimulus.conditions.get(TRANSFORM) == "negative"].append(float(stimulus.notes["mean"]))
    if "mean" in family.match or len(means) < 2:
        return []
    return [
        f"The mean grey level is {fmean(means[True]):.0f} for the negatives and {fmean(means[False]):.0f} for the "
        'others. To make all images equal, add match = ["mean", "rms_contrast"] under [stimuli], and import again.'
    ]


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


def _require_different(source: Path, versions: Sequence[Version], stimuli: Sequence[Stimulus]) -> None:
    """Refuses the import if two files hold the same image."""
    files = defaultdict(list)
    for version, stimulus in zip(versions, stimuli, strict=True):
        how = "" if version.transform == "none" else f" ({version.transform})"
        files[stimulus.sha256].append(version.image.path.relative_to(source).as_posix() + how)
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
