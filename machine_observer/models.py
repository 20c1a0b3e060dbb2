"""The registry that turns a model's name into a detector."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pareidolab.data import MODELS
from pareidolab.errors import UserError
from pareidolab.images import Pixels
from pareidolab.machine_observer.boxes import Detections
from pareidolab.provenance import file_sha256
from pareidolab.settings import MachineSettings


@dataclass(frozen=True)
class Model:
    """A detector, with everything that decides its answers."""

    name: str
    detect: Callable[[Pixels], Detections]
    description: dict[str, object]


def shipped_checkpoints() -> dict[str, Path]:
    return {path.stem: path for path in sorted(MODELS.glob("*.safetensors"))}


def load_model(name: str, settings: MachineSettings, device: str = "auto") -> Model:
    """`name` is 'pretrained', 'viola-jones', a shipped fine-tuned model, or the path of a checkpoint."""
    shipped = shipped_checkpoints()
    if name == "viola-jones":
        return _viola_jones(name, settings)
    if name == "pretrained" or name in shipped:
        return _retinaface(name, shipped.get(name), settings, device)
    if Path(name).is_file():
        return _retinaface(Path(name).stem, Path(name), settings, device)
    names = ", ".join(["pretrained", *shipped, "viola-jones"])
    raise UserError(f"There is no model '{name}'. Choose {names}, or a checkpoint from `machine-observer finetune`.")


def _viola_jones(name: str, settings: MachineSettings) -> Model:
    from pareidolab.machine_observer.viola_jones import HUMAN_CASCADE, ViolaJonesDetector

    return Model(
        name,
        ViolaJonesDetector(HUMAN_CASCADE, settings.scale_factor, settings.min_neighbors),
        {"architecture": "Viola-Jones", "cascade": HUMAN_CASCADE}
        | settings.model_dump(include={"scale_factor", "min_neighbors"}),
    )


def _retinaface(name: str, checkpoint: Path | None, settings: MachineSettings, device: str) -> Model:
    from pareidolab.machine_observer.device import choose_device
    from pareidolab.machine_observer.retinaface import RetinaFaceDetector
    from pareidolab.machine_observer.weights import BASE_SHA256, load_network

    chosen = choose_device(device)
    description: dict[str, object] = {
        "architecture": "RetinaFace-MobileNet",
        "weights_sha256": file_sha256(checkpoint) if checkpoint else BASE_SHA256,
        "threshold": settings.threshold,
        "device": str(chosen),
    }
    return Model(name, RetinaFaceDetector(load_network(checkpoint), settings.threshold, chosen), description)
