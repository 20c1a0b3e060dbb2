"""Building a folder aside, so that it appears whole or not at all."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.files import patiently
from pareidolab.locks import InUse, locked

SCRATCH_PREFIX = ".staging-"
# Release 0.1.0 staged stimuli under the second name.
SCRATCH_PATTERNS = (SCRATCH_PREFIX + "?" * 12, ".stimuli-" + "?" * 8)
# What file managers put in a folder that a user has only looked at.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
SPARE_BYTES = 100_000_000


def require_empty(folder: Path, advice: str) -> None:
    if folder.exists() and any(path.name not in LITTER for path in folder.iterdir()):
        raise UserError(f"{folder} is not empty. {advice}")


def require_room(folder: Path, needed_bytes: float, what: str, advice: str) -> None:
    """Raises an error before a long job that would fill the drive."""
    existing = next(path for path in [folder.resolve(), *folder.resolve().parents] if path.exists())
    free_bytes = shutil.disk_usage(existing).free
    if needed_bytes + SPARE_BYTES > free_bytes:
        raise UserError(
            f"{what} would need about {(needed_bytes + SPARE_BYTES) / 1e9:,.1f} GB, and the drive of {folder} has "
            f"{free_bytes / 1e9:,.1f} GB free. {advice}"
        )


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Makes a hidden folder, and removes it afterwards. If this job is killed, the next job here removes it."""
    parent.mkdir(parents=True, exist_ok=True)
    for abandoned in [path for pattern in SCRATCH_PATTERNS for path in parent.glob(pattern)]:
        # A lock that cannot be had belongs to a job that is still running.
        with suppress(InUse, OSError), _owning(abandoned):
            pass
    folder = parent / f"{SCRATCH_PREFIX}{uuid.uuid4().hex[:12]}"
    with _owning(folder):
        # Not a temporary folder: on Windows that admits only its owner, and so would the files moved out of it.
        folder.mkdir()
        yield folder


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    lock_file = folder.with_name(f"{folder.name}.lock")
    with ExitStack() as held:
        held.enter_context(locked(lock_file, patience_s=0))
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            # Windows cannot delete a lock file that is still held.
            held.close()
            with suppress(OSError):
                lock_file.unlink()


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yields a path to build a folder at. Once it is complete, it takes the place of the missing or empty `folder`."""
    with scratch_folder(folder.parent) as scratch:
        staged = scratch / "staged"
        yield staged
        if folder.exists():
            for name in LITTER:
                (folder / name).unlink(missing_ok=True)
            folder.rmdir()
        patiently(lambda: staged.rename(folder))


def shared_folder(paths: Iterable[Path]) -> Path:
    """Returns the deepest folder that holds all these files. For files on different drives, that is an empty path."""
    levels = zip(*(path.resolve().parent.parts for path in paths), strict=False)
    return Path(*(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)))
