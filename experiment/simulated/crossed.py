"""A generative model of people who look for faces, as awkward as real ones. Its values are inputs, and no evidence.

For person p, image i at level w of the axis, and a trial at share t of the session:

    readiness = gain_p × image_i × (1 + drift × (t − 1/2)) × shape(log2(w / peak_p)) × each planted ratio^position
    shape(x) = floor + (1 − floor) × exp(−x² / (2 spread²)), with one spread on each side of the peak

gain_p, image_i and peak_p are log-normal, and a factor's positions run from −1/2 to 1/2. A hidden face has
d′ = face_contrast / threshold_p. Each response draws its answers from the readiness and d′, in `simulated_scores`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pareidolab.console import listing
from pareidolab.design import Design, Factor, level_name
from pareidolab.errors import UserError
from pareidolab.experiment.plan import Trial
from pareidolab.experiment.simulated.template_matching import TemplateMatcher
from pareidolab.formats.columns import Row
from pareidolab.responses.simulating import SimulatedTrial, Tendency
from pareidolab.seeds import seeded_by
from pareidolab.settings.trial import TRIAL_FACTORS

Values = NDArray[np.float64]
# For each factor and field, its level in each trial.
Levels = Mapping[str, NDArray[np.generic]]

USUAL_PEAK = 16.0
OCTAVES_OF_OTHER_AXES = 8
# What simulated people answer where a study asks for a number.
FIELD_MEAN, FIELD_SD = 50.0, 10.0
LARGEST_RATIO = 100


def axis_with_a_peak(design: Design) -> Factor | None:
    """Returns the design's axis if it describes what is in the images, and not their time or size on the screen."""
    axis = design.axis
    return axis if axis and axis.of == "stimulus" and axis.name not in TRIAL_FACTORS else None


def as_widths(design: Design, levels: Levels, trials: int) -> Values:
    """Returns the filter width that each trial stands for in the model, in cycles per image.

    A factor with another unit is spread over eight octaves, with the usual peak in the middle.
    """
    factor = axis_with_a_peak(design)
    if factor is None or (len(factor.levels) < 3 and factor.unit != "cycles per image"):
        return np.full(trials, USUAL_PEAK)
    if factor.unit == "cycles per image":
        return levels[factor.name].astype(float)
    return np.asarray(USUAL_PEAK * 2 ** (OCTAVES_OF_OTHER_AXES * positions(factor, levels[factor.name])))


def positions(factor: Factor, levels: NDArray[np.generic]) -> Values:
    """Returns each level's position, from −1/2 for the factor's first level to 1/2 for its last.

    For a numeric field, such as a questionnaire score, the position is a z score.
    """
    if factor.is_numeric and not factor.levels:
        return np.asarray((levels.astype(float) - FIELD_MEAN) / FIELD_SD)
    if factor.is_numeric:
        ends = np.sort(factor.position(factor.levels))[[0, -1]]
        return np.asarray((factor.position(levels) - ends.mean()) / (np.ptp(ends) or 1))
    by_level = dict(zip(map(level_name, factor.levels), np.linspace(-0.5, 0.5, len(factor.levels)), strict=True))
    return np.array([by_level[level_name(level)] for level in levels.tolist()])


@dataclass(frozen=True)
class SimulatedPeople:
    """The parameters of the model that this module describes.

    `effects` gives a ratio of readiness for any factor or field, or for an interaction "a:b". An effect that involves
    face_contrast is a ratio of d′.

    The log of each ratio varies between participants and between pictures. `participant_variation` and
    `picture_variation` are its SDs, as multiples of its mean.
    """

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
    threshold: float = 0.1
    threshold_log_sd: float = 0.2
    template_weight: float = 0.6
    rating_sd: float = 0.5
    guess_share: float = 0.25
    effects: Mapping[str, float] = field(default_factory=dict)
    participant_variation: float = 0.0
    picture_variation: float = 0.0

    def __post_init__(self) -> None:
        ratios = {}
        for name, ratio in self.effects.items():
            try:
                ratios[name] = float(str(ratio).replace(",", "."))
            except ValueError:
                ratios[name] = math.nan
            if not 1 / LARGEST_RATIO <= ratios[name] <= LARGEST_RATIO:
                raise UserError(
                    f"The effect of {name} is a ratio from 0.01 to 100, where 1 is none, and not '{ratio}'."
                )
        object.__setattr__(self, "effects", ratios)

    def usual_numbers(self, design: Design, groups: int) -> tuple[int, int]:
        is_counting = design.response.counts_faces and not design.response.has_positions
        if is_counting and len(design.factors) == 1 and groups <= 2 and design.has_one_fov:
            return 14, 2
        return max(16, min(4 * groups, 96)), 0

    def answers_to(
        self,
        trials: Sequence[Trial],
        design: Design,
        observer: Row,
        matcher: TemplateMatcher,
        seed: int,
        rng: np.random.Generator,
    ) -> list[Row]:
        planned = [observer | trial.planned for trial in trials]
        names = [factor.name for factor in (*design.factors, *design.asked)]
        levels = {name: np.array([row[name] for row in planned]) for name in names}
        images = [self.image_factors(1, seeded_by("image", row["stimulus_sha256"], seed))[0] for row in planned]
        matches = matcher.matches(planned, design) if design.response.is_binary else None
        strengths = [
            self.picture_strengths(1, seeded_by("strength", row["stimulus_sha256"], seed))[0]
            for row in (planned if self.picture_variation else ())
        ]
        scores, rts = self.answers(design, levels, np.array(images), rng, matches, np.array(strengths or 0.0))
        rows: list[Row] = []
        for trial, score, rt in zip(trials, scores, rts, strict=True):
            find_faces = partial(matcher.clicks, trial.stimulus, guess_share=self.guess_share, rng=rng)
            drawn = SimulatedTrial(int(score), float(rt), trial.timing.deadline_s, find_faces)
            row: Row = {"response": drawn.score, "rt": round(drawn.rt, 4)} if drawn.is_in_time else {}
            rows.append(row | design.response.simulated_details(drawn, rng))
        return rows

    def image_factors(self, images: int, rng: np.random.Generator) -> Values:
        """Draws how face-like each image is, as a multiple of its cell's average. It holds for all participants."""
        return rng.lognormal(-(self.image_log_sd**2) / 2, self.image_log_sd, images)

    def picture_strengths(self, pictures: int, rng: np.random.Generator) -> Values:
        """Returns how much stronger than average the planted effects are for each picture, as a share of them."""
        return rng.normal(0, self.picture_variation, pictures) if self.picture_variation else np.zeros(pictures)

    def shape(self, octaves_from_peak: Values) -> Values:
        """Returns the height of the tuning curve, which is 1 at the peak and falls to `floor`."""
        spread = np.where(octaves_from_peak < 0, self.spread_below_octaves, self.spread_above_octaves)
        bump: Values = np.exp(-0.5 * (octaves_from_peak / spread) ** 2)
        return self.floor + (1 - self.floor) * bump

    def answers(
        self,
        design: Design,
        levels: Levels,
        images: Values,
        rng: np.random.Generator,
        matches: Values | None = None,
        picture_strengths: Values | float = 0.0,
    ) -> tuple[Values, Values]:
        """Draws a new participant, and returns their scores and response times in seconds.

        Every array has one value for each trial, in the order in which the trials are shown.
        """
        trials, response = len(images), design.response
        widths = as_widths(design, levels, trials)
        octaves = np.log2(widths / self.peak_width) - rng.normal(0, self.peak_sd_octaves)
        strength = response.simulated_spread
        gain = self.median_gain * rng.lognormal(0, self.gain_log_sd * strength)
        readiness = gain * images * (1 + self.drift * np.linspace(-0.5, 0.5, trials)) * self.shape(octaves) ** strength
        # Nothing is drawn without variation, so that a seed gives the same answers as in earlier releases.
        of_participant = rng.normal(0, self.participant_variation) if self.participant_variation else 0.0
        exponent = 1 + of_participant + picture_strengths
        readiness = readiness * self._planted(design, levels, of_d_prime=False) ** exponent
        d_prime = self._d_prime(design, levels, rng) * self._planted(design, levels, of_d_prime=True) ** exponent
        scores, usual_s = response.simulated_scores(Tendency(readiness, d_prime, widths, matches, self), rng)
        # People hurry to meet a deadline.
        deadlines = np.asarray(levels.get("deadline_s", design.timing.deadline_s), dtype=float)
        return scores, self._times(np.where(deadlines > 0, np.minimum(usual_s, 0.4 * deadlines), usual_s), rng)

    def _times(self, usual_s: Values, rng: np.random.Generator) -> Values:
        """Draws response times around `usual_s`, with a few accidental presses and a few long breaks."""
        trials = len(usual_s)
        rt = usual_s * rng.lognormal(0, 0.3) * rng.lognormal(0, 0.35, trials)
        lapse = rng.random(trials)
        rt = np.where(lapse < self.slip_share, rng.uniform(0.02, 0.09, trials), rt)
        return np.where(lapse > 1 - self.break_share, rng.uniform(125, 300, trials), rt)

    def _d_prime(self, design: Design, levels: Levels, rng: np.random.Generator) -> Values | float:
        if design.signal is None:
            return 0.0
        contrast = levels[design.signal.name].astype(float)
        # A column that only says whether there is a face counts as twice the threshold.
        strength = contrast / self.threshold if design.signal.name == "face_contrast" else 2.0 * (contrast > 0)
        return strength * rng.lognormal(0, self.threshold_log_sd)

    def _planted(self, design: Design, levels: Levels, of_d_prime: bool) -> Values | float:
        """Returns the product of the `effects` for each trial, either of those on d′ or of those on readiness."""
        factors = (*design.factors, *design.asked)
        known = {factor.name: factor for factor in factors if factor.levels or factor.is_numeric}
        product: Values | float = 1.0
        for effect, ratio in self.effects.items():
            names = effect.split(":")
            if unknown := [name for name in names if name not in known]:
                raise UserError(f"This study has no factor or field '{unknown[0]}'. It has: {listing(known, 20)}.")
            others = [name for name in names if not known[name].is_signal]
            involves_signal = len(others) < len(names)
            if involves_signal == of_d_prime:
                product = product * ratio ** np.prod([positions(known[name], levels[name]) for name in others], axis=0)
        return product
