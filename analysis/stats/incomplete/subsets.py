"""How far each picture lies from its cell's mean, when a participant sees only some of the pictures.

A picture's effect is normally read from how far it lies from the participant's own mean in that cell. With a subset
of the pictures, that mean holds a large part of the picture's effect. With one picture, it holds all of it.
"""

import numpy as np
from numpy.typing import NDArray

# Participants who saw this share of a sample's pictures have only lost a few trials, which needs no correction.
NEARLY_ALL = 0.8
FEWEST_RATERS = 5
# A picture's effect is shrunk as if this many more participants had found the picture average.
PRIOR_RATERS = 2
ROUNDS = 30


def subset_scale(seen: NDArray[np.bool_]) -> float:
    """Returns the factor that makes departures unbiased, from who has `seen` (participants, pictures) of one sample.

    It compares the covariance that shared pictures give two participants' means with the covariance of their
    departures. It is 1 for fixed lists that do not overlap. For k of m pictures at random, it is about
    √(k (m − 1) / ((k − 1) m)).
    """
    counts = seen.sum(axis=1)
    shown, counts = seen[counts > 1].astype(float), counts[counts > 1]
    if len(shown) < 2 or shown.mean() >= NEARLY_ALL:
        return 1.0
    unbiased = 1 / np.sqrt(counts * (counts - 1))

    def over_pairs(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
        """Sums first[p] × second[q] × the number of pictures that p and q share, over different participants."""
        return float((first @ shown) @ (second @ shown) - np.sum(first * second * counts))

    squared_overlaps = np.sum((shown.T * (unbiased / counts) @ shown) ** 2) - np.sum(unbiased**2)
    found = over_pairs(unbiased, unbiased) - 2 * over_pairs(unbiased / counts, unbiased) + squared_overlaps
    return float(np.sqrt(over_pairs(1 / counts, 1 / counts) / found)) if found > 1e-9 else 1.0


def departures_from_group(
    totals: NDArray[np.float64], showings: NDArray[np.float64], groups: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Returns one cell's (participants, pictures) departures, each from the mean of the participant's group.

    This is for participants with one picture. Their own levels are then part of the departures, but those are
    independent of each other, so they add nothing to the covariance between participants.
    """
    departures, trials = np.zeros_like(totals), showings.sum(axis=1, keepdims=True)
    for group in np.unique(groups):
        rows = (groups == group) & (trials[:, 0] > 0)
        pictures = np.count_nonzero(showings[rows].any(axis=0))
        if pictures > 1:
            mean = np.mean(totals[rows].sum(axis=1) / trials[rows, 0])
            departures[rows] = (
                (totals[rows] - showings[rows] * mean) / trials[rows] * np.sqrt(pictures / (pictures - 1))
            )
    return departures


def picture_effects(
    totals: NDArray[np.float64], showings: NDArray[np.float64], groups: NDArray[np.intp]
) -> NDArray[np.float64] | None:
    """Returns how much higher than average each picture of one sample is answered, from (participants, pictures).

    It is None if everyone saw nearly all of the pictures, or if too few saw each picture to tell. A picture is compared
    with the other pictures of the same participants or, where they saw only one, with the mean of their group.
    """
    rows, pictures = np.nonzero(showings)
    people, person = np.unique(rows, return_inverse=True)
    raters = np.bincount(pictures, minlength=showings.shape[1])
    if raters.mean() >= NEARLY_ALL * len(people) or raters.mean() < FEWEST_RATERS:
        return None
    answers = totals[rows, pictures] / showings[rows, pictures]
    has_one = np.median(np.bincount(person)) == 1
    baseline = np.unique(groups[rows], return_inverse=True)[1] if has_one else person
    effects, sizes = np.zeros(len(raters)), np.bincount(baseline)
    for _ in range(ROUNDS):
        levels = np.bincount(baseline, answers - effects[pictures]) / sizes
        effects = np.bincount(pictures, answers - levels[baseline], len(raters)) / (raters + PRIOR_RATERS)
    return effects
