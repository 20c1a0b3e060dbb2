"""Counts as an observers × images array, and the bootstrap that resamples both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pareidolab.design import Factor

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

DRAWS = 2000


@dataclass(frozen=True)
class Panel:
    """`totals` and `showings` are (observers, images). Observers are ordered by their data, so that
    neither their names nor the order of files can move a bootstrap's numbers.

    A stratum is the images of one level in one seed group: those that were drawn as one sample.
    """

    factor: Factor
    names: list[str]
    levels: Values
    images: list[str]
    level_of_image: Indices
    stratum_of_image: Indices
    totals: Values
    showings: Values

    @classmethod
    def of(cls, trials: pd.DataFrame, factor: Factor) -> "Panel":
        """From trials with an `image` column. Where that is empty, images cannot be resampled."""
        image = trials["image"]
        if (image == "").any():
            trials = trials.sort_values([factor.name, "response"])
            alone = trials["participant"].nunique() == 1
            # One observer's trials stand in for images; several people's are pooled within each level.
            image = pd.Series([f"{i:07d}" if alone else "" for i in range(len(trials))], trials.index)
        by_image = trials.groupby([trials[factor.name], image])
        column, groups = by_image.ngroup().to_numpy(), by_image["seed_group"].max()
        levels, level_of_image = np.unique(groups.index.get_level_values(0), return_inverse=True)
        _, stratum = np.unique(pd.factorize(groups)[0] * len(levels) + level_of_image, return_inverse=True)
        row, names = pd.factorize(trials["participant"], sort=True)
        totals, showings = np.zeros((2, len(names), len(groups)))
        np.add.at(totals, (row, column), trials["response"].to_numpy())
        np.add.at(showings, (row, column), 1)
        order = sorted(range(len(names)), key=lambda i: (totals[i].tobytes(), showings[i].tobytes()))
        images = list(groups.index.get_level_values(1))
        return cls(factor, list(names[order]), levels, images, level_of_image, stratum, totals[order], showings[order])

    def rows(self, names: Sequence[str] | None = None) -> Indices:
        return np.flatnonzero([names is None or name in names for name in self.names])

    def image_means(self) -> Values:
        """(observers, images); NaN where an observer has no trial."""
        return ratio(self.totals, self.showings)

    def person_curves(self, image_weights: Values | None = None) -> Values:
        """Mean counts (draws, observers, levels) for weights (draws, images), or one draw as observed."""
        weights = np.ones((1, len(self.images))) if image_weights is None else image_weights
        at_level = [self.level_of_image == index for index in range(len(self.levels))]
        means = [
            ratio(weights[:, at] @ self.totals[:, at].T, weights[:, at] @ self.showings[:, at].T) for at in at_level
        ]
        return np.stack(means, axis=-1)

    def draw_images(self, rng: np.random.Generator, draws: int = DRAWS) -> Values:
        weights = np.empty((draws, len(self.images)))
        for stratum in np.unique(self.stratum_of_image):
            members = self.stratum_of_image == stratum
            weights[:, members] = bootstrap_weights(int(members.sum()), draws, rng)
        return weights


@dataclass(frozen=True)
class Resampled:
    """A group's mean curve (levels,), and its bootstrap draws (draws, levels).

    `gain` (draws,) is how much more each draw's people count, over all levels, than the observed ones.
    `df` (levels,) is the number of independent units, less one, behind the mean at each level.
    `dither` (draws,) is uniform from −1/2 to 1/2, for what lies between the tested levels.
    """

    factor: Factor
    levels: Values
    observed: Values
    draws: Values
    gain: Values
    df: Values
    observers: int
    dither: Values

    @property
    def positions(self) -> Values:
        return self.factor.position(self.levels)


def resample(panel: Panel, rows: Indices, image_weights: Values, rng: np.random.Generator) -> Resampled:
    """The mean of these observers' own means. Each of them must have every level."""
    observed = panel.person_curves()[0, rows]
    curves = panel.person_curves(image_weights)[:, rows]
    # Someone with few trials may have none of the images drawn at a level.
    curves = np.where(np.isnan(curves), observed, curves)
    people = bootstrap_weights(len(rows), len(image_weights), rng) / len(rows)
    gains = observed.mean(axis=1)
    seen = panel.showings[rows].any(axis=0)
    images = np.bincount(panel.level_of_image[seen], minlength=len(panel.levels))
    return Resampled(
        panel.factor,
        panel.levels,
        observed.mean(axis=0),
        np.einsum("do,dow->dw", people, curves),
        people @ gains / gains.mean() if gains.any() else np.ones(len(people)),
        np.where(images > 1, images, len(rows)) - 1.0,
        len(rows),
        rng.uniform(-0.5, 0.5, len(people)),
    )


def resample_all(panel: Panel, seed: int, draws: int = DRAWS) -> Resampled:
    rng = np.random.default_rng(seed)
    return resample(panel, panel.rows(), panel.draw_images(rng, draws), rng)


def bootstrap_weights(units: int, draws: int, rng: np.random.Generator) -> Values:
    """(draws, units), each row summing to `units`. Drawing n − 1 of n makes a mean's variance unbiased."""
    if units == 1:
        return np.ones((draws, 1))
    chosen = rng.integers(units, size=(draws, units - 1)) + units * np.arange(draws)[:, None]
    copies = np.bincount(chosen.ravel(), minlength=draws * units).reshape(draws, units)
    weights: Values = copies.astype(float) * (units / (units - 1))
    return weights


def ratio(numerator: Values, denominator: Values) -> Values:
    """NaN, without a warning, where the denominator is not positive."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    quotient: Values = np.divide(numerator, denominator, out=np.full(shape, np.nan), where=denominator > 0)
    return quotient


def interval(draws: Values) -> tuple[float, float]:
    """The 95% percentile interval."""
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)
