"""Average precision as in Pascal VOC from 2010 on: IoU 0.5, duplicates false, the precision envelope."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pareidolab.formats.boxes import Detections, Floats
from pareidolab.machine_observer.boxes import iou

Counts = NDArray[np.intp]
Shares = NDArray[np.float64]

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Ranking:
    """Every detection of a data set, best first, and the number of labelled faces in each image."""

    image: NDArray[np.intp]
    score: Floats
    correct: NDArray[np.bool_]
    faces: NDArray[np.intp]


def match(found: Detections, truth: Floats) -> NDArray[np.bool_]:
    """Which detections are the best-scoring hit on a labelled face."""
    correct = np.zeros(len(found), dtype=bool)
    if len(found) and len(truth):
        overlap = iou(found.boxes, truth, inclusive=True)
        hits = np.flatnonzero(overlap.max(axis=1) >= MIN_OVERLAP)
        _, first = np.unique(overlap.argmax(axis=1)[hits], return_index=True)
        correct[hits[first]] = True
    return correct


def rank_detections(found: Sequence[Detections], truths: Sequence[Floats]) -> Ranking:
    image = np.repeat(np.arange(len(found)), [len(detections) for detections in found])
    score = np.concatenate([detections.scores for detections in found])
    correct = np.concatenate([match(*pair) for pair in zip(found, truths, strict=True)])
    order = np.argsort(-score, kind="stable")
    return Ranking(image[order], score[order], correct[order], np.array([len(truth) for truth in truths]))


def precision_recall(ranking: Ranking, copies: Counts | None = None) -> tuple[Shares, Shares]:
    """At each distinct score, from the highest down: the recall, and the best precision at that recall or beyond.

    `copies` says how often each image counts. Equal scores form one step, so their order is of no effect.
    """
    copies = np.ones_like(ranking.faces) if copies is None else copies
    weight = copies[ranking.image]
    last_of_score = np.diff(ranking.score, append=-np.inf) != 0
    hits = np.cumsum(weight * ranking.correct)[last_of_score]
    precision = hits / np.maximum(np.cumsum(weight)[last_of_score], 1)
    return hits / max(copies @ ranking.faces, 1), np.maximum.accumulate(precision[::-1])[::-1]


def average_precision(ranking: Ranking, copies: Counts | None = None) -> float:
    """The area under `precision_recall`, in percent."""
    recall, precision = precision_recall(ranking, copies)
    return float(100 * np.diff(recall, prepend=0) @ precision)


def bootstrap_interval(ranking: Ranking, rng: np.random.Generator, draws: int = 1000) -> tuple[float, float]:
    """The 95% percentile interval of AP when images are resampled."""
    images = len(ranking.faces)
    resamples = (np.bincount(rng.integers(images, size=images), minlength=images) for _ in range(draws))
    low, high = np.percentile([average_precision(ranking, copies) for copies in resamples], [2.5, 97.5])
    return float(low), float(high)
