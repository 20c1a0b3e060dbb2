"""Collects what a session has saved so far, so that it can go on in the lab or online."""

from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.formats.sessions import Sidecar, read_sidecar, sidecar_path
from pareidolab.sessions.session import Session


def whole_sidecar(session: Session) -> Sidecar:
    """Returns the session's latest sidecar, with its planned trials."""
    source = session.latest_description
    sidecar = read_sidecar(source.path) if source else None
    if sidecar is None:
        raise UserError(f"{sidecar_path(session.home)} is missing. Put it back, so that its participant can go on.")
    return sidecar


def answers_so_far(path: Path, session: Session | None, sidecar: Sidecar) -> list[Row]:
    """Returns the saved trials in order, from whichever files hold them, and however a spreadsheet has saved those."""
    rows = session.trials().records() if session and session.done else []
    advice = "Restore the file as the session left it."
    has_unread_rows = not rows and path.exists() and path.read_bytes().count(b"\n") > 1
    if has_unread_rows:
        raise UserError(f"{path} cannot be read as this session. {advice}")
    if len(rows) < sidecar.trials_saved:
        raise UserError(f"{path} has {len(rows)} trials, but the session had saved {sidecar.trials_saved}. {advice}")
    plan = [(trial["trial"], trial["stimulus"]) for trial in sidecar.trial_order]
    for index, row in enumerate(rows):
        if index >= len(plan) or (row["trial"], row.get("stimulus")) != plan[index]:
            raise UserError(f"{path}: trial {index + 1} is not the one that was planned. {advice}")
    return rows
