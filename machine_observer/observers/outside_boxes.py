"""Leaves out boxes that lie wholly outside the image, and counts them.

A detector that pads its input sometimes finds a face in the padding. That is no reason to stop a long run, and no face
in the image either.
"""

from dataclasses import dataclass

from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.model import Model, Observer, Output


@dataclass
class InsideImageOnly:
    """Wraps an observer and removes its boxes that lie outside the image.

    `left_out` counts the removed boxes that scored above the threshold.
    """

    observer: Observer
    threshold: float
    left_out: int = 0

    def __call__(self, pixels: Pixels) -> Output:
        output: Output = self.observer(pixels)
        if not isinstance(output, Detections):
            return output
        left, top, right, bottom = output.boxes.T
        is_inside = (right > 0) & (bottom > 0) & (left < pixels.shape[1]) & (top < pixels.shape[0])
        self.left_out += int((output.scores[~is_inside] > self.threshold).sum())
        return Detections(output.boxes[is_inside], output.scores[is_inside])


def boxes_left_out(model: Model) -> int:
    """Returns how many of the model's boxes have been left out since it was loaded."""
    return model.observer.left_out if isinstance(model.observer, InsideImageOnly) else 0


def outside_box_remarks(name: str, count: int) -> list[str]:
    """Returns a remark for the user if any boxes were left out, and otherwise an empty list."""
    if not count:
        return []
    boxes = "1 box that lies" if count == 1 else f"{count:,} boxes that lie"
    return [
        f"{name} returned {boxes} wholly outside the image. Such boxes were not counted. If there are many, check that "
        "the model returns x1, y1, x2, y2 in the pixels of the array that it is given."
    ]
