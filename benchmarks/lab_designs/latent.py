"""A latent Gaussian mixed model of a lab's study. It shares no code with the product's simulated participants.

A trial's latent value is its fixed effect, plus an intercept and a slope for each factor by participant and by picture,
plus noise with an SD of 1. It is read out as a seven-point rating, a yes-no answer or a negative-binomial count.
"""

from itertools import product

import numpy as np
import pandas as pd

from pareidolab.analysis.reading.answers import Answers, prepare
from pareidolab.design import Design, Factor
from pareidolab.responses.registry import response_of
from pareidolab.settings.common import AnalysisSettings

INTERCEPT_SD = 0.6
PARTICIPANT_SLOPE_SD, PICTURE_SLOPE_SD = 0.25, 0.2
SETTINGS = AnalysisSettings(max_response=10_000)


def layout(participants, pictures, of_pictures=None, ways=None, groups=None):
    """Returns a trial for each participant, picture and way to show it.

    There are `pictures` in each cell of the factors `of_pictures`. `groups` has each participant's level of a grouping.
    """
    of_pictures, ways = of_pictures or {}, ways or {}
    cells = [cell for cell in product(*of_pictures.values()) for _ in range(pictures)]
    shown = list(product(*ways.values()))
    person, picture, way = np.indices((participants, len(cells), len(shown))).reshape(3, -1)
    columns = {"person": person, "item": picture}
    columns |= {name: np.array([cell[index] for cell in cells])[picture] for index, name in enumerate(of_pictures)}
    columns |= {name: np.array([each[index] for each in shown])[way] for index, name in enumerate(ways)}
    columns |= {name: np.array(levels)[person] for name, levels in (groups or {}).items()}
    return pd.DataFrame(columns)


def subset(trials, size, by, rng):
    """Each participant keeps a random `size` pictures of each cell of the factors `by`, in all their versions."""
    lots = rng.random((trials["person"].max() + 1, trials["item"].max() + 1))[trials["person"], trials["item"]]
    rank = trials.assign(lot=lots).groupby(["person", *by])["lot"].rank(method="dense")
    return trials[rank <= size].reset_index(drop=True)


def counterbalanced(trials, way):
    """Each participant sees each picture in one version, by a Latin square of fixed lists."""
    version, levels = pd.factorize(trials[way])
    return trials[(trials["person"] + trials["item"]) % len(levels) == version].reset_index(drop=True)


def random_effects(trials, factors, rng, participant_sd=INTERCEPT_SD, picture_sd=INTERCEPT_SD):
    """Returns each trial's sum of random effects. The difference between two levels of a factor has the slope's SD."""
    total = np.zeros(len(trials))
    for unit, intercept_sd, slope_sd in (
        ("person", participant_sd, PARTICIPANT_SLOPE_SD),
        ("item", picture_sd, PICTURE_SLOPE_SD),
    ):
        index = trials[unit].to_numpy()
        total += rng.normal(0, intercept_sd, index.max() + 1)[index]
        for name in factors:
            level, levels = pd.factorize(trials[name], sort=True)
            slopes = rng.normal(0, slope_sd / np.sqrt(2), (index.max() + 1, len(levels)))
            total += (slopes - slopes.mean(axis=1, keepdims=True))[index, level]
    return total


def read_out(latent, kind, rng):
    noisy = latent + rng.normal(size=len(latent))
    if kind == "rating":
        return np.clip(np.rint(4 + noisy), 1, 7)
    if kind == "yes-no":
        return (noisy > 0).astype(float)
    if kind == "count":
        return rng.negative_binomial(5, 5 / (5 + 2 * np.exp(latent / 2))).astype(float)
    return noisy


def answered(trials, factors, rng, fixed=0.0, kind="rating"):
    return trials.assign(response=read_out(np.asarray(fixed) + random_effects(trials, factors, rng), kind, rng))


def detected(trials, d_prime, criterion, factors, rng):
    """Adds yes-no answers. A picture's effect is part of the evidence, whose variance is 1, so d′ is as given."""
    picture = rng.normal(0, 0.4, trials["item"].max() + 1)[trials["item"]]
    people = trials["person"].max() + 1
    sensitivity = np.asarray(d_prime) * rng.normal(1, 0.125, people)[trials["person"]]
    bias = rng.normal(0, INTERCEPT_SD, people)[trials["person"]]
    for name in factors:
        level, levels = pd.factorize(trials[name], sort=True)
        bias = bias + rng.normal(0, 0.1, (people, len(levels)))[trials["person"], level]
    evidence = sensitivity + picture + rng.normal(0, np.sqrt(1 - 0.4**2), len(trials))
    return trials.assign(response=(evidence > np.asarray(criterion) + bias).astype(float))


def as_read(trials, within, kind="rating", between=(), versions=(), covariates=()):
    """Returns the trials as the analysis has them after reading. Each of the `versions` is a file of its own."""
    names = np.array([f"i{index}" for index in range(trials["item"].max() + 1)], object)
    stimulus = picture = names[trials["item"]]
    for name in versions:
        stimulus = stimulus + "_" + trials[name].to_numpy().astype(str).astype(object)
    people = np.array([f"p{index}" for index in range(trials["person"].max() + 1)], object)
    columns = {name: trials[name].to_numpy() for name in trials} | {"participant": people[trials["person"]]}
    columns |= {"stimulus": stimulus, "stimulus_sha256": stimulus, "image": stimulus, "picture": picture, "line": 0}
    columns |= dict.fromkeys(("seed_group", "gender", "excluded", "file"), "") | dict.fromkeys(
        ("observer", "observer_kind"), "simulated"
    )
    columns = {"rt": np.nan, "fov": "full"} | columns
    frame = pd.DataFrame({name: _column(values, len(trials)) for name, values in columns.items()})
    factors = [
        Factor(
            name=name,
            levels=tuple(np.unique(trials[name]).tolist()),
            scale="linear" if _is_number(frame[name]) else "category",
            of="trial",
        )
        for name in within
    ]
    is_scale = kind in ("rating", "continuous")
    response = response_of({"kind": "rating", "scale": []} if is_scale else {"kind": kind})
    design = Design(paradigm="rating", factors=tuple(factors), response=response)
    about_people = ["seed_group", "gender", *between, *covariates]
    if trials["response"].isna().any():
        return prepare(frame, design, SETTINGS, about_people, between, covariates)
    # With nothing to exclude, this gives the same in much less time.
    return Answers(design, frame, about_people, SETTINGS.max_response, SETTINGS.seed, between, covariates)


def _column(values, length):
    values = np.broadcast_to(values, length)
    return pd.Series(values.astype(object), dtype=object) if values.dtype.kind in "OU" else pd.Series(values.copy())


def _is_number(column):
    return column.dtype != object
