"""A hierarchical probit model of how often the participants of one group say yes.

Participant p says yes in condition c with the probability Φ(mean_c + sd_c × z_pc), where z is standard normal. The
means are fitted by maximum likelihood to all of the counts together. No count is corrected, so a mean does not depend
on the number of trials, and a participant who always says yes still adds the right amount of evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from pareidolab.analysis.stats.score_matrix import Indices, Values

# The values of z(rate) over which a participant's likelihood is summed.
GRID = np.arange(-7, 7.01, 0.05)
LOG_YES, LOG_NO = special.log_ndtr(GRID), special.log_ndtr(-GRID)
SD_BOUNDS = (0.06, 3.0)
# Weak normal priors keep the fit finite when nearly all answers are alike. Each constant is the SD of one prior.
MEAN_PRIOR = 4.0
USUAL_SD, LOG_SD_PRIOR = 0.4, 1.0
LOG_SD_DIFFERENCE_PRIOR = 0.15
STEP = 1e-4


@dataclass(frozen=True)
class ProbitFit:
    """`values` (participants, conditions) are each condition's mean plus each participant's influence on it.

    They average to the fitted means, and their scatter gives the means' sampling error, so they can be tested like
    any other scores. `slopes` says how a value changes with the participant's rate. `variances` (conditions,) are
    those of the means according to the model, which also hold where every participant gave the same answers.
    """

    values: Values
    slopes: Values
    variances: Values


def fit_probit(rates: Values, trials: Values, sd_of_condition: Indices) -> ProbitFit:
    """Fits `rates` of yes among `trials`, both (participants, conditions). Conditions may share an SD."""
    people, conditions = rates.shape
    shares_sd = np.eye(sd_of_condition.max() + 1)[sd_of_condition]
    log_likelihood = trials.T[..., None] * (rates.T[..., None] * LOG_YES + (1 - rates.T[..., None]) * LOG_NO)
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=2, keepdims=True)) + 1e-300

    def standardised(parameters: Values) -> tuple[Values, Values, Values]:
        sd = np.exp(shares_sd @ parameters[conditions:])[:, None]
        z = (GRID - parameters[:conditions, None]) / sd
        return z, sd, np.exp(-0.5 * np.minimum(z**2, 600)) / sd

    def scores(parameters: Values) -> tuple[float, Values]:
        """Returns the log likelihood, and each participant's gradient of it (participants, parameters)."""
        z, sd, density = standardised(parameters)
        sums = likelihood @ np.stack([density, density * z / sd, density * (z**2 - 1)], axis=2)
        by_mean, by_sd = (sums[..., 1] / sums[..., 0]).T, (sums[..., 2] / sums[..., 0]).T
        return float(np.log(sums[..., 0]).sum()), np.hstack([by_mean, by_sd @ shares_sd])

    centre, precision = _prior(conditions, shares_sd.shape[1])

    def loss(parameters: Values) -> tuple[float, Values]:
        fit, gradients = scores(parameters)
        pull = precision @ (parameters - centre)
        return float(pull @ (parameters - centre) / 2 - fit), pull - gradients.sum(axis=0)

    start = centre.copy()
    start[:conditions] = special.ndtri((np.sum(rates * trials, axis=0) + 0.5) / (trials.sum(axis=0) + 1))
    bounds = [(-5.0, 5.0)] * conditions + [tuple(np.log(SD_BOUNDS))] * shares_sd.shape[1]
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13}).x

    gradient, gradients = loss(best)[1], scores(best)[1]
    curvature = np.array([loss(best + step)[1] - gradient for step in STEP * np.eye(len(best))]) / STEP
    # At a bound the loss need not be convex, and the prior is then all that is known.
    strengths, directions = np.linalg.eigh((curvature + curvature.T) / 2)
    covariance = directions / np.maximum(strengths, MEAN_PRIOR**-2) @ directions.T
    influence = people * (gradients - gradients.mean(axis=0)) @ covariance[:, :conditions]

    z, sd, density = standardised(best)
    log_odds = LOG_YES - LOG_NO
    sums = likelihood @ np.stack([density, density * z, density * log_odds, density * z * log_odds], axis=2)
    mean_z, mean_log_odds, mean_product = (sums[..., 1:] / sums[..., :1]).transpose(2, 0, 1)
    by_rate = trials * ((mean_product - mean_z * mean_log_odds) / sd).T
    slopes = people * by_rate / np.maximum(np.diag(curvature)[:conditions], MEAN_PRIOR**-2)
    return ProbitFit(best[:conditions] + influence, slopes, np.diag(covariance)[:conditions])


def _prior(conditions: int, sds: int) -> tuple[Values, Values]:
    """Returns the centre and the precision of the prior over the means and the log SDs."""
    averaging = np.full((sds, sds), 1 / sds)
    precision = np.eye(conditions + sds) / MEAN_PRIOR**2
    precision[conditions:, conditions:] = (
        averaging / sds / LOG_SD_PRIOR**2 + (np.eye(sds) - averaging) / LOG_SD_DIFFERENCE_PRIOR**2
    )
    return np.r_[np.zeros(conditions), np.full(sds, np.log(USUAL_SD))], precision
