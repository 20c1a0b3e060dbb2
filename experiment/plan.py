"""One person's session as plain steps. A planner makes them, and a player only plays them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import Protocol

import numpy as np

from pareidolab.design import Timing
from pareidolab.experiment.prose import with_notes
from pareidolab.formats.columns import Row
from pareidolab.formats.images import Pixels
from pareidolab.formats.manifest import Stimulus
from pareidolab.geometry import Fov
from pareidolab.loading import load_ours
from pareidolab.paradigms import paradigm_named
from pareidolab.responses.base import Response
from pareidolab.settings.base import Settings

# After this many trials in a row without an answer, the study pauses.
MISSES_BEFORE_A_PAUSE = 3
TOO_SLOW_SHOWN_S = 0.8


@dataclass(frozen=True)
class Text:
    """Shows until the space bar is pressed. A break is noted in the sidecar.

    Instructions can be read again at any pause. They show with their `rules`, and at first also with what `comes_next`.
    """

    message: str
    is_break: bool = False
    is_instructions: bool = False
    rules: str = ""
    comes_next: str = ""

    @property
    def at_first(self) -> str:
        return with_notes(self.message, [self.rules, self.comes_next])

    @property
    def read_again(self) -> str:
        return with_notes(self.message, [self.rules])


@dataclass(frozen=True)
class Trial:
    """`planned` is what its row will say about it. Without a `response` it ends at its deadline.

    Its time on screen is recorded if it has an `exposure_column`. `fov` and `size_deg` override the session's size.
    """

    planned: Row
    timing: Timing
    response: Response | None
    is_practice: bool = False
    exposure_column: str = ""
    fov: Fov | None = None
    size_deg: float = 0.0

    @property
    def stimulus(self) -> str:
        return str(self.planned["stimulus"])


Step = Text | Trial


def recorded(steps: Sequence[Step]) -> list[Trial]:
    return [step for step in steps if isinstance(step, Trial) and not step.is_practice]


@dataclass(frozen=True)
class Plan:
    """The steps of each of the person's sessions. `own_images` are those that are not in the manifest, by name."""

    sessions: list[list[Step]]
    own_images: dict[str, Pixels] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        return [trial for steps in self.sessions for trial in recorded(steps)]

    def progress(self, done: int) -> tuple[int, int, int]:
        """Once `done` trials are saved: the index of the session that is due, and its trials done and in all."""
        for index, steps in enumerate(self.sessions):
            total = len(recorded(steps))
            if done < total or index == len(self.sessions) - 1:
                break
            done -= total
        return index, done, total

    def instructions_for(self, trial: Trial) -> Text:
        """Returns the last instructions before this trial."""
        earlier = takewhile(lambda step: step is not trial, chain(*self.sessions))
        return [step for step in earlier if isinstance(step, Text) and step.is_instructions][-1]

    def after(self, done: int, welcome_back: str) -> list[Step]:
        """What is left of the session that is due. It begins with the instructions that are due, or a welcome."""
        session, done, _ = self.progress(done)
        steps = self.sessions[session]
        if not done:
            return steps
        last_saved = recorded(steps)[done - 1]
        rest = steps[next(index for index, step in enumerate(steps) if step is last_saved) + 1 :]
        if rest and isinstance(rest[0], Text) and rest[0].is_break:
            rest = rest[1:]
        return [Text(welcome_back), *rest] if rest and isinstance(rest[0], Trial) else rest


class Planner(Protocol):
    def groups(self) -> list[Row]:
        """The between-subject cells, in the order in which they are filled."""

    def extra_duties(self, group: Row, peers: Sequence[Row]) -> Row:
        """What else is given to the next member of `group`, in view of everyone who came before."""

    def schedule(self, stimuli: Sequence[Stimulus], group: Row, pilot: bool, rng: np.random.Generator) -> list[Row]:
        """One person's trials, each with at least `stimulus` and `stimulus_sha256`. The sidecar keeps them."""

    def plan(self, schedule: Sequence[Row], participant: str, stimuli: Sequence[Stimulus] = ()) -> Plan: ...


def planner_of(settings: Settings) -> Planner:
    planner: Planner = load_ours(paradigm_named(settings.paradigm).planner)(settings)
    return planner


def first_trial(steps: Sequence[Step]) -> Trial:
    return next(step for step in steps if isinstance(step, Trial))


def key_lines(settings: Settings, trial: Trial) -> str:
    """Returns the reminder of this trial's keys, with a line for each of the parts that stand side by side in it."""
    return re.sub(r" {3,}", "\n", settings.keys_of(trial.response)) if trial.response else ""


def with_reminders(message: str, settings: Settings, trial: Trial) -> str:
    """Returns the text of a pause before this trial, with its keys and the offer to read the instructions again."""
    return with_notes(message, [key_lines(settings, trial), settings.text.instructions_again])


def with_progress(message: str, done: int, total: int) -> str:
    # Not str.format, which would trip over any other brace in a lab's text.
    return message.replace("{done}", str(done)).replace("{total}", str(total))
