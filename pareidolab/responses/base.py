"""What a kind of response tells the players, the models and the analysis."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from pareidolab.formats.boxes import Detections
from pareidolab.formats.columns import Column
from pareidolab.settings.common import Section

Answer = int | float | str
# The session keeps P and Y, and A, Q, W, Z and M change places between keyboard layouts.
AnswerKey = Literal["b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "n", "o", "s", "v", "x", "left", "right"]


@dataclass(frozen=True)
class Words:
    """How a report speaks of a score. `highest` follows "People", and precedes "at a level of"."""

    title: str
    noun: str
    plural: str
    axis: str
    model_axis: str
    highest: str


class Response(Section):
    """Its fields are settings under [trial]."""

    # What a lab's files may have in place of a score, and what a score must be.
    meanings: ClassVar[dict[str, str]] = {}
    possible: ClassVar[str] = "a count"
    words: ClassVar[Words]
    # For the Method: how `from_model` turns boxes into an answer, where that is not obvious.
    rule_for_detectors: ClassVar[str] = ""

    # What its answers are like. Each section of the report says which of these it needs.
    # Its score is 1 if a face was seen, and otherwise 0.
    is_binary: ClassVar[bool] = False
    # Its score is a number of faces.
    counts_faces: ClassVar[bool] = False
    # Its highest key also stands for any higher number.
    is_capped: ClassVar[bool] = False
    # Each trial has the positions at which faces were seen, in the column `clicks`.
    has_positions: ClassVar[bool] = False
    # A study asks it in order to learn about single images, and not only about conditions.
    scales_images: ClassVar[bool] = False

    kind: str

    @property
    def lowest(self) -> float:
        """The bottom of its scale."""
        return 0

    @property
    def has_known_values(self) -> bool:
        """Whether an impossible value can be told from a possible one."""
        return True

    @property
    def bounds(self) -> tuple[float, float]:
        """The range that an interval of its mean stays within."""
        return -math.inf, math.inf

    def instructions(self) -> str:
        """The default wording."""
        return ""

    def legend(self) -> str:
        """The default reminder of its keys, below the image."""
        return ""

    def task(self) -> str:
        """What follows "Participants" in the Method."""
        raise NotImplementedError

    def keys(self) -> dict[str, Answer]:
        """The answer that each key gives, by PsychoPy's key names."""
        raise NotImplementedError

    def columns(self) -> list[Column]:
        raise NotImplementedError

    def is_possible(self, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which of these a person can have given."""
        raise NotImplementedError

    def from_model(self, output: Detections | float) -> Answer:
        """From the boxes that count, or from a model's one number."""
        raise NotImplementedError


def digit_keys(digits: range) -> dict[str, Answer]:
    """The top row and the keypad."""
    return {name: digit for digit in digits for name in (str(digit), f"num_{digit}")}
