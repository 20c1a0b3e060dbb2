"""Computes the feature model of pareidolia (Hamilton et al. 2024, Eq. 7 and 8)."""

import numpy as np
import pandas as pd

from pareidolab.analysis.stats.score_matrix import Values


def face_probability(rate: Values, features: int = 4) -> Values:
    """Returns the probability that noise forms a face, if features occur at the Poisson `rate` L per region.

    A face needs each of M regions to contain the correct feature once, and none of the other M − 1 features:

        P = L^M exp(−L M²)

    P peaks at L = 1/M. This follows Eq. 7 and the paper's text. Eq. 8 as printed lacks one factor exp(−L) for each
    region.
    """
    probability: Values = rate**features * np.exp(-rate * features**2)
    return probability


def feature_table(features: int = 4) -> pd.DataFrame:
    """Returns the model's curve, from a rate of zero to four times the rate at which it peaks."""
    rate = np.linspace(0, 4 / features, 201)
    return pd.DataFrame({"features": features, "rate": rate, "probability": face_probability(rate, features)})
