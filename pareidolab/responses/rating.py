"""How much does it look like a face?"""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from pareidolab.formats.boxes import Detections
from pareidolab.formats.columns import Column
from pareidolab.responses.base import Answer, Response, Words, digit_keys

MOST_POINTS = 11
TEN_KEY = "x"
# After a 1, the scale waits this long for a 0 that makes it 10.
SECOND_DIGIT_S = 1.0
# The chosen point stays marked for at least this long.
CHOICE_SHOWN_S = 0.25
# A cascade scores a box by its raw hits. This many count as halfway up the scale.
HITS_FOR_HALF = 10


class Rating(Response):
    """`scale` is its lowest and highest value. A lab's own files may leave it empty, for any number."""

    words = Words("Rating faces", "rating", "ratings", "Rating", "Model's rating", "gave the highest ratings")
    rule_for_detectors = "A detector's rating was the score of its best box, laid over the scale."
    possible = "on the scale"
    scales_images = True

    kind: str = "rating"
    scale: list[int] = Field(default=[0, 10])
    labels: list[str] = Field(default=["not at all like a face", "exactly like a face"])

    @model_validator(mode="after")
    def _a_scale_with_its_labels(self) -> "Rating":
        if self.scale and (len(self.scale) != 2 or not 2 <= len(self.points) <= MOST_POINTS):
            raise ValueError(f"scale is its two ends, as in [0, 10], and has 2 to {MOST_POINTS} points")
        if self.scale and len(self.labels) not in (0, 2, len(self.points)):
            raise ValueError(f"labels has one for each end of the scale, or for each of its {len(self.points)} points")
        return self

    @property
    def points(self) -> range:
        return range(self.scale[0], self.scale[-1] + 1)

    @property
    def lowest(self) -> float:
        return self.scale[0] if self.scale else 0

    @property
    def has_known_values(self) -> bool:
        return bool(self.scale)

    @property
    def bounds(self) -> tuple[float, float]:
        return (self.scale[0], self.scale[1]) if self.scale else super().bounds

    @property
    def has_keys(self) -> bool:
        """On a scale from −2 to 2, a key would have to stand for another number than its own."""
        return set(self.points) <= set(range(MOST_POINTS))

    @property
    def ten_can_be_typed(self) -> bool:
        return self.has_keys and {1, 10} <= set(self.points)

    def caption(self, point: int) -> str:
        return f"10 ({TEN_KEY.upper()})" if point == 10 and self.has_keys else str(point).replace("-", "−")

    def instructions(self) -> str:
        how = "Click on a number" + ", or press its key" * self.has_keys
        return (
            "You will see pictures, one at a time.\n\nRate how much each looks like a face, on the scale below it. "
            f"{how}."
            "\n\nThere are no correct answers.\n\nPress P whenever you need a break.\n\nPress the space bar to start."
        )

    def legend(self) -> str:
        return "Click on a number, or press its key." if self.has_keys else "Click on a number."

    def task(self) -> str:
        if not self.scale:
            return "rated each image"
        ends = [f" ({label})" for label in self.labels] or [""]
        return f"rated each image from {self.scale[0]}{ends[0]} to {self.scale[1]}{ends[-1]}"

    def keys(self) -> dict[str, Answer]:
        if not self.has_keys:
            return {}
        ten: dict[str, Answer] = {TEN_KEY: 10} if 10 in self.points else {}
        return digit_keys(range(self.scale[0], min(self.scale[1], 9) + 1)) | ten

    def columns(self) -> list[Column]:
        return [Column("response", f"Participants {self.task()}.", "number")]

    def is_possible(self, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.isin(scores, self.points) if self.scale else np.isfinite(scores)

    def from_model(self, output: Detections | float) -> Answer:
        """The best box's score, laid over the scale."""
        if not isinstance(output, Detections):
            return output
        best = float(output.scores.max(initial=0))
        share = best if best <= 1 else best / (best + HITS_FOR_HALF)
        return round(self.scale[0] + share * (self.scale[1] - self.scale[0]), 4)
