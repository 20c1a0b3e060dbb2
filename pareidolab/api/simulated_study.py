"""Joins the simulated people to the real analysis, without files in between."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pareidolab.analysis.reading.answers import Answers, prepare
from pareidolab.errors import UserError
from pareidolab.experiment.simulated.counts import CountingPeople, as_widths
from pareidolab.settings.crossed import CrossedSettings


def simulate_study(
    settings: CrossedSettings,
    groups: Mapping[str, CountingPeople],
    people_per_group: int,
    rng: np.random.Generator,
    own_images: bool = False,
) -> Answers:
    """New images and new people. The `group` column holds the keys of `groups`.

    Each group is spread over the study's seed groups or, with `own_images`, has one image set to itself.
    """
    design, axis = settings.design, settings.design.axis
    if axis is None:
        raise UserError("A shift of the peak needs a factor whose levels are numbers.")
    levels = np.repeat(np.array(axis.levels, dtype=float), settings.stimuli.images_per_cell)
    widths = as_widths(design, [{axis.name: level} for level in levels])
    image_sets: Sequence[str] = list(groups) if own_images else settings.stimuli.seed_groups
    factors = {name: next(iter(groups.values())).image_factors(len(widths), rng) for name in image_sets}
    showings = np.repeat(np.arange(len(widths)), settings.session.repetitions)
    people, columns = [], []
    for group, model in groups.items():
        for index in range(people_per_group):
            image_set = group if own_images else image_sets[index % len(image_sets)]
            order = rng.permutation(showings)
            columns.append([order, levels[order], *model.answers(widths[order], factors[image_set][order], rng)])
            people.append({"participant": f"{group}{index}", "group": group, "seed_group": image_set})
    trials = pd.DataFrame(people).loc[np.repeat(np.arange(len(people)), len(showings))].reset_index(drop=True)
    image, trials[axis.name], trials["response"], trials["rt"] = np.hstack(columns)
    trials["stimulus"] = np.arange(len(widths)).astype(str)[image.astype(int)]
    trials = trials.assign(observer_kind="simulated", fov="full", stimulus_sha256="", excluded="")
    trials = trials.assign(file="", keys=1, typed="", own=True)
    return prepare(trials, design, settings.analysis, ["group"], ["group"])
