"""Runs the paper's factor analysis, which finds the unrotated principal components of the faces' measures."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.score_matrix import Indices, Values

PERMUTATIONS = 2000
PAPER_PERMUTATIONS = 100


@dataclass(frozen=True)
class Components:
    """The principal components of a correlation matrix, which the paper calls axes.

    Attributes:
        loadings: The correlation of each measure with each axis (measures, axes).
        ci_low, ci_high: The 95% bootstrap interval of each loading.
        scores: Each face's score on each axis (faces, axes).
        variance: The share of the variance that each axis explains.
        chance_variance: The mean of that share in permuted data.
        p: The p value of each axis in the permutation test.
        threshold: For each loading, the 95th percentile of its absolute value in permuted data.
        paper_threshold: The threshold that the paper used for each loading. See `factor_analysis`.
        place: The rank of each axis by variance, where 1 is the largest.
    """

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
        """Whether each loading is on a significant axis and has an interval that excludes zero."""
        return (self.p < ALPHA) & ((self.ci_low > 0) | (self.ci_high < 0))

    def matched_to(self, reference: "Components") -> "Components":
        """Returns these components, with the order and signs of the axes that agree best with the `reference`."""
        congruence = reference._unit_loadings().T @ self._unit_loadings()
        # There are only four axes, so every order can be tried.
        reference_axes = np.arange(len(congruence))
        orders = np.array(list(permutations(reference_axes)))
        order = orders[np.abs(congruence)[reference_axes, orders].sum(axis=1).argmax()]
        sign = np.where(congruence[reference_axes, order] < 0, -1, 1)
        fields = {name: values[..., order] for name, values in vars(self).items()}
        fields["loadings"] = fields["loadings"] * sign
        fields["scores"] = fields["scores"] * sign
        # Reversing an axis also swaps the two limits of each interval.
        fields["ci_low"], fields["ci_high"] = np.sort([fields["ci_low"] * sign, fields["ci_high"] * sign], axis=0)
        return Components(**fields)

    def _unit_loadings(self) -> Values:
        """Returns the loadings, scaled so that all axes have the same length."""
        return np.asarray(self.loadings / np.sqrt(self.variance + 1e-12))


def _eigendecomposition(measures: Values) -> tuple[Values, Values]:
    """Returns the eigenvalues (..., axes) and eigenvectors (..., measures, axes) of the correlations, largest first."""
    standardised = _standardised(measures)
    correlations = standardised.swapaxes(-1, -2) @ standardised / standardised.shape[-2]
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    return np.maximum(eigenvalues[..., ::-1], 0), eigenvectors[..., ::-1]


def _standardised(measures: Values) -> Values:
    """Returns the z scores of each measure over faces."""
    centred = measures - measures.mean(axis=-2, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=-2, keepdims=True), 1e-12))


def factor_analysis(measures: Values, rng: np.random.Generator, permutations: int = PERMUTATIONS) -> Components:
    """Returns the principal components of `measures` (faces, measures), tested by parallel analysis (Horn 1965).

    Each measure is permuted separately, to show what chance would give. An axis is tested by its eigenvalue, and can
    be significant only if all larger axes are. A loading is eigenvector × sqrt(eigenvalue).

    The paper's threshold for a loading is its mean in 100 permutations plus one standard error. In pure noise, about
    half of all loadings exceed that threshold.
    """
    eigenvalues, eigenvectors = _eigendecomposition(measures)
    # The sign of an axis is arbitrary, so choose the sign that gives the first measure a positive loading.
    eigenvectors = eigenvectors * np.where(eigenvectors[0] < 0, -1, 1)
    permuted = rng.permuted(np.tile(measures, (permutations, 1, 1)), axis=1)
    chance_eigenvalues, chance_eigenvectors = _eigendecomposition(permuted)
    chance_loadings = np.abs(chance_eigenvectors) * np.sqrt(chance_eigenvalues)[:, None]
    p = (1 + np.sum(chance_eigenvalues >= eigenvalues, axis=0)) / (permutations + 1)
    paper_sample = chance_loadings[:PAPER_PERMUTATIONS]
    low, high = _loading_intervals(measures, eigenvectors, rng, permutations)
    axes = len(eigenvalues)
    return Components(
        loadings=eigenvectors * np.sqrt(eigenvalues),
        ci_low=low,
        ci_high=high,
        scores=_standardised(measures) @ eigenvectors,
        variance=eigenvalues / axes,
        chance_variance=chance_eigenvalues.mean(axis=0) / axes,
        p=np.maximum.accumulate(p),
        threshold=np.percentile(chance_loadings, 95, axis=0),
        paper_threshold=paper_sample.mean(axis=0) + paper_sample.std(axis=0, ddof=1) / np.sqrt(len(paper_sample)),
        place=np.arange(1, axes + 1),
    )


def _loading_intervals(measures: Values, eigenvectors: Values, rng: np.random.Generator, draws: int) -> Values:
    """Returns the limits (2, measures, axes) of the loadings' 95% intervals, from a bootstrap over faces."""
    drawn_faces = rng.integers(len(measures), size=(draws, len(measures)))
    drawn_eigenvalues, drawn_eigenvectors = _eigendecomposition(measures[drawn_faces])
    # Give each sample's axes the signs that agree with the observed axes.
    signs = np.sign(np.sum(drawn_eigenvectors * eigenvectors, axis=1, keepdims=True))
    drawn_loadings = drawn_eigenvectors * signs * np.sqrt(drawn_eigenvalues)[:, None]
    return np.asarray(np.percentile(drawn_loadings, [2.5, 97.5], axis=0))
