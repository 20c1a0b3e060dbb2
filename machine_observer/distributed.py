"""Coordinates the processes that `torchrun` starts. Without torchrun there is one process, whose rank is 0."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def rank() -> int:
    """Returns this process's number among all processes, counted from 0."""
    return int(os.environ.get("RANK", 0))


def local_rank() -> int:
    """Returns this process's number among the processes on this computer."""
    return int(os.environ.get("LOCAL_RANK", 0))


def world_size() -> int:
    """Returns the number of processes."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def process_group(device_type: str = "cpu") -> Iterator[None]:
    """Connects the processes for the duration of the `with` block, unless they are connected already."""
    if world_size() == 1:
        yield
        return
    from torch import distributed

    if distributed.is_initialized():
        yield
        return
    # NCCL is the fastest way between NVIDIA's cards, but torch does not have it on Windows.
    distributed.init_process_group("nccl" if device_type == "cuda" and distributed.is_nccl_available() else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def wait_for_all() -> None:
    """Waits until every process has reached this call."""
    if world_size() > 1:
        from torch import distributed

        distributed.barrier()
