"""One observer's session, put together from all the files that hold some of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.formats.columns import ONLINE, Row
from pareidolab.formats.sessions import Sidecar
from pareidolab.sessions.parts import Part, place_of
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.values import YES, as_gender, id_key

ISO_TIME = re.compile(r"(\d{4})-(\d\d)-(\d\d)\D?(\d\d)?\D?(\d\d)?\D?(\d\d)?")


@dataclass(eq=False)
class Session:
    """`rows` holds each trial once. `described_by` are the sources whose sidecar is this session's."""

    participant: str
    kind: str
    pilot: bool
    parts: list[Part]
    described_by: list[Source]
    # The columns that participants.csv has added.
    listed: Sequence[str] = ()

    @classmethod
    def of_parts(cls, participant: str, parts: Sequence[Part]) -> "Session":
        described_by = list(dict.fromkeys(source for part in parts for source in part.sidecars))
        return cls(participant, parts[0].kind, parts[0].pilot, list(parts), described_by)

    @property
    def rows(self) -> list[Row]:
        return [row for part in self.parts for row in part.rows]

    @property
    def done(self) -> int:
        return sum(len(part.rows) for part in self.parts)

    @property
    def total(self) -> int | None:
        """The number of planned trials, if that is known."""
        return len(self.sidecar.trial_order) or self.done if self.sidecar else None

    @property
    def due(self) -> str:
        """How far an unfinished one has come."""
        if self.sidecar and self.sidecar.status == "waiting" and self.done < len(self.sidecar.trial_order):
            return f"due for session {self.sidecar.trial_order[self.done].get('session')}"
        return f"{self.done} of {self.total}"

    @property
    def sidecar(self) -> Sidecar | None:
        """The latest, where a synced folder has kept several states of it."""
        sidecars = [source.sidecar for source in self.described_by if source.sidecar]
        return max(sidecars, key=lambda sidecar: (sidecar.status == "complete", len(sidecar.events)), default=None)

    @property
    def home(self) -> Path:
        """The file that the session would go on in."""
        paths = [source.path for source in self.described_by] or [self.parts[0].source.path]
        return min(paths, key=lambda path: (id_key(path.stem) != id_key(self.participant), len(path.name)))

    @property
    def sources(self) -> list[Source]:
        """Every file with some of its trials, copies too."""
        return list(dict.fromkeys(source for part in self.parts for source in [part.source, *part.copies]))

    @property
    def observer(self) -> Row:
        """What all of its trials share, such as the group and gender, as text."""
        stated = {name: str(value) for name, value in self.sidecar.observer.items()} if self.sidecar else {}
        stated["gender"] = as_gender(stated.get("gender", ""))
        for part in self.parts if self.kind != "machine" else ():
            stated |= {name: value for name in part.file.schema.per_person for value in part.values(name)}
            stated |= {name: part.rows[0][name] for name in self.listed if part.rows[0][name]}
        return stated

    @property
    def is_online(self) -> bool:
        """The column says so even where the sidecar has been left behind."""
        ours = [part.rows[0] for part in self.parts if part.rows[0]["own"]]
        marks = [(row.get(ONLINE) or row.get("other", {}).get(ONLINE, "")).lower() for row in ours]
        return any(mark in YES for mark in marks) or any(
            own.sidecar and own.sidecar.online for own in self.described_by
        )

    @property
    def venue(self) -> str:
        return "online" if self.is_online else "lab"

    @property
    def has_finished_a_session(self) -> bool:
        return self.sidecar is None or self.sidecar.has_finished_a_session or self.done == self.total

    @property
    def label(self) -> str:
        """Its `session`, from that column or the file's name."""
        return next((p.marks["session"] or p.session_in_name for p in self.parts), "")

    @property
    def started(self) -> tuple[str, ...]:
        """Year, month, day and so on, as far as they are known."""
        stamps = [self.sidecar.started] if self.sidecar else []
        stamps += [part.marks[name] for part in self.parts for name in ("started", "day")]
        return min((time.groups("") for stamp in stamps if (time := ISO_TIME.match(stamp))), default=())

    def describe(self) -> str:
        places = [
            f"{p.source.name} from line {p.rows[0]['line']}" if p.rows[0]["line"] > 2 else p.source.name
            for p in self.parts
        ]
        return (
            f"{listing(dict.fromkeys(places), 2) or self.home.with_suffix('.json').name} ({plural(self.done, 'trial')})"
        )

    def settle(self) -> None:
        """Gives every row the one spelling of the ID, the person's groups, and a trial number of its own."""
        rows = self.rows
        for row in rows:
            row["participant"] = self.participant
        if self.kind != "machine" and not self.pilot and rows:
            for name in self.parts[0].file.schema.per_person:
                _fill_in(rows, name)
        if len(self.parts) > 1 and all(part.numbered for part in self.parts):
            self._number_through()

    def _number_through(self) -> None:
        if len(set(map(place_of, self.rows))) == self.done:
            return
        last = 0.0
        for part in self.parts:
            offset = max(0, last + 1 - min(row["trial"] for row in part.rows)) if last else 0
            for row in part.rows:
                row["trial"] += offset
            last = max(row["trial"] for row in part.rows)


def _fill_in(rows: Sequence[Row], name: str) -> None:
    """A group that is typed on some of a person's rows holds for all of them."""
    stated = [row for row in rows if row[name]]
    for row in stated:
        if row[name].casefold() != stated[0][name].casefold():
            raise UserError(
                f"{row['file']}, line {row['line']}: {row['participant']} has {name} '{row[name]}' here and "
                f"'{stated[0][name]}' elsewhere. It must be the same for "
                f"all of a person's trials. If it is a condition that each person had several of, add --within {name}"
            )
    for row in rows if stated else ():
        row[name] = stated[0][name]
