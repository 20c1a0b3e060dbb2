"""Makes a user's function into an observer. Each output is checked, and an error says what is wrong with it."""

import inspect
import math
import re
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.model import Model, Output
from pareidolab.machine_observer.observers.outside_boxes import InsideImageOnly
from pareidolab.machine_observer.observers.user_code.from_files import load_from_files
from pareidolab.machine_observer.observers.user_code.from_memory import describe_loaded
from pareidolab.settings.models import DetectorSettings

CONTRACT = "An observer takes an array of 8-bit pixels, and returns one number or (boxes, scores)."


class BrokenContract(Exception):
    """An output that is not allowed. The message continues a sentence that begins with the function's name."""


def load(function: str | Callable[..., Any], settings: DetectorSettings, device: str) -> Model:
    """Loads a user's function, which is given either as itself or as "FILE.py:NAME" or "MODULE:NAME"."""
    name = function.rpartition(":")[2] if isinstance(function, str) else _name_of(function)
    code = load_from_files(function) if isinstance(function, str) else describe_loaded(function)
    if not callable(code.function) or inspect.isclass(code.function):
        raise UserError(f"{name} is not a function or an object that can be called. {CONTRACT}")
    description: dict[str, object] = {
        "function": name,
        "code_sha256": code.sha256,
        "threshold": settings.threshold,
        "lowest_kept_score": settings.threshold,
    }
    observer = InsideImageOnly(CheckedFunction(name, code.call), settings.threshold)
    return Model(name, observer, description, settings.threshold, partial_code_sha256s=code.partial_sha256s)


@dataclass
class CheckedFunction:
    """Calls a user's function and checks its output. It must return boxes for all images or for none."""

    name: str
    function: Callable[..., Any]
    gives_boxes: bool | None = None

    def __call__(self, pixels: Pixels) -> Output:
        try:
            # The function gets a copy, so that it is free to change the array.
            returned = self.function(pixels.copy())
        except Exception as error:
            # The first file in the traceback that is not ours is the user's.
            ours = Path(__file__).parents[1]
            frames = traceback.extract_tb(error.__traceback__)
            frames_outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
            own = [frame for frame in frames_outside if frame.filename == frames_outside[0].filename]
            where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}: " if own else ""
            raise UserError(
                f"{where}{self.name} raised {type(error).__name__}: {error}\nIt was given a uint8 array of shape "
                f"{pixels.shape}. Grey images have two axes, and colour ones three."
            ) from error
        try:
            output = as_output(returned, pixels.shape)
            if self.gives_boxes not in (None, isinstance(output, Detections)):
                raise BrokenContract("returned boxes for one image and a number for another")
        except BrokenContract as fault:
            raise UserError(f"{self.name} {fault}. {CONTRACT}") from None
        self.gives_boxes = isinstance(output, Detections)
        return output


def as_output(returned: Any, shape: tuple[int, ...]) -> Output:
    """Converts what a user's function returned into one number or into Detections.

    It accepts a number, a tuple (boxes, scores), a mapping with the keys "boxes" and "scores", an array (n, 4) of
    boxes, or an array (n, 5) whose last column is the score. Boxes without scores get the score 1.
    """
    if isinstance(returned, Detections):
        returned = returned.boxes, returned.scores
    elif isinstance(returned, Mapping) and {"boxes", "scores"} <= returned.keys():
        returned = returned["boxes"], returned["scores"]
    if isinstance(returned, tuple) and len(returned) == 2 and _numbers(returned[1]).ndim == 1:
        boxes, scores = map(_numbers, returned)
        if boxes.ndim == 2 or not boxes.size:
            return _detections(boxes, scores, shape)
    values = _numbers(returned)
    if values.size == 1:
        if not math.isfinite(values.item()):
            raise BrokenContract(f"returned {values.item()}")
        return float(values.item())
    if not values.size or (values.ndim == 2 and values.shape[1] == 4):
        return _detections(values, np.ones(values.size // 4), shape)
    if values.ndim == 2 and values.shape[1] == 5:
        return _detections(values[:, :4], values[:, 4], shape)
    raise BrokenContract(f"returned an array of shape {values.shape}")


def _numbers(value: Any) -> NDArray[np.float64]:
    if value is not None and not isinstance(value, str):
        with suppress(TypeError, ValueError):
            return np.array(value.tolist() if hasattr(value, "tolist") else value, dtype=float)
    raise BrokenContract(f"returned {repr(value)[:60]}, which is not made of numbers")


def _detections(boxes: NDArray[np.float64], scores: NDArray[np.float64], shape: tuple[int, ...]) -> Detections:
    """Checks the boxes and scores, and returns them sorted from the highest score down."""
    boxes = boxes if boxes.size else np.empty((0, 4))
    if boxes.shape != (len(scores), 4):
        raise BrokenContract(f"returned boxes of shape {boxes.shape} for {len(scores)} scores, not ({len(scores)}, 4)")
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise BrokenContract("returned a box or a score that is not finite")
    if ((scores < 0) | (scores > 1)).any():
        raise BrokenContract(f"returned the score {scores[(scores < 0) | (scores > 1)][0]:g}, not one from 0 to 1")
    left, top, right, bottom = boxes.T
    if ((right < left) | (bottom < top)).any():
        raise BrokenContract("returned a box that ends before it starts. Boxes are x1, y1, x2, y2, not x, y and size")
    if len(boxes) and np.abs(boxes).max() <= 1 < min(shape[:2]):
        raise BrokenContract("returned boxes as shares of the image. Give them in pixels")
    best_first = np.argsort(-scores, kind="stable")
    return Detections(boxes[best_first].astype(np.float32), scores[best_first].astype(np.float32))


def _name_of(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, partial) else function
    return re.sub(r"[^\w-]", "", getattr(inner, "__name__", type(inner).__name__)) or "function"
