"""Where torch runs."""

import torch

from pareidolab.errors import UserError
from pareidolab.machine_observer.distributed import local_rank


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for 'auto' CUDA or else the CPU. Under torchrun each rank has its own card."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = cards + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    chosen = name.lower()
    if chosen in ("auto", "cuda") and cards:
        chosen = cards[local_rank() % len(cards)]
    elif chosen == "auto":
        # MPS has had no trial, so it must be asked for.
        chosen = "cpu"
    if chosen not in available:
        raise UserError(f"--device {name} is not available here. Choose auto, {', '.join(available)}.")
    if chosen in cards:
        torch.cuda.set_device(chosen)
        # TF32 keeps three digits, which would move scores across the counting threshold.
        torch.backends.cudnn.allow_tf32 = False
    return torch.device(chosen)
