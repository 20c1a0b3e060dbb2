"""This process's place among those that `torchrun` started. Alone, it is rank 0 of 1."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def cores() -> int:
    """This process's share of the cores that it may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, allowed // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


@contextmanager
def process_group(backend: str = "gloo") -> Iterator[None]:
    if world_size() == 1:
        yield
        return
    from torch import distributed

    if distributed.is_initialized():
        yield
        return
    distributed.init_process_group(backend)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def wait_for_all() -> None:
    if world_size() > 1:
        from torch import distributed

        distributed.barrier()
