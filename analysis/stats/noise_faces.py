"""Averages the noise inside a detector's boxes, to show what it takes for a face, and compares that with chance."""

from dataclasses import dataclass, field

import numpy as np

from pareidolab.analysis.stats.score_matrix import Values, ratio
from pareidolab.formats.images import Pixels

PATCH_PX = 32
# A patch extends beyond its box on each side, by this share of the box's size.
MARGIN = 0.15
# The number of random shifts of the boxes from which the chance variance is estimated.
RANDOM_SHIFTS = 24


@dataclass
class ClassificationImage:
    """The running sum of the patches inside one detector's boxes, over the images of one level of a factor.

    For the chance variance, all boxes of an image are shifted together by a random offset. The noise wraps around at
    its edges, so all offsets are equivalent. Boxes that overlap still overlap, so their dependence is kept.
    """

    boxes: int = 0
    total: Values = field(default_factory=lambda: np.zeros((PATCH_PX, PATCH_PX)))
    chance_variance: Values = field(default_factory=lambda: np.zeros((PATCH_PX, PATCH_PX)))

    def add(self, pixels: Pixels, boxes: Values, rng: np.random.Generator) -> None:
        """Adds one image's patches. `boxes` (n, 4) gives the left, top, right and bottom of each box in pixels."""
        grey = pixels if pixels.ndim == 2 else pixels.mean(axis=2)
        standardised = ((grey - grey.mean()) / max(grey.std(), 1e-9)).astype(np.float32)
        height, width = standardised.shape
        # Where a patch samples its box: 0 is the box's left or top edge, and 1 is its right or bottom edge.
        samples = (np.arange(PATCH_PX) + 0.5) / PATCH_PX * (1 + 2 * MARGIN) - MARGIN
        left, top, right, bottom = boxes.T[:, :, None]
        columns = np.floor(left + samples * (right - left)).astype(int)
        rows = np.floor(top + samples * (bottom - top)).astype(int)

        def summed_patches(shift_down: int, shift_right: int) -> Values:
            shifted_rows = (rows + shift_down) % height
            shifted_columns = (columns + shift_right) % width
            flat_index = (shifted_rows * width)[:, :, None] + shifted_columns[:, None, :]
            summed: Values = standardised.take(flat_index).sum(axis=0, dtype=float)
            return summed

        self.total += summed_patches(0, 0)
        # The mean over all possible shifts is exactly zero, so the mean square is the variance.
        shifts = rng.integers((height, width), size=(RANDOM_SHIFTS, 2))
        self.chance_variance += np.mean([summed_patches(*shift) ** 2 for shift in shifts], axis=0)
        self.boxes += len(boxes)

    @property
    def mean(self) -> Values:
        """The mean patch (PATCH_PX, PATCH_PX), in standard deviations of each image's pixels."""
        return self.total / self.boxes

    @property
    def z(self) -> Values:
        """The z score of each pixel, which is its sum divided by the SD of that sum under chance."""
        return ratio(self.total, np.sqrt(self.chance_variance))


def mean_side(boxes: Values) -> Values:
    """Returns the geometric mean of each box's width and height, which is the side of a square of the same area."""
    left, top, right, bottom = boxes.T
    sides: Values = np.sqrt((right - left) * (bottom - top))
    return sides
