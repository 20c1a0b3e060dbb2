"""Tests whether clicks fall near other participants' clicks, or in a detector's boxes, more often than by chance.

A target is the area near another participant's clicks, or inside the detector's boxes. A hit is a click on a target.
The chance rate of hits comes from the same participant's clicks on the other images of the cell, laid over this
image. Those clicks have the same bias towards the centre, and any other habit of that participant. The targets stay
the same, so it does not matter that some images have more of them.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.score_matrix import Values, ratio

# Each image is divided into GRID × GRID squares.
GRID = 100
# Two clicks agree if they are within this distance, as a share of the image's longer side.
NEAR = 0.05
FEWEST_IMAGES = 5
# Whether each square of the grid belongs to each target (targets, squares).
Targets = NDArray[np.bool_]
# The three sums that are kept, along the last axis of an array. A pair is one participant and one target.
HITS, CHANCE_HITS, PAIRS = range(3)
_SQUARE_CENTRES = (np.arange(GRID) + 0.5) / GRID


@dataclass(frozen=True)
class Clicked:
    """One image and the clicks on it.

    `size` is its width and height in pixels. `places` maps a participant's number, counted from 0, to their clicks
    (n, 2) as shares of the width and height.
    """

    name: str
    cell: Hashable
    size: tuple[float, float]
    places: Mapping[int, Values]


@dataclass(frozen=True)
class Agreement:
    """The share of clicks that hit a target. `estimate` is `observed` minus `chance`, with its 95% interval."""

    observed: float
    chance: float
    estimate: float
    ci_low: float
    ci_high: float
    p: float
    people: int
    images: int


def among_people(images: Iterable[Clicked], people: int) -> Agreement:
    """Returns how often a click is near a click of one other participant, on images where both clicked."""
    return _agreement(images, people, _near_each_participant, targets_are_people=True)


def with_boxes(images: Iterable[Clicked], people: int, boxes: Mapping[str, Values]) -> Agreement:
    """Returns how often a click is inside a box, on images that have a box. `boxes` are in pixels, by image name."""

    def targets_of(image: Clicked) -> Targets:
        return _inside_any_box(boxes.get(image.name, np.empty((0, 4))), image.size)

    return _agreement(images, people, targets_of, targets_are_people=False)


def _near_each_participant(image: Clicked) -> Targets:
    """Returns a target for each participant who clicked: the squares that are near any of their clicks."""
    width, height = np.array(image.size) / max(image.size)
    targets = []
    for clicks in image.places.values():
        x_distance = (_SQUARE_CENTRES - clicks[:, :1]) * width
        y_distance = (_SQUARE_CENTRES - clicks[:, 1:]) * height
        is_near = y_distance[:, :, None] ** 2 + x_distance[:, None, :] ** 2 <= NEAR**2
        targets.append(is_near.any(axis=0).ravel())
    return np.array(targets)


def _inside_any_box(boxes: Values, size: tuple[float, float]) -> Targets:
    """Returns one target, the squares that are inside any of the `boxes` (n, 4). Without boxes there is no target."""
    if not len(boxes):
        return np.zeros((0, GRID**2), dtype=bool)
    left, top, right, bottom = (boxes / np.tile(size, 2)).T[:, :, None]
    in_columns = (left <= _SQUARE_CENTRES) & (right >= _SQUARE_CENTRES)
    in_rows = (top <= _SQUARE_CENTRES) & (bottom >= _SQUARE_CENTRES)
    is_inside = in_rows[:, :, None] & in_columns[:, None, :]
    return np.asarray(is_inside.any(axis=0).reshape(1, -1))


def _density(images: Sequence[Clicked], people: int) -> sparse.csr_array:
    """Returns the share of each participant's clicks on an image that is in each square, summed over the images.

    The matrix is (squares, people).
    """
    clicked = [(person, clicks) for image in images for person, clicks in image.places.items()]
    counts = np.array([len(clicks) for _, clicks in clicked])
    column, row = np.clip(np.vstack([clicks for _, clicks in clicked]) * GRID, 0, GRID - 1).astype(int).T
    person = np.repeat([person for person, _ in clicked], counts)
    return sparse.csr_array((np.repeat(1 / counts, counts), (row * GRID + column, person)), shape=(GRID**2, people))


def _agreement(
    images: Iterable[Clicked], people: int, targets_of: Callable[[Clicked], Targets], targets_are_people: bool
) -> Agreement:
    """Sums the hits and chance hits on each image, and tests their difference."""
    images_by_cell = defaultdict(list)
    for image in images:
        images_by_cell[image.cell].append(image)
    totals, contributions = [], []
    for cell_images in images_by_cell.values():
        summed_density = _density(cell_images, people).toarray()
        images_clicked = np.bincount([person for image in cell_images for person in image.places])
        for image in cell_images:
            participants = np.array(list(image.places))
            pairs = _pair_hits(image, targets_of(image), summed_density, images_clicked[participants])
            contribution = np.zeros((people, 3))
            if targets_are_people:
                # Nobody is compared with themselves. A participant also contributes by being the target of others.
                pairs[np.diag_indices(len(participants))] = 0
                contribution[participants] = pairs.sum(axis=0)
            contribution[participants] += pairs.sum(axis=1)
            if pairs[..., PAIRS].any():
                totals.append(pairs.sum(axis=(0, 1)))
                contributions.append(contribution)
    if len(totals) < FEWEST_IMAGES:
        raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with clicks and something to compare them with.")
    return _test_against_chance(np.array(totals), np.array(contributions))


def _pair_hits(image: Clicked, targets: Targets, summed_density: Values, images_clicked: Values) -> Values:
    """Returns the share of hits, the share of chance hits and a count of 1 for each pair (participants, targets, 3).

    `summed_density` is that of the cell's images, and `images_clicked` counts them for each participant who clicked on
    this image. A participant who clicked on no other image of the cell has no chance rate, and so gets zeros.
    """
    participants, in_target = list(image.places), sparse.csr_array(targets)
    hits = (in_target @ _density([image], summed_density.shape[1])).toarray()[:, participants].T
    on_other_images = (in_target @ summed_density)[:, participants].T - hits
    chance_hits = on_other_images / np.maximum(images_clicked - 1, 1)[:, None]
    pairs = np.stack([hits, chance_hits, np.ones(hits.shape)], axis=-1)
    pairs[images_clicked < 2] = 0
    return pairs


def _test_against_chance(totals: Values, contributions: Values) -> Agreement:
    """Returns the mean over images of the hit rate minus the chance rate, with its interval and p value.

    `totals` (images, 3) are each image's sums. `contributions` (images, participants, 3) are what those sums lose if
    a participant is left out. The interval's variance is the variance over images, plus the jackknife variance over
    participants, minus the overlap that both contain. Its degrees of freedom are by Satterthwaite's approximation.
    """
    images = len(totals)
    observed = totals[:, HITS] / totals[:, PAIRS]
    chance = totals[:, CHANCE_HITS] / totals[:, PAIRS]
    excess = observed - chance
    estimate = float(excess.mean())
    image_variance = float(excess.var(ddof=1)) / images
    jackknife_variance, overlap, people = _jackknife(totals, contributions, excess)
    low = high = p = math.nan
    if image_variance > 0:
        variance = image_variance + max(jackknife_variance - overlap, 0)
        # Subtracting the overlap does not make the jackknife variance more certain, so all of it counts in the df.
        people_df = max(people - 1, 1)
        df = variance**2 / (jackknife_variance**2 / people_df + image_variance**2 / (images - 1))
        margin = float(special.stdtrit(np.clip(df, people_df / 2, images - 1), 0.975)) * math.sqrt(variance)
        low, high = estimate - margin, estimate + margin
        # If there is no agreement, participants cannot differ in how much they agree. So the test is over images only.
        p = float(2 * special.stdtr(images - 1, -abs(estimate) / math.sqrt(image_variance)))
        # After a significant test, the interval is cut at zero so that it does not contradict the test.
        if p < ALPHA:
            if estimate > 0:
                low = max(low, 0)
            else:
                high = min(high, 0)
    return Agreement(observed.mean(), chance.mean(), estimate, low, high, p, people, images)


def _jackknife(totals: Values, contributions: Values, excess: Values) -> tuple[float, float, int]:
    """Leaves out each participant in turn, to see how much each image's `excess` of hits over chance changes.

    Returns the jackknife variance of the mean excess, its overlap with the variance over images, and the number of
    participants who contributed.
    """
    has_contributed = contributions[..., PAIRS].any(axis=0)
    remaining = totals[:, None] - contributions[:, has_contributed]
    remaining_excess = ratio(remaining[..., HITS] - remaining[..., CHANCE_HITS], remaining[..., PAIRS])
    change = np.nan_to_num(remaining_excess - excess[:, None])
    change -= change.mean(axis=1, keepdims=True)
    variance = np.sum(change.mean(axis=0) ** 2)
    overlap = np.sum(change.var(axis=0, ddof=1)) / len(totals)
    return variance, overlap, change.shape[1]
