"""Keeps track of all recruits. The files in online/recruits/ are authoritative, and recruitment.csv is their copy."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

from pareidolab.console import listing
from pareidolab.errors import NewerFormat, UserError
from pareidolab.experiment.browser.private_folder import PrivateFolder
from pareidolab.experiment.browser.recruitment.lab_list import FILE_NAME, Cells, LabList, salvaged_entries
from pareidolab.experiment.browser.recruitment.recruits import (
    Recruit,
    key_digest,
    read_recruit,
    record_path,
    record_paths,
    write_recruit,
)
from pareidolab.experiment.browser.recruitment.withdrawals import Withdrawals
from pareidolab.experiment.record.spare_files import keep_as_found
from pareidolab.files import write_atomically
from pareidolab.study import StudyFolder

Tell = Callable[[str], object]


class Recruitment:
    """The study's recruits. Creating this object writes no file. `tell` is called once with each note for the lab."""

    def __init__(self, study: StudyFolder, tell: Tell) -> None:
        self._private, self._tell, self._told = PrivateFolder(study.folder), tell, set[str]()
        self.folder = self._private.location
        self.list_path = self.folder / FILE_NAME
        self.withdrawals = Withdrawals(study)
        self.by_key: dict[str, Recruit] = {}
        self.by_participant: dict[str, Recruit] = {}
        self._by_id: dict[str, Recruit] = {}
        self._last_order = 0
        self._changing = threading.RLock()
        # The list as it was last read or written, which saves reading it again while nobody edits it.
        self._last_list: tuple[bytes, LabList] | None = None
        for path in record_paths(self.folder):
            try:
                self._remember(read_recruit(path))
            except NewerFormat:
                raise
            except UserError:
                self._tell_once(f"{path} is damaged. It is made again from {FILE_NAME}, if that lists {path.stem}.")
        for participant in filter(self.withdrawals.has_name, self.by_participant):
            self._tell_once(
                f"{participant} has withdrawn, but some of their data are still there, or were restored from a backup. "
                f"Run `pareidolab withdraw {participant}` again."
            )

    def has_id(self, recruited_id: str) -> bool:
        """Returns whether someone with this Prolific or SONA ID has joined, and has not withdrawn."""
        return self.with_id(recruited_id) is not None

    def with_id(self, recruited_id: str) -> Recruit | None:
        recruit = self._by_id.get(recruited_id.casefold())
        return recruit if recruit and not self._has_withdrawn(recruit) else None

    def add(self, recruit: Recruit) -> None:
        """Records a recruit for good. `update_list` then shows them to the lab."""
        with self._changing:
            recruit = replace(recruit, order=self._last_order + 1)
            write_recruit(self._private.path, recruit)
            if replaced := self.by_participant.get(recruit.participant):
                del self.by_key[replaced.key]
                # The list is read again, which corrects the key in their row.
                self._last_list = None
            self._remember(recruit)

    def update_list_if_possible(self) -> None:
        """Updates the list unless another program holds it, in which case a later call catches up."""
        try:
            self.update_list(patience_s=0)
        except OSError as error:
            self._tell_once(
                f"{self.list_path} cannot be updated just now ({error.strerror}). If it is open in another program, "
                f"close it there. Nobody is lost: everyone is recorded in {self.folder / 'recruits'}, and the list "
                "will catch up."
            )

    def update_list(self, patience_s: float, withdrawn_id: str = "") -> None:
        """Adds to the list whoever has joined since it was written, and takes out whoever has withdrawn.

        Any rows that the lab has added for the Prolific or SONA ID `withdrawn_id` are taken out too.
        """
        with self._changing, self._private.locked(FILE_NAME):
            self.withdrawals.refresh()
            content = self.list_path.read_bytes() if self.list_path.exists() else b""
            last_list, self._last_list = self._last_list, None
            if last_list and last_list[0] == content:
                lab_list, has_changed = last_list[1], False
            else:
                lab_list, has_changed = self._read_list(content)
            if self._reconcile(lab_list, withdrawn_id) or has_changed:
                lab_list.stamp(next((recruit.participant for recruit in reversed(self._staying())), "nobody"))
                content = lab_list.as_bytes()
                write_atomically(self.list_path, content, patience_s)
                lab_list.is_cut_short = False
            self._last_list = content, lab_list

    def _read_list(self, content: bytes) -> tuple[LabList, bool]:
        """Returns the list, and whether it has to be written again. A damaged list is kept under another name."""
        try:
            lab_list = LabList.read(self.list_path)
        except UserError:
            aside = keep_as_found(self.list_path, content)
            self._tell_once(
                f"{self.list_path} could not be read, so it was written again from the server's record. The damaged "
                f"file is now {aside}. Copy from it any rows or columns that you need."
            )
            for entry in salvaged_entries(content):
                self._adopt(entry)
            return LabList(), True
        recorded_before = len(self.by_key)
        for entry in filter(None, map(lab_list.complete_entry, lab_list.rows)):
            self._adopt(entry)
        recorded = [(row, recruit) for row in lab_list.rows if (recruit := self._recorded_as(lab_list.named_in(row)))]
        repairs = [lab_list.repair(row, recruit, self._by_id) for row, recruit in recorded]
        return lab_list, any(repairs) or len(self.by_key) > recorded_before

    def _adopt(self, entry: Recruit) -> None:
        """Records someone whom only the list names, as in a folder of release 0.2.0, which had no other record."""
        if entry.key in self.by_key or entry.participant in self.by_participant or self._has_withdrawn(entry):
            return
        with suppress(UserError, FileNotFoundError):
            # A server may have recorded them since this process read the record.
            self._remember(read_recruit(record_path(self.folder, entry.participant)))
            return
        self.add(entry)

    def _reconcile(self, lab_list: LabList, withdrawn_id: str) -> bool:
        """Changes the list's rows to agree with the record, and returns whether that was needed."""
        listed, kept = set[str](), list[Cells]()
        for row in lab_list.rows:
            named = lab_list.named_in(row)
            recruit = self._recorded_as(named)
            has_withdrawn_id = not recruit and withdrawn_id and named.recruited_id.casefold() == withdrawn_id.casefold()
            if not (has_withdrawn_id or self._has_withdrawn(recruit or named)):
                kept.append(row)
                if recruit:
                    listed.add(recruit.participant)
        has_lost_rows, lab_list.rows = len(kept) < len(lab_list.rows), kept
        missing = [recruit for recruit in self._staying() if recruit.participant not in listed]
        newest_seen = self._newest_seen(lab_list, listed)
        if deleted := [recruit.participant for recruit in missing if recruit.order <= newest_seen]:
            self._tell_once(
                f"{self.list_path} no longer has a row for {listing(deleted, 20)}. Deleting a row removes neither a "
                f"participant's answers nor their ID. To remove both, run `pareidolab withdraw {deleted[0]}`. To get "
                "a complete list again, rename the file."
            )
        newcomers = [recruit for recruit in missing if recruit.order > newest_seen]
        for recruit in newcomers:
            lab_list.append(recruit)
        return bool(newcomers) or has_lost_rows or self.withdrawals.has_name(lab_list.listed_up_to)

    def _staying(self) -> list[Recruit]:
        """Returns those who have not withdrawn, in the order in which they were recorded."""
        staying = (recruit for recruit in self.by_participant.values() if not self._has_withdrawn(recruit))
        return sorted(staying, key=lambda recruit: recruit.order)

    def _newest_seen(self, lab_list: LabList, listed: Collection[str]) -> int:
        """Returns the order of the last recruit whom this copy of the list is known to have held.

        Anyone earlier was in the copy too, so the lab has deleted their row. Anyone later joined after it was opened.
        """
        if lab_list.is_cut_short:
            # The rows may have been sorted, so the lost part can have held anyone.
            return 0
        stamped = self.by_participant.get(lab_list.listed_up_to)
        return stamped.order if stamped else max((self.by_participant[name].order for name in listed), default=0)

    def _recorded_as(self, named: Recruit) -> Recruit | None:
        """Returns whose row this is. The key decides, unless the name and the ID agree on someone else."""
        by_name = self.by_participant.get(named.participant)
        if by_name and by_name is self._by_id.get(named.recruited_id.casefold()):
            return by_name
        return self.by_key.get(named.key) or by_name

    def _has_withdrawn(self, recruit: Recruit) -> bool:
        marks = self.withdrawals.marks
        return bool(marks) and (key_digest(recruit.key) in marks or self.withdrawals.has_name(recruit.participant))

    def _remember(self, recruit: Recruit) -> None:
        self.by_key[recruit.key] = self.by_participant[recruit.participant] = recruit
        if recruit.recruited_id:
            self._by_id[recruit.recruited_id.casefold()] = recruit
        self._last_order = max(self._last_order, recruit.order)

    def _tell_once(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            self._tell(note)
