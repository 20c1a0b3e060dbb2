"""Chooses the CPU or GPU on which torch runs."""

import torch

from pareidolab.errors import UserError
from pareidolab.machine_observer.distributed import local_rank


def choose_device(name: str = "auto") -> torch.device:
    """Returns the named device. "auto" means a CUDA GPU if there is one, and otherwise the CPU.

    Under torchrun, each process gets a different GPU.
    """
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = [*gpus, "mps", "cpu"] if torch.backends.mps.is_available() else [*gpus, "cpu"]
    chosen = name.lower()
    if chosen in ("auto", "cuda") and gpus:
        chosen = gpus[local_rank() % len(gpus)]
    elif chosen == "auto":
        # Apple's MPS has not been tested, so it is used only if the user asks for it.
        chosen = "cpu"
    if chosen not in available:
        raise UserError(f"--device {name} is not available here. Choose auto, {', '.join(available)}.")
    if chosen in gpus:
        torch.cuda.set_device(chosen)
        # TF32 has only three significant digits, which would move some scores across the threshold.
        torch.backends.cudnn.allow_tf32 = False
    return torch.device(chosen)
