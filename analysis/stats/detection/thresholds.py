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
    """The contrast at which d′ is 1, with its 95% interval.

    A value is NaN if it lies above the highest contrast that was tested. All three are NaN if no fit was possible.
    """

    threshold: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan


def fit_threshold(contrasts: Values, d_primes: Values, covariance: Values, df: float = math.inf) -> Threshold:
    """Fits d′ at rising contrasts by generalised least squares. With a single contrast, the exponent is 1.

    The 95% interval holds every threshold whose best fit is not significantly worse than the best of all.
    """
    highest_tested = contrasts[-1]
    too_high = np.flatnonzero(d_primes > HIGHEST_D_PRIME)
    count = max(2, too_high[0] + 1) if len(too_high) else len(contrasts)
    contrasts, d_primes, covariance = contrasts[:count], d_primes[:count], covariance[:count, :count]
    if not (np.isfinite(d_primes).all() and np.isfinite(covariance).all() and covariance.any() and df > 0):
        return Threshold()
    exponents = EXPONENTS if len(contrasts) > 1 else np.ones(1)
    # For each exponent, d′ is a known curve times one unknown factor, which is the d′ at the last fitted contrast.
    curves = (contrasts / contrasts[-1]) ** exponents[:, None]
    precision = np.linalg.pinv(covariance, hermitian=True)
    information = np.sum(curves @ precision * curves, axis=1)
    last_d_primes = curves @ precision @ d_primes / information
    chi2_reduction = last_d_primes**2 * information
    # How much worse each exponent's fit may still become before it is significantly worse than the best fit.
    chi2_slack = special.stdtrit(min(df, 1e6), 0.975) ** 2 - (chi2_reduction.max() - chi2_reduction)
    margins = np.sqrt(np.maximum(chi2_slack, 0) / information)
    is_plausible = chi2_slack >= 0

    def thresholds_for(last_d_prime: Values) -> Values:
        return np.asarray(contrasts[-1] * np.maximum(last_d_prime, 1e-9) ** (-1 / exponents))

    found = (
        thresholds_for(last_d_primes)[chi2_reduction.argmax()],
        thresholds_for(last_d_primes + margins)[is_plausible].min(),
        thresholds_for(last_d_primes - margins)[is_plausible].max(),
    )
    return Threshold(*(float(value) if value <= highest_tested else math.nan for value in found))
