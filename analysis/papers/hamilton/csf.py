"""Computes two models of the human contrast sensitivity function (CSF). Frequencies are in cycles per degree (cpd)."""

import math

import numpy as np
import pandas as pd

from pareidolab.analysis.stats.score_matrix import Values
from pareidolab.geometry import SCREEN_SHARE, Viewing


def mannos_sakrison(cpd: Values) -> Values:
    """Returns the relative sensitivity at each frequency f, from Mannos and Sakrison (1974). Its maximum is near 1.

    S = 2.6 (0.0192 + 0.114 f) exp(−(0.114 f)^1.1)
    """
    sensitivity: Values = 2.6 * (0.0192 + 0.114 * cpd) * np.exp(-((0.114 * cpd) ** 1.1))
    return sensitivity


def barten(cpd: Values, luminance_cd_m2: float, field_deg: float) -> Values:
    """Returns 1 / threshold contrast for a square field seen with both eyes, by the model of Barten (1999).

    S = (M_opt / k) / sqrt((2 / T) (1/X² + 1/X_max² + f²/N_max²) (1/(η p E) + Φ0 / (1 − exp(−(f/f0)²))))

    Here f is the frequency, X is `field_deg`, M_opt is the optical transfer function of the eye, and E is the retinal
    illuminance in trolands. The constants have Barten's values.
    """
    signal_to_noise = 3.0  # k
    time_s = 0.1  # T, the time over which the eye integrates
    max_deg = 12.0  # X_max, the largest field over which it integrates
    max_cycles = 15.0  # N_max, the largest number of cycles over which it integrates
    efficiency = 0.03  # η, the quantum efficiency
    photons_per_troland = 1.2274e6  # p
    neural_noise = 3e-8  # Φ0
    inhibition_cpd = 7.0  # f0, the frequency above which lateral inhibition ends
    pupil_mm = 5 - 3 * math.tanh(0.4 * math.log10(luminance_cd_m2 * field_deg**2 / 40**2))
    stiles_crawford = 1 - (pupil_mm / 9.7) ** 2 + (pupil_mm / 12.4) ** 4
    trolands = math.pi * pupil_mm**2 / 4 * luminance_cd_m2 * stiles_crawford
    blur_deg = math.hypot(0.5, 0.08 * pupil_mm) / 60
    optics = np.exp(-2 * (math.pi * blur_deg * cpd) ** 2)
    integration = 2 / time_s * (field_deg**-2 + max_deg**-2 + (cpd / max_cycles) ** 2)
    photon_noise = 1 / (efficiency * photons_per_troland * trolands)
    inhibition = -np.expm1(-((cpd / inhibition_cpd) ** 2))
    noise = photon_noise + neural_noise / inhibition
    sensitivity: Values = optics / signal_to_noise / np.sqrt(integration * noise)
    return sensitivity


def csf_table(viewing: Viewing, image_px: int, luminance_cd_m2: float) -> pd.DataFrame:
    """Returns both models at both fields of view, from half a cycle per image up to that field's Nyquist limit."""
    tables = []
    for fov in SCREEN_SHARE:
        degrees = viewing.image_deg(fov)
        cpd = np.geomspace(viewing.cycles_per_degree(0.5, fov), viewing.nyquist_cpd(image_px, fov), 120)
        columns = {"fov": fov, "image_deg": degrees, "cycles_per_image": cpd * degrees, "cycles_per_degree": cpd}
        models = {"mannos_sakrison": mannos_sakrison(cpd), "barten": barten(cpd, luminance_cd_m2, degrees)}
        tables.append(pd.DataFrame(columns | models))
    return pd.concat(tables, ignore_index=True)
