"""Simulates a whole study in memory and prepares it for the real analysis. `power` repeats this many times.

The study's own planner arranges each participant's trials once. Every simulation then draws new participants and new
effects of the images.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pareidolab.analysis.reading.answers import Answers, prepare
from pareidolab.api.simulated_tracks import followed_rows, possible_rows
from pareidolab.design import Design, as_conditions, level_name
from pareidolab.experiment.planners.counterbalance import evenly_crossed
from pareidolab.experiment.planners.crossed import CrossedPlanner
from pareidolab.experiment.planners.quest import Track
from pareidolab.experiment.planners.tracks import track_of
from pareidolab.experiment.record.balance import groups_in_turn
from pareidolab.experiment.simulated.crossed import Seen, SimulatedPeople, Values
from pareidolab.experiment.simulated.insertions import FIELD_MEAN, FIELD_SD, ITEM_LOADING, drawn_traits
from pareidolab.experiment.simulated.player import answers_to_fields
from pareidolab.formats.columns import PICTURE, SEED_GROUP, Row
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.procedure import PHASE
from pareidolab.responses.pick import OTHER_STIMULUS
from pareidolab.settings.common import AnalysisSettings
from pareidolab.settings.crossed import CrossedSettings

# The column that names the groups of a planned comparison. No factor is allowed to have this name.
COHORT = "cell"
# The columns that a cohort's participants share, and the model that generates their answers.
Cohort = tuple[Row, SimulatedPeople]
Columns = dict[str, NDArray[Any]]


def stimuli_to_be_drawn(settings: CrossedSettings) -> list[Stimulus]:
    """Returns the images that `pareidolab stimuli` would generate, without their pixels."""
    family, counts, stimuli = settings.stimuli, settings.counts, []
    for group, cell in product(family.seed_groups, settings.design.stimulus_cells()):
        conditions = {SEED_GROUP.name: group} | as_conditions(cell)
        for index in range(1, sum(counts.images_in(phase, cell) for phase in counts.phases) + 1):
            name = family.name_of(cell, group, index)
            notes = {PICTURE.name: family.name_of(family.of_the_picture(cell), group, index)}
            minus = f"{name}_minus" if family.makes_pairs else ""
            stimuli.append(Stimulus(name, "", name, conditions, notes, minus))
            stimuli += [Stimulus(minus, "", minus, conditions, notes)] if minus else []
    return stimuli


@dataclass(frozen=True)
class Participant:
    """`about` has what was assigned to them. `trials` are the trials that will be analysed, in their order."""

    about: Row
    model: SimulatedPeople
    trials: pd.DataFrame

    @cached_property
    def columns(self) -> Columns:
        return {str(name): self.trials[name].to_numpy() for name in self.trials}


@dataclass(frozen=True)
class PlannedTrials:
    """All participants' trials, with what the analysis needs to know. It can be sent to another process.

    In an adaptive study, `trials` has every trial that could be shown, and `track` chooses among them.
    """

    trials: pd.DataFrame
    design: Design
    analysis: AnalysisSettings
    groupings: list[str]
    track: Track | None

    def with_answers(self, drawn: Columns) -> Answers:
        design, trials = self.design, self.trials.assign(**drawn)
        if design.adaptive and self.track:
            trials = followed_rows(trials, design.adaptive, self.track)
        scores = [field.name for field in design.asked if field.is_numeric]
        scores += [questionnaire.name for questionnaire in design.questionnaires]
        about_people = list(dict.fromkeys([*self.groupings, *(field.name for field in design.asked), *scores]))
        return prepare(trials, design, self.analysis, about_people, self.groupings, scores)


@dataclass(frozen=True)
class SimulatedStudy:
    """A study with `people_per_cohort` participants in each cohort, who are spread evenly over its other groups.

    With `own_images`, each cohort sees a separate set of images. `planning` draws the orders of the trials.
    """

    settings: CrossedSettings
    stimuli: Sequence[Stimulus]
    cohorts: Sequence[Cohort]
    people_per_cohort: int
    planning: np.random.Generator
    own_images: bool = False

    @cached_property
    def _images(self) -> pd.DataFrame:
        """The conditions and the picture of each image, by its name."""
        rows = [{**image.conditions, PICTURE.name: image.picture or image.name} for image in self.stimuli]
        return pd.DataFrame(rows, index=[image.name for image in self.stimuli])

    @cached_property
    def participants(self) -> list[Participant]:
        return [person for number in range(len(self.cohorts)) for person in self._planned_cohort(number)]

    def _planned_cohort(self, number: int) -> Iterator[Participant]:
        planner, (shared, model) = CrossedPlanner(self.settings), self.cohorts[number]
        fields = [field for field in planner.design.asked if field.levels and field.name not in shared]
        groups = evenly_crossed(
            [
                group
                for group in planner.groups()
                if all(group.get(name, level) == level for name, level in shared.items())
            ],
            *([{field.name: level_name(level)} for level in field.levels] for field in fields),
        )
        peers: list[Row] = []
        for index, group in enumerate(groups_in_turn(groups, self.people_per_cohort)):
            assigned = {name: level for name, level in group.items() if name not in [field.name for field in fields]}
            assigned |= planner.extra_duties(assigned, peers)
            peers.append(assigned)
            trials = self._planned_trials(planner, assigned)
            about = {"participant": f"{number}-{index}"} | group | shared
            if self.own_images:
                about[SEED_GROUP.name] = f"{number}/{about[SEED_GROUP.name]}"
            image_set = number * len(self.stimuli) if self.own_images else 0
            for name in trials.columns.intersection(["stimulus", OTHER_STIMULUS.name]):
                trials[f"{name} number"] = self._images.index.get_indexer(trials[name]) + image_set
                trials[name] = f"{number}/" + trials[name] if self.own_images else trials[name]
            yield Participant(about, model, trials.assign(**about))

    def _planned_trials(self, planner: CrossedPlanner, group: Row) -> pd.DataFrame:
        design = planner.design
        left_out = [phase.name for phase in design.phases if not phase.is_analysed]
        rows = [
            row
            for row in planner.schedule(self.stimuli, group, False, self.planning)
            if design.is_ordinary(row) and row.get(PHASE.name) not in left_out
        ]
        if design.adaptive:
            rows = possible_rows(rows, self.settings, self.stimuli, group, self.planning)
        trials = pd.DataFrame(rows)
        trials[PICTURE.name] = self._images[PICTURE.name].reindex(trials["stimulus"]).to_numpy()
        trials = trials.drop(columns=trials.filter(like="sha256").columns)
        # The picture of the image beside a face or a plus image has no effect of its own.
        is_sampled = design.response.kind_of_pairs == "sampled"
        return trials if is_sampled else trials.drop(columns=OTHER_STIMULUS.name, errors="ignore")

    @cached_property
    def planned(self) -> PlannedTrials:
        design = self.settings.design
        trials = pd.concat([person.trials for person in self.participants], ignore_index=True)
        trials = trials.assign(observer_kind="simulated", stimulus_sha256="", excluded="", file="", line=0)
        trials = trials.assign(interruptions=0, **({} if design.varies("fov") else {"fov": "full"}))
        between = [
            factor.name for factor in (*design.factors, *design.asked) if factor.role == "between" and factor.levels
        ]
        groupings = list(dict.fromkeys([*self.cohorts[0][0], *between]))
        track = track_of(self.settings) if design.adaptive else None
        return PlannedTrials(trials, design, self.settings.analysis, groupings, track)

    def draw(self, rng: np.random.Generator, matches: Values | None = None) -> Columns:
        """Returns the answers and scores of newly drawn participants, for each of the `planned` trials.

        `matches` says how well each of the stimuli matches the participants' template. By default, that is random.
        """
        images = self._drawn_images(rng, matches)
        drawn = [self._session(person, images, rng) for person in self.participants]
        return {name: np.concatenate([each[name] for each in drawn]) for name in drawn[0]}

    def answers(self, rng: np.random.Generator, matches: Values | None = None) -> Answers:
        """Returns the answers of newly drawn participants, ready for the analysis. It writes no files."""
        # The images are drawn before the trials are planned, as in a study that is tested in another process.
        drawn = self.draw(rng, matches)
        return self.planned.with_answers(drawn)

    def _drawn_images(self, rng: np.random.Generator, matches: Values | None) -> Seen:
        """Returns the effects of every image, in every set. The versions of a picture share its effects."""
        model, sets = self.cohorts[0][1], len(self.cohorts) if self.own_images else 1
        of_one_set, pictures = pd.factorize(self._images[PICTURE.name])
        picture, count = np.add.outer(len(pictures) * np.arange(sets), of_one_set).ravel(), sets * len(pictures)
        if matches is None and self.settings.design.response.is_binary:
            matches = rng.normal(size=len(picture))
        conditions = {
            factor.name: np.tile(self._images[factor.name], sets) for factor in self.settings.design.stimulus_factors
        }
        return Seen(
            conditions, model.image_factors(count, rng)[picture], matches, model.picture_strengths(count, rng)[picture]
        )

    def _session(self, person: Participant, images: Seen, rng: np.random.Generator) -> Columns:
        """Returns the columns that are drawn anew for a participant: their answers and their scores."""
        design, length = self.settings.design, len(person.trials)
        fields, traits = answers_to_fields(design, rng), drawn_traits(design, rng)
        levels = person.columns | {name: np.full(length, value) for name, value in (fields | traits).items()}

        def seen_of(column: str) -> Seen:
            shown = levels[f"{column} number"]
            matches = None if images.matches is None else images.matches[shown]
            conditions = {name: of_images[shown] for name, of_images in images.levels.items()}
            return Seen(levels | conditions, images.images[shown], matches, np.asarray(images.picture_strengths)[shown])

        seen = seen_of("stimulus")
        if design.response.kind_of_pairs == "sampled":
            seen = replace(seen, other=seen_of(OTHER_STIMULUS.name))
        elif design.response.shows_pairs and seen.matches is not None:
            seen = replace(seen, matches=seen.matches * rng.normal(1, person.model.participant_variation))
        responses, rts, _ = person.model.draw(design, design.response, seen, rng, rng)
        for questionnaire in design.questionnaires:
            fields[questionnaire.name] = str(_measured(traits[questionnaire.name], len(questionnaire.is_reversed), rng))
        return {"response": responses, "rt": rts} | {name: np.full(length, value) for name, value in fields.items()}


def _measured(trait: float, items: int, rng: np.random.Generator) -> float:
    """Returns a questionnaire's score in SDs of an item. The more items it has, the closer it follows the trait."""
    error = rng.normal(0, math.sqrt((1 - ITEM_LOADING**2) / items))
    return ITEM_LOADING * (trait - FIELD_MEAN) / FIELD_SD + error
