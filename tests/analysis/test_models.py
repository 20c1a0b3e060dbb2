"""The paper's two models, their fit, and contrast sensitivity."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from pareidolab.analysis.papers.hamilton.csf import barten, mannos_sakrison
from pareidolab.analysis.papers.hamilton.feature_model import face_probability
from pareidolab.analysis.papers.hamilton.fits import FLAT, GAUSSIAN, LOG_GAUSSIAN, Fitter
from pareidolab.analysis.papers.hamilton.gaussian_model import log_acceptance, log_density

WIDTHS = 2.0 ** np.arange(-1, 8)


def model_counts(template, noise, gain):
    log_p = log_acceptance(WIDTHS, template, noise)
    return gain * np.exp(log_p - log_p.max())


def test_the_gaussian_models_check_values():
    log_p = log_density(WIDTHS, 100, 2, 10)
    np.testing.assert_allclose(
        log_p - log_p.max(), [-2.65, -1.96, -1, -0.36, -0.06, 0, -0.18, -0.69, -1.78], atol=0.005
    )
    assert [WIDTHS[log_density(WIDTHS, 100, 2, g).argmax()] for g in (10, 6, 3)] == [16, 16, 32]
    highest = [log_acceptance(WIDTHS, 100 / g, 2 / g).max() for g in (10, 6, 3)]
    assert highest == sorted(highest, reverse=True)


def test_the_closed_form_is_the_papers_integral():
    z, modes = np.linspace(-9, 9, 2001)[:, None], np.arange(1, 513)
    drawn = z * 2 * np.exp(-(modes**2) / (2 * 16**2))
    each_mode = integrate.trapezoid(stats.norm.pdf(100 / modes, drawn, 10) * stats.norm.pdf(z), z, axis=0)
    assert log_density(np.array([16.0]), 100, 2, 10)[0] == pytest.approx(np.log(each_mode).sum())


@settings(max_examples=12)
@given(st.floats(6, 25), st.floats(0.12, 0.5), st.floats(0.5, 8))
def test_the_fit_recovers_known_parameters(template, noise, gain):
    fitter, counts = Fitter(GAUSSIAN, WIDTHS), model_counts(template, noise, gain)
    fit = fitter.estimates(fitter.best(counts, np.ones((1, 9))), counts).iloc[0]
    assert fit[[*GAUSSIAN.bounds, "gain"]].tolist() == pytest.approx([template, noise, gain], rel=1e-3)


def test_cross_validation_prefers_the_model_that_made_the_data():
    bump = 3 * np.exp(-0.5 * (np.log2(WIDTHS / 12) / 1.2) ** 2)
    noise = np.random.default_rng(0).normal(0, 0.01, 9)
    for truth, counts in ((GAUSSIAN, model_counts(10, 0.2, 3)), (LOG_GAUSSIAN, bump)):
        errors = {
            m.name: Fitter(m, WIDTHS).cross_validated_error(counts + noise) for m in (GAUSSIAN, LOG_GAUSSIAN, FLAT)
        }
        assert min(errors, key=errors.get) == truth.name


@pytest.mark.parametrize("features", [2, 4, 7])
def test_the_feature_model_is_the_product_of_poisson_terms(features):
    rate = np.arange(1, 2000) / 1000
    one_region = stats.poisson.pmf(1, rate) * stats.poisson.pmf(0, rate) ** (features - 1)
    np.testing.assert_allclose(face_probability(rate, features), one_region**features)
    assert rate[face_probability(rate, features).argmax()] == pytest.approx(1 / features, abs=1e-3)


def test_mannos_sakrison_peaks_at_7_89_cpd():
    cpd = np.arange(1, 3000) / 100
    assert cpd[mannos_sakrison(cpd).argmax()] == pytest.approx(7.89)


@pytest.mark.parametrize(
    ("luminance", "degrees", "colour_science_0_4_7"),
    [
        (20, 15.2, [57.762477319, 470.046355239, 540.742760536, 110.139510981, 2.752333985]),
        (0.5, 7.6, [39.101814427, 219.896494854, 142.629037738, 20.204901853, 0.145163413]),
    ],
)
def test_barten_matches_colour_science(luminance, degrees, colour_science_0_4_7):
    np.testing.assert_allclose(
        barten(np.array([0.1, 1, 4, 16, 40]), luminance, degrees), colour_science_0_4_7, rtol=1e-7
    )
