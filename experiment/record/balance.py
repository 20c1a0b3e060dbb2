"""Chooses the group of the next participant.

A participant is described by the columns that all their trials share, such as {"seed_group": "A", "fov": "full"}.
"""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain, cycle, islice

from pareidolab.design import Design
from pareidolab.experiment.plan import Planner
from pareidolab.formats.columns import Row
from pareidolab.formats.procedure import IMAGE_SUBSET
from pareidolab.formats.sessions import SessionFacts
from pareidolab.sessions.session import Session

# A lab session that has saved nothing for this long is no longer running.
LONGEST_PAUSE_MINUTES = 30


def holding_a_place(sessions: Iterable[Session]) -> list[Session]:
    """Returns the lab sessions that count towards a group: those that have an answer or are running now."""
    in_the_lab = [session for session in sessions if not session.is_online]
    return [
        session for session in in_the_lab if session.done or (session.sidecar and session.sidecar.status == "running")
    ]


def with_held_subset(session: Session) -> Row:
    """Returns a lab participant's columns. One who has stopped or crashed leaves their subset of images to the next."""
    has_stopped = session.sidecar is not None and session.sidecar.status == "aborted"
    has_left = not session.has_finished_a_session and (has_stopped or has_dropped_out(session, LONGEST_PAUSE_MINUTES))
    return session.observer | {IMAGE_SUBSET.name: ""} if has_left else session.observer


def last_active_s(session: Session) -> float:
    """Returns when the session's files last changed, in seconds since 1970."""
    files = [session.home, session.home.with_suffix(".json")]
    return max((path.stat().st_mtime for path in files if path.exists()), default=0)


def has_dropped_out(session: Session, hold_minutes: float) -> bool:
    """Returns whether an online participant has been inactive for `hold_minutes` without finishing a session."""
    return not session.has_finished_a_session and time.time() - last_active_s(session) > 60 * hold_minutes


def next_session_opens(sidecar: SessionFacts, gap_hours: float) -> datetime:
    """Returns the earliest time at which an online participant who is waiting may begin their next session."""
    ended = next(event["time"] for event in reversed(sidecar.events) if event["event"] == "completed")
    return datetime.fromisoformat(ended).astimezone() + timedelta(hours=gap_hours)


def is_in(person: Row, group: Row) -> bool:
    """Returns whether the participant has all the levels of this group, ignoring letter case."""
    return all(str(person.get(name, "")).casefold() == str(value).casefold() for name, value in group.items())


def characteristics_to_balance(design: Design, person: Row) -> Row:
    """Returns the participant's columns that are not assigned, but should still be balanced over the groups.

    These are the field of view, and any field with a list of choices, such as patient or control.
    """
    names = ["fov"] if design.has_one_fov else []
    names += [field.name for field in design.asked if field.levels]
    return {name: person[name] for name in names if name in person}


def next_group(groups: Sequence[Row], peers: Sequence[Row], characteristics: Row) -> Row:
    """Returns the group with the fewest members who have these characteristics.

    Ties go to the group with the fewest members overall, and then to the first group in the list.
    """
    names = list({*chain(*groups), *characteristics})
    # Many participants are alike in these columns, and are compared with each group only once.
    kinds = Counter(tuple([peer.get(name) for name in names]) for peer in peers)
    counted = [
        ({n: level for n, level in zip(names, kind, strict=True) if level is not None}, size)
        for kind, size in kinds.items()
    ]

    def crowding(group: Row) -> tuple[int, int]:
        members = [(peer, size) for peer, size in counted if is_in(peer, group)]
        alike = sum(size for member, size in members if is_in({"fov": "full"} | member, characteristics))
        return alike, sum(size for _, size in members)

    return min(groups, key=crowding)


def groups_in_turn(groups: Sequence[Row], participants: int) -> list[Row]:
    """Returns the groups that `next_group` gives to this many participants if they are alike and nobody drops out.

    It does not count the members of each group, so it is fast enough for the thousands of studies in `power`.
    """
    return list(islice(cycle(groups), participants))


def place_in_group(planner: Planner, groups: Sequence[Row], peers: Sequence[Row], characteristics: Row) -> Row:
    """Returns the next group, together with any further columns that the planner assigns to its new member."""
    group = next_group(groups, peers, characteristics)
    return group | planner.extra_duties(group, peers)
