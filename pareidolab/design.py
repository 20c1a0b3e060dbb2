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
TIMING_COLUMNS = (columns.ONSET, columns.MEASURED_EXPOSURE, columns.MISSED_FRAMES)
SIGNAL_NAMES = ("face_contrast", "face_present", "signal", "target")
RESERVED_NAMES = {
    *(column.name for column in vars(columns).values() if isinstance(column, Column)),
    *("response", "confidence", "clicks", "image_width", "image_height", "session", "pilot", "practice", "status"),
    columns.ONLINE,
    *("file", "line", "keys", "typed", "own", "other", "loop", "started", "day", "excluded", "observer", "image"),
    *("mean", "sd", "n", "trials", "cell", "between", "sha256", "size_px", "kind", "seed", "stem"),
}
Cell = dict[str, Level]
Scale = Literal["log", "linear", "category"]


def as_conditions(cell: Cell) -> dict[str, str | float]:
    """Levels as a table holds them."""
    return {name: str(level).lower() if isinstance(level, bool) else level for name, level in cell.items()}


def level_name(level: object) -> str:
    """As a cell of a table reads."""
    return (
        f"{level:.10g}" if isinstance(level, float) else str(level).lower() if isinstance(level, bool) else str(level)
    )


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
    blocked: bool = False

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
    def is_signal(self) -> bool:
        """Whether its level 0 is noise alone, and its other levels hold a face."""
        return self.name in SIGNAL_NAMES and self.is_numeric and 0 in self.levels and len(self.levels) > 1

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
        if self.role == "between":
            return Column(self.name, description, per_person=True, unit=self.unit)
        holds: Literal["number", "word", "text"] = (
            "number" if self.is_numeric else "word" if self.name == "fov" else "text"
        )
        return Column(self.name, description, holds, required=self.name != "session", unit=self.unit)


SESSION = Factor(name="session", of="trial", description="Which of the person's sessions, from 1.")


def axis_among(factors: Sequence[Factor]) -> Factor | None:
    """The factor along which curves run: the numeric one with most levels, and of those the first."""
    candidates = [factor for factor in factors if factor.is_numeric and not factor.is_signal]
    return max(candidates, key=lambda factor: len(factor.levels), default=None)


def cells_of(factors: Sequence[Factor]) -> list[Cell]:
    names = [factor.name for factor in factors]
    return [dict(zip(names, levels, strict=True)) for levels in product(*(factor.ordered_levels for factor in factors))]


class Timing(Record):
    """In seconds, where 0 means none. The image shows for `exposure_s`, and the trial waits until `deadline_s`."""

    fixation_s: float = 0.0
    exposure_s: float = 0.0
    mask_s: float = 0.0
    deadline_s: float = 0.0
    blank_s: float = 0.0


class Design(Record):
    paradigm: str
    factors: tuple[Factor, ...]
    response: SerializeAsAny[Response]
    timing: Timing = Timing()
    size_deg: float = 0.0
    has_trigger: bool = False
    # What each participant is asked at the start.
    asked: tuple[Factor, ...] = ()

    @field_validator("response", mode="before")
    @classmethod
    def _of_its_kind(cls, response: Any) -> Any:
        return response_of(response) if isinstance(response, dict) else response

    @property
    def columns(self) -> list[Column]:
        """Those of a person's session, in order."""
        between, within = ([f.column() for f in self.factors if f.role == role] for role in ("between", "within"))
        blocks = bool(self.blocked_factors)
        return [
            *(columns.PARTICIPANT, columns.OBSERVER_KIND, columns.SEED_GROUP, columns.GENDER),
            *[columns.FOV] * (not self.varies("fov")),
            *between,
            *[columns.BLOCK_ORDER] * blocks,
            *(field.column() for field in self.asked),
            *(columns.TRIAL, *[columns.BLOCK] * blocks, columns.REPETITION, columns.STIMULUS, columns.STIMULUS_SHA256),
            *within,
            *self.response.columns(),
            columns.RT,
            *(TIMING_COLUMNS if self.records_timing else ()),
            columns.INTERRUPTIONS,
        ]

    @property
    def machine_columns(self) -> list[Column]:
        of_people = (*TIMING_COLUMNS, columns.INTERRUPTIONS)
        return [*(column for column in self.columns if column not in of_people), columns.SCORES]

    @property
    def records_timing(self) -> bool:
        """Untimed counting keeps the columns that it had in format 1."""
        is_timed = any(self.is_timed(name) for name in Timing.model_fields if name != "blank_s")
        return is_timed or self.has_trigger or self.response.kind != "count"

    def is_timed(self, name: str) -> bool:
        return bool(getattr(self.timing, name)) or self.varies(name)

    def varies(self, name: str) -> bool:
        return any(factor.name == name for factor in self.factors)

    def levels_of(self, name: str) -> tuple[Level, ...]:
        return next((factor.levels for factor in self.factors if factor.name == name), ())

    @property
    def has_one_fov(self) -> bool:
        """Whether the experimenter chooses each person's field of view, as in the paper."""
        return not (self.size_deg or self.varies("size_deg") or self.varies("fov"))

    @property
    def blocked_factors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.blocked]

    @property
    def axis(self) -> Factor | None:
        return axis_among([factor for factor in self.factors if factor.role == "within"])

    @property
    def signal(self) -> Factor | None:
        return next((factor for factor in self.factors if factor.is_signal and factor.role == "within"), None)

    @property
    def stimulus_factors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.of == "stimulus"]

    def stimulus_cells(self) -> list[Cell]:
        """Every combination of the levels that need images of their own."""
        return cells_of(self.stimulus_factors)

    def is_like(self, other: "Design") -> bool:
        """Whether the sessions of both can go into one table."""
        same_factors = {factor.name for factor in self.factors} == {factor.name for factor in other.factors}
        return type(self) is type(other) and same_factors and self.response.kind == other.response.kind
