"""The factor analysis of face measures: unrotated principal components of their correlations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from pareidolab.analysis.stats.panel import Indices, Values

PERMUTATIONS = 2000
PAPER_PERMUTATIONS = 100
ALPHA = 0.05


@dataclass(frozen=True)
class Components:
    """Matrices are (measures, axes), except `scores` (faces, axes). `place` orders the axes by variance, from 1."""

    loadings: Values
    ci_low: Values
    ci_high: Values
    scores: Values
    variance: Values
    chance_variance: Values
    p: Values
    threshold: Values
    paper_threshold: Values
    place: Indices

    @property
    def is_stable(self) -> NDArray[np.bool_]:
        """On an axis that beats chance, and with an interval that leaves out zero."""
        return (self.p < ALPHA) & ((self.ci_low > 0) | (self.ci_high < 0))

    def matched_to(self, reference: "Components") -> "Components":
        """With its axes in the order, and of the sign, that agree best with the reference's."""
        theirs, ours = (own.loadings / np.sqrt(own.variance + 1e-12) for own in (reference, self))
        congruence = theirs.T @ ours
        rows, order = linear_sum_assignment(-np.abs(congruence))
        sign = np.where(congruence[rows, order] < 0, -1, 1)
        ordered = {name: values[..., order] for name, values in vars(self).items()}
        signed = {name: ordered[name] * sign for name in ("loadings", "scores")}
        signed["ci_low"], signed["ci_high"] = np.sort([ordered["ci_low"] * sign, ordered["ci_high"] * sign], axis=0)
        return Components(**ordered | signed)


def _components(measures: Values) -> tuple[Values, Values]:
    """Eigenvalues (..., axes) of the correlations, largest first, and eigenvectors (..., measures, axes)."""
    standard = _standardised(measures)
    values, vectors = np.linalg.eigh(standard.swapaxes(-1, -2) @ standard / standard.shape[-2])
    return np.maximum(values[..., ::-1], 0), vectors[..., ::-1]


def _standardised(measures: Values) -> Values:
    centred = measures - measures.mean(axis=-2, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=-2, keepdims=True), 1e-12))


def factor_analysis(measures: Values, rng: np.random.Generator, permutations: int = PERMUTATIONS) -> Components:
    """For (faces, measures). Each column is permuted on its own to show what chance gives (Horn 1965).

    An axis is tested by its eigenvalue, and can pass only if those before it have. The loadings' intervals come from
    resampling faces. The paper's threshold, the mean of 100 permutations plus one standard error, is passed by about
    half of all loadings in pure noise.
    """
    values, vectors = _components(measures)
    vectors = vectors * np.where(vectors[0] < 0, -1, 1)
    chance_values, chance_vectors = _components(rng.permuted(np.tile(measures, (permutations, 1, 1)), axis=1))
    chance = np.abs(chance_vectors) * np.sqrt(chance_values)[:, None]
    few = chance[:PAPER_PERMUTATIONS]
    drawn_values, drawn = _components(measures[rng.integers(len(measures), size=(permutations, len(measures)))])
    drawn = drawn * np.sign(np.sum(drawn * vectors, axis=1, keepdims=True)) * np.sqrt(drawn_values)[:, None]
    low, high = np.percentile(drawn, [2.5, 97.5], axis=0)
    return Components(
        loadings=vectors * np.sqrt(values),
        ci_low=low,
        ci_high=high,
        scores=_standardised(measures) @ vectors,
        variance=values / len(values),
        chance_variance=chance_values.mean(axis=0) / len(values),
        p=np.maximum.accumulate((1 + np.sum(chance_values >= values, axis=0)) / (permutations + 1)),
        threshold=np.percentile(chance, 95, axis=0),
        paper_threshold=few.mean(axis=0) + few.std(axis=0, ddof=1) / np.sqrt(len(few)),
        place=np.arange(1, len(values) + 1),
    )
