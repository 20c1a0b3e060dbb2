"""A model's answers in the session format."""

from collections.abc import Iterable

import numpy as np

from pareidolab.formats.sessions import COUNTING_COLUMNS, Row, Sidecar
from pareidolab.machine_observer.boxes import Detections
from pareidolab.machine_observer.registry import Model
from pareidolab.provenance import now, versions

COLUMNS = (*COUNTING_COLUMNS, "scores")
BLANK_LEVELS = {"black": 0, "grey": 128, "white": 255}


def session_row(model: Model, trial: int, shown: Row, found: Detections) -> Row:
    scores = " ".join(f"{score:.5f}" for score in found.scores.tolist()) if model.threshold else ""
    observer = {"participant": model.name, "observer_kind": "machine"}
    return shown | observer | {"trial": trial, "repetition": 1, "response": len(model.counted(found)), "scores": scores}


def blank_counts(model: Model, shape: tuple[int, ...]) -> dict[str, int]:
    """What the model counts where there is nothing: the floor of its curve."""
    blanks = (np.full(shape, level, np.uint8).copy for level in BLANK_LEVELS.values())
    return {
        name: len(model.counted(found))
        for name, (_, found) in zip(BLANK_LEVELS, model.detect.view(blanks), strict=True)
    }


def machine_sidecar(model: Model, sizes: Iterable[tuple[int, ...]], blank: dict[str, int]) -> Sidecar:
    return Sidecar(
        participant=model.name,
        observer_kind="machine",
        status="complete",
        model=model.description | {"input_sizes_px": sorted(set(sizes)), "blank_counts": blank},
        versions=versions("torch", "onnxruntime", "opencv-python", "numpy"),
        events=[{"event": "completed", "time": now()}],
    )
