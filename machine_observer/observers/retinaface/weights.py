"""Loads and saves RetinaFace networks. A fine-tuned network is stored as its difference from the published weights."""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from pareidolab.errors import UserError
from pareidolab.files import write_atomically
from pareidolab.machine_observer.observers.model_files import FORMAT_VERSION, read_description
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace
from pareidolab.machine_observer.observers.retinaface.published import BASES, base_path

State = dict[str, Tensor]


def load_network(path: Path) -> RetinaFace:
    """Loads a .safetensors file that `finetune` wrote, or a complete RetinaFace checkpoint."""
    state = _read_our_model(path) if path.suffix == ".safetensors" else _read_checkpoint(path)
    network = RetinaFace("resnet50" if "body.conv1.weight" in state else "mobilenet")
    try:
        network.load_state_dict(state)
    except RuntimeError:
        raise UserError(f"{path} does not hold the weights of a RetinaFace with MobileNet or ResNet-50.") from None
    return network.eval()


def save_model(network: RetinaFace, path: Path, from_published_base: bool, training: Mapping[str, object]) -> None:
    """Saves the network as its difference from the published weights, or whole if it did not start from those."""
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    if from_published_base:
        base = _read_checkpoint(base_path(network.backbone))
        changes = {name: value - base[name] for name, value in tensors.items() if not value.equal(base[name])}
        # Half precision is enough for convolution kernels, but not for variances near zero.
        tensors = {name: change.half() if change.ndim == 4 else change for name, change in changes.items()}
    base_sha256 = BASES[network.backbone].sha256 if from_published_base else None
    description = {"format_version": FORMAT_VERSION, "base_sha256": base_sha256, "training": training}
    write_atomically(path, safetensors.torch.save(tensors, {"pareidolab": json.dumps(description)}))


def _read_checkpoint(path: Path) -> State:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        return {name.removeprefix("module."): value for name, value in stored.get("state_dict", stored).items()}
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, KeyError, IndexError):
        raise UserError(f"{path} is not a checkpoint of plain torch weights.") from None


def _read_our_model(path: Path) -> State:
    description = read_description(path)
    if "architecture" in description:
        raise UserError(f"This needs a RetinaFace model, and {path} is a {description['architecture']} model.")
    base_sha256 = description["base_sha256"]
    tensors = safetensors.torch.load_file(path)
    if base_sha256 is None:
        return tensors
    backbones = [name for name, base in BASES.items() if base.sha256 == base_sha256]
    if not backbones:
        raise UserError(f"{path} was trained from base weights that are not known here (sha256 {base_sha256}).")
    base = _read_checkpoint(base_path(backbones[0]))
    return base | {name: base[name] + change.to(base[name].dtype) for name, change in tensors.items()}
