"""Imports a lab's own images. Their conditions come from conditions.csv, or else from their subfolders."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from pareidolab.console import listing, plural, progress
from pareidolab.design import Level, as_conditions, level_name
from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.cells import as_label, as_presence
from pareidolab.formats.columns import Row
from pareidolab.formats.images import find_images, pixel_sha256, read_image
from pareidolab.formats.manifest import PRACTICE_GROUP, Stimulus
from pareidolab.formats.tables import format_cell, read_table
from pareidolab.settings.editing import with_changes
from pareidolab.settings.reading import settings_in
from pareidolab.settings.trial import TRIAL_FACTORS
from pareidolab.stimuli.contact_sheet import SHEET_NAME, tile, write_sheet
from pareidolab.stimuli.install import Built, install
from pareidolab.study import SETTINGS_FILE, StudyFolder

CONDITIONS = "conditions.csv"
PRACTICE = "practice"
MOST_LEVELS = 12
MOST_ON_SHEET = 240


@dataclass(frozen=True)
class Listed:
    path: Path
    conditions: dict[str, str | float]
    is_practice: bool = False


def import_images(study: StudyFolder, source: Path, seed: int | None = None) -> Built:
    """Also writes the kind and the factors that it finds into study.toml."""
    if source.resolve().is_relative_to(study.stimuli.resolve()):
        raise UserError(f"{source} is inside the study's stimuli/, which this writes. Keep the originals elsewhere.")
    listed, remarks = _listed(source)
    factors = _factors([own for own in listed if not own.is_practice], remarks)
    trial_factors = {name: levels for name, levels in study.crossed.factors.items() if name in TRIAL_FACTORS}
    changes: dict[str, dict[str, object]] = {"stimuli": {"kind": "images"}, "factors": {**factors, **trial_factors}}
    changes["stimuli"] |= {} if seed is None else {"seed": seed}
    if not study.crossed.stimuli.is_imported:
        changes["stimuli"] |= {"seed_groups": None, "images_per_cell": None}
        # Dropping pixels suits noise, but makes a photograph's edges jagged.
        changes["display"] = {"interpolation": "linear"}
    text = with_changes(read_text(study.folder / SETTINGS_FILE), changes, study.folder)
    changed = replace(study, settings=settings_in(text, study.folder / SETTINGS_FILE))
    settings, practice = changed.crossed, sum(own.is_practice for own in listed)
    settings.require_bearable(len(listed) - practice)
    if settings.session.practice_trials > practice:
        raise UserError(
            f"practice_trials = {settings.session.practice_trials} needs as many images in {source / PRACTICE}, "
            f"which has {practice}."
        )
    needed = 2 * len(listed) * settings.stimuli.size_px**2
    require_room(study.folder, needed, plural(len(listed), "image"), "Make room, or lower size_px in study.toml.")
    with scratch_folder(study.folder) as staging:
        stimuli, tiles = _write(listed, factors, settings.stimuli.seed_groups[0], settings.stimuli.size_px, staging)
        write_sheet(staging / SHEET_NAME, tiles, columns=10)
        install(changed, staging, stimuli, settings.stimuli)
    study.change(changes)
    # With their numbers of images, a mistyped level stands out.
    sizes = {
        name: Counter(level_name(own.conditions[name]) for own in listed if not own.is_practice) for name in factors
    }
    found = "; ".join(
        f"{name}: {listing((f'{level} ({n})' for level, n in own.items()), MOST_LEVELS)}" for name, own in sizes.items()
    )
    remarks.append(f"The factors are now {found}." if found else "The images have no conditions.")
    return Built(stimuli, remarks, study.stimuli / SHEET_NAME)


def _listed(source: Path) -> tuple[list[Listed], list[str]]:
    paths = [path for path in find_images(source) if path.name != SHEET_NAME]
    practice = [Listed(path, {}, True) for path in paths if path.relative_to(source).parts[0].lower() == PRACTICE]
    paths = sorted(set(paths) - {own.path for own in practice})
    tables = [path for path in source.iterdir() if path.name.lower() in (CONDITIONS, "conditions.xlsx")]
    if tables:
        listed = _from_table(min(tables), paths)
        unlisted = [path.name for path in sorted(set(paths) - {own.path for own in listed})]
        return listed + practice, [f"Left out, since {min(tables).name} lacks them: {listing(unlisted)}."] * bool(
            unlisted
        )
    loose = [path.name for path in paths if path.parent == source]
    if 0 < len(loose) < len(paths):
        raise UserError(
            f"{source} has images both in subfolders and beside them ({listing(loose, 3)}). Move those into one."
        )
    return [
        Listed(path, {} if loose else {"category": path.relative_to(source).parts[0]}) for path in paths
    ] + practice, []


def _from_table(path: Path, images: list[Path]) -> list[Listed]:
    table = read_table(path, ["file"], fewest_known=1)
    table.require("file")
    by_name = Counter(image.name.casefold() for image in images)
    known = {image.name.casefold(): image for image in images if by_name[image.name.casefold()] == 1}
    known |= {image.relative_to(path.parent).as_posix().casefold(): image for image in images}
    columns: dict[str, list[str] | list[float]] = {}
    for name in [name for name in table.header if name not in ("file", "") and any(table.text(name))]:
        cells = [as_presence(name, cell) for cell in table.text(name)]
        numbers, labels = table.numbers(name, cells), list(map(as_label, cells))
        spelling = {label.casefold(): label for label in reversed(labels)}
        is_numeric = all(math.isfinite(number) or not label for number, label in zip(numbers, labels, strict=True))
        columns[name] = numbers if is_numeric else [spelling[label.casefold()] for label in labels]
    listed: dict[Path, Listed] = {}
    for row, (line, file) in enumerate(zip(table.lines, table.text("file"), strict=True)):
        image = known.get(file.replace("\\", "/").removeprefix("./").casefold())
        if image is None or image in listed:
            problem = "is listed twice" if image else f"is not one image in {path.parent}. Give its path from there"
            raise UserError(f"{path}, line {line}: '{file}' {problem}.")
        listed[image] = Listed(image, {name: cells[row] for name, cells in columns.items()})
    return list(listed.values())


def _factors(listed: list[Listed], remarks: list[str]) -> dict[str, list[Level]]:
    if not listed:
        raise UserError("There are no images to import, other than those for practice.")
    factors: dict[str, list[Level]] = {}
    for name in listed[0].conditions:
        lacking = [own.path.name for own in listed if not format_cell(own.conditions[name])]
        levels = sorted({own.conditions[name] for own in listed if own.path.name not in lacking})
        is_a_remark = len(levels) < 2 or len(lacking) > len(listed) / 2
        if name != "category" and (is_a_remark or len(levels) > min(MOST_LEVELS, max(2, len(listed) / 2))):
            remarks.append(
                f"{name} has {plural(len(levels), 'value')}, so it is kept in the manifest, and is no factor."
            )
        elif lacking:
            raise UserError(f"{CONDITIONS} gives no {name} for {listing(lacking, 3)}. Fill it in.")
        else:
            factors[name] = list(levels)
    return factors


def _write(
    listed: list[Listed], factors: dict[str, list[Level]], group: str, size_px: int, folder: Path
) -> tuple[list[Stimulus], list[Image.Image]]:
    (folder / "images").mkdir()
    stimuli, tiles, originals = [], list[Image.Image](), dict[str, Path]()
    for name, own in progress(zip(_names(listed), listed, strict=True), "Images", len(listed)):
        image = Image.fromarray(read_image(own.path))
        image.thumbnail((size_px, size_px), Image.Resampling.LANCZOS, reducing_gap=None)
        pixels = np.asarray(image)
        sha256 = pixel_sha256(pixels)
        if originals.setdefault(sha256, own.path) != own.path:
            raise UserError(f"{own.path} and {originals[sha256]} are the same image. Remove one.")
        image.save(folder / f"images/{name}.png", compress_level=1)
        conditions: Row = {"seed_group": PRACTICE_GROUP if own.is_practice else group}
        levels = {factor: own.conditions.get(factor, all_levels[0]) for factor, all_levels in factors.items()}
        others = {f"about_{key}": value for key, value in own.conditions.items() if key not in factors}
        notes: Row = {"original": own.path.name, "width_px": image.width, "height_px": image.height}
        stimuli.append(Stimulus(name, f"images/{name}.png", sha256, conditions | as_conditions(levels), notes | others))
        tiles += [tile(pixels, name)] if len(tiles) < MOST_ON_SHEET else []
    return stimuli, tiles


def _names(listed: list[Listed]) -> list[str]:
    """Each file's own, with its folder's or a number where two would be alike."""

    def safe(name: str) -> str:
        return re.sub(r"[^\w-]", "-", name)[:80].strip("-") or "image"

    stems = [safe(own.path.stem) for own in listed]
    for names in (stems, [safe(f"{own.path.parent.name}_{own.path.stem}") for own in listed]):
        if len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{number}-{stem}" for number, stem in enumerate(stems, start=1)]
