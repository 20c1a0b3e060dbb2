"""How many faces do you see?"""

import numpy as np
from numpy.typing import NDArray

from pareidolab.formats.boxes import Detections
from pareidolab.formats.columns import Column
from pareidolab.responses.base import Answer, Response, Words, digit_keys

HIGHEST_KEY = 9


class Count(Response):
    words = Words("Counting faces", "count", "counts", "Faces per image", "Detections per image", "saw the most faces")
    counts_faces = True
    is_capped = True

    kind: str = "count"

    def instructions(self) -> str:
        return (
            "You will see cloudy grey pictures, one at a time.\n\n"
            "Count the faces that you see in each, and press that number, from 0 to 9. "
            "Press 9 if you see nine or more.\n\n"
            "Human and animal faces both count, as long as you feel that you see some kind of face. "
            "There are no correct answers, and you set the pace.\n\n"
            "Press P whenever you need a break.\n\n"
            "Press the space bar to start."
        )

    def legend(self) -> str:
        return "How many faces? Press 0 to 9."

    def task(self) -> str:
        return "reported how many faces they saw"

    def keys(self) -> dict[str, Answer]:
        return digit_keys(range(HIGHEST_KEY + 1))

    def columns(self) -> list[Column]:
        return [Column("response", "The number of faces seen, where 9 means nine or more.", "number")]

    def is_possible(self, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
        possible: NDArray[np.bool_] = np.isfinite(scores) & (scores >= 0) & (scores == np.round(scores))
        return possible

    def from_model(self, output: Detections | float) -> Answer:
        return len(output) if isinstance(output, Detections) else output
