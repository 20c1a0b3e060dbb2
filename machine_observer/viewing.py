"""Shows images to a model on all cores, or in batches, so that no observer has to."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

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


def view(model: Model, images: Iterable[Loader]) -> Iterator[Seen]:
    """Each image with the observer's output, in order, holding only a few in memory."""
    observer = model.observer
    if isinstance(observer, BatchObserver):
        return _in_batches(observer, in_parallel(lambda load: load(), images, ahead=MOST_IN_BATCH))
    if model.is_thread_safe:
        # Whole images side by side beat one image split over the cores, and hide the loading too.
        return in_parallel(lambda load: (pixels := load(), observer(pixels)), images)
    return ((pixels, observer(pixels)) for pixels in in_parallel(lambda load: load(), images))


def view_for_boxes(model: Model, images: Iterable[Loader]) -> Iterator[Detections]:
    for _, output in view(model, images):
        if not isinstance(output, Detections):
            raise UserError(f"This needs a model that gives boxes, which {model.name} does not.")
        yield output


def _in_batches(observer: BatchObserver, images: Iterable[Pixels]) -> Iterator[Seen]:
    """While one batch is computed, the next is on its way to the card."""
    waiting: deque[tuple[list[Pixels], Callable[[], list[Detections]]]] = deque()
    for batch in _batches(observer, images):
        waiting.append((batch, observer.start(batch)))
        if len(waiting) > 1:
            earlier, finish = waiting.popleft()
            yield from zip(earlier, finish(), strict=True)
    for last, finish in waiting:
        yield from zip(last, finish(), strict=True)


def _batches(observer: BatchObserver, images: Iterable[Pixels]) -> Iterator[list[Pixels]]:
    batch: list[Pixels] = []
    for pixels in images:
        is_full = len(batch) >= min(MOST_IN_BATCH, observer.room_for(pixels))
        if batch and (is_full or pixels.shape != batch[0].shape):
            yield batch
            batch = []
        batch.append(pixels)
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
