"""What to do when one ID has several sessions. Only the user can know."""

from collections.abc import Sequence
from itertools import product

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.sessions.joining import difference, natural_order
from pareidolab.sessions.machines import file_label
from pareidolab.sessions.reading.reasons import OTHER_SESSION, exclude
from pareidolab.sessions.reading.values import label_key
from pareidolab.sessions.session import Session

ADVICE = (
    "If these are different people, give them different IDs in the participant column, or add --session separate.\n"
    "If they are a retest or two conditions, add --within session, or --within and that column's name.\n"
    "If one person came twice, choose with --session first, last or fullest, or by the session's label; "
    "--session join pools them. Or move a file out of the folder."
)
CHOICES_IN_WORDS = {
    "first": "Only the first session was used for",
    "last": "Only the last session was used for",
    "fullest": "Only the session with most trials was used for",
    "join": "Separate sessions were pooled on purpose for",
    "separate": "Sessions under one ID were taken as different people for",
}


def describe_clash(sessions: Sequence[Session]) -> str:
    reasons = (difference(part, other) for part, other in product(sessions[0].parts, sessions[1].parts))
    reason = next(filter(None, reasons), "their answers differ")
    described = listing([session.describe() for session in sessions], 4)
    return f"{sessions[0].participant} has {len(sessions)} sessions, since {reason}: {described}."


def describe_choice(choice: str, participants: Sequence[str]) -> str:
    return f"{CHOICES_IN_WORDS.get(choice, f'Only session {choice} was used for')}: {listing(participants, 20)}."


def is_label(choice: str | None) -> bool:
    return choice is not None and choice not in CHOICES_IN_WORDS


def choose(sessions: Sequence[Session], choice: str) -> list[Session]:
    """The sessions that stay. The others' trials are marked."""
    if is_label(choice):
        chosen = [session for session in sessions if label_key(session.label) == label_key(choice)]
    elif choice in ("join", "separate"):
        return _join(sessions) if choice == "join" else set_apart(sessions)
    else:
        chosen = [_by_rank(sessions, choice)]
    exclude([row for session in sessions if session not in chosen for row in session.rows], OTHER_SESSION)
    return chosen


def set_apart(sessions: Sequence[Session]) -> list[Session]:
    firsts = [session.parts[0] for session in sessions]
    for session, first in zip(sessions, firsts, strict=True):
        session.participant += f" ({file_label(first, firsts)})"
    return list(sessions)


def join_conditions(sessions: list[Session], within: Sequence[str]) -> list[Session]:
    """Sessions that each hold other levels of these factors are one person's data."""
    for session in sessions if "session" in within else ():
        for row in session.rows:
            row["session"] = label_key(row["session"] or session.label)
    cells = [{tuple(str(row[name]).casefold() for name in within) for row in session.rows} for session in sessions]
    are_apart = len(set().union(*cells)) == sum(map(len, cells))
    return _join(sessions) if within and len(sessions) > 1 and are_apart else sessions


def _join(sessions: Sequence[Session]) -> list[Session]:
    ordered = sorted(sessions, key=lambda session: (session.started, natural_order(session.label)))
    parts = [part for session in ordered for part in session.parts]
    if any(part.edited for part in parts):
        raise UserError(f"{describe_clash(sessions)} Joining them would count trials twice, so move one away.")
    return [Session.of_parts(sessions[0].participant, parts)]


def _by_rank(sessions: Sequence[Session], choice: str) -> Session:
    ranks: list[Sequence[Sequence[object]]] = [[[session.done] for session in sessions]]
    if choice != "fullest":
        labels = [label_key(session.label) for session in sessions]
        ranks = [[session.started for session in sessions], [[int(n)] if n.isdecimal() else [] for n in labels]]
    for rank in ranks:
        ordered = sorted(rank, key=tuple)
        best = ordered[0 if choice == "first" else -1]
        if all(rank) and ordered.count(best) == 1:
            return sessions[list(rank).index(best)]
    raise UserError(f"{describe_clash(sessions)} Nothing in them says which is the {choice}, so move one away.")
