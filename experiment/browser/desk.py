"""Gives people their places in a served study, and finds each one's session by their key."""

import hmac
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pareidolab.errors import UserError
from pareidolab.experiment.browser.private import digest
from pareidolab.experiment.browser.records import Joining, Record, Refusal
from pareidolab.experiment.browser.recruitment import RECRUITED_ID
from pareidolab.experiment.browser.script import Json, welcome_of
from pareidolab.experiment.browser.session import OnlineSession
from pareidolab.experiment.browser.store import Newcomer, SessionStore, described
from pareidolab.experiment.plan import planner_of
from pareidolab.experiment.record.balance import alike_in, last_active_s, place_in_group
from pareidolab.experiment.record.enrol import ChangesNotAccepted, changes_since_last
from pareidolab.formats.columns import Row
from pareidolab.formats.sessions import OnlineRecord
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

    def __init__(self, study: StudyFolder, accept_changes: bool = False) -> None:
        self.settings, self.stimuli = study.settings, study.current_stimuli()
        self.planner = planner_of(self.settings)
        # A design that cannot be run is refused now, and not when its first participant comes.
        first = place_in_group(self.planner, self.planner.groups(), [], {})
        self.planner.schedule(self.stimuli, first, False, np.random.default_rng(0))
        people = roster_of([study.sessions], study.design).of_kind("human")
        self.changes = changes_since_last(study, people)
        if self.changes and not accept_changes:
            raise ChangesNotAccepted(self.changes)
        self.store = SessionStore(study, self.stimuli)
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
        return self._welcome | {"isFull": self._is_full()}

    def knows(self, key: str) -> bool:
        return key in self.store.recruitment.by_key

    def join(self, key: str, joining: Joining) -> None:
        """Asking again, because the reply was lost, changes nothing."""
        if self.knows(key):
            return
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
            Newcomer(key, recruited_id, observer | group, schedule, online, is_preview), self.changes
        )
        self._keep(key, session)

    def standing(self, key: str) -> Json:
        """How far this person is, with what is left to play or else what they have earned."""
        session = self._session(key)
        done = session.recorder.done
        if not session.is_over_for_now:
            return {"done": done, "script": session.scripter.script(done, self.image_px)}
        recruit = self.store.recruitment.by_key[key]
        earned = {} if session.sidecar.pilot else self.settings.online.completion(recruit.recruited_id)
        return {
            "done": done,
            "end": earned | {"isLast": done == session.recorder.total, "isPreview": session.sidecar.pilot},
        }

    def save(self, key: str, records: Sequence[Record]) -> int:
        session = self._session(key)
        try:
            session.take(records)
        finally:
            self._keep(key, session)
        return session.recorder.done

    def image(self, key: str, name: str) -> Path:
        session = self._session(key)
        if not session.scripter.files and not session.is_over_for_now:
            session.scripter.script(session.recorder.done, self.image_px)
        if name not in session.scripter.files:
            raise Refusal("not_found")
        return session.scripter.files[name]

    def _require_admission(self, joining: Joining) -> None:
        if len(self.store.recruitment.by_key) >= MOST_SESSIONS:
            raise Refusal("full")
        if joining.preview:
            if not hmac.compare_digest(joining.preview.encode(), self.preview_code.encode()):
                raise Refusal("no_id")
        elif (joining.id or self.settings.online.needs_id) and not RECRUITED_ID.fullmatch(joining.id):
            raise Refusal("no_id")
        elif self.store.recruitment.has_id(joining.id):
            raise Refusal("other_browser")
        elif self._is_full():
            raise Refusal("full")

    def _held_places(self) -> list[Place]:
        since_s = time.time() - 60 * self.settings.online.hold_minutes
        return [place for place in list(self._places.values()) if place.is_kept or place.active_s > since_s]

    def _is_full(self) -> bool:
        return len(self._held_places()) >= self.settings.online.max_participants

    def _session(self, key: str) -> OnlineSession:
        session, _ = self._open.get(key) or (self.store.reopen(self.store.recruitment.by_key[key]), 0)
        self._keep(key, session)
        return session

    def _keep(self, key: str, session: OnlineSession) -> None:
        now_s, sidecar = time.time(), session.sidecar
        self._open[key] = session, now_s
        if not sidecar.pilot:
            self._places[sidecar.participant] = Place(sidecar.observer, now_s, sidecar.has_finished_a_session)

    def forget_the_idle(self) -> None:
        """All that they hold is on the disk."""
        for key, (session, used_s) in list(self._open.items()):
            if time.time() - used_s > IN_MEMORY_FOR_S or session.is_over_for_now:
                self._open.pop(key, None)
