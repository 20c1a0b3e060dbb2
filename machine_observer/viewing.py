"""Shows images to a model on all cores, or in batches, so that no observer has to."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.distributed import cores
from pareidolab.machine_observer.model import BatchObserver, Model

T = TypeVar("T")
U = TypeVar("U")
# Called on a worker thread, so that decoding a file or making noise overlaps with detection.
Loader = Callable[[], Pixels]
Seen = tuple[Pixels, Any]
# Each image in flight needs working memory, and past this many memory bandwidth is the limit.
MOST_THREADS = 32
MOST_IN_BATCH = 64


class ResizedImage(NamedTuple):
    original: Pixels
    viewed: Pixels

    @classmethod
    def to(cls, model: Model, load: Loader) -> "ResizedImage":
        pixels = load()
        scale = model.side_viewed(max(pixels.shape[:2])) / max(pixels.shape[:2])
        if scale == 1:
            return cls(pixels, pixels)
        height, width = (max(1, round(scale * side)) for side in pixels.shape[:2])
        return cls(pixels, np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.LANCZOS)))

    def seen(self, output: Any) -> Seen:
        if isinstance(output, Detections) and self.viewed is not self.original:
            height, width = np.divide(self.original.shape[:2], self.viewed.shape[:2], dtype=np.float32)
            output = Detections(output.boxes * np.array([width, height] * 2), output.scores)
        return self.original, output


def view(model: Model, images: Iterable[Loader]) -> Iterator[Seen]:
    """Each image with the observer's output, in order, holding only a few in memory. Boxes are in its own pixels."""
    observer, show = model.observer, partial(ResizedImage.to, model)

    def look(shown: ResizedImage) -> Seen:
        return shown.seen(observer(shown.viewed))

    if isinstance(observer, BatchObserver):
        return _in_batches(observer, in_parallel(show, images, ahead=MOST_IN_BATCH))
    if model.is_thread_safe:
        # Whole images side by side beat one image split over the cores, and hide the loading too.
        return in_parallel(lambda load: look(show(load)), images)
    return map(look, in_parallel(show, images))


def view_for_boxes(model: Model, images: Iterable[Loader]) -> Iterator[Detections]:
    for _, output in view(model, images):
        if not isinstance(output, Detections):
            raise UserError(f"This needs a model that gives boxes, which {model.name} does not.")
        yield output


def gives_boxes(model: Model, image: Loader) -> bool:
    """Shows the model one image, since only its answer tells whether a user's function gives boxes or a number."""
    ((_, output),) = view(model, [image])
    return isinstance(output, Detections)


def _in_batches(observer: BatchObserver, images: Iterable[ResizedImage]) -> Iterator[Seen]:
    """While one batch is computed, the next is on its way to the card."""
    waiting: deque[tuple[list[ResizedImage], Callable[[], list[Detections]]]] = deque()
    for batch in _batches(observer, images):
        waiting.append((batch, observer.start([shown.viewed for shown in batch])))
        if len(waiting) > 1:
            earlier, finish = waiting.popleft()
            yield from map(ResizedImage.seen, earlier, finish())
    for last, finish in waiting:
        yield from map(ResizedImage.seen, last, finish())


def _batches(observer: BatchObserver, images: Iterable[ResizedImage]) -> Iterator[list[ResizedImage]]:
    batch: list[ResizedImage] = []
    for shown in images:
        is_full = len(batch) >= min(MOST_IN_BATCH, observer.room_for(shown.viewed))
        if batch and (is_full or shown.viewed.shape != batch[0].viewed.shape):
            yield batch
            batch = []
        batch.append(shown)
    if batch:
        yield batch


def in_parallel(work: Callable[[T], U], items: Iterable[T], ahead: int = 0) -> Iterator[U]:
    """Like `map`, on a thread for each core, working at most `ahead` (or three per core) items ahead."""
    threads = min(cores(), MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[U]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= (ahead or 3 * threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
