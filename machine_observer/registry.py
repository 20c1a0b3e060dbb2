"""The registry that turns a model's name into a detector."""

import ctypes
import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from pareidolab.data import MODELS
from pareidolab.errors import UserError
from pareidolab.machine_observer.boxes import Detections
from pareidolab.machine_observer.observers.retinaface.published import base_path
from pareidolab.machine_observer.viewing import Detector
from pareidolab.provenance import file_sha256
from pareidolab.settings.counting import MachineSettings

PUBLISHED = {"pretrained": "mobilenet", "pretrained-resnet50": "resnet50"}
FINE_TUNED = ("control", "animal", "pareidolia", "animal+pareidolia")
CASCADES = {"viola-jones": "haarcascade_frontalface_default.xml", "viola-jones-cat": "haarcascade_frontalcatface.xml"}
LOWEST_KEPT_SCORE = 0.05


@dataclass(frozen=True)
class Model:
    """`detect` also returns boxes below `threshold`, so that other thresholds can be studied later."""

    name: str
    detect: Detector
    threshold: float | None
    description: dict[str, object]

    def counted(self, found: Detections) -> Detections:
        above = found.scores > (self.threshold or 0)
        return Detections(found.boxes[above], found.scores[above])


def weights_of(name: str) -> Path:
    """The file behind the name of a RetinaFace model, or behind a path."""
    if name in PUBLISHED:
        return base_path(PUBLISHED[name])
    if name in FINE_TUNED:
        # The base is needed too, and is best missed now.
        base_path()
        return MODELS / f"{name}.safetensors"
    if name in CASCADES:
        raise UserError(f"This needs a RetinaFace model, which {name} is not.")
    if not Path(name).is_file():
        names = ", ".join([*PUBLISHED, *FINE_TUNED, *CASCADES])
        raise UserError(f"There is no model '{name}'. Choose {names}, or the path of a checkpoint.")
    return Path(name)


def label_of(name: str) -> str:
    return name if name in (*PUBLISHED, *FINE_TUNED, *CASCADES) else Path(name).stem


def load_model(name: str, settings: MachineSettings, device: str = "auto") -> Model:
    if name in CASCADES:
        from pareidolab.machine_observer.observers.viola_jones import ViolaJones

        stated = settings.model_dump(exclude={"threshold"})
        description = {"architecture": "Viola-Jones", "cascade": CASCADES[name], **stated}
        return Model(name, ViolaJones(CASCADES[name], settings), None, description)

    weights, lowest = weights_of(name), min(settings.threshold, LOWEST_KEPT_SCORE)
    detector, device = _retinaface(weights, lowest, device)
    description = {"architecture": "RetinaFace", "weights_sha256": file_sha256(weights), "device": device}
    scores = {"threshold": settings.threshold, "lowest_kept_score": lowest}
    return Model(label_of(name), detector, settings.threshold, description | scores)


def _retinaface(weights: Path, threshold: float, device: str) -> tuple[Detector, str]:
    if device != "cpu" and (device != "auto" or _may_have_gpu()):
        from pareidolab.machine_observer.device import choose_device
        from pareidolab.machine_observer.observers.retinaface.gpu import TorchRetinaFace
        from pareidolab.machine_observer.observers.retinaface.weights import load_network

        chosen = choose_device(device)
        if chosen.type != "cpu":
            return TorchRetinaFace(load_network(weights), threshold, chosen), str(chosen)

    from pareidolab.machine_observer.observers.retinaface.cpu import CpuRetinaFace

    return CpuRetinaFace(weights, threshold), "cpu"


def _may_have_gpu() -> bool:
    """Asking torch takes seconds, so first look for a driver."""
    if platform.system() == "Darwin" or Path("/dev/kfd").exists():
        return True
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False
