"""The sampling variance of a weighted sum of people's scores, when both people and images are samples.

It is the variance over people, plus that over images, less the part that both contain: the quasi-F of Clark (1973),
in the form of two-way clustered errors (Cameron, Gelbach and Miller 2011). Images that two groups share cancel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pareidolab.analysis.stats.score_matrix import Indices, ScoreMatrix, Values, ratio

TINY = 1e-24
MOST_DF = 1e6


@dataclass(frozen=True)
class Scores:
    """`values` is (people, measures), and `by_image` (people, images, measures) is what each image adds to it.

    `is_sparse` says that each person saw only a few of the images.
    """

    values: Values
    by_image: Values
    stratum_of_image: Indices
    is_sparse: bool = False

    @classmethod
    def linear(cls, matrix: ScoreMatrix, weights: Values) -> "Scores":
        """Returns scores that are sums of each participant's cell means, with `weights` (measures, cells)."""
        return cls.near(matrix, matrix.means @ weights.T, weights[None])

    @classmethod
    def near(cls, matrix: ScoreMatrix, values: Values, slopes: Values) -> "Scores":
        """Returns scores for a smooth function of the cell means, from its `slopes` (people or 1, measures, cells)."""
        order = np.argsort(matrix.image_of_item, kind="stable")
        by_item = matrix.departures[:, order, None] * slopes.swapaxes(1, 2)[:, matrix.cell_of_item[order]]
        if len(order) > len(matrix.images):
            starts = np.searchsorted(matrix.image_of_item[order], np.arange(len(matrix.images)))
            by_item = np.add.reduceat(by_item, starts, axis=1)
        return cls(values, by_item, matrix.stratum_of_image, matrix.is_sparse)

    def of(self, people: Indices | NDArray[np.bool_]) -> "Scores":
        if people.dtype == bool and people.all():
            return self
        return Scores(self.values[people], self.by_image[people], self.stratum_of_image, self.is_sparse)


@dataclass(frozen=True)
class Predictors:
    """A regression over people, with `matrix` (people, terms). As in Welch's test, variances may differ."""

    matrix: Values

    @classmethod
    def of_groups(cls, group: Indices) -> "Predictors":
        return cls(np.eye(group.max() + 1)[group])

    @cached_property
    def solver(self) -> Values:
        """(terms, people): the weights that give each coefficient."""
        return np.asarray(np.linalg.pinv(self.matrix), dtype=float)

    @cached_property
    def freedom(self) -> Values:
        """One minus each participant's leverage. It is 0 in a group of one, such as a model."""
        return np.asarray(np.round(1 - np.einsum("pt,tp->p", self.matrix, self.solver), 10))

    def residuals(self, values: Values) -> Values:
        if not self.freedom.any():
            return np.zeros_like(values)
        return np.asarray(values - np.tensordot(self.matrix, np.tensordot(self.solver, values, 1), 1))

    def df_of(self, weights: Values) -> float:
        """Returns the degrees of freedom of these weighted sums (rows, people), after Bell and McCaffrey (2002)."""
        squares = np.nan_to_num(ratio(np.sum(weights**2, axis=0), self.freedom))
        if not squares.any():
            return np.inf
        # These are the trace and the squared norm of the residual-making matrix, without building that matrix.
        projected = (self.solver * squares) @ self.matrix
        norm = np.sum(squares**2 * (2 * self.freedom - 1)) + np.sum(projected * projected.T)
        return float((squares @ self.freedom) ** 2 / norm)


@dataclass(frozen=True)
class Spread:
    """Covariances (measures, measures) over people, over images, and the `overlap` that is in both."""

    people: Values
    images: Values
    overlap: Values
    people_df: float
    image_df: float
    # What chance adds to the sum of each covariance's squared entries.
    people_noise: float
    image_noise: float
    is_sparse: bool

    @classmethod
    def of(cls, scores: Scores, predictors: Predictors, weights: Values) -> "Spread":
        """Returns the covariances of the scores' sums with these `weights` (rows, people), added over the rows."""
        root = np.sqrt(np.nan_to_num(ratio(np.sum(weights**2, axis=0), predictors.freedom)))
        residuals = predictors.residuals(scores.values) * root[:, None]
        image_residuals = predictors.residuals(scores.by_image) * root[:, None, None]
        shared: Values = np.einsum("rp,pim->rim", weights, scores.by_image, optimize=True)
        squares, strata = np.sum(shared**2, axis=(0, 2)), scores.stratum_of_image
        sizes, sums = np.bincount(strata).astype(float), np.bincount(strata, squares)
        # Each stratum's variance squared, from products of different images, so that one odd image does not inflate it.
        squared = np.nan_to_num(ratio((sums**2 - np.bincount(strata, squares**2)) * sizes, sizes - 1))
        scatter = np.nansum(ratio(squared, sizes - 1))
        most_df = np.sum((sizes - 1)[sums > TINY]) * len(weights) or np.inf
        if scatter > TINY:
            image_df = min(most_df, np.sum(sums) ** 2 / scatter)
        else:
            image_df = min(most_df, 1.0 if sums.sum() > TINY else np.inf)
        people_df = predictors.df_of(weights)
        fourth_powers, all_squares = np.sum(np.sum(residuals**2, axis=1) ** 2), np.sum(_products(residuals) ** 2)
        people_noise = (len(root) * fourth_powers - all_squares) / (len(root) - 2) if len(root) > 2 else 0.0
        return cls(
            people=_products(residuals),
            images=_products(shared),
            overlap=_products(image_residuals),
            people_df=people_df,
            image_df=float(image_df),
            people_noise=float(people_noise),
            image_noise=float(np.sum(sums**2 - squared)),
            is_sparse=scores.is_sparse,
        )

    def of_sum(self, part: Callable[[Values], Values], people_df: float, image_df: float) -> tuple[Values, Values]:
        """Returns the total variance and its degrees of freedom. `part` picks the variance from each covariance."""
        people, images, overlap = part(self.people), part(self.images), part(self.overlap)
        # The difference can come out far too low by chance, and the variance over images alone is a lower bound.
        variance = np.maximum(people + images - overlap, images / 2)
        scatter = people**2 / people_df + (images - overlap) ** 2 / image_df
        if self.is_sparse:
            # With few images for each person, the overlap errs together with the people's part, and not the images'.
            scatter = np.maximum(scatter, (people - overlap) ** 2 / people_df + images**2 / image_df)
        return variance, np.clip(np.nan_to_num(ratio(variance**2, scatter), nan=MOST_DF), 1, MOST_DF)

    def of_contrast(self, people_df: float) -> tuple[float, float]:
        """Returns the summed variance of the measures, and its degrees of freedom.

        What the pictures add can come out below zero by chance. It is then taken as zero, as in a mixed model, which
        leaves the test over participants.
        """
        people, images, overlap = (float(np.trace(part)) for part in (self.people, self.images, self.overlap))
        if images < overlap:
            return people, float(np.clip(people_df, 1, MOST_DF))
        variance, df = self.of_sum(np.trace, people_df, self.image_df)
        return float(variance), float(df)


def _products(rows: Values) -> Values:
    flat = rows.reshape(-1, rows.shape[-1])
    return flat.T @ flat
