"""Scores a detector on labelled photographs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Detections
from pareidolab.formats.columns import Row
from pareidolab.formats.images import find_images, read_image
from pareidolab.formats.sessions import checked_id
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.evaluation.average_precision import (
    Ranking,
    average_precision,
    bootstrap_interval,
    precision_recall,
    rank_detections,
)
from pareidolab.machine_observer.evaluation.difficulty import agreement_with_ease
from pareidolab.machine_observer.evaluation.false_alarms import on_face_free, on_regions
from pareidolab.machine_observer.model import highest_score
from pareidolab.machine_observer.observe import require_answers
from pareidolab.machine_observer.observers.outside_boxes import boxes_left_out
from pareidolab.machine_observer.registry import load_model, require_settings_apply, require_threshold_applies
from pareidolab.machine_observer.viewing import view
from pareidolab.settings.models import DetectorSettings
from pareidolab.settings.reading import with_options
from pareidolab.work.progress import progress

LOWEST_SCORE = 0.02
REPORTED_ATTRIBUTES = ("difficulty", "origin")
RECALL_STEPS = np.linspace(0, 1, 501)


@dataclass(frozen=True)
class Evaluation:
    """A model's detections in one split of a labelled data set, and the scores that follow from them."""

    model: str
    dataset: str
    split: str
    photos: Sequence[Photo]
    # Empty for a model that gives one number, which has no AP.
    found: Sequence[Detections]
    false_alarms: Row = field(default_factory=dict)
    boxes_outside: int = 0
    ease: Row = field(default_factory=dict)

    @cached_property
    def ranking(self) -> Ranking:
        return rank_detections(self.found, [photo.boxes for photo in self.photos])

    @cached_property
    def summary(self) -> Row:
        """One row with AP and its 95% interval in percent, the numbers of images and faces, and any false alarms."""
        scores: Row = dict.fromkeys(("ap", "ci_low", "ci_high"))
        if self.found:
            low, high = bootstrap_interval(self.ranking, np.random.default_rng(0))
            scores = {"ap": average_precision(self.ranking), "ci_low": low, "ci_high": high}
        sizes = {"images": len(self.photos), "faces": sum(len(photo.boxes) for photo in self.photos)}
        about = {"model": self.model, "dataset": self.dataset, "split": self.split}
        return about | scores | sizes | self.false_alarms | self.ease

    def by_attribute(self) -> list[Row]:
        """Returns a summary for each value of each attribute that the labels have, such as difficulty = Hard."""
        if not self.found:
            return []
        rows = []
        for attribute in REPORTED_ATTRIBUTES:
            values = [photo.attributes.get(attribute, "") for photo in self.photos]
            for value in sorted(set(values) - {""}):
                chosen = [index for index, answer in enumerate(values) if answer == value]
                photos = [self.photos[index] for index in chosen]
                found = [self.found[index] for index in chosen]
                summary = Evaluation(self.model, self.dataset, self.split, photos, found).summary
                rows.append({"model": self.model, "attribute": attribute, "value": value} | summary)
        return rows

    def curve(self) -> list[Row]:
        """Returns the precision at each of RECALL_STEPS. It is 0 at a recall that the model never reaches."""
        if not self.found:
            return []
        recall, precision = precision_recall(self.ranking)
        reached = np.append(precision, 0)[np.searchsorted(recall, RECALL_STEPS)]
        return [{"model": self.model, "recall": r, "precision": p} for r, p in zip(RECALL_STEPS, reached, strict=True)]


def evaluate(
    model_name: str,
    dataset: Path,
    split: str = "test",
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
    with_regions: bool = False,
    face_free: Path | None = None,
) -> Evaluation:
    """Shows one split of a labelled data set to a model, and returns its detections and scores.

    `settings` are the model's settings. The threshold affects only the rates of hits and false alarms, since AP uses
    every box that scores above LOWEST_SCORE. `with_regions` also compares regions with and without a face, and
    the scores with the label "Hard to spot?". `face_free` is a folder of photographs without faces to compare with.
    """
    photos = read_dataset(dataset, split)
    face_free_paths = find_images(face_free) if face_free else []
    given = {name: value for name, value in (settings or {}).items() if value is not None}
    require_settings_apply([model_name], {key: value for key, value in given.items() if key != "name"}, device)
    counting_threshold = with_options(DetectorSettings(), threshold=given.get("threshold")).threshold
    model = load_model(model_name, given | {"threshold": LOWEST_SCORE}, device)
    require_answers(model)
    if "name" in given:
        model = replace(model, name=checked_id(str(given["name"])))
    if "threshold" in given:
        require_threshold_applies([model], partial(read_image, photos[0].path))
    outside_before = boxes_left_out(model)
    seen = view(model, (partial(read_image, photo.path) for photo in photos))
    outputs = [output for _, output in progress(seen, model.name, len(photos))]
    found = [model.counted(output) for output in outputs if isinstance(output, Detections)]
    if model.threshold:
        model = replace(model, threshold=counting_threshold)
    false_alarms = on_regions(model, photos) if with_regions else {}
    if face_free_paths:
        with_faces = [output for output, photo in zip(outputs, photos, strict=True) if len(photo.boxes)]
        false_alarms |= on_face_free(model, with_faces, face_free_paths)
    outside = boxes_left_out(model) - outside_before
    if not found and not false_alarms:
        raise UserError(f"{model.name} gives no boxes, and so no AP. `evaluate --face-free DIR` can score it.")
    ease = agreement_with_ease(photos, list(map(highest_score, outputs))) if with_regions else {}
    return Evaluation(model.name, dataset.resolve().name, split, photos, found, false_alarms, outside, ease)
