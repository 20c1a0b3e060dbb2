"""Computes the frozen encoder's features for each training view once, and keeps them on disk."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from pareidolab.files import read_text, write_atomically
from pareidolab.folders import require_room
from pareidolab.formats.boxes import Floats
from pareidolab.formats.images import Pixels, read_image
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.observers.dino.encoder import CHANNELS, GRID, INPUT_PX, Encoder, stretch_to_input
from pareidolab.machine_observer.training.augment import background_view, training_view
from pareidolab.settings.changes import require_same_settings
from pareidolab.work.parallel import in_parallel
from pareidolab.work.progress import progress

WHOLE, CROPPED, FACE_FREE = "whole", "cropped", "face-free"
# The range of a face-free patch's side, as a fraction of the photograph's shorter side. A smaller patch would be so
# blurred after enlarging that the model could recognise it by its blur.
FACE_FREE_SHARES = (0.3, 0.9)
VIEWS_PER_SAVE = 200


@dataclass(frozen=True)
class Features:
    """The encoder's `tokens` (views, GRID, GRID, CHANNELS), and each view's `boxes` in fractions of its side."""

    tokens: NDArray[np.float16]
    boxes: list[Floats]


def view_of(photo: Photo, kind: str, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Returns one kind of training view of a photograph, and its boxes in fractions of the view's side.

    If a face-free patch is asked for and none is found, it returns a crop with a face instead.
    """
    pixels = read_image(photo.path)
    if kind == WHOLE:
        return stretch_to_input(pixels), (photo.boxes / np.tile(pixels.shape[1::-1], 2)).astype(np.float32)
    patch = background_view(pixels, photo.boxes, INPUT_PX, rng, FACE_FREE_SHARES) if kind == FACE_FREE else None
    if patch is not None:
        return patch, photo.boxes[:0]
    no_landmarks = np.full((len(photo.boxes), 10), np.nan)
    image, faces = training_view(pixels, np.hstack([photo.boxes, no_landmarks], dtype=np.float32), INPUT_PX, rng)
    return image, faces[:, :4] / np.float32(INPUT_PX)


def cached_features(
    views: Sequence[tuple[Photo, str]], folder: Path, identity: Mapping[str, object], device: torch.device
) -> Features:
    """Returns the features of the views, and stores them in `folder`. An interrupted call resumes where it stopped."""
    shape = (len(views), GRID, GRID, CHANNELS)
    tokens_file, boxes_file = folder / "tokens.npy", folder / "boxes.json"
    if not tokens_file.exists():
        require_room(folder, 2 * float(np.prod(shape)), "The encoder's features", "Choose an --out on another drive.")
    require_same_settings(
        folder / "plan.json", identity, f"{folder} is from a run with other data", "Delete it, or change --out."
    )
    boxes = json.loads(read_text(boxes_file)) if boxes_file.exists() and tokens_file.exists() else []
    tokens = np.lib.format.open_memmap(tokens_file, "r+" if boxes else "w+", np.float16, shape)  # type: ignore[no-untyped-call]
    encoder, todo = Encoder(device), range(len(boxes), len(views))

    def encode(index: int) -> Floats:
        torch.set_num_threads(1)
        image, faces = view_of(*views[index], np.random.default_rng(index))
        tokens[index] = encoder(image).half().cpu().numpy()
        return faces

    for faces in progress(in_parallel(encode, todo), "Features", len(todo)):
        boxes.append(faces.tolist())
        if len(boxes) % VIEWS_PER_SAVE == 0 or len(boxes) == len(views):
            tokens.flush()
            write_atomically(boxes_file, json.dumps(boxes))
    return Features(tokens, [np.array(view_boxes, dtype=np.float32).reshape(-1, 4) for view_boxes in boxes])
