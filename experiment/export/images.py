"""Finds the images that the exported participants saw, and copies them into the export."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.folders import require_room
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.manifest import Stimulus, read_manifest
from pareidolab.formats.procedure import is_catch_image
from pareidolab.responses.pick import OTHER_SHA256, OTHER_STIMULUS
from pareidolab.sessions.session import Session
from pareidolab.study import StudyFolder
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress


def shown_images(study: StudyFolder, people: Sequence[Session], design: Design) -> dict[str, Stimulus]:
    """Returns each image that was shown, by its name. Raises a UserError if the study no longer has one of them."""
    available = {stimulus.name: stimulus for stimulus in read_manifest(study.manifest)}
    for name, pixels in _catch_images(study).items():
        checksum = pixel_sha256(pixels)
        available[name] = Stimulus(name, f"catch/{checksum[:12]}.png", checksum, {})
    columns = [("stimulus", "stimulus_sha256")]
    if design.response.shows_pairs:
        columns.append((OTHER_STIMULUS.name, OTHER_SHA256.name))
    shown = {}
    for part in [part for session in people for part in session.parts]:
        named = {
            pair for names, sums in columns for pair in zip(part[names].tolist(), part[sums].tolist(), strict=True)
        }
        for name, checksum in named:
            if checksum and (name not in available or available[name].sha256 != checksum):
                where = "under [[catch]]. Restore it" if is_catch_image(name) else "in stimuli/. Restore that folder"
                raise UserError(f"{part.source.name} showed a {name} that is not {where}.")
            if name in available:
                shown[name] = available[name]
    return shown


def _catch_images(study: StudyFolder) -> dict[str, Pixels]:
    listed = study.crossed.catch if study.design.catch_answers else []
    return {name: pixels for catch in listed for name, pixels in catch.images.items()}


def copy_images(study: StudyFolder, shown: Iterable[Stimulus], root: Path) -> None:
    images, of_catch_trials = sorted(shown, key=lambda image: image.name), _catch_images(study)
    stimuli = [image for image in images if image.name not in of_catch_trials]
    checked = in_parallel(lambda stimulus: stimulus.read(study.stimuli).size, stimuli)
    list(progress(checked, "Checking the images", len(stimuli)))
    size = sum((study.stimuli / stimulus.file).stat().st_size for stimulus in stimuli)
    require_room(root.parents[1], size, "The export", "Make room, or name another drive with --out.")
    for image in images:
        (target := root / "stimuli" / image.file).parent.mkdir(parents=True, exist_ok=True)
        if image.name in of_catch_trials:
            # The lab's own file may have metadata, such as where a photograph was taken.
            Image.fromarray(of_catch_trials[image.name]).save(target)
        else:
            shutil.copyfile(study.stimuli / image.file, target)
