"""The sizes at which an online participant saw the images. They change if the window or the screen does."""

from collections.abc import Iterable

from pareidolab.console import listing
from pareidolab.formats.apparatus import Apparatus
from pareidolab.sessions.session import Session


def field_sizes_px(session: Session) -> list[set[int]]:
    """Returns the sides of a full-field image during the stored trials, as one set for each session of a participant.

    A size at which no trial was finished is left out.
    """
    sidecar = session.sidecar
    if sidecar is None or sidecar.apparatus is None:
        return []
    ends = [event.get("trials_done", 0) for event in sidecar.events if event.get("event") == "completed"]
    changes = [
        (event.get("trials_done", 0), Apparatus.model_validate(event["apparatus"]).field_px)
        for event in sidecar.events
        if event.get("apparatus")
    ]
    sizes: dict[int, set[int]] = {}
    for trial in (number for part in session.parts for number in part["trial"].tolist()):
        side_px = next((side for done, side in reversed(changes) if done < trial), sidecar.apparatus.field_px)
        sizes.setdefault(sum(end < trial for end in ends), set()).add(round(side_px))
    return list(sizes.values())


def resized_within_a_session(sessions: Iterable[Session]) -> dict[str, set[int]]:
    """Returns the sizes of each online participant whose images changed size within a session.

    Images with a size in degrees keep that size on any screen, so their pixels are not compared.
    """
    found = {}
    for session in sessions:
        apparatus = session.sidecar.apparatus if session.sidecar else None
        is_compared = session.is_online and not session.pilot and apparatus and not apparatus.asked_distance_cm
        if is_compared and (changed := [sizes for sizes in field_sizes_px(session) if len(sizes) > 1]):
            found[session.participant] = set().union(*changed)
    return found


def notes_on_resizing(sessions: Iterable[Session]) -> list[str]:
    """Returns a sentence that names the participants whose images changed size within a session, if there are any."""
    named = [
        f"{participant} ({min(sizes)} to {max(sizes)} device pixels)"
        for participant, sizes in resized_within_a_session(sessions).items()
    ]
    return [f"The size of the images changed within a session for {listing(named, 50)}."] if named else []
