"""`pareidolab import`: JATOS's results become sessions. It only adds, so a later export can follow an earlier one."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from pareidolab.console import listing, plural, progress
from pareidolab.errors import UserError
from pareidolab.experiment.browser.jatos.pack import Pack
from pareidolab.experiment.browser.jatos.results import Joined, Line, read_results
from pareidolab.experiment.browser.records import Answered, Refusal
from pareidolab.experiment.browser.recruitment import RECRUITED_ID
from pareidolab.experiment.browser.session import OnlineSession
from pareidolab.experiment.browser.store import Newcomer, SessionStore, described
from pareidolab.experiment.record.locks import only_one_online
from pareidolab.formats.sessions import OnlineRecord
from pareidolab.study import StudyFolder


def import_results(study: StudyFolder, path: Path) -> list[str]:
    """Returns what was done, and what was not."""
    results = read_results(path)
    with only_one_online(study.sessions):
        importer = Importer(SessionStore(study, study.current_stimuli(), trusts_clock=True))
        people = sorted(results.people.values(), key=lambda lines: lines[0].record.at)
        for lines in progress(people, "Importing", len(people)):
            importer.add(lines)
    if not importer.sessions and importer.unknown_packs:
        raise UserError(importer.unknown_packs[0])
    remarks = [*dict.fromkeys(importer.unknown_packs), *importer.remarks]
    if results.unreadable:
        remarks.append(f"Passed over, as cut short or not ours: {plural(results.unreadable, 'line')}.")
    if importer.unfinished:
        remarks.append(f"Not finished: {listing(importer.unfinished, 20)}.")
    added = f"{plural(importer.sessions, 'session')} and added {plural(importer.answers, 'answer')}"
    return [*remarks, f"Read {added} to {study.sessions}."]


class Importer:
    """One person's faulty records never keep out another's."""

    def __init__(self, store: SessionStore) -> None:
        self.store, self.pack_named = store, cache(partial(Pack.kept_in, store.private))
        self.sessions = self.answers = 0
        self.remarks, self.unfinished, self.unknown_packs = list[str](), list[str](), list[str]()

    def add(self, lines: Sequence[Line]) -> None:
        try:
            pack = self.pack_named(lines[0].pack)
        except UserError as error:
            self.unknown_packs.append(str(error))
            return
        records = [line.record for line in lines if not isinstance(line.record, Joined)]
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
            if any(isinstance(own, Answered) and own.trial > session.recorder.done for own in records):
                self.remarks.append(
                    f"{who} has answers after trial {session.recorder.done}, but the next is missing. Export all "
                    "results, since each reload makes one of its own."
                )
        self.sessions += 1
        self.answers += session.recorder.done - before
        self.unfinished += [who] * (session.sidecar.status != "complete")

    def _session(self, pack: Pack, lines: Sequence[Line]) -> OnlineSession:
        key, joined, recruitment = lines[0].key, lines[0].record, self.store.recruitment
        if key in recruitment.by_key:
            return self.store.reopen(recruitment.by_key[key])
        when = joined.at.isoformat(timespec="seconds")
        if not isinstance(joined, Joined):
            raise UserError(f"Not imported: the answers of {when}, whose beginning is missing. Export all results.")
        settings = self.store.settings_named(pack.settings)
        try:
            observer, complaint = described(settings, joined.fields), ""
        except UserError:
            observer, complaint = (
                described(settings, {}),
                "gave impossible answers about themselves, which are left out",
            )
        plan = None if joined.place is None else joined.place % len(pack.groups)
        recruited_id = joined.id if plan is not None and RECRUITED_ID.fullmatch(joined.id) else ""
        if recruitment.has_id(recruited_id):
            raise UserError(f"Not imported: the answers of {when}, from an ID that had already taken part.")
        online = OnlineRecord(settings=pack.settings, salt=pack.salt)
        schedule = pack.schedule(settings, plan)
        newcomer = Newcomer(key, recruited_id, observer | pack.groups[plan or 0], schedule, online, plan is None)
        session = self.store.start(newcomer, time=when)
        self.remarks += [f"{session.sidecar.participant} {complaint}."] * bool(complaint)
        return session
