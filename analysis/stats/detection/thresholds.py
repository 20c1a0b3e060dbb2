"""The contrast at which d′ is 1, from the psychometric function d′ = (contrast / threshold) ^ exponent."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from pareidolab.analysis.stats.score_matrix import Values

EXPONENTS = np.geomspace(0.5, 4, 169)
# Lapses flatten the top of a real curve, so the fit ends at the first contrast with a d′ above this.
HIGHEST_D_PRIME = 2.0


@dataclass(frozen=True)
class Threshold:
    """A value that lies above the highest contrast that was tested is NaN."""

    threshold: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan


def fit_threshold(contrasts: Values, d_primes: Values, covariance: Values, df: float = math.inf) -> Threshold:
    """Fits d′ at rising contrasts by generalised least squares. With a single contrast, the exponent is 1.

    The 95% interval holds every threshold whose best fit is not significantly worse than the best of all.
    """
    highest = contrasts[-1]
    count = max(2, int(np.argmax(np.r_[d_primes, np.inf] > HIGHEST_D_PRIME)) + 1)
    contrasts, d_primes, covariance = contrasts[:count], d_primes[:count], covariance[:count, :count]
    if not (np.isfinite(d_primes).all() and np.isfinite(covariance).all()):
        return Threshold()
    exponents = EXPONENTS if len(contrasts) > 1 else np.ones(1)
    # For each exponent, d′ is a known curve times one unknown factor: the d′ at the highest contrast.
    curves, precision = (contrasts / contrasts[-1]) ** exponents[:, None], np.linalg.pinv(covariance, hermitian=True)
    information = np.sum(curves @ precision * curves, axis=1)
    heights = curves @ precision @ d_primes / information
    gains = heights**2 * information
    room = special.stdtrit(min(df, 1e6), 0.975) ** 2 - (gains.max() - gains)
    margins, fits = np.sqrt(np.maximum(room, 0) / information), room >= 0

    def crossing(height: Values) -> Values:
        return np.asarray(contrasts[-1] * np.maximum(height, 1e-9) ** (-1 / exponents))

    found = (
        crossing(heights)[gains.argmax()],
        crossing(heights + margins)[fits].min(),
        crossing(heights - margins)[fits].max(),
    )
    return Threshold(*(float(value) if value <= highest else math.nan for value in found))
