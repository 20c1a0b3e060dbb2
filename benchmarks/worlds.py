"""Two generative models of counting, with known truths, for the calibration benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from pareidolab.analysis.papers.hamilton.gaussian_model import log_acceptance
from pareidolab.analysis.stats.score_matrix import ScoreMatrix
from pareidolab.design import Factor

AXIS = Factor(name="level", scale="log")
CAP = 9
FINE = np.linspace(-12, 12, 961)
GAUSSIAN_MODEL = log_acceptance(15 * 2**FINE, 10, 0.2)


def bump(below, above, floor=0.08):
    return lambda x: floor + (1 - floor) * np.exp(-0.5 * (x / np.where(x < 0, below, above)) ** 2)


# Each is a function of the octaves from its peak.
PEAKED = {
    "log-Gaussian": bump(1.7, 1.7),
    "lopsided": bump(2, 1),
    "narrow": bump(0.6, 0.6),
    "narrow and lopsided": bump(0.8, 0.4),
    "heavy tails": lambda x: 1 / (1 + (x / 1.5) ** 2),
    "slow rise, steep fall": lambda x: 0.1 + 0.9 * np.exp(x * 0.7 + 1 - np.exp(x * 0.7)),
    "the paper's Gaussian model": lambda x: np.interp(x, FINE, np.exp(GAUSSIAN_MODEL - GAUSSIAN_MODEL.max())),
}
PEAKLESS = {
    "flat": lambda x: np.full_like(x, 0.6),
    "rising": lambda x: np.clip(0.7 + 0.1 * x, 0.05, None),
    "rising to a plateau": lambda x: 0.05 + 0.95 / (1 + np.exp(-2 * (x + 3))),
    "falling from a plateau": lambda x: 0.05 + 0.95 / (1 + np.exp(2 * (x - 1))),
}
TWO_BUMPS = lambda x: np.maximum(bump(0.8, 0.8)(x + 2), 0.8 * bump(0.8, 0.8)(x - 2))  # noqa: E731
USUAL = bump(2, 1.4)


@dataclass(frozen=True)
class World:
    """'binomial' is the product's own simulated people. 'overdispersed' shares no noise model with them: its counts
    are negative binomial and about half zeros, and each person has a taste in images."""

    noise: str = "overdispersed"
    shape: Callable = USUAL
    peak: float = 3.5
    step: float = 1.0
    image_sd: float = 0.3
    images: int = 10
    repetitions: int = 3
    gain: float = 1.0
    peak_sd: float = 0.4

    @property
    def octaves(self):
        return np.arange(-1, 7.001, self.step)

    @property
    def person(self):
        """The median gain, its log SD, and the log SD of a person's taste for an image."""
        return (3.2 * self.gain, 0.6, 0.0) if self.noise == "binomial" else (1.3 * self.gain, 0.7, 0.3)

    def image_effects(self, rng):
        return rng.lognormal(-(self.image_sd**2) / 2, self.image_sd, (len(self.octaves), self.images))

    def expected(self, effects, rng):
        """One new person's mean count (levels, images)."""
        median, gain_sd, taste_sd = self.person
        curve = self.shape(self.octaves - self.peak - rng.normal(0, self.peak_sd))[:, None]
        return median * rng.lognormal(0, gain_sd) * curve * effects * rng.lognormal(0, taste_sd, effects.shape)

    def counts(self, mean, rng):
        """(repetitions, *mean.shape)."""
        mean = np.broadcast_to(mean, (self.repetitions, *mean.shape))
        if self.noise == "binomial":
            chances = np.maximum(np.ceil(mean / 0.6), 1).astype(int)
            return np.minimum(rng.binomial(chances, mean / chances), CAP)
        return np.minimum(rng.negative_binomial(5, 5 / (5 + mean)), CAP)

    def true_peak(self):
        """Where the population's expected count is highest, by quadrature. The cap is a rising function of the mean."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        median, gain_sd, taste_sd = self.person
        gains = median * np.exp(np.hypot(np.hypot(gain_sd, taste_sd), self.image_sd) * nodes - self.image_sd**2 / 2)
        means = np.geomspace(1e-3, 1e3, 200)
        capped = stats.nbinom.sf(np.arange(CAP)[:, None], 5, 5 / (5 + means)).sum(axis=0)
        capped = np.minimum(means, CAP) if self.noise == "binomial" else capped
        octaves = np.linspace(-1.5, 1.5, 601)
        own = self.shape(octaves[:, None] - self.peak_sd * nodes)[..., None] * gains
        return self.peak + octaves[(np.interp(own, means, capped) @ weights @ weights).argmax()]


def simulate(groups, people, rng, own_images=False):
    """A matrix of `people` for each world in `groups`, and each row's group. There are two sets of images."""
    world = groups[0]
    sets = [world.image_effects(rng) for _ in range(max(2, len(groups) * own_images))]
    levels, images = sets[0].shape
    totals, showings = np.zeros((2, len(groups) * people, levels, len(sets), images))
    group = np.repeat(np.arange(len(groups)), people)
    for row, own in enumerate(group):
        seen = own if own_images else row % 2
        totals[row, :, seen] = groups[own].counts(groups[own].expected(sets[seen], rng), rng).sum(axis=0)
        showings[row, :, seen] = world.repetitions
    items = np.arange(totals[0].size)
    cells = pd.DataFrame({AXIS.name: 2**world.octaves})
    matrix = ScoreMatrix(
        [f"p{row}" for row in range(len(group))],
        cells,
        list(map(str, items)),
        items // (len(sets) * images),
        items,
        items // images,
        totals.reshape(len(group), -1),
        showings.reshape(len(group), -1),
    )
    return matrix, group


def shifted(world, octaves):
    return replace(world, peak=world.peak + octaves)
