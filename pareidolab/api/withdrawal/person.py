"""Works out whom a typed ID means, and which cells and files are theirs."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.experiment.browser.recruitment.lab_list import LabList, salvaged_entries
from pareidolab.experiment.browser.recruitment.recruits import Recruit
from pareidolab.experiment.browser.recruitment.registry import Recruitment
from pareidolab.sessions.names import id_key, label_key
from pareidolab.sessions.roster import roster_of
from pareidolab.sessions.session import Session
from pareidolab.study import StudyFolder

# It chooses the lab's participant, where a Prolific or SONA ID is spelled the same.
IN_THE_LAB = "lab:"


@dataclass(frozen=True)
class Person:
    """`recruit` is their entry in the recruitment record, and `other_sessions` are everyone else's sessions."""

    participant: str
    recruit: Recruit | None
    sessions: Sequence[Session]
    other_sessions: Sequence[Session]

    def __str__(self) -> str:
        return f"{self.participant} (recruited as {self.recruited_id})" if self.recruited_id else self.participant

    @property
    def recruited_id(self) -> str:
        return self.recruit.recruited_id if self.recruit else ""

    @cached_property
    def names(self) -> list[str]:
        """The IDs that stand for this person and for nobody else."""
        is_unique = self.recruited_id and id_key(self.recruited_id) not in self._other_ids
        return [*self.session_ids, self.recruited_id] if is_unique else self.session_ids

    @cached_property
    def session_ids(self) -> list[str]:
        """Their ID, followed by any that they had before it was corrected in their table."""
        former = {name for session in self.sessions for name in _former_ids(session, self._other_ids)}
        return [self.participant, *sorted(former)]

    @property
    def has_distinctive_names(self) -> bool:
        """False for an ID such as 7 or A, which a text or a table of numbers may contain by chance."""
        return all(len(name) >= (5 if name.isdigit() else 3) for name in self.names)

    def is_named_by(self, cell: str) -> bool:
        """Returns whether a cell holds their ID, even if a spreadsheet has turned 007 into 7."""
        if id_key(cell) in self._other_ids:
            return False
        # BIDS puts sub- before an ID, and results put the session after it.
        spellings = {cell, re.sub(r"^sub-| \(.*\)$", "", cell)}
        has_taken_part = bool(self.sessions or self.recruit)
        for name in self.names:
            has_namesake = label_key(name) in self._other_labels
            if id_key(name) in map(id_key, spellings) and (has_taken_part or not has_namesake):
                return True
            if has_taken_part and not has_namesake and label_key(name) and label_key(name) in map(label_key, spellings):
                return True
        return False

    def may_be_in(self, content: bytes) -> bool:
        """Says quickly whether a text file in any encoding could hold their ID. True may be a false alarm."""
        text = content.replace(b"\0", b"").lower()
        plain_parts = [max(re.findall("[a-z0-9_.@-]*", name.lower().lstrip("0")), key=len) for name in self.names]
        return any(part.encode() in text for part in plain_parts)

    def is_mentioned_in(self, text: str) -> bool:
        names = "|".join(re.escape(id_key(name)) for name in self.names)
        return bool(re.search(rf"(?<![\w.])({names})(?!\w|\.\d)", id_key(text)))

    @cached_property
    def files(self) -> set[Path]:
        """The tables that hold some of their sessions."""
        return _tables_of(self.sessions)

    @cached_property
    def files_of_others(self) -> set[Path]:
        return _tables_of(self.other_sessions)

    @cached_property
    def _other_ids(self) -> set[str]:
        return {id_key(session.participant) for session in self.other_sessions} - {id_key(self.participant)}

    @cached_property
    def _other_labels(self) -> set[str]:
        return set(map(label_key, self._other_ids))


def identify(study: StudyFolder, typed: str) -> Person:
    """Returns the person whom `typed` means. Nothing may be stored about them."""
    is_in_the_lab = typed.strip().lower().startswith(IN_THE_LAB)
    name = typed.strip()[len(IN_THE_LAB) :] if is_in_the_lab else typed.strip()
    if not name:
        raise UserError("Name the participant to withdraw, as in `pareidolab withdraw P07`.")
    sessions = roster_of([study.sessions, study.pilots], study.design).sessions
    recruits = _recruits(study)
    meant = _sessions_by_id([session for session in sessions if session.kind != "machine"])
    wanted = [name]
    if not is_in_the_lab:
        wanted += [
            recruit.participant
            for recruit in recruits
            if id_key(name) in (recruit.participant, id_key(recruit.recruited_id))
        ]
    candidates = {id_key(meant[key].participant): meant[key].participant for key in map(id_key, wanted) if key in meant}
    candidates |= {recruited: recruited for recruited in wanted[1:] if recruited not in meant}
    if len(candidates) > 1:
        online = {recruit.participant for recruit in recruits}
        choices = [who if who in online else IN_THE_LAB + who for who in candidates.values()]
        raise UserError(
            f"'{name}' is the ID of more than one participant, so nothing was removed. Run the command again with "
            f"one of these: {listing(choices)}."
        )
    if not candidates and any(id_key(session.participant) == id_key(name) for session in sessions):
        raise UserError(f"{name} is a model, not a participant. To remove it, delete its files in {study.sessions}.")
    participant = next(iter(candidates.values()), name)
    theirs = [
        session
        for session in sessions
        if id_key(session.participant) == id_key(participant) and session.kind != "machine"
    ]
    person = Person(participant, None, theirs, [session for session in sessions if session not in theirs])
    their_ids = set(map(id_key, person.session_ids))
    return replace(person, recruit=next((recruit for recruit in recruits if recruit.participant in their_ids), None))


def _sessions_by_id(sessions: Sequence[Session]) -> dict[str, Session]:
    """Returns each session under the key of its ID, and under that of any ID that it had before."""
    by_present_id = {id_key(session.participant): session for session in sessions}
    by_former_id = {id_key(name): session for session in sessions for name in _former_ids(session, by_present_id)}
    return by_former_id | by_present_id


def _former_ids(session: Session, taken: Container[str]) -> set[str]:
    """Returns the IDs in the session's sidecars that differ from its present ID, and that nobody else has taken."""
    recorded = {source.sidecar.participant for source in session.described_by if source.sidecar}
    return {name for name in recorded if id_key(name) != id_key(session.participant) and id_key(name) not in taken}


def _recruits(study: StudyFolder) -> list[Recruit]:
    """Returns the record, followed by anyone whom only the list names, as in a folder of release 0.2.0."""
    recruitment = Recruitment(study, lambda note: None)
    try:
        lab_list = LabList.read(recruitment.list_path)
        listed = list(filter(None, map(lab_list.complete_entry, lab_list.rows)))
    except UserError:
        listed = salvaged_entries(recruitment.list_path.read_bytes())
    recorded = recruitment.by_participant
    return [*recorded.values(), *(entry for entry in listed if entry.participant not in recorded)]


def _tables_of(sessions: Sequence[Session]) -> set[Path]:
    return {source.path for session in sessions for source in [*session.sources, *session.described_by]}
