"""A counting study's settings. Defaults are those of Hamilton et al. (2024)."""

from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field

from pareidolab.settings.common import AnalysisSettings, DisplaySettings, Section, TextSettings

T = TypeVar("T")


def _distinct(values: list[T]) -> list[T]:
    if len({f"{v:g}" if isinstance(v, float) else str(v).casefold() for v in values}) < len(values):
        raise ValueError("lists a value twice")
    return values


GroupName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]{0,19}$")]
Width = Annotated[float, Field(ge=0.25, le=4096)]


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


class CountingText(TextSettings):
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


class MachineSettings(Section):
    threshold: float = Field(default=0.1, ge=0.01, lt=1)
    scale_factor: float = Field(default=1.1, ge=1.01, le=2)
    min_neighbors: int = Field(default=3, ge=1)
    min_size_px: int = Field(default=24, ge=24)


class CountingSettings(Section):
    format_version: Literal[1] = 1
    paradigm: Literal["counting"] = "counting"
    stimuli: StimulusSettings = StimulusSettings()
    session: SessionSettings = SessionSettings()
    text: CountingText = CountingText()
    display: DisplaySettings = DisplaySettings()
    machine: MachineSettings = MachineSettings()
    analysis: AnalysisSettings = AnalysisSettings()
