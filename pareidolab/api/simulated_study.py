"""Simulates a whole study in memory and prepares it for the real analysis. `power` repeats this many times."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pareidolab.analysis.reading.answers import Answers, prepare
from pareidolab.design import Design, as_conditions, cells_of, level_name
from pareidolab.experiment.planners.counterbalance import evenly_crossed
from pareidolab.experiment.record.balance import groups_in_turn
from pareidolab.experiment.simulated.crossed import SimulatedPeople
from pareidolab.experiment.simulated.player import answers_to_fields
from pareidolab.formats.columns import PICTURE, Row
from pareidolab.settings.crossed import CrossedSettings

# The column that names the groups of a planned comparison. No factor is allowed to have this name.
COHORT = "cell"


def simulate_study(
    settings: CrossedSettings,
    cohorts: Sequence[tuple[Row, SimulatedPeople]],
    people_per_cohort: int,
    rng: np.random.Generator,
    own_images: bool = False,
    listed: Sequence[Mapping[str, object]] = (),
) -> Answers:
    """Returns the answers of newly drawn participants to newly drawn images. It writes no files.

    Each cohort is a pair: the columns that its participants share, and the model that generates their answers. A
    cohort's participants are spread evenly over the study's other groups. With `own_images`, each cohort sees a
    separate set of images.

    `listed` has the conditions of each image if the lab supplied the images. An image that is one version of a picture
    also has the column `picture`.
    """
    design = settings.design
    images = list(listed) or [
        as_conditions(cell) for cell in design.stimulus_cells() for _ in range(settings.stimuli.images_per_cell)
    ]
    columns = _possible_trials(design, images, settings.session.repetitions)
    image_sets = [str(index) for index in range(len(cohorts))] if own_images else settings.stimuli.seed_groups
    # The versions of a picture share its effects.
    labels = [str(image.get(PICTURE.name) or f"#{index}") for index, image in enumerate(images)]
    picture, pictures = pd.factorize(np.array(labels, object))
    image_factors = {name: cohorts[0][1].image_factors(len(pictures), rng)[picture] for name in image_sets}
    strengths = {name: cohorts[0][1].picture_strengths(len(pictures), rng)[picture] for name in image_sets}
    matches = {name: rng.normal(size=len(images)) for name in image_sets} if design.response.is_binary else {}
    grouping = [factor for factor in (*design.factors, *design.asked) if factor.role == "between" and factor.levels]
    # For each between-participant factor, the level that a participant needs in order to get each possible trial.
    required_levels = {
        factor.name: np.array([level_name(level) for level in columns[factor.name]])
        for factor in grouping
        if factor.name in columns
    }
    sessions = []
    for number, (shared, model) in enumerate(cohorts):
        free_factors = [factor for factor in grouping if factor.name not in shared]
        cohort_image_sets = [image_sets[number]] if own_images else image_sets
        groups = evenly_crossed(
            *([{factor.name: level_name(level)} for level in factor.levels] for factor in free_factors),
            [{"seed_group": name} for name in cohort_image_sets],
        )
        for index, group in enumerate(groups_in_turn(groups, people_per_cohort)):
            person = {"participant": f"{number}-{index}"} | answers_to_fields(design, rng) | group | shared
            is_seen = np.ones(len(columns["stimulus"]), bool)
            for name, required in required_levels.items():
                is_seen &= required == person[name]
            order = rng.permutation(np.flatnonzero(is_seen))
            levels = {name: column[order] for name, column in columns.items()}
            levels |= {name: np.full(len(order), value) for name, value in person.items()}
            image, image_set = levels["stimulus"].astype(int), person["seed_group"]
            match = matches[image_set][image] if matches else None
            scores, rts = model.answers(
                design, levels, image_factors[image_set][image], rng, match, strengths[image_set][image]
            )
            sessions.append(levels | {"response": scores, "rt": rts})
    trials = pd.DataFrame({name: np.concatenate([session[name] for session in sessions]) for name in sessions[0]})
    trials = trials.assign(observer_kind="simulated", stimulus_sha256="", excluded="", file="", line=0)
    trials = trials.assign(interruptions=0)
    if not design.varies("fov"):
        trials = trials.assign(fov="full")
    cohort_columns = list(cohorts[0][0])
    groupings = list(dict.fromkeys([*cohort_columns, *(factor.name for factor in grouping)]))
    about_people = list(dict.fromkeys([*groupings, *(field.name for field in design.asked)]))
    numeric_fields = [field.name for field in design.asked if field.is_numeric]
    return prepare(trials, design, settings.analysis, about_people, groupings, numeric_fields)


def _possible_trials(
    design: Design, images: Sequence[Mapping[str, object]], repetitions: int
) -> dict[str, NDArray[Any]]:
    """Returns the columns of a table with a row for each image, trial condition and repetition.

    The column `stimulus` has the image's index, as text.
    """
    trial_factors = [factor for factor in design.factors if factor.of == "trial"]
    trial_conditions = [as_conditions(cell) for cell in cells_of(trial_factors)]
    rows = [
        {**image, **conditions, "stimulus": str(index)}
        for index, image in enumerate(images)
        for conditions in trial_conditions
    ]
    table = pd.DataFrame(rows)
    table = table.loc[table.index.repeat(repetitions)]
    return {name: table[name].to_numpy() for name in table}
