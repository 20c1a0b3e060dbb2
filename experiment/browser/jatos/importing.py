"""`pareidolab import` turns JATOS results into sessions. It only adds, so newer results can be imported later."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.experiment.browser.jatos.pack import Pack
from pareidolab.experiment.browser.jatos.results import JoinRecord, Line, read_results
from pareidolab.experiment.browser.page_records import AnswerRecord, EventRecord, Refusal
from pareidolab.experiment.browser.recruitment.recruits import RECRUITED_ID, Recruit, key_digest
from pareidolab.experiment.browser.recruitment.withdrawals import Withdrawn, event_mark
from pareidolab.experiment.browser.session import OnlineSession
from pareidolab.experiment.browser.store import Newcomer, SessionStore, observer_from_form
from pareidolab.experiment.record.starting import Assignment
from pareidolab.formats.columns import Row
from pareidolab.formats.manifest import images_sha256
from pareidolab.formats.sessions import OnlineRecord, read_sidecar
from pareidolab.sessions.locks import only_one_online
from pareidolab.sessions.roster import roster_of
from pareidolab.sessions.session import Session
from pareidolab.study import StudyFolder
from pareidolab.work.progress import progress


def import_results(study: StudyFolder, path: Path) -> list[str]:
    """Imports the results in `path`, and returns lines that say what was imported and what was left out."""
    results = read_results(path)
    with only_one_online(study.sessions):
        importer = Importer(study)
        people = sorted(results.people.values(), key=lambda lines: lines[0].record.at)
        importer.extend_withdrawals(people)
        people = _without_false_starts(people)
        for lines in progress(people, "Importing", len(people)):
            importer.add(lines)
        importer.store.recruitment.update_list_if_possible()
    if not importer.sessions and importer.unknown_packs:
        raise UserError(importer.unknown_packs[0])
    remarks = [*dict.fromkeys(importer.unknown_packs), *importer.remarks]
    if importer.withdrawn:
        remarks.append(
            f"Not imported, because of a withdrawal: {plural(importer.withdrawn, 'session')}. Delete those results "
            f"in JATOS too, and delete {path}."
        )
    if results.unreadable:
        remarks.append(
            "These results were skipped, because they are incomplete or not from pareidolab: "
            f"{plural(results.unreadable, 'line')}."
        )
    if importer.unfinished:
        remarks.append(f"Not finished: {listing(importer.unfinished, 20)}.")
    added = f"{plural(importer.sessions, 'session')} and added {plural(importer.answers, 'answer')}"
    return [*remarks, f"Read {added} to {study.sessions}."]


class Importer:
    """Imports participants one at a time, so that one participant's faulty records do not keep the others out."""

    def __init__(self, study: StudyFolder) -> None:
        self.sessions = self.answers = self.withdrawn = 0
        self.remarks, self.unfinished, self.unknown_packs = list[str](), list[str](), list[str]()
        stimuli, sessions = study.current_stimuli(), roster_of([study.sessions, study.pilots], study.design).sessions
        self.store = SessionStore(study, stimuli, sessions, self.remarks.append, trusts_clock=True)
        self.pack_named = cache(partial(Pack.kept_in, self.store.private))
        # Sessions that release 0.2.0 imported have no digest of their key. They are found by their pack and start.
        self._without_digest: dict[tuple[str, str], list[Session]] = defaultdict(list)
        for session in sessions:
            if (sidecar := session.sidecar) and sidecar.online and not sidecar.online.key_digest:
                self._without_digest[sidecar.online.salt, sidecar.started].append(session)

    def extend_withdrawals(self, people: Sequence[Sequence[Line]]) -> None:
        """Marks every key of those who have withdrawn, since one ID may have begun the study in two browsers."""
        withdrawals = self.store.withdrawals
        if not withdrawals.marks:
            return
        withdrawn = [
            lines
            for lines in people
            if withdrawals.marks & {key_digest(lines[0].key), *map(event_mark, _event_ids(lines))}
        ]
        ids = {_recruited_id(lines).casefold() for lines in withdrawn} - {""}
        withdrawn += [
            lines for lines in people if _recruited_id(lines).casefold() in ids and not self.store.knows(lines[0].key)
        ]
        withdrawals.add({key_digest(lines[0].key) for lines in withdrawn} - withdrawals.marks)

    def add(self, lines: Sequence[Line]) -> None:
        try:
            with self.store.withdrawals.unless_withdrawn(lines[0].key):
                self._add(lines)
        except Withdrawn:
            self.withdrawn += 1

    def _add(self, lines: Sequence[Line]) -> None:
        try:
            pack = self.pack_named(lines[0].pack)
            pack.require_same_files(self.store.settings_named(pack.settings))
        except UserError as error:
            self.unknown_packs.append(str(error))
            return
        records = [line.record for line in lines if not isinstance(line.record, JoinRecord)]
        try:
            session = self._session(pack, lines)
        except UserError as error:
            self.remarks.append(str(error))
            return
        who, before = session.sidecar.participant, session.recorder.done
        try:
            session.take(records)
        except Refusal as refusal:
            self.remarks.append(f"{who} is kept up to trial {session.recorder.done}: {refusal}.")
        else:
            if any(isinstance(record, AnswerRecord) and record.trial > session.recorder.done for record in records):
                self.remarks.append(
                    f"{who} has answers after trial {session.recorder.done}, but the next is missing. Export all "
                    "results, since each reload makes one of its own."
                )
        self.sessions += 1
        self.answers += session.recorder.done - before
        if session.sidecar.status != "complete":
            self.unfinished.append(who)

    def _session(self, pack: Pack, lines: Sequence[Line]) -> OnlineSession:
        """Returns the session that these lines belong to, and starts it if this is their first import."""
        key, joined, recruitment = lines[0].key, lines[0].record, self.store.recruitment
        recruited_id = _recruited_id(lines)
        if self.store.knows(key):
            return self.store.reopen(self.store.recruit_with(key, recruited_id))
        when = joined.at.isoformat(timespec="seconds")
        if not isinstance(joined, JoinRecord):
            raise UserError(f"Not imported: the answers of {when}, whose beginning is missing. Export all results.")
        settings = self.store.settings_named(pack.settings)
        try:
            observer, complaint = observer_from_form(settings, joined.fields), ""
        except UserError:
            observer = observer_from_form(settings, {})
            complaint = "gave impossible answers about themselves, which are left out"
        plan = None if joined.place is None else joined.place % len(pack.groups)
        schedule = pack.schedule(settings, plan)
        if participant := self._imported_without_digest((pack.salt, when), _event_ids(lines), schedule):
            recruitment.add(Recruit(participant, recruited_id, key))
            return self.store.reopen(recruitment.by_key[key])
        earlier = recruitment.with_id(recruited_id)
        online = OnlineRecord(settings=pack.settings, salt=pack.salt)
        if earlier:
            visit = self.store.reopen(earlier)
            if visit.recorder.done or not _has_answers(lines):
                raise UserError(f"Not imported: the answers of {when}, from an ID that had already taken part.")
            # That visit has no answers, so this session takes its place.
            online.replaced_key_digests = [key_digest(earlier.key)]
        # The page took its group and order from the exported study, so they are looked up and not chosen here.
        assignment = Assignment(observer | pack.groups[plan or 0], schedule, is_pilot=plan is None)
        replaces = earlier.participant if earlier else ""
        newcomer = Newcomer(key, recruited_id, assignment, online, images_sha256(pack.stimuli), replaces)
        session = self.store.start(newcomer, time=when, **joined.consent_record(settings))
        if complaint:
            self.remarks.append(f"{session.sidecar.participant} {complaint}.")
        return session

    def _imported_without_digest(self, start: tuple[str, str], event_ids: set[str], schedule: Sequence[Row]) -> str:
        """Returns the participant whose session these records began, if there is one that the record has lost."""
        planned = [trial["stimulus"] for trial in schedule]
        for session in self._without_digest.get(start, ()):
            sidecar = read_sidecar(session.home)
            if sidecar is None or sidecar.participant in self.store.recruitment.by_participant:
                continue
            # Two participants can join in the same second.
            saved_ids = {event["id"] for event in sidecar.events if "id" in event}
            has_same_plan = [trial["stimulus"] for trial in sidecar.trial_order] == planned
            if has_same_plan and (not saved_ids or not event_ids or saved_ids & event_ids):
                return sidecar.participant
        return ""


def _without_false_starts(people: Sequence[list[Line]]) -> list[list[Line]]:
    """Leaves out a visit without answers if its ID has answers elsewhere, such as in a later export of the study."""
    answering = {_recruited_id(lines).casefold() for lines in people if _has_answers(lines)} - {""}
    return [lines for lines in people if _has_answers(lines) or _recruited_id(lines).casefold() not in answering]


def _has_answers(lines: Sequence[Line]) -> bool:
    return any(isinstance(line.record, AnswerRecord) for line in lines)


def _recruited_id(lines: Sequence[Line]) -> str:
    joined = lines[0].record
    if isinstance(joined, JoinRecord) and joined.place is not None and RECRUITED_ID.fullmatch(joined.id):
        return joined.id
    return ""


def _event_ids(lines: Sequence[Line]) -> set[str]:
    return {line.record.id for line in lines if isinstance(line.record, EventRecord)}
