"""The settings of a study that crosses its factors. Defaults are those of Hamilton et al. (2024)."""

from pathlib import Path
from typing import Any

from pydantic import Field, SerializeAsAny, ValidationError, ValidationInfo, field_validator, model_validator

from pareidolab.design import Design, Factor, Level, Timing
from pareidolab.paradigms import DEFAULT_PARADIGM, paradigm_named
from pareidolab.responses.base import Response
from pareidolab.responses.registry import response_of
from pareidolab.settings.base import Settings
from pareidolab.settings.common import VARIED, Section, TextSettings
from pareidolab.settings.family import DEFAULT_FAMILY, OF_THE_SET, Family, distinct, family_named, varies
from pareidolab.settings.models import MachineSettings

MOST_LEVELS = 100


class TrialSettings(Section):
    """`response` is read from the name of its kind, with the settings that belong to that kind."""

    response: SerializeAsAny[Response]
    exposure_s: float = Field(default=0.0, ge=0, le=600)
    deadline_s: float = Field(default=0.0, ge=0, le=600)

    @model_validator(mode="before")
    @classmethod
    def _with_its_response(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        ours = {name: value for name, value in values.items() if name in cls.model_fields}
        its = {name: value for name, value in values.items() if name not in ours}
        return ours | {"response": response_of(its | {"kind": values["response"]})}

    def record(self) -> dict[str, Any]:
        values = self.model_dump()
        its = values.pop("response")
        return {"response": its.pop("kind"), **its, **values}


class SessionSettings(Section):
    repetitions: int = Field(default=3, ge=1, le=100)
    blank_s: float = Field(default=0.0, ge=0, le=10)
    practice_trials: int = Field(default=0, ge=0, le=100)
    break_every: int = Field(default=0, ge=0)
    pilot_trials: int = Field(default=18, ge=1)


class CrossedText(TextSettings):
    after_practice: str = "That was the practice.\n\nPress the space bar to start."


class CrossedSettings(Settings):
    paradigm: str = DEFAULT_PARADIGM
    stimuli: SerializeAsAny[Family]
    trial: TrialSettings
    factors: dict[str, list[Level]]
    session: SessionSettings = SessionSettings()
    text: CrossedText
    machine: MachineSettings = MachineSettings()

    @model_validator(mode="before")
    @classmethod
    def _with_the_presets_response(cls, values: dict[str, Any]) -> dict[str, Any]:
        trial = values.get("trial", {})
        if isinstance(trial, dict):
            trial = {"response": paradigm_named(values.get("paradigm", DEFAULT_PARADIGM)).response} | trial
        return {"stimuli": {}, "factors": None, "text": {}} | values | {"trial": trial}

    @field_validator("stimuli", mode="before")
    @classmethod
    def _of_its_family(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        kind = str(values.get("kind", DEFAULT_FAMILY))
        return family_named(kind, (info.context or {}).get("folder", Path())).model_validate(values | {"kind": kind})

    @field_validator("factors", mode="before")
    @classmethod
    def _levels_of_settings(cls, factors: Any, info: ValidationInfo) -> Any:
        if "stimuli" not in info.data:
            return {}
        family: Family = info.data["stimuli"]
        if factors is None:
            factors = {name: own for name, own in family.default_factors.items() if name not in family.model_fields_set}
        if not isinstance(factors, dict):
            return factors
        return {name: _checked_levels(family, name, levels) for name, levels in factors.items()}

    @model_validator(mode="after")
    def _with_the_responses_instructions(self) -> "CrossedSettings":
        if "instructions" not in self.text.model_fields_set:
            self.__dict__["text"] = self.text.model_copy(update={"instructions": self.trial.response.instructions})
        return self

    @property
    def design(self) -> Design:
        timing = Timing(
            exposure_s=self.trial.exposure_s, deadline_s=self.trial.deadline_s, blank_s=self.session.blank_s
        )
        factors = tuple(self._factor(name) for name in self.factors)
        return Design(paradigm=self.paradigm, factors=factors, response=self.trial.response, timing=timing)

    def _factor(self, name: str) -> Factor:
        stated = varies(self.stimuli, name)
        levels = tuple(self.factors[name])
        return Factor(name=name, levels=levels, scale=stated.scale, unit=stated.unit, description=stated.description)

    def record(self) -> dict[str, Any]:
        return self.model_dump() | {"trial": self.trial.record()} | self.stimulus_record()

    def stimulus_record(self) -> dict[str, Any]:
        return {"stimuli": self.stimuli.model_dump() | dict.fromkeys(self.factors, VARIED), "factors": self.factors}


def _checked_levels(family: Family, name: str, levels: object) -> list[Level]:
    settings = [setting for setting in type(family).model_fields if setting not in OF_THE_SET]
    if name not in settings:
        raise ValueError(f"{name} cannot be a factor here. Choose from {', '.join(settings)}")
    if name in family.model_fields_set:
        raise ValueError(f"{name} is also set under [stimuli], where it would have no effect. Remove it there")
    if not isinstance(levels, list) or not 1 <= len(levels) <= MOST_LEVELS:
        raise ValueError(f"{name} needs a list of 1 to {MOST_LEVELS} levels, as in {name} = [1, 2]")
    try:
        return distinct([getattr(family.at({name: level}), name) for level in levels])
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{name} has the level {first['input']!r}, but {first['msg'].lower()}") from None
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None
