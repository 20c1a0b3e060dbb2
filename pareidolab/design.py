"""A study's factors, response and timing. Stimuli, sessions, BIDS and the analysis all take their columns from here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, field_serializer, field_validator

from pareidolab.formats import columns
from pareidolab.formats.columns import Column
from pareidolab.responses.base import Response
from pareidolab.responses.registry import as_recorded, from_record

Level = bool | int | float | str
LABELS = {"fov": "field of view", "rms_contrast": "RMS contrast"}
TIMING_COLUMNS = (columns.ONSET, columns.MEASURED_EXPOSURE, columns.MISSED_FRAMES)
SIGNAL_NAMES = ("face_contrast", "face_present", "signal", "target")
RESERVED_NAMES = {
    *(column.name for column in vars(columns).values() if isinstance(column, Column) and column is not columns.PICTURE),
    *("response", "confidence", "clicks", "image_width", "image_height", "session", "pilot", "practice", "status"),
    columns.ONLINE,
    *("file", "line", "keys", "typed", "own", "other", "loop", "started", "day", "excluded", "observer", "image"),
    *("mean", "sd", "n", "trials", "cell", "between", "sha256", "size_px", "kind", "seed", "stem"),
}
Cell = dict[str, Level]
Scale = Literal["log", "linear", "category"]


def as_conditions(cell: Cell) -> dict[str, str | float]:
    """Returns the levels of a cell as a table holds them, with true and false as text."""
    return {name: str(level).lower() if isinstance(level, bool) else level for name, level in cell.items()}


def level_name(level: object) -> str:
    """Returns a level as it is written in a table."""
    if isinstance(level, float):
        return f"{level:.10g}"
    return str(level).lower() if isinstance(level, bool) else str(level)


@dataclass(frozen=True)
class Varies:
    """Marks a setting that can be a factor, and gives that factor's scale, unit and description.

    `tag` is a short form of the setting's name, which is used in the names of images.
    """

    scale: Scale
    unit: str = ""
    description: str = ""
    tag: str = ""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Factor(Frozen):
    """An independent variable with its levels.

    `of` is "stimulus" if each level has images of its own, and "trial" if the levels are different ways to show the
    same images.
    """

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
        """The factor's name as it is written in a sentence."""
        return LABELS.get(self.name) or re.sub(r"_(s|px|deg)$", "", self.name).replace("_", " ")

    @property
    def title(self) -> str:
        """The factor's name on the axis of a figure, with its unit."""
        return self.label[0].upper() + self.label[1:] + (f" ({self.unit})" if self.unit else "")

    def with_levels(self, levels: Sequence[Level]) -> "Factor":
        return self.model_copy(update={"levels": tuple(levels)})

    def amount(self, level: float) -> str:
        """Returns a numeric level with its unit, as in "0.25 s"."""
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
        """The unit of the difference between two values of `position`."""
        return "octaves" if self.scale == "log" else self.unit or "units"

    def position(self, levels: ArrayLike) -> NDArray[np.float64]:
        """Returns the levels on the scale on which curves are fitted. For a log factor, that is log2 of each level."""
        values = np.asarray(levels, dtype=float)
        return np.log2(values) if self.scale == "log" else values

    def level_at(self, positions: ArrayLike) -> NDArray[np.float64]:
        """Converts positions back to levels. It is the inverse of `position`."""
        values = np.asarray(positions, dtype=float)
        return 2**values if self.scale == "log" else values

    def column(self) -> Column:
        description = self.description or f"The level of {self.label}."
        if self.role == "between":
            return Column(self.name, description, per_person=True, unit=self.unit)
        is_required = self.name != "session"
        if self.is_numeric:
            return Column(self.name, description, "number", required=is_required, unit=self.unit)
        return Column(
            self.name, description, "word" if self.name == "fov" else "text", required=is_required, unit=self.unit
        )


SESSION = Factor(name="session", of="trial", description="Which of the person's sessions, from 1.")


def axis_among(factors: Sequence[Factor]) -> Factor | None:
    """Returns the factor along which curves are drawn. It is the first of the numeric factors with most levels."""
    candidates = [factor for factor in factors if factor.is_numeric and not factor.is_signal]
    return max(candidates, key=lambda factor: len(factor.levels), default=None)


def cells_of(factors: Sequence[Factor]) -> list[Cell]:
    """Returns every combination of the factors' levels."""
    names = [factor.name for factor in factors]
    return [dict(zip(names, levels, strict=True)) for levels in product(*(factor.ordered_levels for factor in factors))]


class Timing(Frozen):
    """The durations in a trial, in seconds, where 0 means that there is none.

    The image is shown for `exposure_s`, and an answer is accepted until `deadline_s`.
    """

    fixation_s: float = 0.0
    exposure_s: float = 0.0
    mask_s: float = 0.0
    deadline_s: float = 0.0
    blank_s: float = 0.0


class Design(Frozen):
    """What a study varies, what it asks and how long it shows each image."""

    paradigm: str
    factors: tuple[Factor, ...]
    response: Response
    timing: Timing = Timing()
    size_deg: float = 0.0
    has_trigger: bool = False
    # What each participant is asked at the start.
    asked: tuple[Factor, ...] = ()

    @field_validator("response", mode="before")
    @classmethod
    def _of_its_kind(cls, response: Any) -> Any:
        return from_record(response) if isinstance(response, dict) else response

    @field_serializer("response")
    def _as_recorded(self, response: Response) -> dict[str, Any]:
        return as_recorded(response)

    @property
    def columns(self) -> list[Column]:
        """The columns of a participant's session file, in order."""
        found = [columns.PARTICIPANT, columns.OBSERVER_KIND, columns.SEED_GROUP, columns.GENDER]
        if not self.varies("fov"):
            found.append(columns.FOV)
        found += [factor.column() for factor in self.factors if factor.role == "between"]
        if self.blocked_factors:
            found.append(columns.BLOCK_ORDER)
        found += [field.column() for field in self.asked]

        found.append(columns.TRIAL)
        if self.blocked_factors:
            found.append(columns.BLOCK)
        found += [columns.REPETITION, columns.STIMULUS, columns.STIMULUS_SHA256]
        found += [factor.column() for factor in self.factors if factor.role == "within"]
        found += [*self.response.columns(), columns.RT]
        if self.records_timing:
            found += TIMING_COLUMNS
        return [*found, columns.INTERRUPTIONS]

    @property
    def machine_columns(self) -> list[Column]:
        """The columns of a model's session file, in order."""
        of_people = (*TIMING_COLUMNS, columns.INTERRUPTIONS)
        return [*(column for column in self.columns if column not in of_people), columns.SCORES]

    @property
    def records_timing(self) -> bool:
        """Whether sessions have the columns of measured timing. The untimed counting task has never had them."""
        is_timed = any(self.is_timed(name) for name in Timing.model_fields if name != "blank_s")
        return is_timed or self.has_trigger or self.response.always_records_timing

    def is_timed(self, name: str) -> bool:
        return bool(getattr(self.timing, name)) or self.varies(name)

    def varies(self, name: str) -> bool:
        return any(factor.name == name for factor in self.factors)

    def levels_of(self, name: str) -> tuple[Level, ...]:
        return next((factor.levels for factor in self.factors if factor.name == name), ())

    @property
    def has_one_fov(self) -> bool:
        """Whether the experimenter chooses one field of view for each participant, as in the paper."""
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
        """Returns every combination of the levels that need images of their own."""
        return cells_of(self.stimulus_factors)

    def is_like(self, other: "Design") -> bool:
        """Says whether the sessions of both designs can go into one table."""
        same_factors = {factor.name for factor in self.factors} == {factor.name for factor in other.factors}
        return type(self) is type(other) and same_factors and self.response.kind == other.response.kind
