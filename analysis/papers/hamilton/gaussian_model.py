"""Computes the Gaussian model of pareidolia (Hamilton et al. 2024, Eq. 5 and 6)."""

import math

import numpy as np
import pandas as pd

from pareidolab.analysis.stats.score_matrix import Values

# The spatial frequencies of the model, in cycles per image.
MODES = np.arange(1.0, 513)
# The paper states neither amplitude. With these values, the paper's tolerance of 10 gives its peak at a width of 16.
TEMPLATE_AMPLITUDE = 100.0
NOISE_AMPLITUDE = 2.0
PLOTTED_TOLERANCES = (10.0, 6.0, 3.0)


def log_acceptance(widths: Values, template_over_tolerance: float, noise_over_tolerance: float) -> Values:
    """Returns the log probability that noise of each filter width w (cycles per image) is accepted as the template.

    At mode i, the template has the amplitude a = A / i, and the noise has the SD s = S exp(−i² / (2 w²)). With the
    tolerance g, the probability that this mode is accepted is Eq. 5 times sqrt(2 pi) g. Eq. 6 multiplies these
    probabilities over all modes:

        log P = −1/2 sum_i [ log(1 + s²/g²) + (a²/g²) / (1 + s²/g²) ]

    Therefore only the ratios A/g and S/g can be estimated from data.
    """
    noise_term, template_term = acceptance_terms(widths, noise_over_tolerance)
    log_p: Values = -0.5 * (noise_term + template_over_tolerance**2 * template_term)
    return log_p


def acceptance_terms(widths: Values, noise_over_tolerance: float) -> Values:
    """Returns the noise term and the template term of `log_acceptance`, each summed over the modes (2, widths).

    The template term is for A/g = 1, so the caller multiplies it by (A/g)².
    """
    relative_variance = noise_over_tolerance**2 * np.exp(-np.minimum((MODES / widths[:, None]) ** 2, 80))
    noise_term = np.log1p(relative_variance).sum(axis=1)
    template_term = (1 / (1 + relative_variance)) @ MODES**-2
    return np.array([noise_term, template_term])


def log_density(widths: Values, template: float, noise: float, tolerance: float) -> Values:
    """Returns the log of Eq. 6 as printed, which is a density over the modes and not a probability."""
    scale = len(MODES) * math.log(math.sqrt(2 * math.pi) * tolerance)
    return log_acceptance(widths, template / tolerance, noise / tolerance) - scale


def prediction_table() -> pd.DataFrame:
    """Returns the model's predicted curve at three tolerances, as in the paper's Figure 9. It uses no data."""
    widths = 2 ** np.linspace(-1, 7, 161)
    curves = []
    for tolerance in PLOTTED_TOLERANCES:
        log_p = log_acceptance(widths, TEMPLATE_AMPLITUDE / tolerance, NOISE_AMPLITUDE / tolerance)
        columns = {"log_probability": log_p, "relative_probability": np.exp(log_p - log_p.max())}
        curves.append(pd.DataFrame({"tolerance": tolerance, "filter_width": widths} | columns))
    return pd.concat(curves, ignore_index=True)
