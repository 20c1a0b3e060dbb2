"""Training several seeds, and analysing them as the participants of one experiment."""

import numpy as np
import pytest
import torch
from scipy import stats

import pareidolab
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
    mean, *runs = (torch.cat([own.ravel() for own in load_network(path).parameters()]).detach() for path in paths)
    assert (runs[0] - runs[1]).abs().max() > 1e-4
    assert torch.allclose(mean, sum(runs) / 3, atol=2e-6)
    seen = [
        pareidolab.observe(path, [pareidolab.noise(w, size_px=64) for w in (2, 4)], view_px="native") for path in paths
    ]
    assert dict(pareidolab.analyze(seen).tables["curve"][["observer", "n"]].to_numpy()) == {"m": 1, "m runs": 3}


def observed_runs(images, peaks):
    """Each run's count is a bump around its own peak."""
    runs = []
    for seed, peak in enumerate(peaks):
        rng = np.random.default_rng(seed)
        counts = {
            image.sha256: rng.poisson(30 * np.exp(-(np.log2(image.settings["filter_width"] / peak) ** 2) / 2))
            for image in images
        }

        def detector(pixels, counts=counts):
            found = next((counts[own.sha256] for own in images if np.array_equal(own.pixels, pixels)), 0)
            return [[0, 0, 9, 9]] * found, [0.8] * found

        runs.append(pareidolab.observe(detector, images, name=f"net_run{seed + 1}", view_px="native"))
        runs[-1].settings.update(training_sha256="one recipe", training_seed=seed, weights_sha256=str(seed))
    return runs


def test_the_spread_of_the_runs_is_in_the_curve_and_in_the_peaks_interval():
    images = [pareidolab.noise(width, size_px=16, index=index) for width in WIDTHS for index in range(20)]
    alike, apart = (observed_runs(images, peaks) for peaks in ([8] * 5, [4, 6, 8, 11, 16]))
    narrow, wide = (pareidolab.analyze(runs).tables["peak"].set_index("observer") for runs in (alike, apart))
    assert wide["level"].tolist() == ["machine"] + ["run"] * 5
    assert wide["peak_width"][1:].tolist() == pytest.approx([4, 6, 8, 11, 16], rel=0.12)
    spans = [np.log2(own.loc["net runs", "ci_high"] / own.loc["net runs", "ci_low"]) for own in (narrow, wide)]
    assert spans[1] > max(1, 2 * spans[0])
    report = pareidolab.analyze(apart)
    means = [run.trials.query("filter_width == 4")["response"].mean() for run in apart]
    row = report.tables["curve"].query("filter_width == 4").iloc[0]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())
    assert sum(line.get_linewidth() < 0.5 for line in report.figure("fig11_peak_pareidolia").axes[0].lines) == 5
