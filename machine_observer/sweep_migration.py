"""Lets a sweep that an earlier release stored be opened and continued.

A sweep's plan is the record of its settings. Earlier plans differ from today's in two ways:

- Release 0.1.0 recorded no viewing size, because it showed each image to the model at the image's original size.
- Release 0.2.0 identified a user's model by a checksum of its main file, without the files that it imports.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pareidolab.formats.sessions import read_sidecar
from pareidolab.machine_observer.model import Model


def lacks_viewing_size(plan: Mapping[str, Any]) -> bool:
    """Returns whether release 0.1.0 stored this plan. Such a sweep must continue at the images' original size."""
    return "view_px" not in plan.get("model", {})


def has_partial_checksum(plan: Mapping[str, Any], model: Model) -> bool:
    """Returns whether the plan identifies this model by its main file alone, as release 0.2.0 did.

    That does not prove that the model is unchanged, so every saved answer has to be checked.
    """
    checksum = plan.get("model", {}).get("code_sha256")
    return checksum in model.partial_code_sha256s and checksum != model.description["code_sha256"]


def record_full_checksum(table: Path, model: Model) -> None:
    """Replaces a partial checksum in the sidecar of a finished sweep, so that its answers are not all checked again.

    Call it only after the model has repeated every saved answer.
    """
    sidecar = read_sidecar(table)
    if sidecar and has_partial_checksum(sidecar.settings, model):
        checksum = {"code_sha256": model.description["code_sha256"]}
        settings = sidecar.settings | {"model": sidecar.settings["model"] | checksum}
        sidecar.model_copy(update={"model": sidecar.model | checksum, "settings": settings}).write(table)
