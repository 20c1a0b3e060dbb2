"""Gives people their places in a served study, and finds each one's session by their key."""

import hmac
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pareidolab.errors import UserError
from pareidolab.experiment.browser.completion import end_texts, require_no_early_code
from pareidolab.experiment.browser.private import digest
from pareidolab.experiment.browser.records import Joining, Record, Refusal
from pareidolab.experiment.browser.recruitment.record import RECRUITED_ID
from pareidolab.experiment.browser.recruitment.registry import Tell
from pareidolab.experiment.browser.recruitment.withdrawals import name_mark
from pareidolab.experiment.browser.script import Json, welcome_of
from pareidolab.experiment.browser.session import OnlineSession
from pareidolab.experiment.browser.store import Newcomer, SessionStore, described
from pareidolab.experiment.plan import planner_of
from pareidolab.experiment.record.balance import alike_in, last_active_s, place_in_group
from pareidolab.experiment.record.changes import ChangesNotAccepted, changes_since_last
from pareidolab.formats.columns import Row
from pareidolab.formats.manifest import images_sha256
from pareidolab.formats.sessions import OnlineRecord
from pareidolab.sessions.experience import ONLINE
from pareidolab.sessions.reading.sources import MAX_FILES
from pareidolab.sessions.roster import roster_of
from pareidolab.study import StudyFolder

# With drop-outs, and with room for the lab's own sessions within what `analyze` reads.
MOST_SESSIONS = MAX_FILES * 4 // 5
IN_MEMORY_FOR_S = 15 * 60


@dataclass
class Place:
    """It is kept for good once a session has been finished."""

    observer: Row
    active_s: float
    is_kept: bool = False


class Desk:
    """Calls for one key, and all calls of `join`, must come one at a time."""

    def __init__(self, study: StudyFolder, accept_changes: bool = False, tell: Tell = print) -> None:
        require_no_early_code(study.settings)
        self.settings, self.stimuli = study.settings, study.current_stimuli()
        self.planner, self.images_sha256 = planner_of(self.settings), images_sha256(self.stimuli)
        # A design that cannot be run is refused now, and not when its first participant comes.
        first = place_in_group(self.planner, self.planner.groups(), [], {})
        self.planner.schedule(self.stimuli, first, False, np.random.default_rng(0))
        roster = roster_of([study.sessions], study.design)
        people = roster.of_kind("human")
        self.changes = changes_since_last(study, people, [ONLINE], self.stimuli)
        if self.changes and not accept_changes:
            raise ChangesNotAccepted(self.changes)
        pilots = roster_of([study.pilots], study.design).sessions
        self.store = SessionStore(study, self.stimuli, [*roster.sessions, *pilots], tell)
        self.recruitment, self.withdrawals = self.store.recruitment, self.store.withdrawals
        self._marks_heeded: set[str] = set()
        self.settings_name = self.store.private.keep_settings()
        images = self.store.images(self.settings)
        images.add_stimuli(self.stimuli, study.stimuli)
        self.image_px = images.longest_side(self.stimuli)
        self.preview_code = digest(self.store.private.secret, "preview")
        self._welcome = welcome_of(self.settings, self.image_px, digest(self.store.private.secret, "study"))
        self._open: dict[str, tuple[OnlineSession, float]] = {}
        self._places = {
            person.participant: Place(person.observer, last_active_s(person), person.has_finished_a_session)
            for person in people
            if person.is_online
        }

    def welcome(self) -> Json:
        self._forget_the_withdrawn()
        return self._welcome | {"isFull": self._is_full()}

    def knows(self, key: str) -> bool:
        return self.store.knows(key)

    def record_again(self, key: str, recruited_id: str) -> None:
        """Records a returning participant whom a restored online/ lacks. Their page says which ID they came with."""
        if key in self.recruitment.by_key:
            return
        is_usable = RECRUITED_ID.fullmatch(recruited_id) and not self.recruitment.has_id(recruited_id)
        with self.withdrawals.unless_withdrawn(key):
            self.store.recruit_with(key, recruited_id if is_usable else "")
        self.recruitment.update_list_if_possible()

    def join(self, key: str, joining: Joining) -> None:
        """Asking again, because the reply was lost, changes nothing."""
        if self.knows(key):
            self.record_again(key, joining.id)
            return
        with self.withdrawals.unless_withdrawn(key):
            self._start(key, joining)
        self.recruitment.update_list_if_possible()

    def _start(self, key: str, joining: Joining) -> None:
        self._forget_the_withdrawn()
        is_preview = bool(joining.preview)
        self._require_admission(joining)
        try:
            observer = described(self.settings, joining.fields)
        except UserError as error:
            raise Refusal("invalid", str(error)) from None
        peers = [place.observer for place in self._held_places()]
        group = place_in_group(self.planner, self.planner.groups(), peers, alike_in(self.settings.design, observer))
        # Unseeded, so that nobody can work out their own plan from the study's seed.
        schedule = self.planner.schedule(self.stimuli, group, is_preview, np.random.default_rng())
        online = OnlineRecord(settings=self.settings_name, salt=secrets.token_hex(16))
        recruited_id = "" if is_preview else joining.id
        session = self.store.start(
            Newcomer(key, recruited_id, observer | group, schedule, online, self.images_sha256, is_preview),
            self.changes,
        )
        self._keep(key, session)

    def standing(self, key: str) -> Json:
        """How far this person is, with what is left to play or else what they have earned."""
        with self._session(key) as session:
            done = session.recorder.done
        if not session.is_over_for_now:
            return {"done": done, "script": session.scripter.script(done, self.image_px)}
        is_preview = session.sidecar.pilot
        earned = {} if is_preview else self.settings.online.completion(self.recruitment.by_key[key].recruited_id)
        end = {
            "text": end_texts(self.settings, is_preview),
            "isLast": done == session.recorder.total,
            "isPreview": is_preview,
        }
        return {"done": done, "end": earned | end}

    def save(self, key: str, records: Sequence[Record]) -> int:
        with self._session(key) as session:
            session.take(records)
        return session.recorder.done

    def image(self, key: str, name: str) -> Path:
        with self._session(key) as session:
            if not session.scripter.files and not session.is_over_for_now:
                session.scripter.script(session.recorder.done, self.image_px)
        if name not in session.scripter.files:
            raise Refusal("not_found")
        return session.scripter.files[name]

    def _require_admission(self, joining: Joining) -> None:
        if len(self.recruitment.by_key) >= MOST_SESSIONS:
            raise Refusal("full")
        if joining.preview:
            if not hmac.compare_digest(joining.preview.encode(), self.preview_code.encode()):
                raise Refusal("no_id")
        elif (joining.id or self.settings.online.needs_id) and not RECRUITED_ID.fullmatch(joining.id):
            raise Refusal("no_id")
        elif self.recruitment.has_id(joining.id):
            raise Refusal("other_browser")
        elif self._is_full():
            raise Refusal("full")

    def _held_places(self) -> list[Place]:
        since_s = time.time() - 60 * self.settings.online.hold_minutes
        return [place for place in list(self._places.values()) if place.is_kept or place.active_s > since_s]

    def _is_full(self) -> bool:
        return len(self._held_places()) >= self.settings.online.max_participants

    @contextmanager
    def _session(self, key: str) -> Iterator[OnlineSession]:
        with self.withdrawals.unless_withdrawn(key):
            session, _ = self._open.get(key) or (self.store.reopen(self.recruitment.by_key[key]), 0)
            try:
                yield session
            finally:
                self._keep(key, session)

    def _keep(self, key: str, session: OnlineSession) -> None:
        now_s, sidecar = time.time(), session.sidecar
        self._open[key] = session, now_s
        if not sidecar.pilot:
            self._places[sidecar.participant] = Place(sidecar.observer, now_s, sidecar.has_finished_a_session)

    def _forget_the_withdrawn(self) -> None:
        """Frees the places of those whom `withdraw` has removed since the last call."""
        self.withdrawals.refresh()
        marks = self.withdrawals.marks.copy()
        if marks != self._marks_heeded:
            for participant in list(self._places):
                if name_mark(participant) in marks:
                    self._places.pop(participant, None)
            self._marks_heeded = marks

    def tidy(self) -> None:
        """Catches up with the lab's changes to the list, and forgets idle sessions, which are whole on the disk."""
        self.recruitment.update_list_if_possible()
        for key, (session, used_s) in list(self._open.items()):
            if time.time() - used_s > IN_MEMORY_FOR_S or session.is_over_for_now:
                self._open.pop(key, None)
