"""The settings of a study that crosses its factors. Most defaults are those of Hamilton et al. (2024)."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from pareidolab.design import SESSION, Design, Level, Timing
from pareidolab.errors import UserError
from pareidolab.formats.recorded import has_used_default
from pareidolab.paradigms import DEFAULT_PARADIGM, paradigm_named
from pareidolab.responses.base import Response
from pareidolab.settings.base import Settings
from pareidolab.settings.common import VARIED, Section, TextSettings
from pareidolab.settings.factors import check_together, check_trials, checked_levels, factor_of, field_of
from pareidolab.settings.family import DEFAULT_FAMILY, Family, family_named
from pareidolab.settings.models import MachineSettings
from pareidolab.settings.trial import TRIAL_FACTORS, DesignSettings, SessionSettings, TrialSettings

LONGEST_SESSION_H = 4
QUICKEST_ANSWER_S = 1.0
# The settings whose default depends on the paradigm. Each preset states the same values.
PARADIGM_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    paradigm: {"stimuli": {"seed_groups": ["A"], "images_per_cell": images_per_cell}, "session": {"repetitions": 1}}
    for paradigm, images_per_cell in {"rating": 10, "detection": 40, "locating": 15}.items()
}


def paradigm_defaults(
    paradigm: str, title: str, section: type[Section], stated: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """Returns the paradigm's values for the settings that one section of the study in `folder` leaves out.

    Up to release 0.2.0, every paradigm had the defaults of counting. A study that has used those keeps them.
    """
    usual = Family if issubclass(section, Family) else section
    return {
        name: value
        for name, value in PARADIGM_DEFAULTS.get(paradigm, {}).get(title, {}).items()
        if name not in stated
        # A lab's own family may have a default of its own.
        and (counting := usual.model_fields[name].default) == section.model_fields[name].default
        and not has_used_default(folder, title, name, counting)
    }


def _folder_of(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""))


class CrossedText(TextSettings):
    practice: str = "You will begin with a short practice, which does not count."
    deadline: str = "There is a time limit: please answer within {seconds} s after each picture appears."
    too_slow: str = "Too slow"
    missed: str = "The study paused, because three pictures in a row got no answer.\n\nPress the space bar to go on."
    after_practice: str = "That was the practice.\n\nPress the space bar to start."
    next_block: str = (
        "That was one part. You have seen {done} of {total} pictures.\n\nPress the space bar for the next."
    )
    keys: str = ""
    confidence: str = "How sure are you?\n\n1 (guessing) to {highest} (certain)"

    def confidence_question(self, highest: int) -> str:
        return self.confidence.replace("{highest}", str(highest))


class CrossedSettings(Settings):
    paradigm: str = DEFAULT_PARADIGM
    stimuli: SerializeAsAny[Family]
    trial: TrialSettings
    factors: dict[str, list[Level]]
    arrangement: DesignSettings = Field(default=DesignSettings(), alias="design")
    participants: dict[str, str | list[str]] = Field(default={})
    session: SessionSettings = SessionSettings()
    text: CrossedText
    machine: MachineSettings = MachineSettings()

    @model_validator(mode="before")
    @classmethod
    def _with_the_presets_response(cls, values: dict[str, Any]) -> dict[str, Any]:
        trial = values.get("trial", {})
        if isinstance(trial, dict):
            trial = {"response": paradigm_named(values.get("paradigm", DEFAULT_PARADIGM)).response} | trial
        return {"stimuli": {}, "factors": None, "session": {}, "text": {}} | values | {"trial": trial}

    @field_validator("stimuli", mode="before")
    @classmethod
    def _of_its_family(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        kind, folder = str(values.get("kind", DEFAULT_FAMILY)), _folder_of(info)
        family = family_named(kind, folder)
        if not family.is_imported:
            values = values | paradigm_defaults(info.data.get("paradigm", ""), "stimuli", family, values, folder)
        return family.model_validate(values | {"kind": kind}).in_folder(folder)

    @field_validator("session", mode="before")
    @classmethod
    def _with_the_paradigms_defaults(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict):
            return values
        paradigm = info.data.get("paradigm", "")
        return values | paradigm_defaults(paradigm, "session", SessionSettings, values, _folder_of(info))

    @field_validator("factors", mode="before")
    @classmethod
    def _levels_of_settings(cls, factors: Any, info: ValidationInfo) -> Any:
        if not {"stimuli", "trial"} <= info.data.keys():
            return {}
        family: Family = info.data["stimuli"]
        if factors is None:
            usual = family.default_factors
            factors = {name: levels for name, levels in usual.items() if name not in family.model_fields_set}
        if not isinstance(factors, dict):
            return factors
        return {name: checked_levels(family, info.data["trial"], name, levels) for name, levels in factors.items()}

    @field_validator("participants")
    @classmethod
    def _askable(cls, fields: dict[str, str | list[str]], info: ValidationInfo) -> dict[str, str | list[str]]:
        for name, asked in fields.items():
            if field_of(name, asked).name in info.data.get("factors", {}):
                raise ValueError(f"{name} is a factor already. Choose another name")
        return fields

    @model_validator(mode="after")
    def _as_a_whole(self) -> "CrossedSettings":
        check_together(self.stimuli, self.trial, self.factors, self.arrangement)
        fovs = {self.trial.fov, self.display.fov} - {"full"}
        if fovs and ({"fov", "size_deg"} & self.factors.keys() or self.trial.size_deg):
            raise ValueError('fov = "half" would have no effect beside size_deg, or where fov is a factor. Remove it')
        if self.trial.fov != self.display.fov:
            if "fov" in self.trial.model_fields_set and self.trial.fov == "full":
                raise ValueError("trial.fov and display.fov differ. Remove one")
            self.__dict__["display"] = self.display.model_copy(update={"fov": "half"})
        if unknown := self.online.questions.keys() - self.participants.keys():
            raise ValueError(f"online.questions has {min(unknown)}, which is not under [participants]. Add it there")
        if "instructions" not in self.text.model_fields_set:
            self.__dict__["text"] = self.text.model_copy(update={"instructions": self.trial.response.instructions()})
        return self

    @property
    def design(self) -> Design:
        factors = [factor_of(self.stimuli, name, levels, self.arrangement) for name, levels in self.factors.items()]
        if self.arrangement.sessions > 1:
            factors.append(SESSION.with_levels([str(number + 1) for number in range(self.arrangement.sessions)]))
        times = self.trial.model_dump(include=set(Timing.model_fields))
        return Design(
            paradigm=self.paradigm,
            factors=tuple(factors),
            response=self.trial.response,
            timing=Timing(**times, blank_s=self.session.blank_s),
            size_deg=self.trial.size_deg,
            has_trigger=bool(self.trial.trigger),
            asked=tuple(field_of(name, asked) for name, asked in self.participants.items()),
        )

    def keys_of(self, response: Response) -> str:
        return self.text.keys or response.legend()

    @property
    def crossed_settings(self) -> dict[str, list[Level]]:
        """The factors that are settings of [trial], where every image is shown at every level."""
        per_image = self.stimuli.settings_per_image()
        return {
            name: levels for name, levels in self.factors.items() if name in TRIAL_FACTORS and name not in per_image
        }

    @property
    def image_factors(self) -> dict[str, list[Level]]:
        """The factors of which each image has one level."""
        crossed = self.crossed_settings
        return {name: levels for name, levels in self.factors.items() if name not in crossed}

    def require_possible_trials(self, images: Sequence[Mapping[str, Level]]) -> None:
        """Checks the times and sizes of each trial, given the conditions of each image."""
        if per_image := self.stimuli.settings_per_image():
            combinations = dict.fromkeys(tuple(image[name] for name in per_image) for image in images)
            cells = [dict(zip(per_image, levels, strict=True)) for levels in combinations]
            try:
                check_trials(self.trial, self.crossed_settings, cells)
            except ValueError as error:
                raise UserError(f"study.toml and conditions.csv do not fit together: {error}.") from None

    def record(self) -> dict[str, Any]:
        of_trials = {name: VARIED for name in self.factors if name in TRIAL_FACTORS}
        whole = self.model_dump(by_alias=True) | {"trial": self.trial.record() | of_trials}
        return whole | self.stimulus_record() | {"factors": self.factors}

    def stimulus_record(self) -> dict[str, Any]:
        factors = self.image_factors
        return {"stimuli": self.stimuli.model_dump() | dict.fromkeys(factors, VARIED), "factors": factors}

    def require_bearable(self, images: int | None = None) -> None:
        """`images` is how many there are for each seed group, if they are not drawn."""
        if images is None:
            images = self.stimuli.images_per_cell * math.prod(map(len, self.image_factors.values()))
        trials = images * self.session.repetitions * math.prod(map(len, self.crossed_settings.values()))
        trials //= math.prod(len(self.factors[name]) for name in self.arrangement.between)
        fixation_s = min(map(float, self.factors.get("fixation_s", [self.trial.fixation_s])))
        hours = trials * (QUICKEST_ANSWER_S + fixation_s + self.session.blank_s) / 3600
        if hours > LONGEST_SESSION_H:
            raise UserError(
                f"A session would have {trials:,} trials, which take {hours:,.0f} hours or more. Use fewer levels, "
                "images or repetitions, or put a factor between people. For models alone, `machine-observer sweep` "
                "needs no files."
            )
