"""What an observer is: pixels in, and boxes with scores or one number out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels

Output = Detections | float
# The recognition model alone gives something else: a vector, which its own task compares across views.
Observer = Callable[[Pixels], Any]


@runtime_checkable
class BatchObserver(Protocol):
    """An observer that gains from seeing several images of one shape at once."""

    def room_for(self, pixels: Pixels) -> int:
        """How many images of this size fit in a batch."""

    def start(self, batch: Sequence[Pixels]) -> Callable[[], list[Detections]]:
        """Begins the work, and returns what finishes it."""


@dataclass(frozen=True)
class Model:
    """`observer` may also give boxes below `threshold`, so that other thresholds can be studied later.

    `description` is all that decides its answers, for the sidecar.
    """

    name: str
    observer: Observer
    description: dict[str, object]
    threshold: float | None = None
    is_thread_safe: bool = False
    gives_vectors: bool = False

    def counted(self, found: Detections) -> Detections:
        above = found.scores > (self.threshold or 0)
        return Detections(found.boxes[above], found.scores[above])
