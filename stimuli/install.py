"""Puts a finished stimulus set in place, unless that would change what a session has shown."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.manifest import Stimulus, read_manifest, write_manifest
from pareidolab.sessions import stimuli_used
from pareidolab.study import Study


@contextmanager
def staging_folder(study: Study) -> Iterator[Path]:
    with TemporaryDirectory(prefix=".stimuli-", dir=study.folder) as folder:
        yield Path(folder)


def install(study: Study, staging: Path, stimuli: Sequence[Stimulus], settings: Mapping[str, object]) -> None:
    previous: list[Stimulus] = []
    # A damaged manifest must not block the command that repairs it.
    with suppress(UserError):
        previous = read_manifest(study.manifest)
    _refuse_changes_to_used(study, previous, stimuli)
    for old in {stimulus.file for stimulus in previous} - {stimulus.file for stimulus in stimuli}:
        (study.stimuli / old).unlink(missing_ok=True)
    for path in [path for path in staging.rglob("*") if path.is_file()]:
        target = study.stimuli / path.relative_to(staging)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    write_manifest(study.manifest, stimuli, settings)
    if settings["seed"] != study.settings.stimuli.seed:
        study.save_setting("stimuli", "seed", settings["seed"])


def _refuse_changes_to_used(study: Study, previous: Sequence[Stimulus], stimuli: Sequence[Stimulus]) -> None:
    hashes = {old.name: "" for old in previous} | {new.name: new.sha256 for new in stimuli}
    sessions = sorted([*study.sessions.glob("*.csv"), *study.pilots.glob("*.csv")])
    affected = [
        path.relative_to(study.folder).as_posix()
        for path in sessions
        if any(hashes.get(name, sha256) != sha256 for name, sha256 in stimuli_used(path).items())
    ]
    if affected:
        raise UserError(
            f"This would change or remove stimuli that were used in {listing(affected, 3)}.\n"
            "Restore the [stimuli] settings and seed, start a new study, or move trial runs out of sessions/."
        )
