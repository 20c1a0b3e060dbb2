"""Scores a detector on labelled photographs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pareidolab.console import progress
from pareidolab.images import read_image
from pareidolab.machine_observer.average_precision import average_precision, bootstrap_interval, rank
from pareidolab.machine_observer.datasets import read_dataset
from pareidolab.machine_observer.models import load_model
from pareidolab.settings import MachineSettings

LOWEST_SCORE = 0.02


@dataclass(frozen=True)
class Evaluation:
    """AP and its 95% interval, in percent."""

    model: str
    dataset: str
    split: str
    ap: float
    ci_low: float
    ci_high: float
    images: int
    faces: int


def evaluate(model_name: str, dataset: Path, split: str = "test", device: str = "auto") -> Evaluation:
    photos = read_dataset(dataset, split)
    model = load_model(model_name, MachineSettings(threshold=LOWEST_SCORE), device)
    found = [model.detect(read_image(photo.path)) for photo in progress(photos, model.name, len(photos))]
    ranking = rank(found, [photo.boxes for photo in photos])
    return Evaluation(
        model.name,
        dataset.resolve().name,
        split,
        average_precision(ranking),
        *bootstrap_interval(ranking, np.random.default_rng(0)),
        images=len(photos),
        faces=int(ranking.faces.sum()),
    )
