"""Training several seeds, and analysing them as the participants of one experiment."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import pareidolab
from pareidolab.analysis.papers.hamilton.figures import WIDTH
from pareidolab.analysis.stats.peaks.recurring import recurring_maxima
from pareidolab.machine_observer.observers.retinaface.weights import load_network

from support.in_process import refusal, succeeds

WIDTHS = [1, 2, 4, 8, 16, 32, 64]


def test_runs_are_written_with_their_average_resume_and_are_known_as_runs(weights, targets, tmp_path):
    options = [
        "--dataset",
        targets,
        "--steps",
        2,
        "--batch-size",
        2,
        "--crop-px",
        96,
        "--out",
        tmp_path / "m.safetensors",
    ]
    succeeds("machine-observer", "finetune", *options, "--runs", 2)
    first = (tmp_path / "m_run1.safetensors").stat().st_mtime_ns
    (tmp_path / "m.safetensors").unlink()
    assert "other settings" in refusal("machine-observer", "finetune", *options, "--runs", 3, "--learning-rate", 0.1)
    succeeds("machine-observer", "finetune", *options, "--runs", 3)
    assert (tmp_path / "m_run1.safetensors").stat().st_mtime_ns == first
    paths = sorted(tmp_path.glob("m*.safetensors"))
    mean, *runs = (
        torch.cat([weights.ravel() for weights in load_network(path).parameters()]).detach() for path in paths
    )
    assert (runs[0] - runs[1]).abs().max() > 1e-4
    assert torch.allclose(mean, sum(runs) / 3, atol=2e-6)
    seen = [
        pareidolab.observe(path, [pareidolab.noise(w, size_px=64) for w in (2, 4)], view_px="native") for path in paths
    ]
    assert dict(pareidolab.analyze(seen).tables["curve"][["observer", "n"]].to_numpy()) == {"m": 1, "m runs": 3}


def bump(peak):
    return lambda width: 30 * np.exp(-(np.log2(width / peak) ** 2) / 2)


def observed_runs(images, curves):
    runs = []
    for seed, curve in enumerate(curves):
        rng = np.random.default_rng(seed)
        counts = {image.sha256: rng.poisson(curve(image.settings["filter_width"])) for image in images}

        def detector(pixels, counts=counts):
            found = next((counts[image.sha256] for image in images if np.array_equal(image.pixels, pixels)), 0)
            return [[0, 0, 9, 9]] * found, [0.8] * found

        runs.append(pareidolab.observe(detector, images, name=f"net_run{seed + 1}", view_px="native"))
        runs[-1].settings.update(training_sha256="one recipe", training_seed=seed, weights_sha256=str(seed))
    return runs


def test_the_spread_of_the_runs_is_in_the_curve_and_in_the_peaks_interval():
    images = [pareidolab.noise(width, size_px=16, index=index) for width in WIDTHS for index in range(20)]
    alike, apart = (observed_runs(images, map(bump, peaks)) for peaks in ([8] * 5, [4, 6, 8, 11, 16]))
    narrow, wide = (pareidolab.analyze(runs).tables["peak"].set_index("observer") for runs in (alike, apart))
    assert wide["level"].tolist() == ["machine"] + ["run"] * 5
    assert wide["peak_width"][1:].tolist() == pytest.approx([4, 6, 8, 11, 16], rel=0.12)
    spans = [np.log2(peaks.loc["net runs", "ci_high"] / peaks.loc["net runs", "ci_low"]) for peaks in (narrow, wide)]
    assert spans[1] > max(1, 2 * spans[0])
    report = pareidolab.analyze(apart)
    means = [run.trials.query("filter_width == 4")["response"].mean() for run in apart]
    row = report.tables["curve"].query("filter_width == 4").iloc[0]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())
    assert sum(line.get_linewidth() < 0.5 for line in report.figure("fig11_peak_pareidolia").axes[0].lines) == 5


def test_a_maximum_that_recurs_has_an_interval_over_runs_and_images():
    runs, octaves = list("abcaa"), np.array([2.6, 3.0, 3.4, 3.5, 6.0])
    maxima = pd.DataFrame({"observer": runs, "peak_width": 2**octaves, "height": [9, 9, 9, 1, 20]})
    maxima = maxima.assign(ci_low=2 ** (octaves - 0.3), ci_high=2 ** (octaves + 0.5))
    common, rare = recurring_maxima(maxima, WIDTH.with_levels(2.0 ** np.arange(-1, 8)))
    over_runs = stats.ttest_1samp(octaves[:3], 0).confidence_interval().high - 3
    ends = 2 ** (3 - np.hypot(over_runs, 0.3)), 2 ** (3 + np.hypot(over_runs, 0.5))
    assert list(common.values()) == pytest.approx([8, *ends, 3])
    assert list(rare.values()) == pytest.approx([64, np.nan, np.nan, 1], nan_ok=True)


def test_a_bump_below_the_curves_end_is_found_in_the_runs_and_never_denied():
    images = [pareidolab.noise(width, size_px=16, index=index) for width in WIDTHS for index in range(20)]
    means = [
        [1, 2, 11, 1, 8, 23, 68],
        [3, 7, 15, 3, 6, 6, 85],
        [0, 1, 10, 3, 8, 9, 48],
        [1, 5, 28, 12, 6, 18, 68],
        [0, 3, 14, 1, 3, 2, 94],
    ]
    runs = observed_runs(images, [dict(zip(WIDTHS, run_means, strict=True)).get for run_means in means])
    runs[-1].settings["blank_counts"] = {"black": 5}
    report = pareidolab.analyze(runs)
    assert report.tables["peak"]["note"][0] == "too little data to tell"
    found = report.tables["recurring_maxima"].iloc[0]
    assert (found.runs_with_it, found.runs, found.peak_width) == (5, 5, pytest.approx(4, rel=0.1))
    (floor,) = [line for line in report.figure("fig11_peak_pareidolia").axes[0].lines if "blank" in line.get_label()]
    assert floor.get_ydata()[0] == 1
