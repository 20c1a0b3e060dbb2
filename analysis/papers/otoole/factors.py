"""The factor analysis of face measures: unrotated principal components of their correlations."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from pareidolab.analysis.stats.panel import Indices, Values

PERMUTATIONS = 2000
PAPER_PERMUTATIONS = 100


@dataclass(frozen=True)
class Factors:
    """Matrices are (measures, axes), except `scores` (faces, axes). `place` orders the axes by variance, from 1."""

    loadings: Values
    scores: Values
    variance: Values
    chance_variance: Values
    threshold: Values
    paper_threshold: Values
    place: Indices

    def matched_to(self, reference: "Factors") -> "Factors":
        """With its axes in the order, and of the sign, that agree best with the reference's."""
        congruence = (reference.loadings / np.sqrt(reference.variance + 1e-12)).T @ (
            self.loadings / np.sqrt(self.variance + 1e-12)
        )
        rows, order = linear_sum_assignment(-np.abs(congruence))
        sign = np.where(congruence[rows, order] < 0, -1, 1)
        return Factors(
            self.loadings[:, order] * sign,
            self.scores[:, order] * sign,
            self.variance[order],
            self.chance_variance[order],
            self.threshold[:, order],
            self.paper_threshold[:, order],
            self.place[order],
        )


def _components(standard: Values) -> tuple[Values, Values]:
    """Eigenvalues (..., axes), largest first, and eigenvectors (..., measures, axes)."""
    values, vectors = np.linalg.eigh(standard.swapaxes(-1, -2) @ standard / standard.shape[-2])
    return np.maximum(values[..., ::-1], 0), vectors[..., ::-1]


def factor_analysis(measures: Values, rng: np.random.Generator, permutations: int = PERMUTATIONS) -> Factors:
    """For (faces, measures). Each column is permuted on its own to show what chance gives.

    A loading is stable if its size exceeds the 95th percentile of chance. The paper's threshold, the mean
    of 100 permutations plus one standard error, is passed by about half of all loadings in pure noise.
    """
    standard = (measures - measures.mean(axis=0)) / measures.std(axis=0)
    values, vectors = _components(standard)
    vectors = vectors * np.where(vectors[0] < 0, -1, 1)
    chance_values, chance_vectors = _components(rng.permuted(np.tile(standard, (permutations, 1, 1)), axis=1))
    chance = np.abs(chance_vectors) * np.sqrt(chance_values)[:, None]
    few = chance[:PAPER_PERMUTATIONS]
    return Factors(
        vectors * np.sqrt(values),
        standard @ vectors,
        values / len(values),
        chance_values.mean(axis=0) / len(values),
        np.percentile(chance, 95, axis=0),
        few.mean(axis=0) + few.std(axis=0, ddof=1) / np.sqrt(len(few)),
        np.arange(1, len(values) + 1),
    )
