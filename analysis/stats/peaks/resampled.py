"""A mean curve along one factor, with all that is known of its error."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pareidolab.analysis.stats.panel import DRAWS, Indices, Panel, Values, stratified_weights
from pareidolab.analysis.stats.variance import Predictors, Scores, Spread
from pareidolab.design import Factor


@dataclass(frozen=True)
class Resampled:
    """A group's mean curve (levels,), and its bootstrap `draws` (draws, levels).

    How much people score overall says nothing about shape, so it is divided out of `shape_draws` and `spread`.
    `dither` (draws,) is uniform from −1/2 to 1/2, for what lies between the tested levels.
    """

    factor: Factor
    levels: Values
    observed: Values
    draws: Values
    shape_draws: Values
    spread: Spread
    evenness: float
    dither: Values
    is_replicated: bool
    # Pairs of a person and an image, at the level that has fewest.
    units: float

    @cached_property
    def covariance_of_draws(self) -> Values:
        return np.cov(self.draws.T).astype(float)

    @cached_property
    def positions(self) -> Values:
        return self.factor.position(self.levels)


def resample(panel: Panel, factor: Factor, rows: Indices, image_weights: Values, rng: np.random.Generator) -> Resampled:
    """The mean of these observers' own means. Each of them must have every cell."""
    levels, averaging = panel.averaging(factor)
    observed = averaging @ panel.means[rows].mean(axis=0)
    drawn, gains = panel.draw_means(rows, image_weights, rng)
    draws, own = drawn @ averaging.T, panel if len(rows) == len(panel.names) else panel.subset(rows)
    without_gain = np.eye(len(levels))
    if observed.min() >= 0 and observed.any():
        without_gain -= observed[:, None] / observed.sum()
    everyone = Predictors(np.ones((len(rows), 1)))
    spread = Spread.of(Scores.linear(own, without_gain @ averaging), everyone, everyone.solver)
    return Resampled(
        factor,
        levels.astype(float),
        observed,
        draws,
        draws / np.maximum(gains, 1e-9)[:, None],
        spread,
        _evenness(own.means.mean(axis=1)),
        rng.uniform(-0.5, 0.5, len(draws)),
        is_replicated=len(rows) > 1 or bool(own.images_seen.min() > 1),
        units=float(((averaging > 0) @ own.images_seen.sum(axis=0)).min()),
    )


def _evenness(gains: Values) -> float:
    """1 if all score alike. A few who score far more than the rest decide the peak, which costs degrees of freedom."""
    return float(np.abs(gains).mean() / np.sqrt(np.mean(gains**2))) if gains.any() else 1.0


def resample_all(panel: Panel, factor: Factor, seed: int, draws: int = DRAWS) -> Resampled:
    weights, state = _seeded_image_weights(tuple(panel.stratum_of_image.tolist()), seed, draws)
    rng = np.random.default_rng(seed)
    rng.bit_generator.state = state
    return resample(panel, factor, np.arange(len(panel.names)), weights, rng)


@lru_cache(maxsize=4)
def _seeded_image_weights(strata: tuple[int, ...], seed: int, draws: int) -> tuple[Values, Mapping[str, Any]]:
    """Returns the images' bootstrap weights, and the generator's state after them. Participants mostly share them."""
    rng = np.random.default_rng(seed)
    return stratified_weights(np.array(strata), draws, rng), rng.bit_generator.state


def resample_groups(
    panel: Panel, factor: Factor, first: Indices, second: Indices, seed: int, draws: int = DRAWS
) -> tuple[Resampled, Resampled]:
    """Both groups under the same draws of images, so that images they share cancel."""
    rng = np.random.default_rng(seed)
    images = panel.draw_images(rng, draws)
    # By their data, so that it does not matter which group is named first.
    curves = {int(rows[0]): resample(panel, factor, rows, images, rng) for rows in sorted([first, second], key=min)}
    return curves[int(first[0])], curves[int(second[0])]
