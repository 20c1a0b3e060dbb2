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
    """These settings control how `pareidolab stimuli --from DIR` imports a set of faces."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    """The random seed that chooses the study's faces from a larger set, and shuffles the trials."""
    # Six sets rotate through the test's roles, and the model needs four of equal size.
    identities: int = Field(default=72, ge=12, le=600, multiple_of=12)
    """The number of different faces in the test. Each participant learns half of them."""
    side: Literal["left", "right"] = "left"
    """Which three-quarter and profile views are used, if the set has both sides."""
    size_px: int = Field(default=384, ge=96, le=2048)
    """The side of each image, in pixels."""
    framing: Literal["auto", "align", "keep"] = "auto"
    """`"align"` aligns and crops the photographs, and `"keep"` keeps their frames. `"auto"` aligns them unless they are
    already aligned.
    """
    crop_share: float = Field(default=0.58, ge=0.2, le=1)
    """The proportion of the frame that an aligned photograph keeps."""
    centre_on: Literal["face", "edges"] = "edges"
    """With `"face"`, which every new study has, the crop is centred on the face. `"edges"` is the crop of the releases
    up to 0.2.0, which can cut off the nose of a profile. It keeps the images of an earlier study the same.
    """
    mask: Literal["none", "oval"] = "none"
    """With `"oval"`, the corners of each image are covered with mid-grey."""
    grey: bool = False
    """Whether the photographs are converted to grey levels."""


class RecognitionSession(Section):
    """These settings control the learning phase, the test and the ratings."""

    exposure_s: float = Field(default=8.0, ge=0.02, le=120)
    """How long each face is shown in the learning phase, in seconds."""
    blank_s: float = Field(default=0.5, ge=0, le=10)
    """How long the screen is grey between two faces, in seconds."""
    old_key: AnswerKey = "f"
    """The key for a face that the participant has seen before."""
    new_key: AnswerKey = "j"
    """The key for a new face."""
    rating_every: int = Field(default=3, ge=0)
    """One in this many participants of each learning view also rates how typical the faces are. With 0, nobody does."""
    pilot_trials: int = Field(default=3, ge=1)
    """The number of trials of each phase in `pareidolab run --pilot`."""

    @model_validator(mode="after")
    def _two_keys(self) -> "RecognitionSession":
        if self.old_key == self.new_key:
            raise ValueError("old_key and new_key must differ")
        return self


class RecognitionText(TextSettings):
    """A recognition study has these texts under `[text]`."""

    instructions: str = (
        "You will see a series of faces, one at a time. Look at each carefully.\n\n"
        "Afterwards you will be asked to recognise these people, perhaps from another angle.\n\n"
        "Press the space bar to start."
    )
    """The instructions for the learning phase."""
    test: str = (
        "Now you will see more faces, from several angles. Some are people you have just seen.\n\n"
        "Press {old_key} if you saw the person before, and {new_key} if the person is new.\n\n"
        "Press the space bar to start."
    )
    """The instructions for the test. `{old_key}` and `{new_key}` are replaced by those settings of `[session]`."""
    test_keys: str = "{old_key}: seen before          {new_key}: new"
    """The reminder of the keys during the test."""
    rating_keys: str = "1: unusual          2: in between          3: very typical"
    """The reminder of the keys during the ratings."""
    rating: str = (
        "Finally, please rate how typical each face looks.\n\n"
        "Press 1 for unusual, 2 for in between, and 3 for very typical.\n\n"
        "Press the space bar to start."
    )
    """The instructions for the ratings of typicality."""


class RecognitionSettings(Settings):
    paradigm: str = "recognition"
    stimuli: FaceSettings = FaceSettings()
    session: RecognitionSession = RecognitionSession()
    text: RecognitionText = RecognitionText()
    machine: ViewRbfSettings = ViewRbfSettings()

    @property
    def design(self) -> Design:
        return RECOGNITION
