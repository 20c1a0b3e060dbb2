"""Plans a study with crossed factors. A participant sees every image of their set in every condition."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, groupby

import numpy as np

from pareidolab.design import SESSION, Design, Timing, as_conditions, cells_of, level_name
from pareidolab.errors import UserError
from pareidolab.experiment.languages import number_in
from pareidolab.experiment.plan import Plan, Step, Text, Trial
from pareidolab.experiment.planners.counterbalance import evenly_crossed, williams_orders
from pareidolab.formats.columns import BLOCK_ORDER, MEASURED_EXPOSURE, Row
from pareidolab.formats.images import Pixels
from pareidolab.formats.manifest import PRACTICE_GROUP, Stimulus
from pareidolab.seeds import seeded_by
from pareidolab.settings.crossed import CrossedSettings

UNTANGLING_PASSES = 200


def shuffled_order(images: Sequence[int], rng: np.random.Generator) -> list[int]:
    """Returns a random order of trials, as indices into `images`, which has each trial's image number.

    Where possible, no image follows itself, because participants would think that their key press was missed.
    """
    shown, order = np.array(images), rng.permutation(len(images))
    for _ in range(UNTANGLING_PASSES):
        clashes = np.flatnonzero(shown[order[1:]] == shown[order[:-1]])
        if not len(clashes):
            break
        for clash in clashes:
            other = rng.integers(len(order))
            order[clash], order[other] = order[other], order[clash]
    return [int(index) for index in order]


def _agree(trial: Row, levels: Row) -> bool:
    """Returns whether the trial has these levels. Factors that the trial does not have are ignored."""
    return all(level_name(trial[name]) == level_name(level) for name, level in levels.items() if name in trial)


@dataclass(frozen=True)
class CrossedPlanner:
    settings: CrossedSettings

    @cached_property
    def design(self) -> Design:
        return self.settings.design

    @cached_property
    def blocks(self) -> list[Row]:
        return [as_conditions(cell) for cell in cells_of(self.design.blocked_factors)]

    def groups(self) -> list[Row]:
        between = [factor for factor in self.design.factors if factor.role == "between"]
        orders = range(len(williams_orders(len(self.blocks))))
        return evenly_crossed(
            *([{factor.name: level_name(level)} for level in factor.ordered_levels] for factor in between),
            [{BLOCK_ORDER.name: str(order + 1)} for order in orders] if self.design.blocked_factors else [{}],
            [{"seed_group": name} for name in self.settings.stimuli.seed_groups],
        )

    def extra_duties(self, group: Row, peers: Sequence[Row]) -> Row:
        return {}

    def schedule(self, stimuli: Sequence[Stimulus], group: Row, pilot: bool, rng: np.random.Generator) -> list[Row]:
        self.settings.require_bearable(sum(image.conditions["seed_group"] == group["seed_group"] for image in stimuli))
        trial_factors = [factor for factor in self.design.factors if factor.of == "trial" and factor.name != "session"]
        trial_conditions = [as_conditions(cell) for cell in cells_of(trial_factors)]
        showings = [stimulus.trial_columns() | conditions for stimulus in stimuli for conditions in trial_conditions]
        showings = [showing for showing in showings if _agree(showing, group)]
        if not showings:
            raise UserError(f"There are no images for the group {', '.join(map(str, group.values()))}.")
        order = williams_orders(len(self.blocks))[int(group.get(BLOCK_ORDER.name, 1)) - 1]
        blocks = [[showing for showing in showings if _agree(showing, self.blocks[index])] for index in order]
        sessions = 1 if pilot else self.settings.arrangement.sessions
        pilot_length = max(1, self.settings.session.pilot_trials // len(blocks)) if pilot else None
        shown: Counter[str] = Counter()
        trials: list[Row] = []
        for session in range(1, sessions + 1):
            for number, block in enumerate(filter(None, blocks), start=1):
                position = {SESSION.name: str(session)} if self.design.varies(SESSION.name) else {}
                position |= {"block": str(number)} if self.design.blocked_factors else {}
                for showing in self._shuffled(block, rng)[:pilot_length]:
                    shown[showing["stimulus"]] += 1
                    trials.append(
                        {"trial": len(trials) + 1, "repetition": shown[showing["stimulus"]]} | showing | position
                    )
        practice = [stimulus for stimulus in stimuli if stimulus.conditions["seed_group"] == PRACTICE_GROUP]
        if len(practice) < self.settings.session.practice_trials and self.settings.stimuli.is_imported:
            raise UserError(
                f"practice_trials needs as many images for practice, and there are {len(practice)}. Put them in a "
                "subfolder named practice, and run `pareidolab stimuli --from DIR` again."
            )
        return trials

    def _shuffled(self, block: Sequence[Row], rng: np.random.Generator) -> list[Row]:
        repeated = [showing for showing in block for _ in range(self.settings.session.repetitions)]
        images = np.unique([showing["stimulus"] for showing in repeated], return_inverse=True)[1]
        return [repeated[index] for index in shuffled_order(images.tolist(), rng)]

    def plan(self, schedule: Sequence[Row], participant: str, stimuli: Sequence[Stimulus] = ()) -> Plan:
        text, rng = self.settings.text, seeded_by("practice", participant)
        own_images = self._practice_images(schedule[0], rng)
        listed = [stimulus.name for stimulus in stimuli if stimulus.conditions["seed_group"] == PRACTICE_GROUP]
        practice = [*own_images, *listed][: self.settings.session.practice_trials]
        sessions: list[list[Step]] = []
        for _, planned in groupby(schedule, key=lambda trial: trial.get(SESSION.name)):
            trials = list(planned)
            steps: list[Step] = [self._instructions(trials, bool(practice))]
            # Practice is timed and sized like the trials that follow it.
            for name, model_trial in zip(practice, cycle(trials)):
                steps.append(self._trial({"stimulus": name}, model_trial, is_practice=True))
            if practice:
                steps.append(Text(text.after_practice))
            sessions.append(steps + self._with_breaks(trials))
        return Plan(sessions, own_images)

    def _instructions(self, trials: Sequence[Row], has_practice: bool) -> Text:
        text, usual_s = self.settings.text, self.design.timing.deadline_s
        limits_s = {float(trial.get("deadline_s", usual_s)) for trial in trials} - {0}
        rules = ""
        if limits_s:
            language = self.settings.online.text.language
            seconds = "–".join(number_in(language, limit_s) for limit_s in sorted({min(limits_s), max(limits_s)}))
            rules = text.deadline.replace("{seconds}", seconds)
        return Text(
            text.instructions, is_instructions=True, rules=rules, comes_next=text.practice if has_practice else ""
        )

    def _with_breaks(self, trials: Sequence[Row]) -> list[Step]:
        text, every = self.settings.text, self.settings.session.break_every
        steps: list[Step] = []
        for index, planned in enumerate(trials):
            if index and planned.get("block") != trials[index - 1].get("block"):
                steps.append(Text(text.next_block, is_break=True))
            elif index and every and index % every == 0:
                steps.append(Text(text.pause, is_break=True))
            steps.append(self._trial(planned, planned))
        return steps

    def _trial(self, planned: Row, levels: Row, is_practice: bool = False) -> Trial:
        """Returns a trial with the columns `planned`, whose timing and size come from `levels`."""
        design = self.design
        varied = {factor.name: levels[factor.name] for factor in design.factors if factor.name in levels}
        return Trial(
            planned,
            design.timing.model_copy(update={name: varied[name] for name in Timing.model_fields if name in varied}),
            design.response,
            is_practice,
            MEASURED_EXPOSURE.name if design.records_timing else "",
            varied.get("fov"),
            varied.get("size_deg", design.size_deg),
        )

    def _practice_images(self, first_trial: Row, rng: np.random.Generator) -> dict[str, Pixels]:
        """Generates practice images from the cells of the participant's group, and returns them by name."""
        family = self.settings.stimuli
        if family.is_imported:
            return {}
        assigned = {factor.name: first_trial[factor.name] for factor in self.design.factors if factor.role == "between"}
        cells = [cell for cell in self.design.stimulus_cells() if _agree(cell, assigned)]
        chosen = np.resize(rng.permutation(len(cells)), self.settings.session.practice_trials)
        return {
            family.name_of(cells[cell_index], PRACTICE_GROUP, index): family.picture(
                cells[cell_index], PRACTICE_GROUP, index
            ).pixels
            for index, cell_index in enumerate(chosen)
        }
