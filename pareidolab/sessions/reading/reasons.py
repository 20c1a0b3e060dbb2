"""Why a row of a file is not one of its participant's trials."""

from collections.abc import Iterable

from pareidolab.formats.columns import Row

PILOT = "pilot"
PRACTICE = "practice"
NOT_SELECTED = "not selected by --only"
TORN = "last line cut short"
NO_PARTICIPANT = "no participant"
SUMMARY = "a row of totals or means"
COPY = "second copy of a session"
OTHER_SESSION = "another session was chosen"
ON_REQUEST = "named with --exclude"
NOT_THEIR_TRIALS = (ON_REQUEST, PILOT, PRACTICE, NOT_SELECTED, TORN, NO_PARTICIPANT, SUMMARY, COPY, OTHER_SESSION)


def exclude(rows: Iterable[Row], reason: str) -> None:
    """A row keeps the first reason that it is given."""
    for row in rows:
        row["excluded"] = row["excluded"] or reason
