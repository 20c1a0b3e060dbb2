"""Joins the simulated people to the real analysis, without files in between."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pareidolab.analysis.reading.answers import Answers, prepare
from pareidolab.design import as_conditions, cells_of, level_name
from pareidolab.experiment.planners.counterbalance import evenly_crossed
from pareidolab.experiment.record.balance import groups_in_turn
from pareidolab.experiment.simulated.crossed import SimulatedPeople
from pareidolab.experiment.simulated.player import answers_to_fields
from pareidolab.formats.columns import PICTURE, Row
from pareidolab.settings.crossed import CrossedSettings

# The groups of a planned comparison, which no factor can be called.
COHORT = "cell"


def simulate_study(
    settings: CrossedSettings,
    cohorts: Sequence[tuple[Row, SimulatedPeople]],
    people_per_cohort: int,
    rng: np.random.Generator,
    own_images: bool = False,
    listed: Sequence[Mapping[str, object]] = (),
) -> Answers:
    """New images and new people. A cohort is what its people share, with their model.

    Each is spread over the study's other groups or, with `own_images`, has one image set to itself.
    `listed` has the conditions of each image, if they are the lab's own, and its picture if it is a version.
    """
    design = settings.design
    images = list(listed) or [
        as_conditions(cell) for cell in design.stimulus_cells() for _ in range(settings.stimuli.images_per_cell)
    ]
    ways = [as_conditions(way) for way in cells_of([factor for factor in design.factors if factor.of == "trial"])]
    showings = pd.DataFrame(
        [{**own, **way, "stimulus": str(index)} for index, own in enumerate(images) for way in ways]
    )
    showings = showings.loc[showings.index.repeat(settings.session.repetitions)]
    columns = {name: showings[name].to_numpy() for name in showings}
    image_sets = [str(index) for index in range(len(cohorts))] if own_images else settings.stimuli.seed_groups
    # The versions of a picture share its effects.
    labels = [str(image.get(PICTURE.name) or f"#{index}") for index, image in enumerate(images)]
    picture, pictures = pd.factorize(np.array(labels, object))
    image_factors = {name: cohorts[0][1].image_factors(len(pictures), rng)[picture] for name in image_sets}
    strengths = {name: cohorts[0][1].picture_strengths(len(pictures), rng)[picture] for name in image_sets}
    matches = {name: rng.normal(size=len(images)) for name in image_sets} if design.response.is_binary else {}
    grouping = [own for own in (*design.factors, *design.asked) if own.role == "between" and own.levels]
    assigned = {
        own.name: np.array([level_name(level) for level in columns[own.name]])
        for own in grouping
        if own.name in columns
    }
    sessions = []
    for number, (shared, model) in enumerate(cohorts):
        groups = evenly_crossed(
            *([{own.name: level_name(level)} for level in own.levels] for own in grouping if own.name not in shared),
            [{"seed_group": name} for name in (image_sets[number : number + 1] if own_images else image_sets)],
        )
        for index, group in enumerate(groups_in_turn(groups, people_per_cohort)):
            person = {"participant": f"{number}-{index}"} | answers_to_fields(design, rng) | group | shared
            is_seen = np.all(
                [np.ones(len(showings), bool), *(own == person[name] for name, own in assigned.items())], axis=0
            )
            order = rng.permutation(np.flatnonzero(is_seen))
            levels = {name: own[order] for name, own in columns.items()}
            levels |= {name: np.full(len(order), value) for name, value in person.items()}
            image, image_set = levels["stimulus"].astype(int), person["seed_group"]
            match = matches[image_set][image] if matches else None
            scores, rts = model.answers(
                design, levels, image_factors[image_set][image], rng, match, strengths[image_set][image]
            )
            sessions.append(levels | {"response": scores, "rt": rts})
    trials = pd.DataFrame({name: np.concatenate([own[name] for own in sessions]) for name in sessions[0]})
    trials = trials.assign(observer_kind="simulated", stimulus_sha256="", excluded="", file="", line=0)
    trials = trials.assign(interruptions=0, **({} if design.varies("fov") else {"fov": "full"}))
    about_people = list(dict.fromkeys([*cohorts[0][0], *(own.name for own in (*grouping, *design.asked))]))
    numbers = [own.name for own in design.asked if own.is_numeric]
    groupings = list(dict.fromkeys([*cohorts[0][0], *(factor.name for factor in grouping)]))
    return prepare(trials, design, settings.analysis, about_people, groupings, numbers)
