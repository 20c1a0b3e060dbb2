"""Tests of people's scores that allow for both people and images."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from pareidolab.analysis.stats.score_matrix import Values
from pareidolab.analysis.stats.variance import TINY, Predictors, Scores, Spread

# The significance level of every test in the analysis.
ALPHA = 0.05


@dataclass(frozen=True)
class Test:
    """An F test. One with a single degree of freedom also has an estimate, with its 95% interval."""

    __test__ = False

    estimate: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    F: float = math.nan
    df1: float = math.nan
    df2: float = math.nan

    @property
    def t(self) -> float:
        return math.nan if math.isnan(self.estimate) else math.copysign(math.sqrt(self.F), self.estimate)

    @property
    def standard_error(self) -> float:
        return (self.ci_high - self.estimate) / float(special.stdtrit(self.df2, 0.975))


def test_of(scores: Scores, predictors: Predictors, contrasts: Values) -> Test:
    """Tests whether the `contrasts` (rows, terms) of the regression's coefficients are zero in every measure.

    Several rows or measures are tested by their summed squares over their summed variances (Brunner, Dette and Munk
    1997), which assumes neither equal variances nor sphericity.
    """
    weights = contrasts @ predictors.solver
    estimates = weights @ scores.values
    spread = Spread.of(scores, predictors, weights)
    people_df = spread.people_df * _dimensions(spread.people, spread.people_noise)
    variance, df = spread.of_contrast(people_df)
    estimate = float(estimates.item()) if estimates.size == 1 else math.nan
    if variance <= TINY:
        return Test(estimate)
    covariance = spread.people + spread.images - spread.overlap
    df1 = _dimensions(covariance, spread.people_noise + spread.image_noise) * _dimensions(weights @ weights.T, 0)
    f = float(np.sum(estimates**2) / variance)
    margin = float(special.stdtrit(df, 0.975)) * math.sqrt(variance)
    return Test(estimate, estimate - margin, estimate + margin, float(special.fdtrc(df1, df, f)), f, df1, df)


def _dimensions(covariance: Values, noise: float) -> float:
    """Returns the effective number of independent measures with equal variance in a covariance matrix."""
    squares = max(float(np.sum(covariance**2)) - noise, TINY)
    return float(np.clip(np.trace(covariance) ** 2 / squares, 1, len(covariance)))
