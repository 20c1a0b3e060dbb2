"""The peak and the resampling tests. benchmarks/calibration.py runs the same checks at length."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pareidolab.analysis.stats.panel import Resampled, bootstrap_weights
from pareidolab.analysis.stats.peak import find_peak, peak_position
from pareidolab.api.power import power
from pareidolab.settings.reading import default_settings

from calibration import PEAKED, PEAKLESS, coverage, false_peaks, rejections

OCTAVES = np.arange(-1.0, 8)


@given(st.floats(1, 5), st.floats(1, 2.5), st.floats(0.1, 100))
def test_a_smooth_bump_is_located_between_the_tested_widths(centre, spread, height):
    curve = height * np.exp(-0.5 * ((OCTAVES - centre) / spread) ** 2)
    assert peak_position(OCTAVES, curve) == pytest.approx(centre, abs=0.04)


@given(st.floats(2, 4), st.floats(0.3, 1.5))
def test_with_no_noise_the_interval_still_allows_for_the_spacing_of_the_widths(centre, spread):
    curve = np.exp(-0.5 * ((OCTAVES - centre) / spread) ** 2)
    dither = np.linspace(-0.5, 0.5, 200)
    peak = find_peak(
        Resampled(
            default_settings().design.axis,
            2**OCTAVES,
            curve,
            np.tile(curve, (200, 1)),
            np.ones(200),
            np.full(9, 500.0),
            1,
            dither,
        )
    )
    assert peak.ci_low < 2**centre < peak.ci_high <= 2 * peak.ci_low


def test_a_flat_top_peaks_in_its_middle():
    assert peak_position(OCTAVES, np.array([0, 0, 2, 9, 9, 9, 4, 0, 0.0])) == 3


def test_the_bootstrap_gives_the_unbiased_variance_of_a_mean():
    values = np.array([1.0, 2, 6, 7])
    means = bootstrap_weights(4, 40_000, np.random.default_rng(0)) @ values / 4
    assert means.var() == pytest.approx(values.var(ddof=1) / 4, rel=0.03)


def test_the_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    assert 0.89 <= np.mean([coverage(curve, 20, rng, draws=400) for curve in PEAKED.values()]) < 1


def test_flat_and_monotone_curves_get_no_peak():
    rng = np.random.default_rng(0)
    assert np.mean([false_peaks(curve, 15, rng, draws=400) for curve in PEAKLESS.values()]) <= 0.05


def test_groups_with_their_own_images_are_not_called_different_unless_they_are():
    rng = np.random.default_rng(0)
    assert (rejections(0, True, 60, rng, draws=400) <= 0.1).all()
    assert (rejections(2, False, 10, rng, draws=400) >= 0.6).all()


def test_power_rises_with_the_number_of_people():
    few, many = power(shift=1, people=[3, 20], simulations=15).table.to_dict("records")
    assert few["power"] + 0.2 < many["power"]
    assert many["ci_low"] < many["power"] <= many["ci_high"]
