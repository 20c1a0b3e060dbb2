"""A generative model of people who count faces, as awkward as real ones.

For person p, image i of width w, and a trial at share t of the session:

    mean  = gain_p × image_i × (1 + drift × (t − 1/2)) × shape(log2(w / peak_p))
    shape(x) = floor + (1 − floor) × exp(−x² / (2 spread²)), with one spread on each side of the peak
    count ~ Binomial(n, mean / n), n = ceil(mean / (1 − variance_over_mean)), reported up to 9

gain_p, image_i and peak_p are log-normal. The peak is an input: it is no evidence about people.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pareidolab.design import Design
from pareidolab.experiment.plan import Trial
from pareidolab.formats.columns import Row
from pareidolab.responses.count import HIGHEST_KEY
from pareidolab.seeds import seeded_by

Values = NDArray[np.float64]


USUAL_PEAK = 16.0
OCTAVES_OF_OTHER_AXES = 8


def as_widths(design: Design, planned: Sequence[Row]) -> Values:
    """A factor that is no frequency is laid over eight octaves, with the usual peak at its middle."""
    factor = design.axis
    if factor is None:
        return np.full(len(planned), USUAL_PEAK)
    levels = np.array([trial[factor.name] for trial in planned], dtype=float)
    if factor.unit == "cycles per image":
        return levels
    ends = np.sort(factor.position(factor.levels))[[0, -1]]
    share = (factor.position(levels) - ends.mean()) / (np.ptp(ends) or 1)
    widths: Values = USUAL_PEAK * 2 ** (OCTAVES_OF_OTHER_AXES * share)
    return widths


@dataclass(frozen=True)
class CountingPeople:
    usual_numbers: ClassVar[tuple[int, int]] = (14, 2)

    peak_width: float = USUAL_PEAK
    peak_sd_octaves: float = 0.4
    spread_below_octaves: float = 2.0
    spread_above_octaves: float = 1.4
    floor: float = 0.08
    median_gain: float = 3.2
    gain_log_sd: float = 0.6
    image_log_sd: float = 0.3
    drift: float = -0.16
    variance_over_mean: float = 0.4
    slip_share: float = 0.004
    break_share: float = 0.003

    def answers_to(
        self, trials: Sequence[Trial], design: Design, observer: Row, seed: int, rng: np.random.Generator
    ) -> list[Row]:
        planned = [trial.planned for trial in trials]
        effects = [self.image_factors(1, seeded_by("image", own["stimulus_sha256"], seed))[0] for own in planned]
        counts, rts = self.answers(as_widths(design, planned), np.array(effects), rng)
        return [{"response": int(count), "rt": round(float(rt), 4)} for count, rt in zip(counts, rts, strict=True)]

    def image_factors(self, images: int, rng: np.random.Generator) -> Values:
        """How much more face-like than its width's average each image is, for everybody."""
        return rng.lognormal(-(self.image_log_sd**2) / 2, self.image_log_sd, images)

    def shape(self, octaves_from_peak: Values) -> Values:
        spread = np.where(octaves_from_peak < 0, self.spread_below_octaves, self.spread_above_octaves)
        bump: Values = np.exp(-0.5 * (octaves_from_peak / spread) ** 2)
        return self.floor + (1 - self.floor) * bump

    def answers(self, widths: Values, image_factors: Values, rng: np.random.Generator) -> tuple[Values, Values]:
        """One new person's counts and RTs (s) for trials in the order shown; all shapes (trials,)."""
        trials = len(widths)
        octaves = np.log2(widths / self.peak_width) - rng.normal(0, self.peak_sd_octaves)
        gain = self.median_gain * rng.lognormal(0, self.gain_log_sd)
        mean = gain * image_factors * (1 + self.drift * np.linspace(-0.5, 0.5, trials)) * self.shape(octaves)
        chances = np.maximum(np.ceil(mean / (1 - self.variance_over_mean)), 1)
        counts = np.minimum(rng.binomial(chances.astype(int), mean / chances), HIGHEST_KEY)

        # Fine noise takes long to search even when nothing is found.
        search_s = 2 + 4 / (1 + 8 / widths) + 1.2 * counts
        rt = search_s * rng.lognormal(0, 0.3) * rng.lognormal(0, 0.35, trials)
        lapse = rng.random(trials)
        rt = np.where(lapse < self.slip_share, rng.uniform(0.02, 0.09, trials), rt)
        rt = np.where(lapse > 1 - self.break_share, rng.uniform(125, 300, trials), rt)
        return counts.astype(float), rt
