"""Moves a finished stimulus set into the study.

It refuses to change images that are in use, or to overwrite a file that the user put there.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from pareidolab.console import listing, plural
from pareidolab.design import level_name
from pareidolab.errors import UserError
from pareidolab.files import patiently, read_json
from pareidolab.formats.images import pixel_sha256, read_image
from pareidolab.formats.manifest import CLIPPED_SHARE, Stimulus, images_sha256, read_manifest, write_manifest
from pareidolab.sessions.locks import is_being_served
from pareidolab.sessions.reading.outline import Outline
from pareidolab.sessions.roster import roster_of
from pareidolab.sessions.session import Session
from pareidolab.settings.common import Section
from pareidolab.study import StudyFolder

JATOS_PACK_VERSION = 1


@dataclass(frozen=True, repr=False)
class BuiltStimuli:
    """What `Study.make_stimuli` returns. A notebook displays it as the contact sheet.

    Attributes:
        stimuli: The images that were written, each with its name and its conditions.
        remarks: Anything that you should know about these images, such as clipped pixels.
        contact_sheet: The path of the picture that gives an overview of them.
    """

    stimuli: list[Stimulus]
    remarks: list[str]
    contact_sheet: Path

    def __repr__(self) -> str:
        return "\n".join(
            [*self.remarks, f"Wrote {plural(len(self.stimuli), 'image')}. See them in {self.contact_sheet}"]
        )

    def _repr_png_(self) -> bytes:
        return self.contact_sheet.read_bytes()


def about_clipping(stimuli: Sequence[Stimulus]) -> list[str]:
    shares = [float(stimulus.notes.get(CLIPPED_SHARE, 0)) for stimulus in stimuli]
    if not any(shares):
        return []
    mean, most = (f"{share:.3%}" if share >= 1e-5 else "less than 0.001%" for share in (fmean(shares), max(shares)))
    return [
        f"Some pixels were beyond black or white, and were clipped: {mean} of an image on average, and "
        f"{most} at most. Clipping lowers the contrast, but hardly at all if it is below 1%."
    ]


def install(study: StudyFolder, staging: Path, stimuli: Sequence[Stimulus], made_with: Section) -> None:
    """Moves the files in `staging` into the study's stimuli/, and writes their manifest.

    `made_with` is the [stimuli] section that made the images. If it has a new seed, the seed is saved in study.toml.
    """
    previous: list[Stimulus] = []
    # A damaged manifest must not block the command that repairs it.
    with suppress(UserError):
        previous = read_manifest(study.manifest)
    _refuse_changes_to_used(study, previous, stimuli)
    _refuse_to_replace_other_files(study, previous, stimuli)
    for old in {stimulus.file for stimulus in previous} - {stimulus.file for stimulus in stimuli}:
        patiently(partial((study.stimuli / old).unlink, missing_ok=True))
    for folder, _, files in os.walk(staging):
        target = study.stimuli / Path(folder).relative_to(staging)
        target.mkdir(parents=True, exist_ok=True)
        for file in files:
            patiently(partial(os.replace, f"{folder}/{file}", f"{target}/{file}"))
    settings = study.settings.model_copy(update={"stimuli": made_with})
    numbers = study.unusual_numbers_of_images()
    write_manifest(
        study.manifest, stimuli, settings.stimulus_record() | ({"images_in_cells": numbers} if numbers else {})
    )
    if settings.stimuli.seed != study.settings.stimuli.seed:
        study.change({"stimuli": {"seed": settings.stimuli.seed}})


def _refuse_to_replace_other_files(
    study: StudyFolder, previous: Sequence[Stimulus], stimuli: Sequence[Stimulus]
) -> None:
    """Refuses to overwrite a file that the manifest does not list, unless it already holds the new image."""
    in_manifest = {stimulus.file.casefold() for stimulus in previous}

    def is_the_users(stimulus: Stimulus) -> bool:
        path = study.stimuli / stimulus.file
        if stimulus.file.casefold() in in_manifest or not path.exists():
            return False
        with suppress(UserError):
            return pixel_sha256(read_image(path)) != stimulus.sha256
        return True

    users_files = [stimulus.file for stimulus in stimuli if is_the_users(stimulus)]
    if users_files:
        raise UserError(
            f"{study.stimuli} has {listing(users_files, 3)}, which is not in its manifest and would be overwritten. "
            "Nothing was changed. Move it out of that folder, or delete it."
        )


def _refuse_changes_to_used(study: StudyFolder, previous: Sequence[Stimulus], stimuli: Sequence[Stimulus]) -> None:
    """Refuses to change or remove an image that a running server, a JATOS export or a session uses."""
    new = {stimulus.name: stimulus for stimulus in stimuli}
    known = {*new, *(stimulus.name for stimulus in previous)}
    if previous and images_sha256(previous) != images_sha256(stimuli) and is_being_served(study.sessions):
        raise UserError(
            "This would change the images while `pareidolab serve` is showing them to participants. Stop the server "
            "first, or restore the [stimuli] settings and seed."
        )
    for pack, packed in _jatos_exports(study):
        changed = [image.name for image in packed if not _is_unchanged(new.get(image.name), image)]
        if changed:
            raise UserError(
                f"This would change or remove images that a JATOS export uses, such as {changed[0]}.\nRestore the "
                "[stimuli] settings and seed, or start a new study. If nobody has taken part in that export, and "
                f"nobody will, delete {pack}."
            )
    roster = roster_of([study.sessions, study.pilots], study.design)
    if roster.problems and any(not _is_unchanged(new.get(old.name), old) for old in previous):
        raise UserError(f"This would change stimuli, and one of the sessions cannot be read: {roster.problems[0]}")
    affected, examples = [], []
    for session in roster.sessions:
        used = [image for image in _used_by(session) if image.name in known]
        changed = [image.name for image in used if not _is_unchanged(new.get(image.name), image)]
        if changed:
            affected.append(session.home.relative_to(study.folder).as_posix())
            examples += changed
    if affected:
        raise UserError(
            f"This would change or remove stimuli that were used in {listing(affected, 3)}, such as {min(examples)}. "
            "That includes giving an image other conditions.\nRestore the [stimuli] settings, the seed and your own "
            "images, start a new study, or move any test sessions out of sessions/."
        )


def _is_unchanged(new: Stimulus | None, used: Stimulus) -> bool:
    """Returns whether the new stimulus has the pixels of the used one, and agrees on their shared conditions."""
    if new is None or new.sha256 != used.sha256:
        return False
    shared = used.conditions.keys() & new.conditions.keys()
    return all(level_name(used.conditions[name]) == level_name(new.conditions[name]) for name in shared)


def _used_by(session: Session) -> Iterator[Stimulus]:
    """Yields each image that the session has scheduled or, if its plan is not known, has shown."""
    outline = session.outline
    if not outline.images:
        shown = (zip(part["stimulus"], part["stimulus_sha256"], strict=True) for part in session.parts)
        outline = Outline(frozenset(image for images in shown for image in images if image[1]))
    for name, checksum, *levels in outline.images:
        yield Stimulus(name, "", checksum, dict(zip(outline.factors, levels, strict=True)))
    for name, checksum in outline.second_images:
        yield Stimulus(name, "", checksum, {})


def _jatos_exports(study: StudyFolder) -> Iterator[tuple[Path, list[Stimulus]]]:
    """Yields the file that describes each JATOS export, with the stimuli that the export contains."""
    for path in sorted(study.folder.glob("online/jatos/*.json")):
        yield path, [Stimulus(**image) for image in read_json(path, JATOS_PACK_VERSION, "stimuli")["stimuli"]]
