"""Locks that keep two windows or stations apart. The system frees them when their process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pareidolab.errors import UserError
from pareidolab.sessions.names import id_key

# No participant ID starts with an underscore.
ENROLMENT, ONLINE = "_enrolment", "_online"
LONGEST_ENROLMENT_S = 60
FOR_EVERY_ACCOUNT = 0o666


def _lock(folder: Path, name: str) -> FileLock:
    (folder / ".locks").mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".locks" / f"{id_key(name)}.lock", mode=FOR_EVERY_ACCOUNT)


@contextmanager
def _holding(lock: FileLock, patience_s: float, refusal: str) -> Iterator[None]:
    try:
        held = lock.acquire(timeout=patience_s)
    except Timeout:
        raise UserError(refusal) from None
    with held:
        yield


@contextmanager
def exclusive(folder: Path, participant: str) -> Iterator[None]:
    # Waiting a moment lets `pareidolab status` finish its look.
    refusal = f"{participant} is being run right now, in another window. Use that one."
    with _holding(_lock(folder, participant), 0.5, refusal):
        yield


@contextmanager
def one_enrolment_at_a_time(folder: Path) -> Iterator[None]:
    refusal = "Another station is taking long to start its participant. Try again."
    with _holding(_lock(folder, ENROLMENT), LONGEST_ENROLMENT_S, refusal):
        yield


@contextmanager
def only_one_online(folder: Path) -> Iterator[None]:
    with _holding(_lock(folder, ONLINE), 0.5, "This study is being served or imported already. Stop that first."):
        yield


def is_being_run(folder: Path, participant: str) -> bool:
    try:
        with _lock(folder, participant).acquire(timeout=0):
            return False
    except OSError as error:
        # Nobody runs a session in a folder that cannot be written.
        return isinstance(error, Timeout)


def is_being_served(folder: Path) -> bool:
    return (folder / ".locks").is_dir() and is_being_run(folder, ONLINE)
