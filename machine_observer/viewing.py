"""What every detector offers, and how they use all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.boxes import Detections
from pareidolab.machine_observer.distributed import cores

T = TypeVar("T")
U = TypeVar("U")
# Called on a worker thread, so that decoding a file or making noise overlaps with detection.
Loader = Callable[[], Pixels]
Seen = tuple[Pixels, Detections]
# Each image in flight needs working memory, and past this many memory bandwidth is the limit.
MOST_THREADS = 32


class Detector(Protocol):
    def __call__(self, pixels: Pixels) -> Detections: ...

    def view(self, images: Iterable[Loader]) -> Iterator[Seen]:
        """Each image with its detections, in order, holding only a few in memory."""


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
