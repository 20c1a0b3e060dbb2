"""The face in the noise: the average of what lies under a detector's boxes, set against chance."""

from dataclasses import dataclass, field

import numpy as np

from pareidolab.analysis.stats.panel import Values, ratio
from pareidolab.formats.images import Pixels

PATCH_PX = 32
# A patch takes in some of the surround, as a share of the box on each side.
MARGIN = 0.15
PLACEMENTS = 24


@dataclass
class ClassificationImage:
    """Sums over the images of one model and level.

    Chance is the same boxes moved together to random places. The noise wraps around at its edges, so
    every place is as good as any other, and overlapping boxes stay as dependent as they were.
    """

    boxes: int = 0
    total: Values = field(default_factory=lambda: np.zeros((PATCH_PX, PATCH_PX)))
    chance_variance: Values = field(default_factory=lambda: np.zeros((PATCH_PX, PATCH_PX)))

    def add(self, pixels: Pixels, boxes: Values, rng: np.random.Generator) -> None:
        """One image and its boxes (n, 4)."""
        grey = pixels if pixels.ndim == 2 else pixels.mean(axis=2)
        standard = ((grey - grey.mean()) / max(grey.std(), 1e-9)).astype(np.float32)
        steps = (np.arange(PATCH_PX) + 0.5) / PATCH_PX * (1 + 2 * MARGIN) - MARGIN
        columns, rows = (
            np.floor(boxes[:, [i]] + steps * (boxes[:, [i + 2]] - boxes[:, [i]])).astype(int) for i in (0, 1)
        )
        height, width = standard.shape

        def summed_patches(down: int, right: int) -> Values:
            index = ((rows + down) % height * width)[:, :, None] + ((columns + right) % width)[:, None, :]
            summed: Values = standard.take(index).sum(axis=0, dtype=float)
            return summed

        self.total += summed_patches(0, 0)
        # Over all places the mean is exactly zero, so the mean square is the variance.
        places = rng.integers((height, width), size=(PLACEMENTS, 2))
        self.chance_variance += np.mean([summed_patches(*place) ** 2 for place in places], axis=0)
        self.boxes += len(boxes)

    @property
    def mean(self) -> Values:
        """In standard deviations of each image's pixels; shape (PATCH_PX, PATCH_PX)."""
        return self.total / self.boxes

    @property
    def z(self) -> Values:
        return ratio(self.total, np.sqrt(self.chance_variance))


def mean_side(boxes: Values) -> Values:
    """The side of a square of each box's area."""
    left, top, right, bottom = boxes.T
    sides: Values = np.sqrt((right - left) * (bottom - top))
    return sides
