"""The published base weights, and fine-tuned models stored as their difference from that base."""

import json
import os
import pickle
from collections.abc import Mapping
from pathlib import Path

import pooch
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from pareidolab.errors import UserError
from pareidolab.files import write_atomically
from pareidolab.machine_observer.network import RetinaFace
from pareidolab.provenance import file_sha256

BASE_FILE = "detection_mobilenet0.25_Final.pth"
BASE_URL = f"https://github.com/xinntao/facexlib/releases/download/v0.1.0/{BASE_FILE}"
BASE_SHA256 = "2979b33ffafda5d74b6948cd7a5b9a7a62f62b949cef24e95fd15d2883a65220"
FORMAT_VERSION = 1

State = dict[str, Tensor]


def base_path() -> Path:
    """Look in PAREIDOLAB_MODELS, then in the cache, then download. The hash decides, not the name."""
    cache = Path(pooch.os_cache("pareidolab"))
    chosen = os.environ.get("PAREIDOLAB_MODELS")
    folders = [Path(chosen).expanduser(), cache] if chosen else [cache]
    candidates = [path for folder in folders for path in sorted(folder.glob("*[mM]obilenet*.pth"))]
    for path in candidates:
        if file_sha256(path) == BASE_SHA256:
            return path
    try:
        download = pooch.HTTPDownloader(timeout=15)
        return Path(pooch.retrieve(BASE_URL, f"sha256:{BASE_SHA256}", BASE_FILE, cache, downloader=download))
    except (OSError, ValueError):
        other = f" {candidates[0]} has another hash." if candidates else ""
        raise UserError(
            f"RetinaFace needs {BASE_FILE} (sha256 {BASE_SHA256}), which could not be downloaded.{other}\n"
            f"Get it from {BASE_URL} and put it in {folders[0]}, or in a folder named by PAREIDOLAB_MODELS."
        ) from None


def load_network(checkpoint: Path | None = None) -> RetinaFace:
    """The base network, a difference from it (.safetensors), or a whole RetinaFace checkpoint."""
    path = checkpoint or base_path()
    state = _add_to_base(path) if path.suffix == ".safetensors" else _read_checkpoint(path)
    network = RetinaFace()
    try:
        network.load_state_dict(state)
    except RuntimeError:
        raise UserError(f"{path} does not hold the weights of a RetinaFace-MobileNet.") from None
    return network.eval()


def save_difference(network: RetinaFace, path: Path, training: Mapping[str, object]) -> None:
    base = _read_checkpoint(base_path())
    difference = {}
    for name, value in network.state_dict().items():
        change = (value.cpu() - base[name]).contiguous()
        # Half precision is ample for kernels, but not for variances near zero.
        difference[name] = change.half() if change.ndim == 4 else change
    description = {"format_version": FORMAT_VERSION, "base_sha256": BASE_SHA256, "training": training}
    write_atomically(path, safetensors.torch.save(difference, {"pareidolab": json.dumps(description)}))


def _read_checkpoint(path: Path) -> State:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        state = {name.removeprefix("module."): x for name, x in stored.get("state_dict", stored).items()}
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, KeyError, IndexError):
        raise UserError(f"{path} is not a checkpoint of plain torch weights.") from None
    return {name: value for name, value in state.items() if not name.startswith("LandmarkHead.")}


def _add_to_base(path: Path) -> State:
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["pareidolab"])
        difference = safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, KeyError, ValueError):
        raise UserError(f"{path} is not a model written by `machine-observer finetune`.") from None
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer pareidolab. Upgrade to use it.")
    if description["base_sha256"] != BASE_SHA256:
        raise UserError(f"{path} was trained from other base weights (sha256 {description['base_sha256']}).")
    base = _read_checkpoint(base_path())
    return {name: base[name] + change.to(base[name].dtype) for name, change in difference.items()}
