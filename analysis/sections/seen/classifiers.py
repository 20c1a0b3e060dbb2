"""Turns trials and their images into the arrays from which classification images are computed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from PIL import Image

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.sections.seen.clicked import clicked_images
from pareidolab.analysis.stats import classification
from pareidolab.analysis.stats.classification import AROUND_A_CLICK, FEWEST_IMAGES, SIDE_PX, Classification, reduced
from pareidolab.analysis.stats.score_matrix import Indices, Values
from pareidolab.formats.images import Pixels
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

# The size at which a classification image is shown on the base image.
ON_BASE_PX = 128
NO_NOISE = 128


@dataclass(frozen=True)
class Classified:
    """A classification image. For pairs, `noise` is the mean picked noise and `base` the base image, both larger."""

    test: Classification
    noise: Values | None = None
    base: Values | None = None


class Classifier:
    """Makes the classification image of any selection of a study's trials. It reads each image only once."""

    # These complete the Method's sentences on how the image is computed, and on how the data are permuted.
    definition: str
    permutation: str

    def __init__(self, data: Answers, files: StimulusFiles) -> None:
        self.data, self.files = data, files
        self._seen: dict[str, Values] = {}

    def seen(self, images: Collection[str]) -> list[Values]:
        """Returns a small, smoothed copy of each image. Those that are new are read on all cores."""
        new = [image for image in dict.fromkeys(images) if image not in self._seen]
        self._seen |= zip(new, progress(in_parallel(self._see, new), "Reading the images", len(new)), strict=True)
        return [self._seen[image] for image in images]

    def _see(self, sha256: str) -> Values:
        raise NotImplementedError

    def classify(self, trials: pd.DataFrame, shuffles: int) -> Classified:
        raise NotImplementedError

    @property
    def rng(self) -> np.random.Generator:
        """A new generator for each test, so that no result depends on which others were computed."""
        return np.random.default_rng(self.data.seed)

    @cached_property
    def _picture_of(self) -> dict[str, str]:
        return self.files.pictures()

    def pictures(self, images: "pd.Index[str] | list[str]") -> Indices:
        """Returns a number for each image, which is the same for the versions of one picture."""
        return np.asarray(pd.factorize(np.array([self._picture_of.get(image, image) for image in images]))[0])


class YesNoClassifier(Classifier):
    definition = (
        "A classification image was the mean image that received a “yes” minus the mean image that received a “no”, "
        "computed within conditions."
    )
    permutation = "the answers were permuted among the images of each condition"

    def __init__(self, data: Answers, files: StimulusFiles) -> None:
        super().__init__(data, files)
        self._shapes: set[float] = set()

    def _see(self, sha256: str) -> Values:
        pixels = self.files.pixels(sha256)
        self._shapes.add(round(pixels.shape[0] / pixels.shape[1], 2))
        if len(self._shapes) > 1:
            raise Unsupported("the images differ in shape.")
        # Single precision halves the memory that tens of thousands of images need.
        return reduced(pixels, SIDE_PX, square=True).ravel().astype(np.float32)

    def classify(self, trials: pd.DataFrame, shuffles: int) -> Classified:
        factors = [factor.name for factor in self.data.design.stimulus_factors if factor.name in trials]
        cell = trials.groupby(["seed_group", *factors], dropna=False).ngroup()
        answers = trials[["participant", "image", "response"]].assign(cell=cell)
        shares = answers.groupby(["cell", "image", "participant"])["response"].mean()
        # Each participant's readiness to say yes is removed, because not everyone may have seen every image.
        departures = shares - shares.groupby(["cell", "participant"]).transform("mean")
        by_image = (departures + shares.groupby("cell").transform("mean")).groupby(["cell", "image"]).mean()
        cells, images = (by_image.index.get_level_values(name) for name in ("cell", "image"))
        pixels = np.array(self.seen(images))
        test = classification.from_answers(
            pixels, by_image.to_numpy(float), cells.to_numpy(), self.rng, shuffles, self.pictures(images)
        )
        return Classified(test)


class ClickClassifier(Classifier):
    definition = (
        f"A classification image was the mean of the square patches around the clicks, each {AROUND_A_CLICK:.0%} of "
        "the image's longer side across."
    )
    permutation = "the patches of each picture were given a random sign"

    def _see(self, sha256: str) -> Values:
        return reduced(self.files.pixels(sha256), round(SIDE_PX / AROUND_A_CLICK)).astype(np.float32)

    def classify(self, trials: pd.DataFrame, shuffles: int) -> Classified:
        clicked = {image.name: np.vstack(list(image.places.values())) for image in clicked_images(self.data, trials)}
        if len(clicked) < FEWEST_IMAGES and (trials["observer_kind"] == "machine").all():
            raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with a detection.")
        sums = np.array(list(map(classification.around, self.seen(clicked), clicked.values())))
        counts = np.array([len(places) for places in clicked.values()], dtype=float)
        return Classified(classification.from_clicks(sums, counts, self.rng, shuffles, self.pictures(list(clicked))))


class PairClassifier(Classifier):
    definition = "A classification image was the mean noise of the images that were picked."
    permutation = "the noise of each pair was given a random sign"

    def __init__(self, data: Answers, files: StimulusFiles) -> None:
        super().__init__(data, files)
        by_name = {image.name: image for image in files.images}
        self._plus = {image.sha256: image for image in files.images if image.partner}
        self._minus_of = {sha256: by_name[image.partner].sha256 for sha256, image in self._plus.items()}
        self._noise: dict[str, Pixels] = {}
        self._bases: dict[tuple[object, ...], Values] = {}

    def _pair(self, sha256: str) -> tuple[Values, Values]:
        plus, minus = (
            np.asarray(
                Image.fromarray(self.files.pixels(image)).convert("F").resize((ON_BASE_PX,) * 2, Image.Resampling.BOX)
            )
            for image in (sha256, self._minus_of[sha256])
        )
        return plus, minus

    def _see(self, sha256: str) -> Values:
        plus, minus = self._pair(sha256)
        self._noise[sha256] = np.rint(NO_NOISE + (plus - minus) / 2).clip(0, 255).astype(np.uint8)
        return reduced(self._noise[sha256], SIDE_PX, square=True).ravel().astype(np.float32)

    def _cell_of(self, sha256: str) -> tuple[object, ...]:
        return tuple(self._plus[sha256].conditions.values())

    def classify(self, trials: pd.DataFrame, shuffles: int) -> Classified:
        if not trials["image"].isin(self._plus).all():
            raise Unsupported("some of the pairs that were shown are not in the study's stimuli/.")
        votes = (2 * trials["response"] - 1).groupby(trials["image"])
        totals, counts = votes.sum(), votes.size().to_numpy(float)
        noise = np.array(self.seen(totals.index))
        test = classification.from_picks(
            noise, totals.to_numpy(float), counts, self.rng, shuffles, self.pictures(totals.index)
        )
        picked = sum(total * (self._noise[str(image)] - float(NO_NOISE)) for image, total in totals.items())
        for image in totals.index:
            if self._cell_of(image) not in self._bases:
                self._bases[self._cell_of(image)] = np.mean(self._pair(image), axis=0)
        cells = pd.Series([self._cell_of(image) for image in totals.index]).value_counts(normalize=True)
        base = sum(share * self._bases[cell] for cell, share in zip(cells.index, cells, strict=True))
        return Classified(test, np.asarray(picked) / counts.sum(), np.asarray(base))
