"""The marks that a withdrawal leaves. Each is a file that is named by a checksum, and that holds no personal data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pareidolab.experiment.browser.private_folder import PrivateFolder
from pareidolab.experiment.browser.recruitment.recruits import key_digest
from pareidolab.files import write_atomically
from pareidolab.provenance import digest
from pareidolab.sessions.withdrawn import MARKS_FOLDER, name_mark
from pareidolab.study import StudyFolder

EXPLANATION = "A participant has withdrawn. Keep this file, so that the server and an import do not bring them back.\n"


class Withdrawn(Exception):
    """The participant has withdrawn, so nothing of theirs may be written."""


def event_mark(event_id: str) -> str:
    """Returns the mark for a session whose key is not known. The browser gives each event a random ID."""
    return digest("event", event_id)


class Withdrawals:
    """The marks of a study. `marks` holds those that were there at the last call of `refresh`."""

    def __init__(self, study: StudyFolder) -> None:
        self._private = PrivateFolder(study.folder)
        # There are two copies, so that restoring either folder from an older backup undoes no withdrawal.
        self._folders = [self._private.location / "withdrawn", study.sessions / MARKS_FOLDER]
        self.marks: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        self.marks |= {path.name for folder in self._folders for path in folder.glob("*")}

    def has_name(self, participant: str) -> bool:
        return bool(self.marks) and name_mark(participant) in self.marks

    def has_key(self, key: str) -> bool:
        """Looks on the disk, because `withdraw` runs in another process."""
        return any((folder / key_digest(key)).exists() for folder in self._folders)

    @contextmanager
    def unless_withdrawn(self, key: str) -> Iterator[None]:
        """Guards a write to the session of this key. A withdrawal waits for the write, and no write follows it."""
        with self._private.locked(key_digest(key)):
            if self.has_key(key):
                raise Withdrawn
            yield

    def add(self, marks: Iterable[str]) -> None:
        for mark in marks:
            with self._private.locked(mark):
                for folder in self._folders:
                    write_atomically(folder / mark, EXPLANATION)
        self.refresh()
