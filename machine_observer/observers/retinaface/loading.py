"""Finds a RetinaFace model's weights, and the fastest way to run them here."""

import ctypes
import sys
from pathlib import Path

from pareidolab.data import MODELS
from pareidolab.errors import UserError
from pareidolab.machine_observer.model import Model, Observer
from pareidolab.machine_observer.observers.model_files import describe_weights
from pareidolab.machine_observer.observers.names import FINE_TUNED, PUBLISHED
from pareidolab.machine_observer.observers.retinaface.published import base_path
from pareidolab.settings.models import DetectorSettings


def weights_of(name: str) -> Path:
    """Returns the weights file of a RetinaFace model, which is given by its name or its path."""
    if name in PUBLISHED:
        return base_path(PUBLISHED[name])
    if name in FINE_TUNED:
        # A fine-tuned model needs the published weights too. If they are missing, say so before any work starts.
        base_path()
        return MODELS / f"{name}.safetensors"
    if not Path(name).is_file():
        names = ", ".join([*PUBLISHED, *FINE_TUNED])
        raise UserError(
            f"This needs a RetinaFace model, which '{name}' is not. Choose {names}, or a checkpoint's path."
        )
    return Path(name)


def load(name: str, settings: DetectorSettings, device: str) -> Model:
    weights = weights_of(name)
    observer, device = _on_device(weights, settings.lowest_kept_score, device)
    description = {"architecture": "RetinaFace"} | describe_weights(weights) | {"device": device} | settings.scores
    label = name if name in (*PUBLISHED, *FINE_TUNED) else weights.stem
    return Model(label, observer, description, settings.threshold, is_thread_safe=device == "cpu")


def _on_device(weights: Path, threshold: float, device: str) -> tuple[Observer, str]:
    """Returns the fastest observer for the device, and the name of the device that was chosen."""
    if device != "cpu" and (device != "auto" or _has_gpu_driver()):
        from pareidolab.machine_observer.device import choose_device
        from pareidolab.machine_observer.observers.retinaface.gpu import TorchRetinaFace
        from pareidolab.machine_observer.observers.retinaface.weights import load_network

        chosen = choose_device(device)
        if chosen.type != "cpu":
            return TorchRetinaFace(load_network(weights), threshold, chosen), str(chosen)

    from pareidolab.machine_observer.observers.retinaface.cpu import CpuRetinaFace

    return CpuRetinaFace(weights, threshold), "cpu"


def _has_gpu_driver() -> bool:
    """Returns whether AMD's or NVIDIA's driver is installed. This avoids importing torch, which takes seconds."""
    if Path("/dev/kfd").exists():
        return True
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False
