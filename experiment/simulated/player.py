"""Runs simulated participants. Their sessions have the same format as real sessions, and are marked as simulated."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, fields
from functools import partial
from itertools import count, islice, repeat
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from pareidolab.console import listing
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.experiment.plan import Trial, planner_of
from pareidolab.experiment.planners.counterbalance import evenly_crossed
from pareidolab.experiment.record.balance import next_group
from pareidolab.experiment.record.starting import assign, start_session, with_defaults
from pareidolab.experiment.simulated.insertions import FIELD_MEAN, FIELD_SD, drawn_traits
from pareidolab.experiment.simulated.setting import Setting
from pareidolab.experiment.simulated.template_matching import TemplateMatcher
from pareidolab.formats.columns import Row
from pareidolab.formats.manifest import images_sha256
from pareidolab.formats.sessions import find_session
from pareidolab.loading import load_ours
from pareidolab.provenance import versions
from pareidolab.seeds import seeded_by
from pareidolab.sessions.names import id_key
from pareidolab.sessions.roster import roster_of
from pareidolab.study import StudyFolder
from pareidolab.work.progress import progress

# Gives the paper's 6 women and 8 men among 14, crossed with the seed groups.
GENDER_CYCLE = ("female", "male", "male", "female", "male", "female", "male")


class People(Protocol):
    """A model that generates participants' answers. It is a dataclass, whose fields are the model's parameters."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def usual_numbers(self, design: Design, groups: int) -> tuple[int, int]:
        """Returns the default numbers of participants at the study's field of view and at half field.

        For a published design, they are the numbers in the paper.
        """

    def answers_to(self, trials: Sequence[Trial], setting: Setting) -> list[Row]:
        """Returns one participant's answers to these trials. An adaptive plan makes one call for each trial."""


def people_of(study: StudyFolder, parameters: Mapping[str, object]) -> People:
    """Returns the paradigm's model of participants. A parameter that is None keeps its default."""
    model = load_ours(study.paradigm.simulated_people)
    given = {name: value for name, value in parameters.items() if value is not None}
    known = [field.name for field in fields(model)]
    if unknown := given.keys() - known:
        raise UserError(
            f"This study's simulated participants have no {listing(unknown)}. They have: {', '.join(known)}."
        )
    people: People = model(**given)
    return people


def answers_to_fields(design: Design, rng: np.random.Generator) -> Row:
    """Returns simulated answers to the fields without a list of choices: a random number, or an empty text."""
    answers = {}
    for field in design.asked:
        if not field.levels:
            answers[field.name] = str(round(rng.normal(FIELD_MEAN, FIELD_SD))) if field.is_numeric else ""
    return answers


def _is_free(participant: str, taken: Container[str], study: StudyFolder) -> bool:
    return participant not in taken and not find_session(study.sessions, participant)


def simulate(
    study: StudyFolder,
    participants: int | None = None,
    half_field: int | None = None,
    seed: int = 0,
    model: People | None = None,
) -> list[Path]:
    """Adds simulated participants under the next free IDs (sim01, sim02, ...), and returns their tables' paths.

    By default there are as many as in the paper.
    """
    people = model or people_of(study, {})
    design, planner, stimuli = study.design, planner_of(study.settings), study.current_stimuli()
    if half_field and not design.has_one_fov:
        raise UserError(
            "study.toml sets the size of each image, so no participant can see it at half size. Remove --half-field."
        )
    choices = [[{field.name: level} for level in field.levels] for field in design.asked if field.levels]
    kinds = evenly_crossed(*choices)
    usual_full, usual_half = people.usual_numbers(design, len(planner.groups()) * len(kinds))
    by_name = {stimulus.name: stimulus for stimulus in stimuli}
    faces = {stimulus.name: stimulus.face_box for stimulus in stimuli}
    matcher = TemplateMatcher(lambda name: by_name[name].read(study.stimuli), faces)
    conditions = {name: stimulus.conditions for name, stimulus in by_name.items()}
    if half_field is None:
        half_field = usual_half if participants is None else 0
    if participants is None:
        participants = usual_full
    fovs = [study.settings.display.fov] * participants + ["half"] * half_field
    roster = roster_of([study.sessions], design)
    taken = {id_key(session.participant) for session in roster.sessions}
    free_numbers = (number for number in count(1) if _is_free(f"sim{number:02d}", taken, study))
    peers = [session.observer for session in roster.of_kind("simulated")]
    paths, checksum, software = [], images_sha256(stimuli), versions("numpy")
    numbers = list(islice(free_numbers, len(fovs)))
    for number, fov in progress(zip(numbers, fovs, strict=True), "Simulating participants", len(fovs)):
        participant = f"sim{number:02d}"
        rng = seeded_by("simulated", seed, participant)
        stated = {"gender": GENDER_CYCLE[(number - 1) % len(GENDER_CYCLE)]}
        if design.has_one_fov:
            stated["fov"] = fov
        stated |= answers_to_fields(design, rng) | next_group(kinds, peers, {})
        assignment = assign(planner, stimuli, with_defaults(study.settings, stated), peers, rng)
        recorder = start_session(
            study.sessions / f"{participant}.csv",
            participant,
            study.settings,
            assignment,
            images_sha256=checksum,
            versions=software,
            observer_kind="simulated",
            model=asdict(people) | {"seed": seed},
        )
        plan = planner.plan(assignment.trial_order, participant, stimuli)
        personal_rng = partial(seeded_by, "personal", seed, participant) if plan.adapt else repeat(rng).__next__
        traits = drawn_traits(design, rng)
        setting = Setting(design, assignment.observer, traits, conditions, matcher, seed, rng, personal_rng)
        while trials := plan.next_trials(recorder.answers):
            recorder.take_simulated(trials, people.answers_to(trials, setting))
        recorder.save_simulated()
        paths.append(recorder.path)
        peers.append(assignment.observer)
    return paths
