"""How often the peak's interval and the tests are right, over simulated studies of 14 people.

python benchmarks/calibration.py [--studies 500] [--seed 2] [--out FILE.csv]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pareidolab.analysis.papers.hamilton.gaussian_model import log_acceptance
from pareidolab.analysis.stats.groups import compare_groups
from pareidolab.analysis.stats.panel import DRAWS, Panel, resample_all
from pareidolab.analysis.stats.peak import find_peak
from pareidolab.api.simulated_study import simulate_study
from pareidolab.experiment.simulated.counts import CountingPeople
from pareidolab.formats.tables import write_table
from pareidolab.settings.reading import default_settings

OCTAVES = np.linspace(-12, 12, 961)
GAUSSIAN_MODEL = log_acceptance(15 * 2**OCTAVES, 10, 0.2)
PEAKED = {
    "log-Gaussian": lambda x: 0.08 + 0.92 * np.exp(-0.5 * (x / 1.7) ** 2),
    "lopsided": CountingPeople().shape,
    "heavy tails": lambda x: 1 / (1 + (x / 1.5) ** 2),
    "slow rise, steep fall": lambda x: 0.1 + 0.9 * np.exp(x * 0.7 + 1 - np.exp(x * 0.7)),
    "the paper's Gaussian model": lambda x: np.interp(x, OCTAVES, np.exp(GAUSSIAN_MODEL - GAUSSIAN_MODEL.max())),
}
PEAKLESS = {
    "flat": lambda x: np.full_like(x, 0.6),
    "rising": lambda x: np.clip(0.7 + 0.1 * x, 0.05, None),
    "rising to a plateau": lambda x: 0.05 + 0.95 / (1 + np.exp(-2 * (x + 3))),
    "falling from a plateau": lambda x: 0.05 + 0.95 / (1 + np.exp(2 * (x - 1))),
}


@dataclass(frozen=True)
class People(CountingPeople):
    curve: Callable = PEAKED["lopsided"]

    def shape(self, octaves_from_peak):
        return self.curve(octaves_from_peak)


def true_peak(model):
    """Where the population's expected count, cap included, is highest: by quadrature, not by our estimator."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    octaves = np.linspace(-2, 2, 401)
    shapes = model.shape(octaves[:, None] - model.peak_sd_octaves * nodes)
    log_sd = np.hypot(model.gain_log_sd, model.image_log_sd)
    gains = model.median_gain * np.exp(log_sd * nodes - model.image_log_sd**2 / 2)
    expected = np.minimum(shapes[..., None] * gains, 9) @ weights @ weights
    return model.peak_width * 2 ** octaves[expected.argmax()]


def study_peak(model, rng, draws):
    data = simulate_study(default_settings(), {"all": model}, 14, rng)
    return find_peak(resample_all(Panel.of(data.complete, data.factor), seed=0, draws=draws))


def coverage(curve, studies, rng, draws=DRAWS):
    """A study that finds no peak counts as a miss."""
    models = [People(peak_width=2 ** rng.uniform(2.5, 4.5), curve=curve) for _ in range(studies)]
    peaks = [study_peak(model, rng, draws) for model in models]
    return np.mean([p.ci_low <= true_peak(model) <= p.ci_high for p, model in zip(peaks, models, strict=True)])


def false_peaks(curve, studies, rng, draws=DRAWS):
    return np.mean([not study_peak(People(curve=curve), rng, draws).note for _ in range(studies)])


def rejections(shift_octaves, own_images, studies, rng, draws=DRAWS):
    """The shares of studies, of 7 against 7, with p < 0.05 for the peak and for the curve."""
    rejected = []
    for _ in range(studies):
        first = CountingPeople(peak_width=2 ** rng.uniform(3, 4))
        second = replace(first, peak_width=first.peak_width * 2**shift_octaves)
        data = simulate_study(default_settings(), {"a": first, "b": second}, 7, rng, own_images)
        panel = Panel.of(data.complete, data.factor)
        groups = ([name for name in panel.names if name[0] == group] for group in "ab")
        difference, p_curve = compare_groups(panel, *groups, seed=0, draws=draws)
        rejected.append([difference.p_peak < 0.05, p_curve < 0.05])
    return np.mean(rejected, axis=0)


def measure(studies, rng):
    for name, curve in PEAKED.items():
        yield "interval covers the true peak", name, studies, coverage(curve, studies, rng)
    for name, curve in PEAKLESS.items():
        yield "a peak is reported", name, studies // 2, false_peaks(curve, studies // 2, rng)
    for shift, claim in ((0, "true null rejected"), (1, "one-octave shift found")):
        for own_images, case in ((True, "own images"), (False, "same images")):
            count = studies if shift == 0 else studies // 2
            for test, share in zip(("peak", "curve"), rejections(shift, own_images, count, rng), strict=True):
                yield f"{claim} by the {test} test", case, count, share


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    columns, rows = ("measure", "simulated_case", "studies", "percent"), []
    for measured, case, count, share in measure(options.studies, np.random.default_rng(options.seed)):
        print(f"{measured}, {case}: {share:.1%} of {count} simulated studies", flush=True)
        rows.append(dict(zip(columns, (measured, case, count, 100 * share), strict=True)))
    if options.out:
        write_table(options.out, columns, rows)
