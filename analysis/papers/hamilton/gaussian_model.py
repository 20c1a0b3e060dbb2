"""The Gaussian model of pareidolia (Hamilton et al. 2024, Eq. 5 and 6)."""

import math

import numpy as np
import pandas as pd

from pareidolab.analysis.stats.panel import Values

MODES = np.arange(1.0, 513)
# The paper states neither amplitude. These put its tolerance of 10 at its peak of 16.
TEMPLATE_AMPLITUDE = 100.0
NOISE_AMPLITUDE = 2.0
PLOTTED_TOLERANCES = (10.0, 6.0, 3.0)


def log_acceptance(widths: Values, template_over_tolerance: float, noise_over_tolerance: float) -> Values:
    """Log probability that noise of each width (cycles per image) passes for the template.

    Mode i has template a = A / i and noise SD s = S exp(−i² / (2 w²)). With tolerance g, Eq. 5 times
    sqrt(2 pi) g is the chance that the mode is accepted, and Eq. 6 multiplies these:

        log P = −1/2 sum_i [ log(1 + s²/g²) + (a²/g²) / (1 + s²/g²) ]

    So only A/g and S/g can be known from data.
    """
    of_noise, of_template = acceptance_terms(widths, noise_over_tolerance)
    log_p: Values = -0.5 * (of_noise + template_over_tolerance**2 * of_template)
    return log_p


def acceptance_terms(widths: Values, noise_over_tolerance: float) -> Values:
    """The two sums over the modes (2, widths), the second for A/g = 1."""
    noise = noise_over_tolerance**2 * np.exp(-np.minimum((MODES / widths[:, None]) ** 2, 80))
    return np.array([np.log1p(noise).sum(axis=1), (1 / (1 + noise)) @ MODES**-2])


def log_density(widths: Values, template: float, noise: float, tolerance: float) -> Values:
    """The log of Eq. 6 as printed, which is a density over the modes."""
    scale = len(MODES) * math.log(math.sqrt(2 * math.pi) * tolerance)
    return log_acceptance(widths, template / tolerance, noise / tolerance) - scale


def prediction_table() -> pd.DataFrame:
    """The model's curves before any data, for the paper's Figure 9."""
    widths = 2 ** np.linspace(-1, 7, 161)
    parts = []
    for tolerance in PLOTTED_TOLERANCES:
        log_p = log_acceptance(widths, TEMPLATE_AMPLITUDE / tolerance, NOISE_AMPLITUDE / tolerance)
        columns = {"log_probability": log_p, "relative_probability": np.exp(log_p - log_p.max())}
        parts.append(pd.DataFrame({"tolerance": tolerance, "filter_width": widths} | columns))
    return pd.concat(parts, ignore_index=True)
