"""Spreads work over the computer's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
# Each thread needs memory for its image, and more threads than this are limited by memory bandwidth.
MOST_THREADS = 32


def cores() -> int:
    """Returns the number of CPU cores for this process, after dividing them among torchrun's processes."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, allowed // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


def in_parallel(
    work: Callable[[T], U], items: Iterable[T], ahead: int = 0, most_threads: int = MOST_THREADS
) -> Iterator[U]:
    """Like `map`, on a thread for each core, working at most `ahead` (or three per core) items ahead.

    Threads gain time only while a library such as Pillow or NumPy is working, because Python runs one at a time.
    """
    threads = min(cores(), most_threads)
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
