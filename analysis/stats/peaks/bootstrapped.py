"""Computes the mean curve along one factor, with its bootstrap samples and its sampling variance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pareidolab.analysis.stats.score_matrix import DRAWS, Indices, ScoreMatrix, Values, stratified_weights
from pareidolab.analysis.stats.variance import Predictors, Scores, Spread
from pareidolab.design import Factor


@dataclass(frozen=True)
class BootstrappedCurve:
    """A group's mean at each level of a factor, and the sampling error of those means.

    An observer's gain is their mean score over all cells. It says nothing about the shape of the curve, so differences
    in gain are removed from `shape_draws` and `spread`.

    Attributes:
        observed: The mean curve (levels,).
        draws: The curve in each bootstrap sample of observers and images (draws, levels).
        shape_draws: The `draws`, each divided by the relative gain of the observers in that sample.
        spread: The covariances of the curve over observers and over images.
        evenness: How similar the observers' gains are. It is 1 if they are all equal.
        jitter: Uniform random numbers from −1/2 to 1/2 (draws,), for the uncertainty between the tested levels.
        is_replicated: Whether the error can be estimated. That needs two observers, or two images in every cell.
        fewest_observations: The number of pairs of an observer and an image, at the level that has the fewest.
    """

    factor: Factor
    levels: Values
    observed: Values
    draws: Values
    shape_draws: Values
    spread: Spread
    evenness: float
    jitter: Values
    is_replicated: bool
    fewest_observations: float

    @cached_property
    def covariance_of_draws(self) -> Values:
        """The covariance (levels, levels) of the bootstrap curves."""
        return np.cov(self.draws.T).astype(float)

    @cached_property
    def positions(self) -> Values:
        """Where the levels lie on the factor's axis. On a log axis, this is log2 of each level."""
        return self.factor.position(self.levels)


def resample(
    matrix: ScoreMatrix, factor: Factor, rows: Indices, image_weights: Values, rng: np.random.Generator
) -> BootstrappedCurve:
    """Returns the mean curve of the observers in these `rows`. Each counts equally, and must have every cell."""
    levels, averaging = matrix.averaging(factor)
    observed = averaging @ matrix.means[rows].mean(axis=0)
    drawn_cell_means, drawn_gains = matrix.draw_means(rows, image_weights, rng)
    draws = drawn_cell_means @ averaging.T
    group = matrix if len(rows) == len(matrix.names) else matrix.subset(rows)
    # This array subtracts from an observer's curve the multiple of the mean curve that has the same sum.
    remove_gain = np.eye(len(levels))
    if observed.min() >= 0 and observed.any():
        remove_gain -= observed[:, None] / observed.sum()
    intercept = Predictors(np.ones((len(rows), 1)))
    observations_by_level = (averaging > 0) @ group.images_seen.sum(axis=0)
    return BootstrappedCurve(
        factor=factor,
        levels=levels.astype(float),
        observed=observed,
        draws=draws,
        shape_draws=draws / np.maximum(drawn_gains, 1e-9)[:, None],
        spread=Spread.of(Scores.linear(group, remove_gain @ averaging), intercept, intercept.solver),
        evenness=_evenness(group.means.mean(axis=1)),
        jitter=rng.uniform(-0.5, 0.5, len(draws)),
        is_replicated=len(rows) > 1 or bool(group.images_seen.min() > 1),
        fewest_observations=float(observations_by_level.min()),
    )


def _evenness(gains: Values) -> float:
    """Returns mean(|gain|) / RMS(gain), which is 1 if all observers have the same gain and less otherwise.

    A few observers who score far higher than the rest decide where the peak is. That lowers the degrees of freedom.
    """
    if not gains.any():
        return 1.0
    return float(np.abs(gains).mean() / np.sqrt(np.mean(gains**2)))


def resample_all(matrix: ScoreMatrix, factor: Factor, seed: int, draws: int = DRAWS) -> BootstrappedCurve:
    """Returns the mean curve of all observers in the matrix, with this number of bootstrap `draws`."""
    weights, state = _seeded_image_weights(tuple(matrix.stratum_of_image.tolist()), seed, draws)
    rng = np.random.default_rng(seed)
    rng.bit_generator.state = state
    return resample(matrix, factor, np.arange(len(matrix.names)), weights, rng)


@lru_cache(maxsize=4)
def _seeded_image_weights(strata: tuple[int, ...], seed: int, draws: int) -> tuple[Values, Mapping[str, Any]]:
    """Returns the images' bootstrap weights, and the state of the random generator after drawing them.

    They are cached because most participants saw the same images, and so have the same weights.
    """
    rng = np.random.default_rng(seed)
    return stratified_weights(np.array(strata), draws, rng), rng.bit_generator.state


def resample_groups(
    matrix: ScoreMatrix, factor: Factor, first: Indices, second: Indices, seed: int, draws: int = DRAWS
) -> tuple[BootstrappedCurve, BootstrappedCurve]:
    """Returns the curves of two groups. Both use the same bootstrap samples of images, so shared images cancel."""
    rng = np.random.default_rng(seed)
    image_weights = matrix.draw_images(rng, draws)
    # The matrix's rows are sorted by their data. Drawing in that order gives the same result whichever group is first.
    curve_by_first_row = {}
    for rows in sorted([first, second], key=min):
        curve_by_first_row[int(rows[0])] = resample(matrix, factor, rows, image_weights, rng)
    return curve_by_first_row[int(first[0])], curve_by_first_row[int(second[0])]
