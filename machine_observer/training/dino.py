"""Trains `dino`: heads on a frozen encoder, with photographs that have faces and with some that have none."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pareidolab.errors import UserError
from pareidolab.files import patiently
from pareidolab.formats.images import find_images
from pareidolab.machine_observer.datasets.label_formats import Photo
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.device import choose_device
from pareidolab.machine_observer.distributed import world_size
from pareidolab.machine_observer.observers.dino.head import load_heads, save_heads
from pareidolab.machine_observer.training import runs
from pareidolab.machine_observer.training.dino_features import CROPPED, FACE_FREE, WHOLE, cached_features
from pareidolab.machine_observer.training.dino_head import train_head
from pareidolab.machine_observer.training.recipes import DinoRecipe


def finetune_dino(
    datasets: Sequence[Path],
    face_free: Path | None,
    recipe: DinoRecipe,
    out: Path,
    count: int = 1,
    device: str = "auto",
) -> list[Path]:
    """Returns each run's file. Heads begin from different weights, so `out` averages their outputs."""
    if world_size() > 1:
        raise UserError("dino trains in one process. Start it without torchrun.")
    paths, chosen = runs.checked_run_paths(out, count), choose_device(device)
    sets = [read_dataset(folder, "train") for folder in datasets]
    without_faces = (
        [Photo(path, np.empty((0, 4), np.float32), "train") for path in find_images(face_free)] if face_free else []
    )
    data = {
        "datasets": [
            {"name": path.resolve().name, "images": len(own)} for path, own in zip(datasets, sets, strict=True)
        ],
        "face_free": face_free and {"name": face_free.resolve().name, "images": len(without_faces)},
    }
    views = _views([photo for own in sets for photo in own], recipe) + [(photo, WHOLE) for photo in without_faces]
    folder = out.with_suffix(".features")
    for number, path in enumerate(paths):
        own = recipe.model_copy(update={"seed": recipe.seed + number})
        identity = {"recipe": own.model_dump(), **data}
        if not runs.is_done(path, identity):
            head, losses = train_head(cached_features(views, folder, data, chosen), own, chosen)
            runs.write_losses(path, losses)
            save_heads([head], path, identity)
    if count > 1:
        heads = [head for path in paths for head in load_heads(path)]
        save_heads(heads, out, {"recipe": recipe.model_dump(), **data, "runs": count})
    if folder.exists():
        patiently(lambda: shutil.rmtree(folder))
    return paths


def _views(photos: Sequence[Photo], recipe: DinoRecipe) -> list[tuple[Photo, str]]:
    order = np.random.default_rng(0).permutation(len(photos))
    extra = round(recipe.extra_views * len(photos))
    cropped, patched = order[:extra], order[::-1][:extra]
    return [
        *((photo, WHOLE) for photo in photos),
        *((photos[index], CROPPED) for index in cropped),
        *((photos[index], FACE_FREE) for index in patched),
    ]
