"""What a paradigm tells the session machinery. Saving, resuming, keys and the window are shared."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pareidolab.formats.images import Pixels
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.sessions import Row


@dataclass(frozen=True)
class Phase:
    """A run of trials with one instruction, ended each by one of `keys` or else after `exposure_s`."""

    instructions: str
    keys: Mapping[str, int | str]
    blank_s: float = 0.0
    exposure_s: float | None = None
    break_every: int = 0


class Task(Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """The session file's header."""

    def groups(self) -> list[Row]:
        """The between-subject cells, in the order in which they are filled."""

    def extra_duties(self, group: Row, peers: Sequence[Row]) -> Row:
        """What else is assigned to the next member of `group`, given everyone who came before."""

    def schedule(self, stimuli: Sequence[Stimulus], group: Row, pilot: bool, rng: np.random.Generator) -> list[Row]:
        """One person's trials, each with at least `stimulus` and `stimulus_sha256`."""

    def phase_of(self, trial: Row) -> Phase: ...

    def practice(self, rng: np.random.Generator) -> tuple[list[Pixels], str]:
        """Images to answer before the first trial, which no trial uses, and the text that follows them."""


def digit_keys(digits: range) -> dict[str, int]:
    """The top row and the keypad, by PsychoPy's key names."""
    return {name: digit for digit in digits for name in (str(digit), f"num_{digit}")}


def seeded_by(*identity: object) -> np.random.Generator:
    """Random numbers that depend on nothing but these values."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(identity).encode()).digest(), "big"))
