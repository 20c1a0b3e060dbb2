"""Decides whether a participant starts, resumes or is refused, before any window opens."""

from dataclasses import dataclass
from pathlib import Path

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.experiment.recorder import Recorder
from pareidolab.experiment.roster import assign, read_roster
from pareidolab.experiment.task import Task, seeded_by
from pareidolab.geometry import SCREEN_SHARE
from pareidolab.provenance import versions
from pareidolab.sessions import Row, Sidecar, find_session, read_sidecar
from pareidolab.settings.reading import differences
from pareidolab.study import Study

# What a participant experiences. The other sections may change while a study runs.
FIXED_SECTIONS = {"paradigm", "stimuli", "session", "text", "display"}


@dataclass(frozen=True)
class Request:
    """What the experimenter asked for. None leaves the choice to the study, or to the first sitting."""

    participant: str
    gender: str | None = None
    fov: str | None = None
    seed_group: str | None = None
    pilot: bool = False

    def stated(self) -> Row:
        gender = " ".join(self.gender.lower().split()) if self.gender else None
        values = {"gender": gender, "fov": self.fov, "seed_group": self.seed_group}
        return {name: value for name, value in values.items() if value}

    def folder(self, study: Study) -> Path:
        return study.pilots if self.pilot else study.sessions


def enrol(study: Study, task: Task, request: Request) -> Recorder:
    existing = find_session(request.folder(study), request.participant)
    return _resume(study, task, request, existing) if existing else _start(study, task, request)


def _start(study: Study, task: Task, request: Request) -> Recorder:
    folder = request.folder(study)
    observer = {"gender": "", "fov": study.settings.display.fov} | request.stated()
    if observer["fov"] not in SCREEN_SHARE:
        raise UserError(f"The field of view is full or half, not '{observer['fov']}'.")
    groups = [g for g in task.groups() if request.seed_group in (None, g.get("seed_group"))]
    if not groups:
        raise UserError(f"This study has no seed group '{request.seed_group}'. See seed_groups in study.toml.")
    people = [entry for entry in read_roster(folder) if entry.sidecar.observer_kind == "human"]
    group = assign(task, groups, people, observer["fov"])
    rng = seeded_by("order", study.settings.stimuli.seed, request.participant, request.pilot)
    sidecar = Sidecar(
        paradigm=study.settings.paradigm,
        participant=request.participant,
        observer_kind="human",
        status="running",
        pilot=request.pilot,
        observer=observer | group | ({"pilot": True} if request.pilot else {}),
        settings=study.settings.model_dump(),
        versions=versions("psychopy", "psychopy-lib", "psychtoolbox", "pyglet", "numpy", "pillow"),
        trial_order=task.schedule(study.current_stimuli(), group, request.pilot, rng),
    )
    return Recorder(folder / f"{request.participant}.csv", _columns(task, request), sidecar)


def _resume(study: Study, task: Task, request: Request, path: Path) -> Recorder:
    sidecar = read_sidecar(path)
    if sidecar is None:
        raise UserError(f"{path} exists, but has no sidecar to resume from. Choose another participant ID.")
    if sidecar.status == "complete" or sidecar.observer_kind != "human":
        raise UserError(f"{sidecar.participant} has already finished ({path}). Choose another participant ID.")
    fixed = {name: value for name, value in sidecar.settings.items() if name in FIXED_SECTIONS}
    if changed := differences(fixed, study.settings.model_dump()):
        raise UserError(
            f"{sidecar.participant} cannot go on, because study.toml has changed: {listing(changed)}.\n"
            f"Undo that; the first sitting's settings are in {path.with_suffix('.json')}."
        )
    for name, value in request.stated().items():
        if sidecar.observer.get(name) != value:
            raise UserError(
                f"{sidecar.participant} began with {name} '{sidecar.observer.get(name)}', not '{value}'. "
                "Leave it out to go on, or choose another ID if this is someone else."
            )
    current = {stimulus.name: stimulus.sha256 for stimulus in study.current_stimuli()}
    replaced = {t["stimulus"] for t in sidecar.trial_order if current.get(t["stimulus"]) != t["stimulus_sha256"]}
    if replaced:
        raise UserError(
            f"{sidecar.participant} cannot go on, because stimuli have changed: {listing(sorted(replaced))}. "
            "Restore the stimuli folder."
        )
    return Recorder(path, _columns(task, request), sidecar)


def _columns(task: Task, request: Request) -> list[str]:
    # The mark keeps a pilot out of the analysis even when its file is moved.
    return [*task.columns, *(["pilot"] if request.pilot else [])]
