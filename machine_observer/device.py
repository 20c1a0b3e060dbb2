"""Chooses the CPU or GPU on which torch runs, and says what that device can do."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch.nn import functional

from pareidolab.errors import UserError
from pareidolab.machine_observer.distributed import local_rank

GIGABYTE = 2**30
# Every shipped model fits in this, with one image.
LEAST_FREE_BYTES = GIGABYTE
# CUDA's libraries need some of a card's memory for themselves.
USABLE_SHARE = 0.9


def choose_device(name: str = "auto") -> torch.device:
    """Returns the named device. "auto" means a CUDA GPU if there is one that works, and otherwise the CPU.

    Under torchrun, each process gets a different GPU.
    """
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = [*gpus, "mps", "cpu"] if torch.backends.mps.is_available() else [*gpus, "cpu"]
    chosen = name.lower()
    if chosen == "cuda" and gpus:
        chosen = gpus[local_rank() % len(gpus)]
    if chosen == "auto":
        chosen = _automatic_choice(gpus)
    elif chosen not in available:
        why = " This build of torch has no CUDA." if chosen.startswith("cuda") and not torch.cuda._is_compiled() else ""
        raise UserError(f"--device {name} is not available here.{why} Choose auto or {' or '.join(available)}.")
    elif chosen in gpus and (fault := _fault_of(chosen)):
        raise UserError(f"{fault} Use --device cpu.")
    if chosen in gpus:
        torch.cuda.set_device(chosen)
        # TF32 has only three significant digits, which would move some scores across the threshold.
        torch.backends.cudnn.allow_tf32 = False
    return torch.device(chosen)


@cache
def say_once(message: str) -> None:
    print(message, file=sys.stderr)


def _automatic_choice(gpus: list[str]) -> str:
    """Returns this process's GPU, or else the next one that works, or else "cpu"."""
    faults = []
    for step in range(len(gpus)):
        gpu = gpus[(local_rank() + step) % len(gpus)]
        if not (fault := _fault_of(gpu)):
            return gpu
        faults.append(fault)
    if faults:
        say_once(f"{faults[0]} The CPU is used instead.")
    # Apple's MPS has not been tested, so it is used only if the user asks for it.
    return "cpu"


def _fault_of(gpu: str) -> str:
    """Returns a sentence on why the GPU cannot be used, or "" if it can.

    torch counts a card even if its driver is too old, or torch has no code for it. Only a computation reveals that.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = torch.ones((1, 1, 4, 4), device=gpu)
            (functional.conv2d(image, image[..., :3, :3]) @ image[0, 0, :2]).sum().item()
            free = free_bytes(torch.device(gpu))
    # The class of the error depends on where CUDA fails, and on the version of torch.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        return f"torch cannot use the GPU {gpu} ({reason}). A newer driver or another build of torch may fix that."
    return f"The GPU {gpu} has only {free / GIGABYTE:.1f} GB of free memory." if free < LEAST_FREE_BYTES else ""


def fastest_type(device: torch.device) -> torch.dtype:
    """Returns bfloat16 if the device has instructions for it, and otherwise float32, which beats emulated bfloat16."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32


def free_bytes(card: torch.device) -> int:
    """Returns how much more of a CUDA card's memory tensors can take, including what torch keeps for reuse."""
    kept = torch.cuda.memory_reserved(card) - torch.cuda.memory_allocated(card)
    return int(USABLE_SHARE * (torch.cuda.mem_get_info(card)[0] + kept))


@contextmanager
def within_memory(device: torch.device) -> Iterator[None]:
    """Makes a CUDA card raise an error when it is full.

    On Windows, the driver would otherwise move tensors to the computer's main memory, which is many times slower.
    """
    if device.type != "cuda":
        yield
        return
    total = torch.cuda.mem_get_info(device)[1]
    torch.cuda.set_per_process_memory_fraction(
        (torch.cuda.memory_allocated(device) + free_bytes(device)) / total, device
    )
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Returns whether a GPU's memory ran out. Apple's MPS, cuDNN and cuBLAS have no exception class for that."""
    return any(words in str(error) for words in ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED"))


def area_of(sides: torch.Tensor) -> torch.Tensor:
    """Returns width × height along the last axis. CUDA compiles `prod` on first use, which some installs cannot."""
    return sides[..., 0] * sides[..., 1]
