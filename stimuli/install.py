"""Puts a finished stimulus set in place, unless that would change what a session has shown."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.files import patiently
from pareidolab.formats.manifest import Stimulus, read_manifest, write_manifest
from pareidolab.sessions.roster import roster_of
from pareidolab.sessions.session import Session
from pareidolab.settings.common import Section
from pareidolab.study import StudyFolder


@dataclass(frozen=True, repr=False)
class Built:
    stimuli: list[Stimulus]
    remarks: list[str]
    contact_sheet: Path

    def __repr__(self) -> str:
        return "\n".join(
            [*self.remarks, f"Wrote {plural(len(self.stimuli), 'image')}. See them in {self.contact_sheet}"]
        )

    def _repr_png_(self) -> bytes:
        return self.contact_sheet.read_bytes()


def install(study: StudyFolder, staging: Path, stimuli: Sequence[Stimulus], made_with: Section) -> None:
    """`made_with` is the [stimuli] section, which may have a new seed."""
    previous: list[Stimulus] = []
    # A damaged manifest must not block the command that repairs it.
    with suppress(UserError):
        previous = read_manifest(study.manifest)
    _refuse_changes_to_used(study, previous, stimuli)
    for old in {stimulus.file for stimulus in previous} - {stimulus.file for stimulus in stimuli}:
        patiently(partial((study.stimuli / old).unlink, missing_ok=True))
    for path in [path for path in staging.rglob("*") if path.is_file()]:
        target = study.stimuli / path.relative_to(staging)
        target.parent.mkdir(parents=True, exist_ok=True)
        patiently(partial(path.replace, target))
    settings = study.settings.model_copy(update={"stimuli": made_with})
    write_manifest(study.manifest, stimuli, settings.stimulus_record())
    if settings.stimuli.seed != study.settings.stimuli.seed:
        study.change({"stimuli": {"seed": settings.stimuli.seed}})


def _refuse_changes_to_used(study: StudyFolder, previous: Sequence[Stimulus], stimuli: Sequence[Stimulus]) -> None:
    hashes = {old.name: "" for old in previous} | {new.name: new.sha256 for new in stimuli}
    roster = roster_of([study.sessions, study.pilots], study.design)
    affected = [
        f"sessions/{'pilot/' * (session.home.parent.name == 'pilot')}{session.home.name}"
        for session in roster.sessions
        if any(hashes.get(name, sha256) != sha256 for name, sha256 in _stimuli_used(session))
    ]
    if roster.problems and any(hashes[old.name] != old.sha256 for old in previous):
        raise UserError(f"This would change stimuli, and one of the sessions cannot be read: {roster.problems[0]}")
    if affected:
        raise UserError(
            f"This would change or remove stimuli that were used in {listing(affected, 3)}.\n"
            "Restore the [stimuli] settings and seed, start a new study, or move trial runs out of sessions/."
        )


def _stimuli_used(session: Session) -> set[tuple[str, str]]:
    """The name and hash of each stimulus that it has shown or has scheduled."""
    trials = [*session.rows, *(session.sidecar.trial_order if session.sidecar else [])]
    return {(trial["stimulus"], trial["stimulus_sha256"].lower()) for trial in trials if trial["stimulus_sha256"]}
