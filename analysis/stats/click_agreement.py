"""Whether clicks fall where others have clicked, or in a detector's boxes, more often than by chance.

Chance is the same person's clicks on the other images of that cell, laid over this one. They share the pull of the
centre, and any other habit. The targets stay the same, so it does not matter that some images have more of them.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.panel import Values, ratio

GRID = 100
# Two clicks this close, as a share of the image's longer side, mean the same place.
NEAR = 0.05
FEWEST_IMAGES = 5
ALPHA = 0.05
Cover = NDArray[np.bool_]
_MIDDLES = (np.arange(GRID) + 0.5) / GRID


@dataclass(frozen=True)
class Clicked:
    """`places` has each person's clicks (n, 2), as shares of the width and height. People are numbered from 0."""

    name: str
    cell: Hashable
    size: tuple[float, float]
    places: Mapping[int, Values]


@dataclass(frozen=True)
class Agreement:
    """Shares of clicks. The `estimate` is `observed` less `chance`."""

    observed: float
    chance: float
    estimate: float
    ci_low: float
    ci_high: float
    p: float
    people: int
    images: int


def among_people(images: Iterable[Clicked], people: int) -> Agreement:
    """How often a click is near one by a given other person, on images where both clicked."""

    def near_others(image: Clicked) -> Cover:
        width, height = np.array(image.size) / max(image.size)
        covers = []
        for places in image.places.values():
            across, down = (_MIDDLES - places[:, :1]) * width, (_MIDDLES - places[:, 1:]) * height
            covers.append((down[:, :, None] ** 2 + across[:, None, :] ** 2 <= NEAR**2).any(axis=0).ravel())
        return np.array(covers)

    return _agreement(images, people, near_others, targets_are_people=True)


def with_boxes(images: Iterable[Clicked], people: int, boxes: Mapping[str, Values]) -> Agreement:
    """How often a click is inside a box, on images that have one. Boxes are in pixels."""

    def inside_a_box(image: Clicked) -> Cover:
        left, top, right, bottom = (boxes.get(image.name, np.empty((0, 4))) / np.tile(image.size, 2)).T[:, :, None]
        across, down = (left <= _MIDDLES) & (right >= _MIDDLES), (top <= _MIDDLES) & (bottom >= _MIDDLES)
        return np.asarray((down[:, :, None] & across[:, None, :]).any(axis=0).reshape(1, -1)[: len(left)])

    return _agreement(images, people, inside_a_box, targets_are_people=False)


def _density(places: Values) -> Values:
    column, row = np.clip(places * GRID, 0, GRID - 1).astype(int).T
    return np.bincount(row * GRID + column, minlength=GRID**2) / len(places)


def _agreement(
    images: Iterable[Clicked], people: int, targets: Callable[[Clicked], Cover], targets_are_people: bool
) -> Agreement:
    cells = defaultdict(list)
    for image in images:
        cells[image.cell].append(image)
    totals, shares = [], []
    for cell in cells.values():
        habit, clicked_on = np.zeros((people, GRID**2)), np.zeros(people)
        for image in cell:
            for person, places in image.places.items():
                habit[person] += _density(places)
                clicked_on[person] += 1
        for image in cell:
            who, covers = np.array(list(image.places)), targets(image).astype(float)
            here = np.array([_density(places) for places in image.places.values()])
            elsewhere = (habit[who] - here) / np.maximum(clicked_on[who] - 1, 1)[:, None]
            # Hits, chance hits and 1, for each pair of a person and a target.
            pairs = np.stack([here @ covers.T, elsewhere @ covers.T, np.ones((len(who), len(covers)))], axis=-1)
            pairs[clicked_on[who] < 2] = 0
            own = np.zeros((people, 3))
            if targets_are_people:
                pairs[np.diag_indices(len(who))] = 0
                own[who] = pairs.sum(axis=0)
            own[who] += pairs.sum(axis=1)
            if pairs[..., 2].any():
                totals.append(pairs.sum(axis=(0, 1)))
                shares.append(own)
    if len(totals) < FEWEST_IMAGES:
        raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with clicks and something to compare them with.")
    return _tested(np.array(totals), np.array(shares))


def _tested(totals: Values, shares: Values) -> Agreement:
    """`totals` (images, 3) are each image's sums, and `shares` (images, people, 3) what goes if a person is left out.

    The variance is that over images, plus the jackknife's over people, less the part of it that is in both.
    """
    observed, chance = (totals[:, :2] / totals[:, 2:]).T
    excess, images = observed - chance, len(totals)
    without = totals[:, None] - shares[:, shares[..., 2].any(axis=0)]
    change = np.nan_to_num(ratio(without[..., 0] - without[..., 1], without[..., 2]) - excess[:, None])
    people = change.shape[1]
    change -= change.mean(axis=1, keepdims=True)
    jackknife, overlap = np.sum(change.mean(axis=0) ** 2), np.sum(change.var(axis=0, ddof=1)) / images
    estimate, over_images = float(excess.mean()), float(excess.var(ddof=1)) / images
    low = high = p = math.nan
    if over_images > 0:
        variance = over_images + max(jackknife - overlap, 0)
        # What is left of the jackknife is as uncertain as the whole of it.
        df = variance**2 / (jackknife**2 / max(people - 1, 1) + over_images**2 / (images - 1))
        margin = float(special.stdtrit(np.clip(df, max(people - 1, 1) / 2, images - 1), 0.975)) * math.sqrt(variance)
        low, high = estimate - margin, estimate + margin
        # Where nobody agrees, people cannot differ in how much they do. So 0 is tested over images alone.
        p = float(2 * special.stdtr(images - 1, -abs(estimate) / math.sqrt(over_images)))
        if p < ALPHA:
            low, high = (max(low, 0), high) if estimate > 0 else (low, min(high, 0))
    return Agreement(observed.mean(), chance.mean(), estimate, low, high, p, people, images)
