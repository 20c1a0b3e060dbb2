"""What an observer is: pixels in, and boxes with scores or one number out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, runtime_checkable

from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels

# The size at which Hamilton et al. (2024) showed their noise. A detector's peak moves an octave as that halves.
USUAL_VIEW_PX = 1024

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

    `description` is all that decides its answers, for the sidecar. `view_px` is the longer side at which it is given
    each image. With None, only those over the usual size are reduced. `partial_code_sha256s` are checksums of a
    part of a user's code, under which a stored sweep may know this model.
    """

    name: str
    observer: Observer
    description: dict[str, object]
    threshold: float | None = None
    is_thread_safe: bool = False
    gives_vectors: bool = False
    view_px: int | Literal["native"] | None = None
    partial_code_sha256s: frozenset[str] = frozenset()

    @property
    def is_users_code(self) -> bool:
        return "code_sha256" in self.description

    def for_generated_images(self) -> "Model":
        """Their number of pixels is arbitrary, so they are also enlarged to the usual size."""
        return replace(self, view_px=self.view_px or USUAL_VIEW_PX)

    def side_viewed(self, side_px: int) -> int:
        if self.view_px == "native" or self.gives_vectors:
            return side_px
        return self.view_px or min(side_px, USUAL_VIEW_PX)

    def counted(self, found: Detections) -> Detections:
        above = found.scores > (self.threshold or 0)
        return Detections(found.boxes[above], found.scores[above])
