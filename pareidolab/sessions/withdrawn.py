"""Notices the trials of an online participant who has withdrawn, such as those in a workbook or a restored backup."""

from collections.abc import Sequence
from pathlib import Path

from pareidolab.console import listing
from pareidolab.provenance import digest
from pareidolab.sessions.names import id_key
from pareidolab.sessions.session import Session

MARKS_FOLDER = ".withdrawn"


def name_mark(participant: str) -> str:
    """Returns the name of the file that says that this participant has withdrawn."""
    return digest("participant", participant)


def problems_of_withdrawn(sessions: Sequence[Session]) -> list[str]:
    """Returns a message for each withdrawn participant whose trials are among these sessions."""
    folders = {source.folder for session in sessions for source in session.sources if source.folder}
    marks = {mark for folder in folders for mark in _marks_above(folder)}
    return [
        f"{session.participant} has withdrawn, but their trials are still in "
        f"{listing(source.name for source in session.sources)}. Delete their rows there."
        for session in sessions
        if marks and name_mark(id_key(session.participant)) in marks
    ]


def _marks_above(folder: Path) -> list[str]:
    return [
        path.name
        for above in (folder, *folder.parents)
        if above.name == "sessions"
        for path in (above / MARKS_FOLDER).glob("*")
    ]
