"""How a trial runs, and how the factors are arranged."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SerializeAsAny, ValidationInfo, model_validator

from pareidolab.design import Varies
from pareidolab.geometry import Fov
from pareidolab.loading import is_reference
from pareidolab.responses.base import Response
from pareidolab.responses.registry import response_of
from pareidolab.settings.common import Section

TRIAL_FACTORS = ("fixation_s", "exposure_s", "mask_s", "deadline_s", "size_deg", "fov")


def _seconds(description: str) -> Varies:
    return Varies("linear", "s", description)


class TrialSettings(Section):
    """The settings under [trial]. A time or size of 0 means that there is none.

    In study.toml, `response` names a kind of response, and that response's own settings stand beside it.
    """

    response: SerializeAsAny[Response]
    fixation_s: Annotated[float, _seconds("How long the cross showed before the image.")] = Field(0.0, ge=0, le=10)
    exposure_s: Annotated[float, _seconds("How long the image was to show; 0 is until the answer.")] = Field(
        0.0, ge=0, le=600
    )
    mask_s: Annotated[float, _seconds("How long noise followed the image.")] = Field(0.0, ge=0, le=10)
    deadline_s: Annotated[float, _seconds("How long the trial waited, from the onset.")] = Field(0.0, ge=0, le=600)
    size_deg: Annotated[float, Varies("linear", "deg", "Of the image's longer side.")] = Field(0.0, ge=0, le=120)
    fov: Annotated[Fov, Varies("category", "", "Whether the image filled the screen's height, or half of it.")] = "full"
    trigger: str = ""

    @model_validator(mode="before")
    @classmethod
    def _with_its_response(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict) or isinstance(values["response"], Response):
            return values
        ours = {name: value for name, value in values.items() if name in cls.model_fields}
        of_response = {name: value for name, value in values.items() if name not in ours}
        folder = Path((info.context or {}).get("folder", ""))
        response = response_of(of_response | {"kind": values["response"]}, folder)
        response.require_answerable()
        return ours | {"response": response}

    @model_validator(mode="after")
    def _in_order(self) -> "TrialSettings":
        if 0 < self.deadline_s < self.exposure_s + self.mask_s:
            raise ValueError("deadline_s runs from the onset, so it cannot be below exposure_s and mask_s together")
        return self

    def at(self, cell: dict[str, Any]) -> "TrialSettings":
        return self.model_validate({name: getattr(self, name) for name in self.model_fields_set} | cell)

    def idle_settings(self) -> dict[str, str]:
        """Returns the settings that would have no effect, each with the reason."""
        idle = {"mask_s": "without exposure_s"} if self.mask_s and not self.exposure_s else {}
        return idle | ({"fov": "beside size_deg"} if self.size_deg else {})

    def record(self) -> dict[str, Any]:
        # One field of view for all is recorded under [display].
        values = self.model_dump(exclude={"fov"})
        of_response = values.pop("response")
        if is_reference(self.response.kind):
            # These are in the lab's own file, where they could change unnoticed.
            of_response |= {
                "keys": [f"{key} = {answer}" for key, answer in sorted(self.response.keys().items())],
                "legend": self.response.legend(),
            }
        return {"response": of_response.pop("kind"), **of_response, **values}


class DesignSettings(Section):
    blocked: list[str] = Field(default=[])
    between: list[str] = Field(default=[])
    sessions: int = Field(default=1, ge=1, le=20)


class SessionSettings(Section):
    repetitions: int = Field(default=3, ge=1, le=100)
    blank_s: float = Field(default=0.0, ge=0, le=10)
    practice_trials: int = Field(default=0, ge=0, le=100)
    break_every: int = Field(default=0, ge=0)
    pilot_trials: int = Field(default=18, ge=1)
