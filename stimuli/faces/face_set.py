"""Imports the photographs of a recognition study. It aligns, crops and masks them, and divides them into six sets."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.folders import require_room, scratch_folder
from pareidolab.formats.images import Pixels, pixel_sha256, read_image, read_unconverted
from pareidolab.formats.manifest import ALIGNED, Stimulus
from pareidolab.formats.png import as_png
from pareidolab.formats.recognition import VIEWS
from pareidolab.seeds import lot
from pareidolab.settings.reading import with_options
from pareidolab.settings.recognition import FaceSettings
from pareidolab.stimuli.already_shown import shown_stimuli
from pareidolab.stimuli.contact_sheet import CONTACT_SHEET_NAME, tile, write_contact_sheet
from pareidolab.stimuli.faces.alignment import (
    WORK_PX,
    Photograph,
    Placement,
    align,
    offset_of_edges,
    offset_of_face,
    padded,
    skin_levels,
    typical_shift,
)
from pareidolab.stimuli.faces.face_sources import Faces, find_faces
from pareidolab.stimuli.image_import import MOST_PHOTOGRAPHS_AT_ONCE
from pareidolab.stimuli.install import BuiltStimuli, install
from pareidolab.study import StudyFolder
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

MOST_IDENTITIES = 1000
FACE_SETS = 6
# If the typical shift is below this fraction of the image, as for rendered heads, the images are not moved or cropped.
ALREADY_ALIGNED = 0.015
OVAL_RADII = (0.42, 0.49)
MASK_GREY = 128

Reader = Callable[[Path], Pixels]


def import_faces(study: StudyFolder, source: Path | None = None, seed: int | None = None) -> BuiltStimuli:
    """Imports the faces in `source` into the study, and returns what was written.

    If there are more identities than the study needs, the rest are imported as spares. Only the recognition model uses
    the spares. A `seed` replaces the seed in study.toml.
    """
    settings = with_options(study.recognition.stimuli, seed=seed)
    if source is None:
        raise UserError("A recognition study needs photographs. Name their folder with --from.")
    if source.resolve().is_relative_to(study.stimuli.resolve()):
        raise UserError(
            f"{source} is inside the study's stimuli/, which this command overwrites. Keep the originals elsewhere."
        )
    faces, lacking = _complete_faces(find_faces(source, settings.side), source, settings.identities)
    chosen = sorted(faces, key=lambda identity: lot(f"{settings.seed}/{identity}"))[: settings.identities]
    face_sets = {identity: str(position % FACE_SETS + 1) for position, identity in enumerate(chosen)}
    # As PNG, a photograph takes about two thirds of its pixels' bytes.
    needed = len(faces) * len(VIEWS) * settings.size_px**2 * (1 if settings.grey else 3) * 2 / 3
    require_room(study.folder, needed, "The faces", "Make room, or lower size_px in study.toml.")
    with scratch_folder(study.folder) as staging:
        shown = set(shown_stimuli(study.folder).values())
        # A set that was imported without its colour profiles, and has been shown like that, keeps its pixels.
        readers = [read_unconverted, read_image] if shown else [read_image]
        for read in readers:
            placements = _placements(faces, settings, read)
            stimuli = _write(faces, face_sets, placements, settings, read, staging)
            if shown <= {stimulus.sha256 for stimulus in stimuli}:
                break
        install(study, staging, stimuli, settings)
    remarks = ["The faces were aligned and cropped." if placements else "The faces were kept in their frames."]
    if lacking:
        remarks.append(f"Left out: {listing(lacking, 50)}.")
    return BuiltStimuli(stimuli, remarks, study.stimuli / CONTACT_SHEET_NAME)


def _write(
    faces: Faces,
    face_sets: Mapping[str, str],
    placements: Mapping[str, Sequence[Placement]] | None,
    settings: FaceSettings,
    read: Reader,
    folder: Path,
) -> list[Stimulus]:
    """Saves every view of every face and a contact sheet in `folder`, and returns the manifest's entries."""
    identities, stems = list(faces), _file_stems(list(faces))
    for view in VIEWS:
        (folder / view).mkdir(exist_ok=True)

    def save(index: int, view: str) -> tuple[Stimulus, Image.Image]:
        identity, name = identities[index], f"{stems[index]}_{view}"
        placement = placements[view][index] if placements else None
        pixels = _finished(_square(read(faces[identity][view])), placement, settings)
        (folder / view / f"{name}.png").write_bytes(as_png(pixels))
        conditions = {"identity": identity, "view": view, "face_set": face_sets.get(identity, "")}
        notes = {"mean": float(pixels.mean()), "rms_contrast": float(pixels.std() / max(pixels.mean(), 1e-9))}
        notes[ALIGNED] = int(placement is not None)
        stimulus = Stimulus(name, f"{view}/{name}.png", pixel_sha256(pixels), conditions, notes)
        return stimulus, tile(pixels, name + ("" if identity in face_sets else " (spare)"))

    images = list(product(range(len(faces)), VIEWS))
    saved = in_parallel(lambda image: save(*image), images, most_threads=MOST_PHOTOGRAPHS_AT_ONCE)
    stimuli, tiles = zip(*progress(saved, "Saving the faces", len(images)), strict=True)
    write_contact_sheet(folder / CONTACT_SHEET_NAME, tiles, columns=4 * len(VIEWS))
    return list(stimuli)


def _complete_faces(found: Faces, source: Path, needed: int) -> tuple[Faces, list[str]]:
    """Returns the identities that have all three views, and a description of each identity that does not."""
    complete: Faces = {}
    lacking = []
    for identity, views in found.items():
        present = {view: path for view, path in views.items() if path.is_file()}
        if len(present) == len(VIEWS):
            complete[identity] = present
        else:
            missing = [view for view in VIEWS if view not in present]
            lacking.append(f"{identity} (no {' or '.join(missing)} view)")
    if len(complete) < needed:
        raise UserError(
            f"{source} has {len(complete)} identities with all three views, and the study needs {needed}. "
            "Add faces, or lower stimuli.identities." + (f"\nIncomplete: {listing(lacking, 12)}." if lacking else "")
        )
    if len(complete) > MOST_IDENTITIES:
        raise UserError(
            f"{source} has more than the limit of {MOST_IDENTITIES:,} identities. List fewer in a manifest."
        )
    return complete, lacking


def _file_stems(identities: Sequence[str]) -> list[str]:
    """Returns a safe file name for each identity. The names are numbered if two would otherwise be the same."""
    stems = [re.sub(r"[^\w-]", "-", identity)[:60].strip("-") or "face" for identity in identities]
    distinct = len({stem.casefold() for stem in stems}) == len(stems)
    return stems if distinct else [f"{number}-{stem}" for number, stem in enumerate(stems, start=1)]


def _square(pixels: Pixels) -> Image.Image:
    image = Image.fromarray(pixels)
    return ImageOps.fit(image, (min(image.size),) * 2, Image.Resampling.NEAREST)


def _placements(faces: Faces, settings: FaceSettings, read: Reader) -> Mapping[str, Sequence[Placement]] | None:
    """Returns the placement of each face in each view, or None if the images keep their original framing."""
    if settings.framing == "keep":
        return None

    def prepared(path: Path) -> Photograph:
        return Photograph(_square(read(path)).convert("L").resize((2 * WORK_PX,) * 2))

    placements, shifts, aligned = {}, [], {}
    for view in VIEWS:
        loaded = in_parallel(prepared, [views[view] for views in faces.values()], most_threads=MOST_PHOTOGRAPHS_AT_ONCE)
        photographs = list(progress(loaded, f"Aligning the {view.replace('_', '-')} views", len(faces)))
        placed = align(photographs)
        aligned[view] = np.array(list(map(Photograph.cut, photographs, placed)))
        if settings.centre_on == "face":
            offset = offset_of_face(aligned[view], skin_levels(aligned[VIEWS[0]]))
        else:
            offset = offset_of_edges(aligned[view])
        placements[view] = [replace(each, x=each.x + each.side * offset) for each in placed]
        shifts.append(typical_shift(placed))
    is_aligned = settings.framing == "auto" and max(shifts) < ALREADY_ALIGNED
    return None if is_aligned else placements


def _finished(square: Image.Image, placement: Placement | None, settings: FaceSettings) -> Pixels:
    """Returns the stimulus made from a square photograph: cropped, resized and, if asked for, grey and masked."""
    square = square.convert("L") if settings.grey else square
    if placement:
        pixels = np.array(placement.cut(padded(square), settings.size_px, settings.crop_share))
    else:
        pixels = np.array(Placement().cut(padded(square), settings.size_px))
    if settings.mask == "oval":
        x, y = np.meshgrid(*(np.linspace(-0.5, 0.5, settings.size_px) / radius for radius in OVAL_RADII))
        inside = np.clip((1 - np.hypot(x, y)) / 0.04, 0, 1)
        if pixels.ndim == 3:
            inside = inside[..., None]
        pixels = np.rint(MASK_GREY + inside * (pixels.astype(float) - MASK_GREY)).astype(np.uint8)
    return pixels
