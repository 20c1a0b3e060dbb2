"""The parameters of a study, as in study.toml. Defaults are those of Hamilton et al. (2024)."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails
from tomlkit.exceptions import TOMLKitError

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.geometry import Fov

T = TypeVar("T")
S = TypeVar("S", bound="Section")


def _distinct(values: list[T]) -> list[T]:
    if len({f"{v:g}" if isinstance(v, float) else str(v).casefold() for v in values}) < len(values):
        raise ValueError("lists a value twice")
    return values


GroupName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]{0,19}$")]
Width = Annotated[float, Field(ge=0.25, le=4096)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class StimulusSettings(Section):
    seed: int = Field(default=0, ge=0, lt=2**63)
    seed_groups: Annotated[list[GroupName], AfterValidator(_distinct)] = Field(
        default=["A", "B"], min_length=1, max_length=100
    )
    filter_widths: Annotated[list[Width], AfterValidator(_distinct)] = Field(
        default=[2.0**level for level in range(-1, 8)], min_length=1, max_length=50
    )
    images_per_width: int = Field(default=10, ge=1, le=1000)
    size_px: int = Field(default=1024, ge=16, le=4096)
    scaling: Literal["minmax", "rms"] = "minmax"
    mean: float = Field(default=128.0, gt=0, lt=255)
    rms_contrast: float = Field(default=0.2, gt=0, le=1)


class SessionSettings(Section):
    repetitions: int = Field(default=3, ge=1, le=100)
    blank_s: float = Field(default=0.0, ge=0, le=10)
    practice_trials: int = Field(default=0, ge=0, le=100)
    break_every: int = Field(default=0, ge=0)
    pilot_trials: int = Field(default=18, ge=1)


class TextSettings(Section):
    instructions: str = (
        "You will see cloudy grey pictures, one at a time.\n\n"
        "Count the faces that you see in each, and press that number, from 0 to 9. "
        "Press 9 if you see nine or more.\n\n"
        "Human and animal faces both count, as long as you feel that you see some kind of face. "
        "There are no correct answers, and you set the pace.\n\n"
        "Press P whenever you need a break.\n\n"
        "Press the space bar to start."
    )
    after_practice: str = "That was the practice.\n\nPress the space bar to start."
    pause: str = "Take a break. You have seen {done} of {total} pictures.\n\nPress the space bar to go on."
    resume: str = "Welcome back. You have seen {done} of {total} pictures.\n\nPress the space bar to go on."
    confirm_stop: str = "Stop? Every answer so far is saved.\n\nEscape or Y stops. The space bar goes on."
    closing: str = "That was the last picture. Thank you!"
    font: str = ""
    direction: Literal["LTR", "RTL", "Arabic"] = "LTR"


class DisplaySettings(Section):
    screen: int = Field(default=0, ge=0)
    fov: Fov = "full"
    background: int = Field(default=128, ge=0, le=255)
    interpolation: Literal["nearest", "linear"] = "nearest"
    monitor: str = ""
    screen_height_cm: float | None = Field(default=None, ge=3, le=500)
    distance_cm: float | None = Field(default=None, ge=10, le=1000)
    luminance_cd_m2: float | None = Field(default=None, gt=0, le=10_000)


class MachineSettings(Section):
    threshold: float = Field(default=0.1, ge=0.01, lt=1)
    scale_factor: float = Field(default=1.1, ge=1.01, le=2)
    min_neighbors: int = Field(default=3, ge=1)
    min_size_px: int = Field(default=24, ge=24)


class AnalysisSettings(Section):
    min_rt_s: float = Field(default=0.1, ge=0)
    max_rt_s: float = Field(default=120.0, gt=0)
    max_response: int = Field(default=9, ge=1)
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _ordered(self) -> "AnalysisSettings":
        if self.min_rt_s >= self.max_rt_s:
            raise ValueError("min_rt_s must be below max_rt_s")
        return self


class Settings(Section):
    format_version: Literal[1] = 1
    paradigm: Literal["counting"] = "counting"
    stimuli: StimulusSettings = StimulusSettings()
    session: SessionSettings = SessionSettings()
    text: TextSettings = TextSettings()
    display: DisplaySettings = DisplaySettings()
    machine: MachineSettings = MachineSettings()
    analysis: AnalysisSettings = AnalysisSettings()


def read_settings(path: Path) -> Settings:
    text = read_text(path)
    try:
        return Settings.model_validate(tomlkit.parse(text).unwrap())
    except TOMLKitError as error:
        number = getattr(error, "line", 0)
        line = "".join(text.splitlines()[number - 1 : number]).strip()
        where = f" That line reads: {line}" if line else ""
        raise UserError(f"{path}: {error}.{where}\nText goes in straight quotes, and decimals take a point.") from None
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error.errors()[0])}") from None


def with_options(section: S, **options: object) -> S:
    """A section with the values that were given on the command line (not None) in place of its own."""
    try:
        return section.model_validate(section.model_dump() | {k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        raise UserError(_explain(error.errors()[0]).removeprefix(": ")) from None


def _explain(error: ErrorDetails) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        known = {name: name for name in Settings.model_fields} | {
            name: f"{section}.{name}"
            for section, values in Settings().model_dump().items()
            if isinstance(values, dict)
            for name in values
        }
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), known, n=1)
        return f"there is no setting {key}." + (f" Did you mean {known[close[0]]}?" if close else "")
    if key == "format_version":
        return "format_version is not 1. If a newer pareidolab made this study, upgrade."
    if error["type"] == "string_pattern_mismatch":
        return f"{key} takes up to 20 letters, digits or hyphens, not {error['input']!r}."
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    value = "" if isinstance(error["input"], dict) else f" = {error['input']!r}"
    return f"{key}{value}: {reason}."


def differences(before: Mapping[str, object], after: Mapping[str, object], prefix: str = "") -> list[str]:
    """Each setting that has changed, in words. One that `before` did not know yet is no change."""
    found = []
    for key, old in before.items():
        new = after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            found += differences(old, new, f"{prefix}{key}.")
        elif old != new:
            found.append(f"{prefix}{key}" + (f" (was {old!r}, now {new!r})" if len(f"{old}{new}") < 60 else ""))
    return found
