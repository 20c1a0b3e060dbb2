"""What a model file that `finetune` wrote says about itself. Reading it needs no torch."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pareidolab.errors import UserError
from pareidolab.provenance import file_sha256

FORMAT_VERSION = 1
SUFFIX = ".safetensors"


def read_description(path: Path) -> dict[str, Any]:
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
    """For a sidecar. Runs that differ in their seed alone share their `training_sha256`, and an average has none."""
    described: dict[str, object] = {"weights_sha256": file_sha256(path)}
    training = read_description(path).get("training", {}) if path.suffix == SUFFIX else {}
    if "recipe" in training and "runs" not in training:
        described["training_seed"] = training["recipe"].pop("seed", 0)
        described["training_sha256"] = hashlib.sha256(json.dumps(training, sort_keys=True).encode()).hexdigest()
    return described
