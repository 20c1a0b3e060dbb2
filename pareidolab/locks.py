"""File locks, which keep two processes from doing the same work. The system frees a lock when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pareidolab.errors import UserError

# In a lab, several accounts may use one study folder.
FOR_EVERY_ACCOUNT = 0o666
FOR_EVER = -1.0
POLL_EVERY_S = 0.01


class InUse(UserError):
    """Another process holds the lock."""


@contextmanager
def locked(path: Path, patience_s: float = FOR_EVER, refusal: str = "") -> Iterator[None]:
    """Holds the lock file at `path`. Raises `InUse`, with the refusal, if it is still taken after `patience_s`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path, mode=FOR_EVERY_ACCOUNT).acquire(timeout=patience_s, poll_interval=POLL_EVERY_S)
    except Timeout:
        raise InUse(refusal) from None
    with held:
        yield


def is_locked(path: Path) -> bool:
    try:
        with locked(path, patience_s=0):
            return False
    except InUse:
        return True
    except OSError:
        # No other process can be working in a folder that cannot be written.
        return False
