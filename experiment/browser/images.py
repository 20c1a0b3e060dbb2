"""The image files that are sent to browsers, in online/images/, and the names under which a page gets them.

A file has the checked pixels and no metadata. Neither its name nor its size may reveal a right answer.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from PIL import Image

from pareidolab.experiment.plan import Plan, Trial
from pareidolab.files import write_atomically
from pareidolab.formats.images import Pixels, pixel_sha256
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.png import as_png
from pareidolab.formats.procedure import PHASE, is_catch_image
from pareidolab.provenance import digest
from pareidolab.responses.pick import OTHER_SHA256, OTHER_STIMULUS
from pareidolab.seeds import seeded_by
from pareidolab.stimuli.masks import scrambled
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress


@dataclass(frozen=True)
class Images:
    """A folder of images that are named by the checksum of their pixels. With masks, each image also has one mask.

    Images that `have_right_answers` are not compressed, because a face compresses differently from noise.
    """

    folder: Path
    with_masks: bool
    have_right_answers: bool

    def like(self, name: str) -> "Images":
        """Returns the images of the same kind as the one with this name. A catch trial always has a right answer."""
        return replace(self, have_right_answers=True) if is_catch_image(name) else self

    def path(self, sha256: str, of_mask: bool = False) -> Path:
        # A session that release 0.2.0 began may have only the compressed file.
        if self.have_right_answers and not self._has(sha256):
            return replace(self, have_right_answers=False).path(sha256, of_mask)
        return self._own_path(sha256, of_mask)

    def shape(self, sha256: str) -> tuple[int, int]:
        # These files have no orientation tag, so their first bytes give the size.
        with Image.open(self.path(sha256)) as image:
            return image.height, image.width

    def longest_side(self, stimuli: Sequence[Stimulus]) -> int:
        return max(max(self.shape(stimulus.sha256)) for stimulus in stimuli)

    def add_stimuli(self, stimuli: Sequence[Stimulus], folder: Path) -> None:
        """Checks every image in `folder` against its hash, and copies those that are not here yet."""
        # Of several files with the same pixels, only one is copied.
        lacking = {stimulus.sha256: stimulus for stimulus in stimuli if not self._has(stimulus.sha256)}

        def check_and_copy(stimulus: Stimulus) -> None:
            pixels = stimulus.read(folder)
            if lacking.get(stimulus.sha256) is stimulus:
                self._add(pixels)

        list(progress(in_parallel(check_and_copy, stimuli), "Preparing the images for the web", len(stimuli)))

    def add_own(self, images: Mapping[str, Pixels]) -> dict[str, str]:
        """Saves images that are not in the manifest, and returns their checksums by name."""
        return {name: self.like(name)._add(pixels) for name, pixels in images.items()}

    def _add(self, pixels: Pixels) -> str:
        sha256 = pixel_sha256(pixels)
        if not self._has(sha256):
            self._save(self._own_path(sha256), pixels)
            if self.with_masks:
                self._save(self._own_path(sha256, of_mask=True), scrambled(pixels, seeded_by("mask", sha256)))
        return sha256

    def _own_path(self, sha256: str, of_mask: bool = False) -> Path:
        name = f"{sha256}-mask" if of_mask else sha256
        return self.folder / (f"{name}-uncompressed.png" if self.have_right_answers else f"{name}.png")

    def _has(self, sha256: str) -> bool:
        return self._own_path(sha256).exists() and self._own_path(sha256, self.with_masks).exists()

    def _save(self, path: Path, pixels: Pixels) -> None:
        write_atomically(path, as_png(pixels, is_compressed=not self.have_right_answers))


@dataclass
class ImageNames:
    """Gives one participant's images meaningless names, which are made with `salt`.

    Where there are right answers, each showing has a new name, since images without a face may be shown more often.
    `sha256_of` has the checksums of the practice images. `files` collects the file behind each name that was given out.
    """

    images: Images
    plan: Plan
    stimuli: Sequence[Stimulus]
    sha256_of: Mapping[str, str]
    salt: str
    files: dict[str, Path] = field(default_factory=dict)

    def give_out(self, trial: Trial, of_masks: bool = False) -> list[str]:
        """Returns the names of a trial's images, or of their masks, from left to right."""
        if of_masks and not trial.timing.mask_s:
            return []
        return [self._give_out(trial, image, self._sha256(trial, image), of_masks) for image in trial.images]

    def give_out_ahead(self, possible: Sequence[Trial], count: int) -> list[str]:
        """Returns the names of the files that one adaptive trial may need, given what it can turn out to be.

        Other images make up the `count`, and the names are sorted. So they say nothing about this trial or the last.
        """
        sha256_of = {image: self._sha256(trial, image) for trial in possible for image in trial.images}
        first = int(digest(self.salt, "decoys", possible[0].planned["trial"]), 16)
        for index in range(first, first + count):
            if len(sha256_of) < count:
                decoy = self.stimuli[index % len(self.stimuli)]
                sha256_of.setdefault(decoy.name, decoy.sha256)
        kinds = [False, True] if self.images.with_masks else [False]
        return sorted(self._give_out(possible[0], *image, of_mask) for image in sha256_of.items() for of_mask in kinds)

    def is_first_of(self, trial: Trial, name: str) -> bool:
        """Returns whether this is the name of the trial's first image. For an item, the name must be empty."""
        if not trial.images:
            return not name
        # Release 0.2.0 gave every showing the name of the first.
        image = trial.images[0]
        return name in (self._name(trial, image, showing) for showing in (self._showing(trial, image), 0))

    def shape(self, trial: Trial) -> tuple[int, int]:
        """Returns the height and width of the image that a trial's clicks refer to, or zeros if it takes no clicks."""
        if not any(question.response.has_positions for question in trial.questions):
            return 0, 0
        return self.images.like(trial.stimulus).shape(self._sha256(trial, trial.stimulus))

    def _give_out(self, trial: Trial, image: str, sha256: str, of_mask: bool) -> str:
        name = self._name(trial, image, self._showing(trial, image), of_mask)
        if name not in self.files:
            self.files[name] = self.images.like(image).path(sha256, of_mask)
        return name

    def _name(self, trial: Trial, image: str, showing: int, of_mask: bool = False) -> str:
        # The phase is included, so that a face's name at test does not reveal that it was learned.
        name = digest(self.salt, trial.planned.get(PHASE.name), image, of_mask)
        return digest(name, self.salt, showing) if showing else name

    def _showing(self, trial: Trial, image: str) -> int:
        """Returns a number that tells this showing of the image from its others, or 0 if they may share a name."""
        if trial.is_practice:
            return 0
        number: int = trial.planned["trial"]
        if self.plan.adapt:
            return number
        return self._earlier_showings[number, image] if self.images.like(image).have_right_answers else 0

    @cached_property
    def _earlier_showings(self) -> dict[tuple[int, str], int]:
        # The trial's number would do too, but then the plans of a JATOS export could share no file.
        shown, earlier = Counter[tuple[object, str]](), {}
        for trial in self.plan.trials:
            for image in trial.images:
                in_its_phase = trial.planned.get(PHASE.name), image
                earlier[trial.planned["trial"], image] = shown[in_its_phase]
                shown[in_its_phase] += 1
        return earlier

    def _sha256(self, trial: Trial, image: str) -> str:
        column = OTHER_SHA256.name if image == trial.planned.get(OTHER_STIMULUS.name) else "stimulus_sha256"
        return str(trial.planned.get(column) or self.sha256_of[image])
