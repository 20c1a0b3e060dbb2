"""A recognition study's settings. Defaults are those of O'Toole, Edelman and Bülthoff (1998)."""

from typing import Literal

from pydantic import Field, model_validator

from pareidolab.design import Design
from pareidolab.formats.recognition import RECOGNITION
from pareidolab.responses.base import AnswerKey
from pareidolab.settings.base import Settings
from pareidolab.settings.common import Section, TextSettings
from pareidolab.settings.models import ViewRbfSettings


class FaceSettings(Section):
    seed: int = Field(default=0, ge=0, lt=2**63)
    # Six sets rotate through the test's roles, and the model needs four of equal size.
    identities: int = Field(default=72, ge=12, le=600, multiple_of=12)
    side: Literal["left", "right"] = "left"
    size_px: int = Field(default=384, ge=96, le=2048)
    framing: Literal["auto", "align", "keep"] = "auto"
    crop_share: float = Field(default=0.58, ge=0.2, le=1)
    mask: Literal["none", "oval"] = "none"
    grey: bool = False


class RecognitionSession(Section):
    exposure_s: float = Field(default=8.0, ge=0.02, le=120)
    blank_s: float = Field(default=0.5, ge=0, le=10)
    old_key: AnswerKey = "f"
    new_key: AnswerKey = "j"
    rating_every: int = Field(default=3, ge=0)
    pilot_trials: int = Field(default=3, ge=1)

    @model_validator(mode="after")
    def _two_keys(self) -> "RecognitionSession":
        if self.old_key == self.new_key:
            raise ValueError("old_key and new_key must differ")
        return self


class RecognitionText(TextSettings):
    instructions: str = (
        "You will see a series of faces, one at a time. Look at each carefully.\n\n"
        "Afterwards you will be asked to recognise these people, perhaps from another angle.\n\n"
        "Press the space bar to start."
    )
    test: str = (
        "Now you will see more faces, from several angles. Some are people you have just seen.\n\n"
        "Press {old_key} if you saw the person before, and {new_key} if the person is new.\n\n"
        "Press the space bar to start."
    )
    test_keys: str = "{old_key}: seen before          {new_key}: new"
    rating_keys: str = "1: unusual          2: in between          3: very typical"
    rating: str = (
        "Finally, please rate how typical each face looks.\n\n"
        "Press 1 for unusual, 2 for in between, and 3 for very typical.\n\n"
        "Press the space bar to start."
    )


class RecognitionSettings(Settings):
    paradigm: str = "recognition"
    stimuli: FaceSettings = FaceSettings()
    session: RecognitionSession = RecognitionSession()
    text: RecognitionText = RecognitionText()
    machine: ViewRbfSettings = ViewRbfSettings()

    @property
    def design(self) -> Design:
        return RECOGNITION
