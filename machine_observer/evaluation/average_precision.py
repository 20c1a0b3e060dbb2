"""Computes average precision (AP) as in the Pascal VOC challenge from 2010 on (Everingham et al., 2015).

A detection is correct if its intersection over union (IoU) with a labelled face is at least 0.5. A second detection of
the same face is a false alarm.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pareidolab.formats.boxes import Detections, Floats
from pareidolab.machine_observer.boxes import iou
from pareidolab.machine_observer.evaluation.bootstrap import percentile_interval

Counts = NDArray[np.intp]
Shares = NDArray[np.float64]

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class Ranking:
    """Every detection in a data set, from the highest score to the lowest.

    `image`, `score` and `correct` have one entry for each detection. `faces` has the number of labelled faces in each
    image.
    """

    image: NDArray[np.intp]
    score: Floats
    correct: NDArray[np.bool_]
    faces: NDArray[np.intp]


def match(found: Detections, truth: Floats) -> NDArray[np.bool_]:
    """Returns whether each detection is the highest-scoring hit on a labelled face. `found` must be sorted by score."""
    correct = np.zeros(len(found), dtype=bool)
    if len(found) and len(truth):
        overlap = iou(found.boxes, truth, inclusive=True)
        hits = np.flatnonzero(overlap.max(axis=1) >= MIN_OVERLAP)
        _, first = np.unique(overlap.argmax(axis=1)[hits], return_index=True)
        correct[hits[first]] = True
    return correct


def rank_detections(found: Sequence[Detections], truths: Sequence[Floats]) -> Ranking:
    """Matches each image's detections to its labelled faces, and sorts all of the detections by score."""
    image = np.repeat(np.arange(len(found)), [len(detections) for detections in found])
    score = np.concatenate([detections.scores for detections in found])
    correct = np.concatenate([match(*pair) for pair in zip(found, truths, strict=True)])
    order = np.argsort(-score, kind="stable")
    return Ranking(image[order], score[order], correct[order], np.array([len(truth) for truth in truths]))


def precision_recall(ranking: Ranking, copies: Counts | None = None) -> tuple[Shares, Shares]:
    """Returns the recall and the interpolated precision at each distinct score, from the highest score down.

    Interpolated precision is the highest precision at this recall or at any higher recall. Equal scores form one step,
    so their order does not matter. `copies` says how many times each image counts, for the bootstrap.
    """
    copies = np.ones_like(ranking.faces) if copies is None else copies
    weight = copies[ranking.image]
    last_of_score = np.diff(ranking.score, append=-np.inf) != 0
    hits = np.cumsum(weight * ranking.correct)[last_of_score]
    precision = hits / np.maximum(np.cumsum(weight)[last_of_score], 1)
    return hits / max(copies @ ranking.faces, 1), np.maximum.accumulate(precision[::-1])[::-1]


def average_precision(ranking: Ranking, copies: Counts | None = None) -> float:
    """Returns the area under the precision-recall curve in percent: AP = 100 Σ (rₖ − rₖ₋₁) pₖ.

    rₖ and pₖ are the recall and the interpolated precision from `precision_recall`.
    """
    recall, precision = precision_recall(ranking, copies)
    return float(100 * np.diff(recall, prepend=0) @ precision)


def bootstrap_interval(ranking: Ranking, rng: np.random.Generator) -> tuple[float, float]:
    """Returns the 95% percentile bootstrap interval of AP. It resamples images, not single detections."""
    image_count = len(ranking.faces)

    def ap_of(images: NDArray[np.intp]) -> float:
        return average_precision(ranking, np.bincount(images, minlength=image_count))

    return percentile_interval(ap_of, [np.arange(image_count)], rng)
