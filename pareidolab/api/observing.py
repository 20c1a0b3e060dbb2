"""Models view images."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace as replaced
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pareidolab.api.noise import Noise
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.images import Pixels, as_pixels, read_image
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.sessions import check_destination, checked_id
from pareidolab.loading import load_ours
from pareidolab.machine_observer import observe as task
from pareidolab.machine_observer.distributed import process_group
from pareidolab.machine_observer.image_set import ImageSet
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observation import Observation
from pareidolab.machine_observer.registry import ModelLike, foreign_settings, load_model
from pareidolab.machine_observer.sweep import sweep as run_sweep
from pareidolab.settings.base import Settings
from pareidolab.settings.reading import with_options
from pareidolab.study import PathLike, StudyFolder, settings_near


def observe(
    model: ModelLike,
    images: Any,
    *,
    name: str | None = None,
    device: str = "auto",
    study: PathLike = Path(),
    out: PathLike | bool = False,
    replace: bool = False,
    **settings: object,
) -> Observation:
    """A model's answer to each image.

    `model` is a name, a checkpoint, "hf:ORG/NAME", or a function from pixels to one number or to (boxes, scores).
    `images` is a Study, a folder, or one or several files or arrays.
    `settings` are the model's own, such as `view_px`, and come before those of `study`.
    `out` is a file to write, or True for the usual one.

    >>> observe(lambda pixels: pixels.mean(), np.full((8, 8), 3, np.uint8)).trials["response"].tolist()
    [3.0]
    """
    is_study = isinstance(images, os.PathLike) and not isinstance(images, Path)
    opened = StudyFolder.open(Path(images)) if is_study else None
    study_settings = opened.settings if opened else settings_near(Path(study))
    loaded, remarks = _load(model, study_settings, settings, device, name)
    if opened:
        usual = opened.sessions / f"{loaded.name}.csv"
    else:
        source = f"_{Path(images).resolve().name}" if isinstance(images, str | Path) else ""
        usual = Path(f"{loaded.name}{source}.csv")
    path = usual if out is True else Path(out) if out else None
    if path:
        check_destination(path, replace)
    if opened:
        seen: Observation = load_ours(opened.paradigm.machine_task)(loaded, opened)
    else:
        seen = task.observe(loaded, *_image_set(images, study_settings.design))
    seen.summary += remarks
    if path:
        seen.save(path, replace)
    return seen


def sweep(
    models: Iterable[ModelLike],
    count: int,
    study: PathLike = Path(),
    out: PathLike | None = None,
    seed: int | None = None,
    device: str = "auto",
    name: str | None = None,
    **settings: object,
) -> list[Path]:
    """Each model's answers to `count` fresh images, saved as they come."""
    study_settings = settings_near(Path(study))
    loaded = [_load(model, study_settings, settings, device, name)[0] for model in models]
    if len({model.name for model in loaded}) < len(loaded):
        raise UserError("Two of these models would have one name. Sweep each alone, with its own --name.")
    reseeded = study_settings.model_copy(
        update={"stimuli": with_options(study_settings.stimuli, seed=seed).in_folder(Path(study))}
    )
    written = []
    with process_group():
        while loaded:
            written.append(run_sweep(loaded.pop(0), reseeded, count, Path(out or Path(study) / "sweep")))
    return written


def _load(
    model: ModelLike, study: Settings, given: Mapping[str, object], device: str, name: str | None = None
) -> tuple[Model, list[str]]:
    given = {key: value for key, value in given.items() if value is not None}
    given |= {"labels": [given["labels"]]} if isinstance(given.get("labels"), str) else {}
    foreign = foreign_settings(model, given)
    loaded = load_model(model, study.machine.model_dump() | given, device)
    loaded = replaced(loaded, name=checked_id(name)) if name else loaded
    return loaded, [f"{loaded.name} has no setting {setting}, so that had no effect." for setting in foreign]


def _image_set(images: Any, design: Design) -> tuple[ImageSet, Design]:
    if isinstance(images, str | Path) and not Path(images).is_file():
        return ImageSet.of_folder(Path(images)), design
    is_one_array = isinstance(images, np.ndarray) and (images.ndim == 2 or images.shape[2:] in ((1,), (3,), (4,)))
    items = [images] if is_one_array or isinstance(images, str | Path | Noise | Image.Image) else list(images)
    if not items:
        raise UserError("There are no images to view.")
    stimuli = []
    for place, item in enumerate(items):
        label = item.name if isinstance(item, Noise) else Path(item).name if isinstance(item, str | Path) else ""
        conditions = item.conditions if isinstance(item, Noise) else {}
        stimuli.append(Stimulus(label or f"image_{place + 1}", str(place), "", conditions))

    def read(stimulus: Stimulus) -> Pixels:
        item = items[int(stimulus.file)]
        return read_image(Path(item)) if isinstance(item, str | Path) else as_pixels(item)

    are_generated = all(isinstance(item, Noise) for item in items)
    return ImageSet(stimuli, read, (), are_generated), items[0].design if isinstance(items[0], Noise) else design
