"""The counting task: how many faces do you see in this noise?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pareidolab.experiment.plan import Phase, digit_keys
from pareidolab.formats.images import Pixels
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.sessions import COUNTING_COLUMNS, HIGHEST_KEY, Row
from pareidolab.settings.counting import CountingSettings
from pareidolab.stimuli.families.gaussian import noise_image

# No seed group can have this name, so practice never shows a trial's image.
PRACTICE_GROUP = "_practice"
UNTANGLING_PASSES = 200


def shuffled_order(images: int, repetitions: int, rng: np.random.Generator) -> list[int]:
    """Each image's index `repetitions` times. None follows itself, which would look like a missed key."""
    order = rng.permutation(np.repeat(np.arange(images), repetitions))
    for _ in range(UNTANGLING_PASSES):
        for clash in np.flatnonzero(order[1:] == order[:-1]):
            other = rng.integers(len(order))
            order[clash], order[other] = order[other], order[clash]
    return [int(index) for index in order]


@dataclass(frozen=True)
class CountingTask:
    settings: CountingSettings
    columns = (*COUNTING_COLUMNS, "interruptions")

    def groups(self) -> list[Row]:
        return [{"seed_group": name} for name in self.settings.stimuli.seed_groups]

    def extra_duties(self, group: Row, peers: Sequence[Row]) -> Row:
        return {}

    def schedule(self, stimuli: Sequence[Stimulus], group: Row, pilot: bool, rng: np.random.Generator) -> list[Row]:
        own = [stimulus for stimulus in stimuli if stimulus.conditions["seed_group"] == group["seed_group"]]
        shown: Counter[int] = Counter()
        trials: list[Row] = []
        for index in shuffled_order(len(own), self.settings.session.repetitions, rng):
            shown[index] += 1
            trials.append({"trial": len(trials) + 1, "repetition": shown[index], **own[index].trial_columns()})
        return trials[: self.settings.session.pilot_trials] if pilot else trials

    def phase_of(self, trial: Row) -> Phase:
        session, keys = self.settings.session, digit_keys(range(HIGHEST_KEY + 1))
        return Phase(self.settings.text.instructions, keys, session.blank_s, break_every=session.break_every)

    def practice(self, rng: np.random.Generator) -> tuple[list[Pixels], str]:
        widths = np.resize(rng.permutation(self.settings.stimuli.filter_widths), self.settings.session.practice_trials)
        images = [noise_image(self.settings.stimuli, PRACTICE_GROUP, w, i).pixels for i, w in enumerate(widths)]
        return images, self.settings.text.after_practice
