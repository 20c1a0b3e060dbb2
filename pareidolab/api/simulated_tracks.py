"""Runs the adaptive tracks of all simulated participants side by side.

A participant's answers are drawn in advance, for every trial that a track could show. QUEST+ then only has to choose
which of those trials are shown.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pareidolab.experiment.planners.phase_images import PhaseImages
from pareidolab.experiment.planners.quest import Track, best_choices
from pareidolab.experiment.planners.tracks import track_of
from pareidolab.formats.columns import Row
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.procedure import TRACK, Adaptive
from pareidolab.settings.crossed import CrossedSettings

# The index of a possible trial's level, where noise alone comes last, and how often that level was shown before.
LEVEL, USE = "level number", "earlier uses"


def possible_rows(
    scheduled: Sequence[Row],
    settings: CrossedSettings,
    stimuli: Sequence[Stimulus],
    group: Row,
    rng: np.random.Generator,
) -> list[Row]:
    """Returns every trial that a participant's tracks could show. The images of a level are used in turn."""
    adaptive, levels = settings.design.adaptive, track_of(settings).levels
    assert adaptive is not None
    images, rows = PhaseImages(settings, settings.counts, stimuli, group), []
    for example in {row[TRACK.name]: row for row in scheduled if row.get(TRACK.name)}.values():
        uses = Counter(dict.fromkeys(levels, adaptive.trials)) + Counter({0.0: adaptive.noise_trials})
        for number, (level, count) in enumerate(uses.items()):
            pool = images.images_with(images.phase_of(example), example | {adaptive.vary: level})
            shuffled = [example | pool[index].trial_columns() | {LEVEL: number} for index in rng.permutation(len(pool))]
            rows += [shuffled[use % len(pool)] | {USE: use} for use in range(count)]
    return sorted(rows, key=lambda row: row[USE])


def followed_rows(possible: pd.DataFrame, adaptive: Adaptive, track: Track) -> pd.DataFrame:
    """Returns those of the `possible` trials, with their answers, that QUEST+ shows. Noise is spread evenly."""
    number = possible.groupby(["participant", TRACK.name]).ngroup().to_numpy()
    tracks, noise = np.arange(number.max() + 1), len(track.levels)
    rows = np.zeros((len(tracks), noise + 1, max(adaptive.trials, adaptive.noise_trials)), np.intp)
    rows[number, possible[LEVEL], possible[USE]] = np.arange(len(possible))
    answers, counts, shown = possible["response"].to_numpy(dtype=int), np.zeros((len(tracks), 2, noise + 1)), []
    length = adaptive.trials + adaptive.noise_trials
    for is_noise in np.diff(np.arange(length + 1) * adaptive.noise_trials // length):
        level = np.full(len(tracks), noise) if is_noise else best_choices(track, counts)
        shown.append(rows[tracks, level, counts[tracks, :, level].sum(axis=1).astype(int)])
        counts[tracks, answers[shown[-1]], level] += 1
    return possible.iloc[np.ravel(shown)].reset_index(drop=True)
