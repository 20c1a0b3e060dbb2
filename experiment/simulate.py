"""Writes sessions of simulated people, in the format of real ones and marked as simulated."""

from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

import numpy as np

from pareidolab.experiment.paradigms import task_of
from pareidolab.experiment.roster import Entry, next_group, read_roster
from pareidolab.experiment.simulated_counts import CountingPeople
from pareidolab.experiment.task import seeded_by
from pareidolab.provenance import versions
from pareidolab.sessions import Sidecar, find_session, write_session
from pareidolab.study import Study

# Gives the paper's 6 women and 8 men among 14, crossed with the seed groups.
GENDER_CYCLE = ("female", "male", "male", "female", "male", "female", "male")


def simulate(
    study: Study, full_field: int = 14, half_field: int = 2, seed: int = 0, model: CountingPeople | None = None
) -> list[Path]:
    """Add simulated people to the study, under the next free IDs sim01, sim02, ..."""
    model = model or CountingPeople()
    task, stimuli = task_of(study.settings), study.current_stimuli()
    factors = {s.name: model.image_factors(1, seeded_by("image", s.sha256, seed))[0] for s in stimuli}
    fovs = ["full"] * full_field + ["half"] * half_field
    numbers = islice((n for n in count(1) if not find_session(study.sessions, f"sim{n:02d}")), len(fovs))
    peers = [entry for entry in read_roster(study.sessions) if entry.sidecar.observer_kind == "simulated"]
    paths = []
    for number, fov in zip(list(numbers), fovs, strict=True):
        participant = f"sim{number:02d}"
        rng = seeded_by("simulated", seed, participant)
        group = next_group(task.groups(), peers, fov)
        order = task.schedule(stimuli, group, False, rng)
        counts, rts = model.answers(
            np.array([trial["filter_width"] for trial in order]),
            np.array([factors[trial["stimulus"]] for trial in order]),
            rng,
        )
        sidecar = Sidecar(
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
            shared | trial | {"response": int(answer), "rt": round(float(rt), 4)}
            for trial, answer, rt in zip(order, counts, rts, strict=True)
        ]
        paths.append(study.sessions / f"{participant}.csv")
        write_session(paths[-1], task.columns, rows, sidecar)
        peers.append(Entry(paths[-1], sidecar, len(rows)))
    return paths
