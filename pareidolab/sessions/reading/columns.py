"""Finds our columns in a lab's table."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables import Table
from pareidolab.sessions.reading.values import NO_ANSWER

RT_NAMES = ("rt", "response_time", "reaction_time")
OBVIOUS_NAMES = {
    "participant": ("participant_id", "subject", "subject_id", "subject_nr"),
    "rt": tuple(name + unit for unit in ("", "_s", "_(s)", "_ms", "_(ms)") for name in RT_NAMES),
    "stimulus": ("image_file", "image"),
    "trial": ("trial_number", "trial_nr"),
    "session": ("session_id", "session_number", "session_nr", "visit", "timepoint", "wave", "day"),
    "block": ("block_number", "block_nr", "run"),
    "pilot": ("piloting",),
    "practice": ("is_practice",),
}


def names_to_look_for(ours: Collection[str], mapping: Mapping[str, str]) -> set[str]:
    return {*ours, *mapping.values(), *(name for names in OBVIOUS_NAMES.values() for name in names)}


@dataclass
class Columns:
    """A table's columns under our names. `derived` holds those that had to be worked out from others."""

    table: Table
    found: dict[str, str]
    derived: dict[str, list[str]] = field(default_factory=dict)
    in_milliseconds: bool = False
    numbers_never_restart: bool = False
    fillers: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def locate(cls, table: Table, ours: Collection[str], mapping: Mapping[str, str]) -> "Columns":
        found = {name: mapping[name] for name in ours if mapping.get(name) in table.header}
        # A column that the user has given another meaning does not also keep its own.
        free = set(table.header) - set(found.values())
        for name in ours:
            present = [candidate for candidate in (name, *OBVIOUS_NAMES.get(name, ())) if candidate in free]
            if present:
                found.setdefault(name, present[0])
        return cls(table, found)

    def __contains__(self, name: str) -> bool:
        return name in self.derived or name in self.found

    def __getitem__(self, name: str) -> list[str]:
        if name in self.derived:
            return self.derived[name]
        return self.table.text(self.found[name]) if name in self.found else [""] * len(self.table.rows)

    def their_name(self, name: str) -> str:
        return self.found.get(name, name)

    def filled(self, name: str) -> list[bool]:
        return [cell.lower() not in NO_ANSWER for cell in self[name]]

    def missing_column(self, name: str) -> UserError:
        others = [column for column in self.table.header if column and column not in self.found.values()]
        # A column that never changes, such as the screen's width, cannot be the condition or the answer.
        varying = [
            column for column in others if name == "participant" or len(set(self._first_named(column)) - {""}) != 1
        ]
        guess = difflib.get_close_matches(name, varying, n=1, cutoff=0.5) or ["YOUR_COLUMN"]
        return UserError(
            f"{self.table.path} has no column {name}. If it has another name there, add --column {name}={guess[0]}\n"
            f"Its other columns: {listing(others, 12) or 'none'}."
        )

    def _first_named(self, column: str) -> list[str]:
        position = self.table.header.index(column)
        return [row[position] for row in self.table.rows]
