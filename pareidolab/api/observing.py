"""The Python functions that show images to models."""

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
from pareidolab.responses.question import CONFIDENCE
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.reading import with_options
from pareidolab.study import PathLike, StudyFolder, settings_near
from pareidolab.work.progress import working


@working("Running the model")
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
    """Shows images to a model, and returns its answer to each image.

    Args:
        model: The name of a shipped model, the path of a weights file, "hf:ORG/NAME", "FILE.py:NAME", or a function.
            A function takes an array of 8-bit pixels, and returns one number or (boxes, scores).
        images: A Study, a folder, or one or several image files or arrays.
        name: What to call the model in the results. By default it keeps its usual name.
        device: Where the model runs: "auto", "cpu", "cuda", "cuda:N" or "mps".
        study: The folder whose study.toml, if it has one, gives the design and the model's default settings. It is not
            used if `images` is a Study.
        out: A CSV file in which to save the answers. True saves them as sessions/NAME.csv for a Study, and otherwise in
            the current folder. False saves nothing.
        replace: Whether an earlier session of a model in that file may be overwritten.
        **settings: The model's settings, such as `view_px` or `threshold`. They override those in study.toml. A setting
            that would have no effect on this model is refused. An image-text model needs the texts `ask` and
            `against`. `question` names the only question that the model answers. With `upside_down=False`, a detector
            skips the upside-down control.

    Example:
        >>> import numpy as np
        >>> observe(lambda pixels: pixels.mean(), np.full((8, 8), 3, np.uint8)).trials["response"].tolist()
        [3.0]
    """
    (observation,) = observe_each(
        [model], images, settings, name=name, device=device, study=study, out=out, replace=replace
    )
    return observation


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
    opened_study = StudyFolder.open(Path(images)) if is_study else None
    study_settings = opened_study.settings if opened_study else settings_near(Path(study))
    loaded = _load(models, study_settings, settings, device, name)
    paths = [_destination(model, out, images, opened_study) for model in loaded]
    for destination in filter(None, paths):
        check_destination(destination, replace)
    if opened_study:
        run = partial(load_ours(opened_study.paradigm.machine_task), study=opened_study)
    else:
        image_set, design = _image_set(images, study_settings.design)
        run = partial(task.observe, images=image_set, design=design)
    if opened_study and not isinstance(opened_study.settings, CrossedSettings):
        for model in loaded:
            require_vectors(model)
    else:
        for model in loaded:
            task.require_answers(model)
        if settings.get("threshold") is not None:
            _require_threshold_applies(loaded, ImageSet.of_study(opened_study) if opened_study else image_set)
    for path in paths:
        # Taking each model out of the list frees its memory once it has run.
        observation: Observation = run(loaded.pop(0))
        if path:
            observation.save(path, replace)
        yield observation


def _require_threshold_applies(models: Sequence[Model], images: ImageSet) -> None:
    viewers = [model.for_generated_images() if images.are_generated else model for model in models]
    require_threshold_applies(viewers, partial(images.read, images.stimuli[0]))


def _destination(model: Model, out: PathLike | bool, images: Any, study: StudyFolder | None) -> Path | None:
    """Returns the file in which to save the model's answers, or None if they are not to be saved."""
    if out is not True:
        return Path(out) if out else None
    if study:
        return study.sessions / f"{model.name}.csv"
    source = f"_{Path(images).resolve().name}" if isinstance(images, str | Path) else ""
    return Path(f"{model.name}{source}.csv")


@working("Running the sweep")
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
    """Shows `count` newly drawn images to each model, and returns the path of each model's table.

    Answers are saved as they come, so a stopped sweep can be continued. Every sweep is checked before any starts.

    Args:
        models: The models, each given as for `observe`.
        count: The number of images, which are spread evenly over the study's cells.
        study: The folder whose study.toml, if it has one, gives the settings of the images and the models.
        out: The folder for the tables. The default is sweep/ in the study.
        seed: The seed of the images. The default is the study's seed.
        device: Where the models run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        name: What to call the model in the results, if there is only one.
        **settings: The models' settings, as for `observe`.
    """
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


@working("Choosing the images")
def select(
    models: ModelLike | Sequence[ModelLike],
    out: PathLike,
    study: PathLike = Path(),
    *,
    keep: int | None = None,
    candidates: int | None = None,
    only: Mapping[str, Sequence[object]] | None = None,
    name: str | None = None,
    device: str = "auto",
    **settings: object,
) -> list[str]:
    """Makes a new study from the noise that a model scores highest and lowest, or on which two models disagree most.

    The new study has the settings of the old one, and the further factor `selection`. It returns a few lines of text
    about what was chosen.

    Args:
        models: One model, or a list of two. Each is given as for `observe`.
        out: A new folder for the study.
        study: The folder of the study whose noise is drawn.
        keep: The number of images at each level of the selection, for each seed group and cell. The default is half of
            the study's `images_per_cell`, so that a session is no longer than before.
        candidates: The number of images from which they are chosen. The default is 20 times `keep`.
        only: The levels to use, for any of the study's factors, as in {"exponent": [1, 2]}.
        name: What to call the model, if there is only one.
        device: Where the models run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        **settings: The models' settings, as for `observe`. They are saved in the new study.

    Example:
        >>> from pareidolab import Study
        >>> noise = Study.create("noise", "rating", stimuli={"size_px": 128, "images_per_cell": 2})
        >>> lines = select(lambda pixels: pixels[0].mean(), "extremes", noise, name="top", view_px="native")
        >>> "selection" in repr(Study("extremes"))
        True
    """
    from pareidolab.machine_observer.selection.selecting import Selection

    source = StudyFolder.open(Path(study))
    selection = Selection.of(source, only or {}, keep, candidates)
    listed = [models] if isinstance(models, str | Path) or callable(models) else list(models)
    return selection.run(_load(listed, source.settings, settings, device, name), Path(out), settings)


@working("Loading the model")
def _load(
    models: Sequence[ModelLike], study: Settings, given: Mapping[str, object], device: str, name: str | None
) -> list[Model]:
    """Loads the models. Each takes those of the `given` settings that apply to it."""
    if name and len(models) > 1:
        raise UserError("--name names one model, but there are several. Remove it, or run each model alone.")
    given = {key: value for key, value in given.items() if value is not None}
    if isinstance(given.get("labels"), str):
        given["labels"] = [given["labels"]]
    views_upside_down = bool(given.pop("upside_down", True))
    question = given.pop("question", None)
    _require_question(question, study.design, is_asked_in_words="ask" in given)
    require_settings_apply(models, given, device)
    loaded = [load_model(model, study.machine.model_dump() | given, device) for model in models]
    require_distinct_names(loaded)
    if question:
        # The name has the question, so that one model can answer several questions, each with other settings.
        loaded = [
            replaced(model, name=f"{model.name}_{question}", description=model.description | {"question": question})
            for model in loaded
        ]
    return [
        replaced(model, name=checked_id(name) if name else model.name, views_upside_down=views_upside_down)
        for model in loaded
    ]


def _require_question(question: object, design: Design, is_asked_in_words: bool) -> None:
    """Refuses a question that the study does not ask, and texts that could be meant for any of its questions."""
    names = [asked.name for asked in design.questions]
    if question is not None and question not in names:
        raise UserError(f"The study has no question '{question}'. Choose from: {', '.join(names)}.")
    if question is None and is_asked_in_words and any(asked.name != CONFIDENCE for asked in design.later_questions):
        raise UserError(
            f"Say which question the text of --ask is for, with --question. The study has: {', '.join(names)}."
        )


def _image_set(images: Any, design: Design) -> tuple[ImageSet, Design]:
    """Returns the `images` argument of `observe` as an ImageSet, with its design. Noise images bring their design."""
    if isinstance(images, str | Path) and not Path(images).is_file():
        return ImageSet.of_folder(Path(images)), design
    is_one_array = isinstance(images, np.ndarray) and (images.ndim == 2 or images.shape[2:] in ((1,), (3,), (4,)))
    items = [images] if is_one_array or isinstance(images, str | Path | NoiseImage | Image.Image) else list(images)
    if not items:
        raise UserError("There are no images to view.")
    stimuli = []
    # The images may have no files, so each stimulus's `file` holds its position in `items`.
    for position, item in enumerate(items):
        if isinstance(item, NoiseImage):
            stimuli.append(Stimulus(item.name, str(position), "", item.conditions))
        else:
            file_name = Path(item).name if isinstance(item, str | Path) else ""
            stimuli.append(Stimulus(file_name or f"image_{position + 1}", str(position), "", {}))

    def read(stimulus: Stimulus) -> Pixels:
        item = items[int(stimulus.file)]
        return read_image(Path(item)) if isinstance(item, str | Path) else as_pixels(item)

    are_generated = all(isinstance(item, NoiseImage) for item in items)
    if isinstance(items[0], NoiseImage):
        design = items[0].design
    return ImageSet(stimuli, read, (), are_generated), design
