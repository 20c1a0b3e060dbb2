"""Shows images to a model at its viewing size, on all cores or in batches, so that each observer can stay simple."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.model import BatchObserver, Model
from pareidolab.work.parallel import in_parallel

# Called on a worker thread, so that decoding a file or making noise overlaps with detection.
Loader = Callable[[], Pixels]
Seen = tuple[Pixels, Any]
MOST_IN_BATCH = 64


class ResizedImage(NamedTuple):
    """An image at its original size, and at the size at which a model views it."""

    original: Pixels
    viewed: Pixels

    @classmethod
    def for_model(cls, model: Model, load: Loader) -> "ResizedImage":
        pixels = load()
        scale = model.side_viewed(max(pixels.shape[:2])) / max(pixels.shape[:2])
        if scale == 1:
            return cls(pixels, pixels)
        height, width = (max(1, round(scale * side)) for side in pixels.shape[:2])
        return cls(pixels, np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.LANCZOS)))

    def seen(self, output: Any) -> Seen:
        """Returns the original image with the model's output, whose boxes are scaled back to the original size."""
        if isinstance(output, Detections) and self.viewed is not self.original:
            height, width = np.divide(self.original.shape[:2], self.viewed.shape[:2], dtype=np.float32)
            output = Detections(output.boxes * np.array([width, height] * 2), output.scores)
        return self.original, output


def view(model: Model, images: Iterable[Loader]) -> Iterator[Seen]:
    """Yields each image with the model's output for it, in order. Only a few images are in memory at a time.

    Boxes are in the pixels of the original image.
    """
    observer = model.observer
    load_resized = partial(ResizedImage.for_model, model)

    def look(image: ResizedImage) -> Seen:
        return image.seen(observer(image.viewed))

    if isinstance(observer, BatchObserver):
        return _in_batches(observer, in_parallel(load_resized, images, ahead=MOST_IN_BATCH))
    if model.is_thread_safe:
        # One image on each core is faster than one image split over the cores. Loading then runs in parallel too.
        return in_parallel(lambda load: look(load_resized(load)), images)
    return map(look, in_parallel(load_resized, images))


def view_for_boxes(model: Model, images: Iterable[Loader]) -> Iterator[Detections]:
    """Yields the detections in each image, and refuses a model that gives no boxes."""
    for _, output in view(model, images):
        if not isinstance(output, Detections):
            raise UserError(
                f"This needs a model that gives boxes, which {model.name} does not. Choose a detector, such as animal."
            )
        yield output


def gives_boxes(model: Model, image: Loader) -> bool:
    """Shows the model one image, since only its answer tells whether a user's function gives boxes or a number."""
    ((_, output),) = view(model, [image])
    return isinstance(output, Detections)


def _in_batches(observer: BatchObserver, images: Iterable[ResizedImage]) -> Iterator[Seen]:
    """Yields each image with its detections. While one batch is computed, the next is copied to the GPU."""
    waiting: deque[tuple[list[ResizedImage], Callable[[], list[Detections]]]] = deque()
    for batch in _batches(observer, images):
        waiting.append((batch, observer.start([image.viewed for image in batch])))
        if len(waiting) > 1:
            earlier, finish = waiting.popleft()
            yield from map(ResizedImage.seen, earlier, finish())
    for last, finish in waiting:
        yield from map(ResizedImage.seen, last, finish())


def _batches(observer: BatchObserver, images: Iterable[ResizedImage]) -> Iterator[list[ResizedImage]]:
    """Groups consecutive images of the same shape into batches that the observer has room for."""
    batch: list[ResizedImage] = []
    for image in images:
        is_full = len(batch) >= min(MOST_IN_BATCH, observer.room_for(image.viewed))
        if batch and (is_full or image.viewed.shape != batch[0].viewed.shape):
            yield batch
            batch = []
        batch.append(image)
    if batch:
        yield batch
