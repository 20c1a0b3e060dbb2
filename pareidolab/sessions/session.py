"""One observer's session, put together from all the files that hold some of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.formats.columns import ONLINE
from pareidolab.formats.sessions import SessionFacts
from pareidolab.formats.tables.cells import YES
from pareidolab.sessions.names import as_gender, id_key
from pareidolab.sessions.parts import SessionPart
from pareidolab.sessions.reading.outline import Outline
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.table import TrialTable

ISO_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)\D?(\d\d)?\D?(\d\d)?\D?(\d\d)?")


@dataclass(eq=False)
class Session:
    """`parts` hold each trial once. `described_by` are the sources whose sidecar is this session's.

    `chosen_label` is set if the user chose this one among the several sessions of its participant.
    """

    participant: str
    kind: str
    pilot: bool
    parts: list[SessionPart]
    described_by: list[Source]
    chosen_label: str = ""

    @classmethod
    def of_parts(cls, participant: str, parts: Sequence[SessionPart]) -> "Session":
        described_by = list(dict.fromkeys(source for part in parts for source in part.sidecars))
        return cls(participant, parts[0].kind, parts[0].pilot, list(parts), described_by)

    def trials(self) -> TrialTable:
        """Returns a copy of its trials, in the order of their numbers."""
        names = dict.fromkeys(["line", "trial", *(name for part in self.parts for name in part.file.trials.columns)])
        trials = TrialTable.concatenated([part.trials for part in self.parts], names)
        return trials.take(np.argsort(trials["trial"], kind="stable"))

    @property
    def done(self) -> int:
        return sum(len(part.rows) for part in self.parts)

    @property
    def total(self) -> int | None:
        """The number of planned trials, if that is known."""
        if self.sidecar is None:
            return None
        in_chosen_session = self.outline.sessions.count(self.chosen_label) if self.chosen_label else 0
        return in_chosen_session or self.outline.length or self.done

    @property
    def due(self) -> str:
        """How far an unfinished session has come."""
        if self.sidecar and self.sidecar.status == "waiting" and self.done < self.outline.length:
            return f"due for session {self.outline.sessions[self.done]}"
        return f"{self.done} of {self.total}"

    @cached_property
    def latest_description(self) -> Source | None:
        """The source with the latest sidecar. A synced folder may have kept several states of it."""

        def progress(source: Source) -> tuple[bool, int]:
            assert source.sidecar is not None
            return source.sidecar.status == "complete", len(source.sidecar.events)

        return max(self.described_by, key=progress, default=None)

    @property
    def sidecar(self) -> SessionFacts | None:
        return self.latest_description.sidecar if self.latest_description else None

    @property
    def outline(self) -> Outline:
        return self.latest_description.outline if self.latest_description else Outline()

    @property
    def home(self) -> Path:
        """The file that the session would go on in."""
        paths = [source.path for source in self.described_by] or [self.parts[0].source.path]
        return min(paths, key=lambda path: (id_key(path.stem) != id_key(self.participant), len(path.name)))

    @property
    def sources(self) -> list[Source]:
        """Every file with some of its trials, copies too."""
        return list(dict.fromkeys(source for part in self.parts for source in [part.source, *part.copies]))

    @cached_property
    def observer(self) -> dict[str, str]:
        """What all of its trials share, such as the group and gender, as text. Change it only with `assign`."""
        stated = {name: str(value) for name, value in self.sidecar.observer.items()} if self.sidecar else {}
        stated["gender"] = as_gender(stated.get("gender", ""))
        for part in self.parts if self.kind != "machine" else ():
            stated |= {name: value for name in part.file.schema.per_person for value in part.values(name)}
        return stated

    def assign(self, name: str, value: str) -> None:
        """Sets something that holds for all of its trials."""
        self.observer[name] = value
        for part in self.parts:
            part.assign(name, value)

    @cached_property
    def is_online(self) -> bool:
        """Our own tables say so in a column, even where the sidecar has been left behind."""
        marks = {mark.lower() for part in self.parts if not part.file.is_imported for mark in part.values(ONLINE)}
        return bool(marks & YES) or any(source.sidecar and source.sidecar.online for source in self.described_by)

    @property
    def venue(self) -> str:
        return "online" if self.is_online else "lab"

    @property
    def has_finished_a_session(self) -> bool:
        return self.sidecar is None or self.sidecar.has_finished_a_session or self.done == self.total

    @property
    def label(self) -> str:
        """Its `session`, from that column or the file's name."""
        return next((part.marks["session"] or part.session_in_name for part in self.parts), "")

    @property
    def started(self) -> tuple[str, ...]:
        """Year, month, day and so on, as far as they are known."""
        stamps = [self.sidecar.started] if self.sidecar else []
        stamps += [part.marks[name] for part in self.parts for name in ("started", "day")]
        return min((time.groups("") for stamp in stamps if (time := ISO_TIME.match(stamp))), default=())

    def describe(self) -> str:
        places = [
            f"{part.source.name} from line {part.first_line}" if part.first_line > 2 else part.source.name
            for part in self.parts
        ]
        files = listing(dict.fromkeys(places), 2) or self.home.with_suffix(".json").name
        return f"{files} ({plural(self.done, 'trial')})"

    def settle(self) -> None:
        """Gives every row the one spelling of the ID, the participant's groups, and a trial number of its own."""
        for part in self.parts:
            part.assign("participant", self.participant)
        if self.kind != "machine" and not self.pilot and self.parts:
            for name in self.parts[0].file.schema.per_person:
                self._fill_in(name)
        if len(self.parts) > 1 and all(part.numbered for part in self.parts):
            self._number_through()

    def _number_through(self) -> None:
        if len({place for part in self.parts for place in part.places}) == self.done:
            return
        last = 0.0
        for part in self.parts:
            offset = max(0, last + 1 - part["trial"].min()) if last else 0
            part.assign("trial", part["trial"] + offset)
            last = part["trial"].max()

    def _fill_in(self, name: str) -> None:
        """Gives all of the participant's trials the value that some of them have in a column about the participant.

        A group that is typed on some of a participant's rows holds for all of them.
        """
        cells = [cell for part in self.parts for cell in part[name].tolist()]
        first = next(filter(None, cells), "")
        if cells.count(first) == len(cells):
            return
        for part in self.parts:
            for cell, line in zip(part[name], part["line"], strict=True):
                if cell and id_key(cell) != id_key(first):
                    raise UserError(
                        f"{part.source.name}, line {line}: {self.participant} has {name} '{cell}' here and '{first}' "
                        "elsewhere. It must be the same for all of a participant's trials. If it is a condition that "
                        f"each participant had several levels of, add --within {name}"
                    )
            part.assign(name, first)
