"""Where torch runs."""

import re

import torch

from pareidolab.errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for 'auto' the first of CUDA, MPS and the CPU that works."""
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    chosen = available[0] if name == "auto" else re.sub("^cuda$", "cuda:0", name.lower())
    if chosen not in available:
        raise UserError(f"--device {name} is not available here. Choose auto, {', '.join(available)}.")
    # TF32 keeps three digits, which would move scores across the counting threshold.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device(chosen)
