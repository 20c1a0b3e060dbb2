"""Writes sessions of simulated people, in the format of real ones and marked as simulated."""

from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

from pareidolab.experiment.paradigms import task_of
from pareidolab.experiment.plan import seeded_by
from pareidolab.experiment.record.balance import assign
from pareidolab.experiment.simulated.counts import CountingPeople
from pareidolab.experiment.simulated.recognition import RecognisingPeople
from pareidolab.formats.sessions import Sidecar, find_session, write_session
from pareidolab.provenance import versions
from pareidolab.roster.judge import roster_of
from pareidolab.roster.reading.values import id_key
from pareidolab.study import Study

# Gives the paper's 6 women and 8 men among 14, crossed with the seed groups.
GENDER_CYCLE = ("female", "male", "male", "female", "male", "female", "male")


def simulate(
    study: Study,
    participants: int | None = None,
    half_field: int | None = None,
    seed: int = 0,
    model: CountingPeople | RecognisingPeople | None = None,
) -> list[Path]:
    """Add simulated people under the next free IDs sim01, sim02, ... By default, as many as the paper ran."""
    counting = study.settings.paradigm == "counting"
    model = model or (CountingPeople() if counting else RecognisingPeople())
    if half_field is None:
        half_field = 2 if counting and participants is None else 0
    if participants is None:
        participants = 14 if counting else 90
    task, stimuli = task_of(study.settings), study.current_stimuli()
    fovs = [study.settings.display.fov] * participants + ["half"] * half_field
    roster = roster_of([study.sessions], study.settings.paradigm)
    taken = {id_key(session.participant) for session in roster.sessions}
    free = (n for n in count(1) if f"sim{n:02d}" not in taken and not find_session(study.sessions, f"sim{n:02d}"))
    numbers = islice(free, len(fovs))
    peers = [session.observer for session in roster.of_kind("simulated")]
    paths = []
    for number, fov in zip(list(numbers), fovs, strict=True):
        participant = f"sim{number:02d}"
        rng = seeded_by("simulated", seed, participant)
        group = assign(task, task.groups(), peers, fov)
        order = task.schedule(stimuli, group, False, rng)
        sidecar = Sidecar(
            paradigm=study.settings.paradigm,
            participant=participant,
            observer_kind="simulated",
            status="complete",
            observer={"gender": GENDER_CYCLE[(number - 1) % len(GENDER_CYCLE)], "fov": fov} | group,
            settings=study.settings.model_dump(),
            model=asdict(model) | {"seed": seed},
            versions=versions("numpy"),
            trial_order=order,
        )
        shared = {"participant": participant, "observer_kind": "simulated", "interruptions": 0} | sidecar.observer
        rows = [
            shared | trial | answer for trial, answer in zip(order, model.rows(order, group, seed, rng), strict=True)
        ]
        paths.append(study.sessions / f"{participant}.csv")
        write_session(paths[-1], task.columns, rows, sidecar)
        peers.append(sidecar.observer)
    return paths
