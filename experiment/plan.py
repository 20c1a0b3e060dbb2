"""One person's session as plain steps. A planner makes them, and a player only plays them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pareidolab.design import Timing
from pareidolab.formats.columns import MEASURED_EXPOSURE, Row
from pareidolab.formats.images import Pixels
from pareidolab.formats.manifest import Stimulus
from pareidolab.loading import load_ours
from pareidolab.paradigms import paradigm_named
from pareidolab.responses.base import Response
from pareidolab.settings.base import Settings


@dataclass(frozen=True)
class Text:
    """Shows until the space bar is pressed. A break is noted in the sidecar."""

    message: str
    is_break: bool = False


@dataclass(frozen=True)
class Trial:
    """`planned` is what its row will say about it. Without a `response` it ends at its deadline."""

    planned: Row
    timing: Timing
    response: Response | None
    is_practice: bool = False
    exposure_column: str = MEASURED_EXPOSURE.name

    @property
    def stimulus(self) -> str:
        return str(self.planned["stimulus"])


Step = Text | Trial


@dataclass(frozen=True)
class Plan:
    """`own_images` are those that are not in the manifest, by name."""

    steps: list[Step]
    own_images: dict[str, Pixels] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        """Those that are recorded."""
        return [step for step in self.steps if isinstance(step, Trial) and not step.is_practice]

    def after(self, done: int, welcome_back: str) -> list[Step]:
        """What is left once `done` trials are saved. It begins with the instructions that are due, or a welcome."""
        if not done:
            return self.steps
        last_saved = self.trials[done - 1]
        rest = self.steps[next(index for index, step in enumerate(self.steps) if step is last_saved) + 1 :]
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

    def plan(self, schedule: Sequence[Row], participant: str) -> Plan: ...


def planner_of(settings: Settings) -> Planner:
    planner: Planner = load_ours(paradigm_named(settings.paradigm).planner)(settings)
    return planner


def with_progress(message: str, done: int, total: int) -> str:
    # Not str.format, which would trip over any other brace in a lab's text.
    return message.replace("{done}", str(done)).replace("{total}", str(total))
