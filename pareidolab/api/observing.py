"""Models view images."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace as replaced
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pareidolab.api.noise import NoiseImage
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
from pareidolab.machine_observer.recognise import require_vectors
from pareidolab.machine_observer.registry import (
    ModelLike,
    load_model,
    require_distinct_names,
    require_settings_apply,
    require_threshold_applies,
)
from pareidolab.machine_observer.sweep import Sweep
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedSettings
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
    `settings` are the model's own, such as `view_px`, and come before those of `study`. A setting that would have
    no effect on this model is refused.
    `out` is a file to write, or True for the usual one.

    >>> observe(lambda pixels: pixels.mean(), np.full((8, 8), 3, np.uint8)).trials["response"].tolist()
    [3.0]
    """
    (seen,) = observe_each([model], images, settings, name=name, device=device, study=study, out=out, replace=replace)
    return seen


def observe_each(
    models: Sequence[ModelLike],
    images: Any,
    settings: Mapping[str, object],
    *,
    name: str | None,
    device: str,
    study: PathLike,
    out: PathLike | bool,
    replace: bool,
) -> Iterator[Observation]:
    """Yields each model's answers, as `observe` gives them. Every model and destination is checked before any runs."""
    if len(models) > 1 and not isinstance(out, bool):
        raise UserError("--out names one file, but there are several models. Remove it, or run each model alone.")
    is_study = isinstance(images, os.PathLike) and not isinstance(images, Path)
    opened = StudyFolder.open(Path(images)) if is_study else None
    study_settings = opened.settings if opened else settings_near(Path(study))
    loaded = _load(models, study_settings, settings, device, name)
    paths = [_destination(model, out, images, opened) for model in loaded]
    for destination in filter(None, paths):
        check_destination(destination, replace)
    if opened:
        run = partial(load_ours(opened.paradigm.machine_task), study=opened)
    else:
        image_set, design = _image_set(images, study_settings.design)
        run = partial(task.observe, images=image_set, design=design)
    if opened and not isinstance(opened.settings, CrossedSettings):
        for model in loaded:
            require_vectors(model)
    else:
        for model in loaded:
            task.require_answers(model)
        if settings.get("threshold") is not None:
            _require_threshold_applies(loaded, ImageSet.of_study(opened) if opened else image_set)
    for path in paths:
        seen: Observation = run(loaded.pop(0))
        if path:
            seen.save(path, replace)
        yield seen


def _require_threshold_applies(models: Sequence[Model], images: ImageSet) -> None:
    viewers = [model.for_generated_images() if images.are_generated else model for model in models]
    require_threshold_applies(viewers, partial(images.read, images.stimuli[0]))


def _destination(model: Model, out: PathLike | bool, images: Any, study: StudyFolder | None) -> Path | None:
    if out is not True:
        return Path(out) if out else None
    if study:
        return study.sessions / f"{model.name}.csv"
    source = f"_{Path(images).resolve().name}" if isinstance(images, str | Path) else ""
    return Path(f"{model.name}{source}.csv")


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
    """Each model's answers to `count` fresh images, saved as they come. Every sweep is checked before any starts."""
    study_settings = settings_near(Path(study))
    reseeded = study_settings.model_copy(
        update={"stimuli": with_options(study_settings.stimuli, seed=seed).in_folder(Path(study))}
    )
    folder = Path(out or Path(study) / "sweep")
    written = []
    loaded = _load(list(models), study_settings, settings, device, name)
    with process_group():
        sweeps = [Sweep(loaded.pop(0), reseeded, count, folder) for _ in range(len(loaded))]
        if settings.get("threshold") is not None:
            require_threshold_applies([planned.model for planned in sweeps], partial(sweeps[0].pixels_of, 1))
        while sweeps:
            written.append(sweeps.pop(0).run())
    return written


def _load(
    models: Sequence[ModelLike], study: Settings, given: Mapping[str, object], device: str, name: str | None
) -> list[Model]:
    """Each model takes those of the `given` settings that apply to it."""
    if name and len(models) > 1:
        raise UserError("--name names one model, but there are several. Remove it, or run each model alone.")
    given = {key: value for key, value in given.items() if value is not None}
    given |= {"labels": [given["labels"]]} if isinstance(given.get("labels"), str) else {}
    require_settings_apply(models, given, device)
    loaded = [load_model(model, study.machine.model_dump() | given, device) for model in models]
    require_distinct_names(loaded)
    return [replaced(model, name=checked_id(name)) if name else model for model in loaded]


def _image_set(images: Any, design: Design) -> tuple[ImageSet, Design]:
    if isinstance(images, str | Path) and not Path(images).is_file():
        return ImageSet.of_folder(Path(images)), design
    is_one_array = isinstance(images, np.ndarray) and (images.ndim == 2 or images.shape[2:] in ((1,), (3,), (4,)))
    items = [images] if is_one_array or isinstance(images, str | Path | NoiseImage | Image.Image) else list(images)
    if not items:
        raise UserError("There are no images to view.")
    stimuli = []
    for place, item in enumerate(items):
        label = item.name if isinstance(item, NoiseImage) else Path(item).name if isinstance(item, str | Path) else ""
        conditions = item.conditions if isinstance(item, NoiseImage) else {}
        stimuli.append(Stimulus(label or f"image_{place + 1}", str(place), "", conditions))

    def read(stimulus: Stimulus) -> Pixels:
        item = items[int(stimulus.file)]
        return read_image(Path(item)) if isinstance(item, str | Path) else as_pixels(item)

    are_generated = all(isinstance(item, NoiseImage) for item in items)
    return ImageSet(stimuli, read, (), are_generated), items[0].design if isinstance(items[0], NoiseImage) else design
