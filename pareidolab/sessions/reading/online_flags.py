"""Signs that a script, and not a person, produced an online session. They come from what the server itself saw."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np

from pareidolab.formats.sessions import SessionFacts
from pareidolab.sessions.session import Session

TOO_FAST = "faster than its own response times allow"
NO_IMAGES = "fetched no images"
# Events are dated to the second, and the clocks of two computers do not run exactly alike.
SPARE_S, SPARE_SHARE = 2, 0.02


def flags_by_participant(sessions: Iterable[Session]) -> dict[str, str]:
    """Returns the flags of each online participant who has any.

    Sessions of release 0.2.0, which have no digest of their key, keep the flags that they had.
    """
    found = {}
    for session in sessions:
        sidecar = session.sidecar
        if sidecar and sidecar.online and sidecar.online.key_digest and session.done and not session.pilot:
            flags = {TOO_FAST: _is_too_fast(session, sidecar), NO_IMAGES: sidecar.online.fetched_images is False}
            if any(flags.values()):
                found[session.participant] = "; ".join(flag for flag, is_raised in flags.items() if is_raised)
    return found


def _is_too_fast(session: Session, sidecar: SessionFacts) -> bool:
    """Says whether the answers reached the server sooner than the trials could have been shown.

    A session cannot begin before its plan was handed out. A lost connection can only make it seem longer.
    """
    numbers, times_s = (np.concatenate([part[name] for part in session.parts]) for name in ("trial", "rt"))
    start = None
    for event in sidecar.events:
        if event.get("event") in ("started", "opened"):
            start = event
        elif event.get("event") == "completed" and start:
            began, ended = (datetime.fromisoformat(each["time"]).timestamp() for each in (start, event))
            is_in_session = (numbers > start.get("trials_done", 0)) & (numbers <= event.get("trials_done", 0))
            if np.nansum(times_s[is_in_session]) > (ended - began) * (1 + SPARE_SHARE) + SPARE_S:
                return True
            start = None
    return False
