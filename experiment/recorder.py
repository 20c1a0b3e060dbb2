"""Keeps a running session on disk: every row is synced before the next trial, and any stop can be resumed."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from pareidolab.errors import UserError
from pareidolab.files import write_atomically
from pareidolab.provenance import now
from pareidolab.sessions import Row, Sidecar
from pareidolab.tables import format_rows


def _lock(folder: Path, participant: str) -> FileLock:
    # The system frees the lock when its process dies, so a kill leaves nothing stale.
    (folder / ".locks").mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".locks" / f"{participant.casefold()}.lock")


@contextmanager
def exclusive(folder: Path, participant: str) -> Iterator[None]:
    try:
        # Waiting a moment lets `pareidolab status` finish its look.
        held = _lock(folder, participant).acquire(timeout=0.5)
    except Timeout:
        raise UserError(f"{participant} is being run right now, in another window. Use that one.") from None
    with held:
        yield


def is_being_run(folder: Path, participant: str) -> bool:
    try:
        with _lock(folder, participant).acquire(timeout=0):
            return False
    except Timeout:
        return True


def split_torn_line(path: Path) -> tuple[bytes, bytes]:
    """A session file's whole lines, and what a crash left of a last one."""
    content = path.read_bytes() if path.exists() else b""
    end = content.rfind(b"\n") + 1
    return content[:end], content[end:]


class Recorder:
    """Nothing is written until `begin`, so a session that cannot start uses up no ID."""

    def __init__(self, path: Path, columns: Sequence[str], sidecar: Sidecar) -> None:
        self.path = path
        self.columns = columns
        self.sidecar = sidecar
        self.resumed = bool(sidecar.events)
        self.total = len(sidecar.trial_order)
        self.done = self._count_saved_trials()

    def begin(self, **details: object) -> None:
        whole, torn = split_torn_line(self.path)
        if torn:
            self.log("torn_line_removed", text=torn.decode(errors="replace"))
        if self.resumed:
            self.log("resumed", previous_status=self.sidecar.status, status="running", **details)
        else:
            self.log("started", status="running", **details)
        if torn or not whole:
            write_atomically(self.path, whole or format_rows([self.columns]))

    def save_trial(self, answer: Row) -> None:
        row = self._planned_row(self.done) | answer
        line = format_rows([[row.get(name) for name in self.columns]]).encode()
        try:
            with self.path.open("r+b") as file:
                file.seek(0, os.SEEK_END)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise UserError(
                f"Trial {self.done + 1} could not be saved to {self.path} ({error.strerror}), so the session "
                f"stopped there.\nEarlier trials are safe. Free some disk space or close the file in other "
                f"programs, then start {self.sidecar.participant} again to go on."
            ) from None
        self.done += 1

    def log(
        self, event: str, status: Literal["running", "complete", "aborted"] | None = None, **details: object
    ) -> None:
        self.sidecar.events.append({"event": event, "time": now(), "trials_done": self.done, **details})
        self.sidecar.status = status or self.sidecar.status
        self.sidecar.write(self.path)

    def abort(self, reason: str) -> None:
        # A full disk that stopped the session must not hide its own message.
        with suppress(OSError):
            self.log("stopped", status="aborted", reason=reason)

    def _planned_row(self, index: int) -> Row:
        who = {"participant": self.sidecar.participant, "observer_kind": self.sidecar.observer_kind}
        return who | self.sidecar.observer | self.sidecar.trial_order[index]

    def _count_saved_trials(self) -> int:
        lines = split_torn_line(self.path)[0].decode("utf-8-sig", errors="replace").splitlines()
        reader = csv.DictReader(lines)
        rows = list(reader)
        mend = "Restore the file as the session left it; a spreadsheet program changes it on saving."
        if lines and reader.fieldnames != list(self.columns):
            raise UserError(f"{self.path} cannot be resumed, because its header has been changed. {mend}")
        if len(rows) < max((event["trials_done"] for event in self.sidecar.events), default=0):
            raise UserError(f"{self.path} has fewer trials than the session had saved. {mend}")
        for index, row in enumerate(rows):
            planned = self._planned_row(index) if index < self.total else {}
            if any(row[name] != str(planned.get(name)) for name in ("participant", "trial", "stimulus")):
                raise UserError(f"{self.path}: trial {index + 1} is not the one that was planned. {mend}")
        return len(rows)
