"""A study that crosses its factors: every image of the person's set, in a shuffled order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pareidolab.experiment.plan import Plan, Step, Text, Trial
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels
from pareidolab.formats.manifest import Stimulus
from pareidolab.seeds import seeded_by
from pareidolab.settings.crossed import CrossedSettings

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
class CrossedPlanner:
    settings: CrossedSettings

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

    def plan(self, schedule: Sequence[Row], participant: str) -> Plan:
        design, text, every = self.settings.design, self.settings.text, self.settings.session.break_every
        practice = self._practice_images(seeded_by("practice", participant))
        steps: list[Step] = [Text(text.instructions)]
        steps += [Trial({"stimulus": name}, design.timing, design.response, is_practice=True) for name in practice]
        if practice:
            steps.append(Text(text.after_practice))
        for index, planned in enumerate(schedule):
            if index and every and index % every == 0:
                steps.append(Text(text.pause, is_break=True))
            steps.append(Trial(planned, design.timing, design.response))
        return Plan(steps, practice)

    def _practice_images(self, rng: np.random.Generator) -> dict[str, Pixels]:
        family, cells = self.settings.stimuli, self.settings.design.stimulus_cells()
        chosen = [
            cells[place] for place in np.resize(rng.permutation(len(cells)), self.settings.session.practice_trials)
        ]
        return {
            family.name_of(cell, PRACTICE_GROUP, index): family.picture(cell, PRACTICE_GROUP, index).pixels
            for index, cell in enumerate(chosen)
        }
