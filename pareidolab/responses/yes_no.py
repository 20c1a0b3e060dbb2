"""The response to "Is there a face?"."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field, model_validator

from pareidolab.formats.boxes import Detections
from pareidolab.formats.columns import Column, Row
from pareidolab.responses.base import Answer, AnswerKey, Response, Words, digit_keys
from pareidolab.responses.simulating import SimulatedTrial, Tendency, Values

MORE_LIKELY_THAN_NOT = 0.5
# The readiness at which a simulated participant says yes to half of the images without a face.
EVEN_ODDS_READINESS = 5.0
USUAL_RT_S = 0.8


class YesNo(Response):
    """Yes is recorded as 1, and no as 0. `confidence` is the number of steps of a second question, or 0 for none."""

    words = Words(
        "Detecting faces",
        "share of yes answers",
        "shares of yes answers",
        "Share of yes answers",
        "Share of yes answers",
        "said yes most often",
    )
    meanings: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("yes", "y", "true", "face", "present"), "1"),
        **dict.fromkeys(("no", "n", "false", "absent"), "0"),
    }
    rule_for_detectors = "A detector said yes if it had any box."
    possible = "yes or no (1 or 0)"
    is_binary = True
    # With the full spread, most cells would hold only one kind of answer.
    simulated_spread = 0.5

    kind: str = "yes-no"
    yes_key: AnswerKey = "j"
    no_key: AnswerKey = "f"
    confidence: int = Field(default=0, ge=0, le=9)

    @model_validator(mode="after")
    def _usable(self) -> "YesNo":
        if self.yes_key == self.no_key or self.confidence == 1:
            raise ValueError("yes_key and no_key must differ, and confidence needs two or more steps")
        return self

    def instructions(self) -> str:
        sure = ""
        if self.confidence:
            sure = f" Then say how sure you are, from 1 (guessing) to {self.confidence} (certain)."
        return (
            f"You will see pictures, one at a time.\n\nPress {self.yes_key.upper()} if you see a face, and "
            f"{self.no_key.upper()} if you do not.{sure}\n\nPress P whenever you need a break.\n\n"
            "Press the space bar to start."
        )

    def legend(self) -> str:
        return f"{self.no_key.upper()}: no face          {self.yes_key.upper()}: face"

    def task(self) -> str:
        sure = f", and rated their confidence from 1 to {self.confidence}" if self.confidence else ""
        return f"said whether they saw a face{sure}"

    def keys(self) -> dict[str, Answer]:
        return {self.yes_key: 1, self.no_key: 0}

    def confidence_keys(self) -> dict[str, Answer]:
        return digit_keys(range(1, self.confidence + 1))

    def columns(self) -> list[Column]:
        answer = Column("response", "Whether a face was seen.", "number", levels={"1": "Yes.", "0": "No."})
        sure = Column("confidence", f"From 1 (guessing) to {self.confidence} (certain).", "number")
        return [answer, sure] if self.confidence else [answer]

    def from_model(self, output: Detections | float) -> Answer:
        return int(len(output) > 0 if isinstance(output, Detections) else output > MORE_LIKELY_THAN_NOT)

    def simulated_scores(self, tendency: Tendency, rng: np.random.Generator) -> tuple[Values, Values]:
        """The answer is yes if d′ + log(readiness / 5) + template match + noise > 0.

        The effect of the image, the template match and the noise have a variance of 1 together.
        """
        parameters, trials = tendency.parameters, len(tendency.readiness)
        noise_sd = math.sqrt(max(1 - parameters.image_log_sd**2 - parameters.template_weight**2, 0))
        matches = rng.normal(size=trials) if tendency.matches is None else tendency.matches
        evidence = tendency.d_prime + np.log(tendency.readiness / EVEN_ODDS_READINESS)
        evidence = evidence + parameters.template_weight * matches + rng.normal(0, noise_sd, trials)
        return (evidence > 0).astype(float), np.full(trials, USUAL_RT_S)

    def simulated_details(self, trial: SimulatedTrial, rng: np.random.Generator) -> Row:
        if self.confidence and trial.is_in_time:
            return {"confidence": int(rng.integers(1, self.confidence + 1))}
        return {}
