"""A study's factors, response and timing. Stimuli, sessions, BIDS and the analysis all take their columns from here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, SerializeAsAny, field_validator

from pareidolab.formats import columns
from pareidolab.formats.columns import Column
from pareidolab.responses.base import Response
from pareidolab.responses.registry import response_of

Level = bool | int | float | str
LABELS = {"fov": "field of view", "rms_contrast": "RMS contrast"}
Cell = dict[str, Level]
Scale = Literal["log", "linear", "category"]


def as_conditions(cell: Cell) -> dict[str, str | float]:
    """Levels as a table holds them."""
    return {name: str(level).lower() if isinstance(level, bool) else level for name, level in cell.items()}


@dataclass(frozen=True)
class Varies:
    """Annotates a setting with what it is as a factor. `tag` stands for it in the names of images."""

    scale: Scale
    unit: str = ""
    description: str = ""
    tag: str = ""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Factor(Record):
    """`of` says whether its levels are different images, or different ways to show the same ones."""

    name: str
    levels: tuple[Level, ...] = ()
    scale: Scale = "category"
    unit: str = ""
    description: str = ""
    of: Literal["stimulus", "trial"] = "stimulus"
    role: Literal["within", "between"] = "within"

    @property
    def label(self) -> str:
        """Its name in a sentence."""
        return LABELS.get(self.name) or re.sub(r"_(s|px|deg)$", "", self.name).replace("_", " ")

    @property
    def title(self) -> str:
        """Its name on an axis."""
        return self.label[0].upper() + self.label[1:] + (f" ({self.unit})" if self.unit else "")

    def with_levels(self, levels: Sequence[Level]) -> "Factor":
        return self.model_copy(update={"levels": tuple(levels)})

    def amount(self, level: float) -> str:
        return f"{level:.3g} {self.unit}".rstrip()

    @property
    def is_numeric(self) -> bool:
        return self.scale != "category"

    @property
    def ordered_levels(self) -> list[Level]:
        return sorted(self.levels) if self.is_numeric else list(self.levels)

    @property
    def distance_unit(self) -> str:
        """Of a difference between two positions."""
        return "octaves" if self.scale == "log" else self.unit or "units"

    def position(self, levels: ArrayLike) -> NDArray[np.float64]:
        """Where levels lie on the axis along which a curve is smooth."""
        values = np.asarray(levels, dtype=float)
        return np.log2(values) if self.scale == "log" else values

    def level_at(self, positions: ArrayLike) -> NDArray[np.float64]:
        values = np.asarray(positions, dtype=float)
        return 2**values if self.scale == "log" else values

    def column(self) -> Column:
        description = self.description or f"The level of {self.label}."
        holds: Literal["number", "text"] = "number" if self.is_numeric else "text"
        return Column(self.name, description, holds, self.role == "between", required=True, unit=self.unit)


def axis_among(factors: Sequence[Factor]) -> Factor | None:
    """The factor along which curves run: the numeric one with most levels."""
    return max((factor for factor in factors if factor.is_numeric), key=lambda factor: len(factor.levels), default=None)


class Timing(Record):
    """In seconds, where 0 means none. The image shows for `exposure_s`, and the trial waits until `deadline_s`."""

    exposure_s: float = 0.0
    deadline_s: float = 0.0
    blank_s: float = 0.0


class Design(Record):
    paradigm: str
    factors: tuple[Factor, ...]
    response: SerializeAsAny[Response]
    timing: Timing = Timing()

    @field_validator("response", mode="before")
    @classmethod
    def _of_its_kind(cls, response: Any) -> Any:
        return response_of(response) if isinstance(response, dict) else response

    @property
    def columns(self) -> list[Column]:
        """Those of a person's session, in order."""
        return [
            *(columns.PARTICIPANT, columns.OBSERVER_KIND, columns.SEED_GROUP, columns.GENDER, columns.FOV),
            *(columns.TRIAL, columns.REPETITION, columns.STIMULUS, columns.STIMULUS_SHA256),
            *(factor.column() for factor in self.factors),
            *self.response.columns(),
            columns.RT,
            *([columns.MEASURED_EXPOSURE] if self.timing.exposure_s else []),
            columns.INTERRUPTIONS,
        ]

    @property
    def machine_columns(self) -> list[Column]:
        of_people = (columns.MEASURED_EXPOSURE, columns.INTERRUPTIONS)
        return [*(column for column in self.columns if column not in of_people), columns.SCORES]

    @property
    def axis(self) -> Factor | None:
        return axis_among([factor for factor in self.factors if factor.role == "within"])

    @property
    def stimulus_factors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.of == "stimulus"]

    def stimulus_cells(self) -> list[Cell]:
        """Every combination of the levels that need images of their own."""
        names = [factor.name for factor in self.stimulus_factors]
        combinations = product(*(factor.ordered_levels for factor in self.stimulus_factors))
        return [dict(zip(names, levels, strict=True)) for levels in combinations]

    def is_like(self, other: "Design") -> bool:
        """Whether the sessions of both can go into one table."""
        same_factors = {factor.name for factor in self.factors} == {factor.name for factor in other.factors}
        return type(self) is type(other) and same_factors and self.response.kind == other.response.kind
