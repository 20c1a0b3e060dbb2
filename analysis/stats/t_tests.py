"""Student's and Welch's t tests. `scipy.stats` has them too, but importing it would slow down every analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pareidolab.analysis.stats.score_matrix import Values, ratio


@dataclass(frozen=True)
class TTests:
    """A two-sided t test for each column of some data. Where the data do not vary, `t` and `p` are NaN."""

    estimate: Values
    standard_error: Values
    df: Values

    @property
    def t(self) -> Values:
        return ratio(self.estimate, self.standard_error)

    @property
    def p(self) -> Values:
        return np.asarray(2 * special.stdtr(self.df, -np.abs(self.t)))

    @property
    def margin(self) -> Values:
        """Half the width of the 95% confidence interval."""
        return np.asarray(special.stdtrit(self.df, 0.975) * self.standard_error)


def against_zero(differences: ArrayLike) -> TTests:
    """Tests whether the mean of the `differences` (participants, columns) is zero."""
    values = np.asarray(differences, float)
    mean = values.mean(axis=0)
    return TTests(mean, np.sqrt(_variance_of_mean(values)), np.full_like(mean, len(values) - 1))


def welch(first: Values, second: Values) -> TTests:
    """Tests the mean of the `second` group minus that of the `first`, without assuming equal variances."""
    a, b = _variance_of_mean(first), _variance_of_mean(second)
    df = ratio((a + b) ** 2, a**2 / (len(first) - 1) + b**2 / (len(second) - 1))
    return TTests(second.mean(axis=0) - first.mean(axis=0), np.sqrt(a + b), df)


def _variance_of_mean(values: Values) -> Values:
    return np.asarray(values.var(axis=0, ddof=1) / len(values))
