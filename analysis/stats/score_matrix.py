"""Scores as an array of observers by showings, and the bootstrap that resamples both people and images."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pareidolab.analysis.stats.incomplete.subsets import departures_from_group, picture_effects, subset_scale
from pareidolab.design import Factor

Values = NDArray[np.float64]
Indices = NDArray[np.intp]

DRAWS = 2000


@dataclass(frozen=True)
class ScoreMatrix:
    """The scores of some observers, summed over the repeats of each image.

    `totals` and `showings` are (observers, items), where an item is one image in one of the `cells`.

    Observers are ordered by their data, so that neither their names nor the order of files can move a number.
    A stratum is the images that were drawn as one sample: those of one cell and seed group. `groups` numbers the
    observers' groups. With them, images can be told apart even if each observer saw only one in a cell.
    `removed_departures` (observers, items) are those of the images' effects that `balanced` took out of the totals.
    """

    names: list[str]
    cells: pd.DataFrame
    images: list[str]
    cell_of_item: Indices
    image_of_item: Indices
    stratum_of_image: Indices
    totals: Values
    showings: Values
    groups: Indices | None = None
    removed_departures: Values | None = None

    @classmethod
    def of(cls, trials: pd.DataFrame, factors: Sequence[Factor], measure: str = "response") -> "ScoreMatrix":
        """Returns the matrix of some trials. If their column `image` is empty, images cannot be resampled."""
        names = [factor.name for factor in factors]
        cell = trials.groupby(names).ngroup().to_numpy() if names else np.zeros(len(trials), dtype=np.intp)
        cells = trials[names].iloc[np.unique(cell, return_index=True)[1]].reset_index(drop=True)
        scores = trials[measure].to_numpy(dtype=float)
        row, people = pd.factorize(trials["participant"], sort=True)
        image, images = pd.factorize(trials["image"], sort=True)
        if (images == "").any():
            # One observer's trials stand in for images; several people's are pooled within each cell.
            image = np.argsort(np.lexsort([scores, cell])) if len(people) == 1 else cell
            images = np.full(image.max() + 1, "")
        items, item = np.unique(cell * len(images) + image, return_inverse=True)
        cell_of_item, image_of_item = np.divmod(items, len(images))
        first_cell, seed_group = np.full(len(images), len(cells)), np.zeros(len(images), dtype=np.intp)
        np.minimum.at(first_cell, image_of_item, cell_of_item)
        np.maximum.at(seed_group, image, pd.factorize(trials["seed_group"], sort=True)[0])
        stratum = np.unique(seed_group * len(cells) + first_cell, return_inverse=True)[1]

        shape = len(people), len(items)
        flat_index = row * len(items) + item
        by_score = np.argsort(scores, kind="stable")
        totals = np.bincount(flat_index[by_score], scores[by_score], np.prod(shape)).reshape(shape).astype(float)
        showings = np.bincount(flat_index, minlength=np.prod(shape)).reshape(shape).astype(float)
        order = sorted(range(len(people)), key=lambda i: (totals[i].tobytes(), showings[i].tobytes()))
        return cls(
            list(people[order]),
            cells,
            list(images),
            cell_of_item,
            image_of_item,
            stratum,
            totals[order],
            showings[order],
        )

    def rows(self, names: Collection[str]) -> Indices:
        wanted = set(names)
        return np.flatnonzero([name in wanted for name in self.names])

    def subset(self, rows: Indices) -> "ScoreMatrix":
        """Returns the matrix of these observers, with only the images and cells that they saw."""
        seen = self.showings[rows].any(axis=0)
        cells, cell_of_item = np.unique(self.cell_of_item[seen], return_inverse=True)
        images, image_of_item = np.unique(self.image_of_item[seen], return_inverse=True)
        return replace(
            self,
            names=[self.names[row] for row in rows],
            cells=self.cells if len(cells) == len(self.cells) else self.cells.iloc[cells].reset_index(drop=True),
            images=[self.images[image] for image in images],
            cell_of_item=cell_of_item,
            image_of_item=image_of_item,
            stratum_of_image=np.unique(self.stratum_of_image[images], return_inverse=True)[1],
            totals=self.totals[rows][:, seen],
            showings=self.showings[rows][:, seen],
            groups=None if self.groups is None else self.groups[rows],
            removed_departures=None if self.removed_departures is None else self.removed_departures[rows][:, seen],
        )

    def by_cell(self, values: Values) -> Values:
        """Sums (..., items) to (..., cells). Items are in the order of their cells."""
        return np.add.reduceat(values, np.searchsorted(self.cell_of_item, np.arange(len(self.cells))), axis=-1)

    @cached_property
    def means(self) -> Values:
        """Each observer's mean in each cell (observers, cells). It is NaN where an observer has no trial."""
        return ratio(self.by_cell(self.totals), self.by_cell(self.showings))

    @cached_property
    def images_seen(self) -> Values:
        """The number of images that each observer saw in each cell (observers, cells)."""
        return self.by_cell((self.showings > 0).astype(float))

    @cached_property
    def has_one_image_each(self) -> NDArray[np.bool_]:
        """Says for each cell whether most observers saw only one image in it."""
        return np.asarray(np.median(self.images_seen, axis=0) == 1)

    @property
    def is_sparse(self) -> bool:
        """Whether the images' effects are known only from observers who each saw a few of them."""
        return self.removed_departures is not None or (self.groups is not None and bool(self.has_one_image_each.any()))

    @cached_property
    def departures(self) -> Values:
        """What each item adds to its observer's cell mean (observers, items). The squares sum to its variance."""
        at = self.cell_of_item
        excess = self.totals - self.showings * self.means[:, at]
        unbiased = np.sqrt(ratio(self.images_seen, self.images_seen - 1))
        departures = np.nan_to_num(excess * ratio(unbiased, self.by_cell(self.showings))[:, at])
        if len(self.names) == 1:
            return departures
        for items in self._samples:
            departures[:, items] *= subset_scale(self.showings[:, items] > 0)
        if self.groups is not None:
            for cell in np.flatnonzero(self.has_one_image_each):
                single, items = self.images_seen[:, cell] == 1, np.flatnonzero(at == cell)
                from_group = departures_from_group(self.totals[:, items], self.showings[:, items], self.groups)
                departures[np.ix_(single, items)] = from_group[single]
        return departures if self.removed_departures is None else departures + self.removed_departures

    @cached_property
    def _samples(self) -> list[Indices]:
        """The items of each cell and stratum."""
        sample = self.cell_of_item * len(self.images) + self.stratum_of_image[self.image_of_item]
        return [np.flatnonzero(sample == each) for each in np.unique(sample)]

    def balanced(self) -> "ScoreMatrix":
        """Returns the matrix as if each observer's subset of the images had been a typical one.

        Otherwise an image would count more in a mean because it happened to be shown more often.
        """
        assert self.groups is not None
        fitted = [
            (items, effects)
            for items in self._samples
            if (effects := picture_effects(self.totals[:, items], self.showings[:, items], self.groups)) is not None
        ]
        if not fitted:
            return self
        totals, removed = self.totals.copy(), np.zeros_like(self.totals)
        in_cell = self.by_cell(self.showings)
        for (items, effects), group in product(fitted, np.unique(self.groups)):
            rows = np.flatnonzero(self.groups == group)
            is_seen = self.showings[np.ix_(rows, items)].any(axis=0)
            if (count := int(is_seen.sum())) > 1:
                block, centred = np.ix_(rows, items[is_seen]), effects[is_seen] - effects[is_seen].mean()
                totals[block] -= self.showings[block] * centred
                share = np.mean(ratio(self.showings[block].sum(axis=1), in_cell[rows, self.cell_of_item[items[0]]]))
                removed[block] = np.nan_to_num(share) * centred / np.sqrt(count * (count - 1))
        return replace(self, totals=totals, removed_departures=removed)

    def averaging(self, factor: Factor) -> tuple[NDArray[np.generic], Values]:
        """Returns the factor's levels, and the weights (levels, cells) that average over the other factors."""
        level, levels = pd.factorize(self.cells[factor.name], sort=True)
        member = np.equal.outer(np.arange(len(levels)), level)
        return levels.to_numpy(), member / member.sum(axis=1, keepdims=True)

    def draw_images(self, rng: np.random.Generator, draws: int = DRAWS) -> Values:
        return stratified_weights(self.stratum_of_image, draws, rng)

    def draw_means(self, rows: Indices, image_weights: Values, rng: np.random.Generator) -> tuple[Values, Values]:
        """Returns the mean of each bootstrap sample of the observers (draws, cells).

        It also returns how highly each sample's observers score overall, relative to all of them (draws,).
        """
        people = bootstrap_weights(len(rows), len(image_weights), rng) / len(rows)
        drawn = np.empty((len(image_weights), len(self.cells)))
        totals, showings = self.totals[rows], self.showings[rows]
        item_weights, observed = image_weights[:, self.image_of_item], self.means[rows]
        # The items are in the order of their cells.
        starts = np.searchsorted(self.cell_of_item, np.arange(len(self.cells) + 1))
        for cell, (start, end) in enumerate(pairwise(starts.tolist())):
            weights = item_weights[:, start:end]
            sums, counts = weights @ totals[:, start:end].T, weights @ showings[:, start:end].T
            # Someone with few trials may have none of the images that were drawn, and then keeps their mean.
            if counts.all():
                means = np.divide(sums, counts, out=sums)
            else:
                means = np.where(counts > 0, ratio(sums, counts), observed[:, cell])
            drawn[:, cell] = np.einsum("do,do->d", people, means)
        gains = observed.mean(axis=1)
        return drawn, people @ gains / gains.mean() if gains.min() >= 0 and gains.any() else np.ones(len(people))


def stratified_weights(strata: Indices, draws: int, rng: np.random.Generator) -> Values:
    """Returns bootstrap weights (draws, units), with each stratum's units resampled among themselves."""
    weights = np.empty((draws, len(strata)))
    for stratum in np.unique(strata):
        members = strata == stratum
        weights[:, members] = bootstrap_weights(int(members.sum()), draws, rng)
    return weights


def bootstrap_weights(units: int, draws: int, rng: np.random.Generator) -> Values:
    """Returns how often each unit counts in each bootstrap sample (draws, units). Each row sums to `units`.

    A sample draws n − 1 of the n units, which makes the variance of a mean unbiased.
    """
    if units == 1:
        return np.ones((draws, 1))
    chosen = rng.integers(units, size=(draws, units - 1)) + units * np.arange(draws)[:, None]
    copies = np.bincount(chosen.ravel(), minlength=draws * units).reshape(draws, units)
    weights: Values = copies.astype(float) * (units / (units - 1))
    return weights


def ratio(numerator: Values, denominator: Values) -> Values:
    """Divides two arrays. Where the denominator is not positive, the result is NaN, without a warning."""
    shape = np.broadcast(numerator, denominator).shape
    quotient: Values = np.divide(numerator, denominator, out=np.full(shape, np.nan), where=denominator > 0)
    return quotient


def interval(draws: Values) -> tuple[float, float]:
    """Returns the 95% percentile interval of the bootstrap draws."""
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)
