"""Peaks, and the tests that lead. benchmarks/calibration.py runs the same checks at length."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pareidolab
from pareidolab.analysis.stats.peaks.bootstrapped import resample_all
from pareidolab.analysis.stats.peaks.locating import NO_PEAK, TOO_LITTLE, find_maxima, find_peak
from pareidolab.analysis.stats.score_matrix import ScoreMatrix, bootstrap_weights
from pareidolab.design import Factor

import calibration
from support.helpers import ROOT
from worlds import AXIS, PEAKED, PEAKLESS, TWO_BUMPS, World

OCTAVES = np.arange(-1.0, 8)
CASES = ROOT / "tests/cases"


def noiseless(levels, means, factor=AXIS):
    trials = pd.DataFrame({"level": np.repeat(levels, 2), "response": np.repeat(means, 2)})
    trials = trials.assign(participant="one", seed_group="", image=trials.index.astype(str))
    return resample_all(ScoreMatrix.of(trials, [factor]), factor, 0, 200)


@given(st.floats(2, 4), st.floats(1, 2.5), st.floats(0.1, 100), st.sampled_from([1, 0.5, 0.1]))
def test_a_smooth_bump_is_located_between_the_tested_levels(centre, spread, height, step):
    octaves = np.arange(-1, 7.01, step)
    peak = find_peak(noiseless(2**octaves, height * np.exp(-0.5 * ((octaves - centre) / spread) ** 2)))
    assert np.log2(peak.peak_width) == pytest.approx(centre, abs=0.04)


@given(st.floats(0.001, 1000))
def test_a_linear_axis_gives_the_same_peak_in_any_unit(unit):
    means, linear = PEAKED["lopsided"](OCTAVES - 3.3), Factor(name="level", scale="linear")
    expected = np.log2(find_peak(noiseless(2**OCTAVES, means)).peak_width)
    assert find_peak(noiseless(unit * OCTAVES, means, linear)).peak_width == pytest.approx(unit * expected, rel=0.01)


@given(st.floats(2, 4), st.floats(0.4, 1.5))
def test_with_no_noise_the_interval_still_allows_for_the_spacing(centre, spread):
    peak = find_peak(noiseless(2**OCTAVES, np.exp(-0.5 * ((OCTAVES - centre) / spread) ** 2)))
    assert peak.ci_low < 2**centre < peak.ci_high <= 2 * peak.ci_low


def test_a_flat_top_peaks_in_its_middle():
    assert find_peak(noiseless(2**OCTAVES, [0, 0, 2, 9, 9, 9, 4, 0, 0.0])).peak_width == 8


def test_each_maximum_is_reported_and_a_higher_end_is_named():
    two = find_maxima(noiseless(2**OCTAVES, TWO_BUMPS(OCTAVES - 3)))
    assert [(round(peak.peak_width), round(peak.height, 1)) for peak in two] == [(2, 1), (32, 0.8)]
    peak = find_peak(noiseless(2**OCTAVES, [0, 1, 3, 1, 0, 1, 2, 4, 8.0]))
    assert (round(peak.peak_width), peak.note) == (2, "the curve is higher still at its last level")


def test_no_peak_is_told_from_too_little_data():
    rng = np.random.default_rng(0)
    flat = World(shape=PEAKLESS["flat"], image_sd=0.1, images=40)
    assert find_peak(calibration.curve_of(flat, 40, rng)).note == NO_PEAK
    scarce = [find_peak(calibration.curve_of(World(images=2, repetitions=1, gain=0.3), 2, rng)).note for _ in range(20)]
    assert NO_PEAK not in scarce
    assert scarce.count(TOO_LITTLE) > 10
    sparse = World(shape=PEAKLESS["flat"], images=2, repetitions=1, gain=0.3)
    assert calibration.maxima_found(sparse, 2, 0, 100, rng)["a peak where there is none"] <= 5


def test_the_cases_that_release_0_1_0_got_wrong(analyze):
    assert analyze(CASES / "drift.csv")["quality"]["flags"].str.contains("drift").sum() <= 2
    assert analyze(CASES / "no_peak_5_images.csv")["peak"]["note"][0] != NO_PEAK
    uneven = analyze(CASES / "uneven_widths.csv")
    assert uneven["peak"].loc[0, ["peak_width", "ci_high"]].tolist() == [2, 128]
    assert "wide gap from 2 to 128" in uneven.printed


def test_the_bootstrap_gives_the_unbiased_variance_of_a_mean():
    values = np.array([1.0, 2, 6, 7])
    means = bootstrap_weights(4, 40_000, np.random.default_rng(0)) @ values / 4
    assert means.var() == pytest.approx(values.var(ddof=1) / 4, rel=0.03)


@pytest.mark.parametrize("step", [1, 0.25])
def test_the_interval_covers_a_narrow_lopsided_peak(step):
    world = World(shape=PEAKED["narrow and lopsided"], step=step)
    result = calibration.peak_intervals(world, 14, 100, np.random.default_rng(0))
    assert result["covers"] >= 89
    assert result["octaves wide"] < 1
    assert result["one bump as two"] <= 5


def test_flat_and_monotone_curves_get_no_peak_and_two_bumps_get_two():
    rng = np.random.default_rng(0)
    false = [calibration.maxima_found(World(shape=shape), 14, 0, 25, rng).popitem()[1] for shape in PEAKLESS.values()]
    assert np.mean(false) <= 5
    assert calibration.maxima_found(World(shape=TWO_BUMPS), 14, 2, 20, rng).popitem()[1] >= 85


def test_true_nulls_are_rejected_at_about_the_nominal_rate_and_a_shift_is_found():
    rng, world = np.random.default_rng(0), World(image_sd=0.8)
    rates = calibration.two_groups(world, 0, True, 250, rng) | calibration.flat_curve(world, 14, 250, rng)
    rates |= calibration.unrelated_model(world, 250, rng)
    assert all(1.5 < rate < 9 for rate in rates.values()), rates
    assert calibration.two_groups(World(), 1, True, 60, rng)["centroid test rejects"] >= 85


def test_honest_people_are_rarely_flagged():
    assert max(calibration.flags(World(images=2, repetitions=2), 200, np.random.default_rng(0)).values()) <= 5


def test_power_rises_with_the_number_of_people():
    few, many = pareidolab.power(shift=0.5, people=[3, 20], simulations=15).table.to_dict("records")
    assert few["power"] + 0.2 < many["power"]
    assert many["ci_low"] < many["power"] <= many["ci_high"]
