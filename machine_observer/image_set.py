"""The images that a model is to view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.folders import LITTER
from pareidolab.formats.images import IMAGE_SUFFIXES, Pixels, files_in, find_images, read_image
from pareidolab.formats.manifest import PRACTICE_GROUP, Stimulus, read_manifest, read_manifest_record
from pareidolab.stimuli.contact_sheet import CONTACT_SHEET_NAME
from pareidolab.study import StudyFolder


@dataclass(frozen=True)
class ImageSet:
    """A stimulus with an empty hash is taken as it is found. `skipped` names files that are no images."""

    stimuli: Sequence[Stimulus]
    read: Callable[[Stimulus], Pixels]
    skipped: Sequence[str] = ()
    are_generated: bool = False

    @classmethod
    def of_study(cls, study: StudyFolder) -> "ImageSet":
        stimuli = [own for own in study.current_stimuli() if own.conditions.get("seed_group") != PRACTICE_GROUP]
        return cls(
            stimuli, lambda stimulus: stimulus.read(study.stimuli), are_generated=_holds_generated(study.stimuli)
        )

    @classmethod
    def of_folder(cls, folder: Path) -> "ImageSet":
        """Any images, under their file names. A study's own images keep their conditions."""
        names = [p.relative_to(folder).as_posix() for p in find_images(folder) if p.name != CONTACT_SHEET_NAME]
        if not names:
            raise UserError(f"{folder} holds no images but a contact sheet.")
        homes = [home for home in (folder, folder.resolve().parent) if (home / "manifest.json").is_file()]
        known = {
            (home / stimulus.file).resolve(): stimulus
            for home in homes
            for stimulus in read_manifest(home / "manifest.csv")
        }
        unknown = Stimulus("", "", "", {})
        found = [known.get((folder / name).resolve(), unknown) for name in names]
        stimuli = [Stimulus(n, n, s.sha256, s.conditions) for n, s in zip(names, found, strict=True)]
        others = [path for path in files_in(folder) if path.suffix.lower() not in IMAGE_SUFFIXES]

        def read(stimulus: Stimulus) -> Pixels:
            return stimulus.read(folder) if stimulus.sha256 else read_image(folder / stimulus.file)

        skipped = [path.name for path in others if path.stem != "manifest" and path.name not in LITTER]
        return cls(stimuli, read, skipped, unknown not in found and _holds_generated(homes[0]))


def _holds_generated(folder: Path) -> bool:
    stimuli = read_manifest_record(folder / "manifest.csv")["settings"]["stimuli"]
    return stimuli.get("kind") not in (None, "images")
