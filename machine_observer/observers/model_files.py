"""Reads the description that `finetune` stores in a model file, without importing torch."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pareidolab.errors import UserError
from pareidolab.provenance import file_sha256

FORMAT_VERSION = 1
SUFFIX = ".safetensors"


def read_description(path: Path) -> dict[str, Any]:
    """Returns the description in a model file's metadata, which includes how the model was trained."""
    import safetensors

    try:
        with safetensors.safe_open(path, "np") as file:
            description = dict(json.loads((file.metadata() or {})["pareidolab"]))
    except (safetensors.SafetensorError, KeyError, ValueError):
        raise UserError(f"{path} is not a model written by `machine-observer finetune`.") from None
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer pareidolab. Upgrade to use it.")
    return description


def describe_weights(path: Path) -> dict[str, object]:
    """Returns the checksums that identify a model's weights and training, for a sidecar.

    Training runs that differ only in their seed have the same `training_sha256`. An average of several runs has none.
    """
    described: dict[str, object] = {"weights_sha256": file_sha256(path)}
    training = read_description(path).get("training", {}) if path.suffix == SUFFIX else {}
    if "recipe" in training and "runs" not in training:
        described["training_seed"] = training["recipe"].pop("seed", 0)
        described["training_sha256"] = hashlib.sha256(json.dumps(training, sort_keys=True).encode()).hexdigest()
    return described
