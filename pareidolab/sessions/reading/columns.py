"""A table's columns under our names, as the user's --column, --value and --only describe them."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables.cells import NO_ANSWER
from pareidolab.formats.tables.table import Table, column_key
from pareidolab.sessions.names import value_key
from pareidolab.sessions.reading.options import FROM_FILE, FROM_FOLDER, ReadingOptions
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.table import Cells, Mask, where

BIDS_SUBJECT = re.compile(r"sub-[^\W_]+")
DIVISION_IN_NAME = re.compile(r"[ _-]+(block|blk|ses|session|visit)[ _-]?\d+", re.IGNORECASE)


@dataclass
class Columns:
    """`found` has the table's name for each of our columns, and `derived` the columns that are not in it as such.

    `used_options` collects the user's options that applied to this table, as they are typed.
    """

    source: Source
    table: Table
    options: ReadingOptions
    found: dict[str, str] = field(default_factory=dict)
    derived: dict[str, list[str]] = field(default_factory=dict)
    used_options: set[str] = field(default_factory=set)

    def locate(self, names: Collection[str], other_names: Mapping[str, Sequence[str]] | None = None) -> None:
        """Finds each of our columns by the user's name for it, by its own name, or by one of its `other_names`."""
        for name, theirs in self.options.columns.items():
            if theirs in (FROM_FILE, FROM_FOLDER):
                self.derived[name] = [self._from_path(name, theirs)] * self.table.length
            elif theirs not in self.table.header:
                continue
            elif name in names:
                self.found[name] = theirs
            self.used_options.add(f"--column {name}={theirs}")
        # A column that the user has given another meaning does not also keep its own.
        free = set(self.table.header) - set(self.found.values())
        for name in [name for name in names if name not in self]:
            for candidate in (column_key(name), *(other_names or {}).get(name, ())):
                if candidate in free:
                    self.found.setdefault(name, candidate)

    def _from_path(self, name: str, origin: str) -> str:
        if self.source.folder is None:
            raise UserError(f"--column {name}={origin}: {self.source.name} is not a file, so it has no such name.")
        label = self.source.path.stem if origin == FROM_FILE else self.source.folder.name
        if name != "participant":
            return label
        if subject := BIDS_SUBJECT.match(label) or BIDS_SUBJECT.fullmatch(PurePath(self.source.folder).parent.name):
            return subject[0]
        return DIVISION_IN_NAME.sub("", label) or label

    def __contains__(self, name: str) -> bool:
        return name in self.derived or name in self.found

    def __getitem__(self, name: str) -> list[str]:
        """Returns the cells as the table has them, or empty cells if it lacks the column."""
        if name in self.derived:
            return self.derived[name]
        return self.table.text(self.found[name]) if name in self.found else [""] * self.table.length

    def their_name(self, name: str) -> str:
        return self.found.get(name, name)

    def has_meaning(self, name: str, cell: str) -> bool:
        """Says whether --value gives this cell a meaning."""
        return value_key(cell) in map(value_key, self.options.values.get(name, ()))

    def meaning(self, name: str, cell: str) -> str:
        for theirs, ours in self.options.values.get(name, {}).items():
            if value_key(theirs) == value_key(cell):
                self.used_options.add(f"--value {name}:{ours}={theirs}")
                return ours
        return cell

    def text(self, name: str) -> list[str]:
        """Returns the cells with the meanings that --value gives them."""
        if name not in self.options.values:
            return self[name]
        meanings = {cell: self.meaning(name, cell) for cell in set(self[name])}
        return [meanings[cell] for cell in self[name]]

    def numbers(self, name: str) -> Cells:
        """Returns the cells as numbers, with NaN where a cell is not a number."""
        if name not in self:
            return np.full(self.table.length, np.nan)
        is_as_stored = name not in self.derived and name not in self.options.values
        return np.array(self.table.numbers(self.their_name(name), None if is_as_stored else self.text(name)), float)

    def require_numbers(self, name: str, numbers: Cells, among: Mask) -> None:
        """Stops at the first of these rows whose cell is neither a number nor a missing value."""
        doubtful = np.flatnonzero(np.isnan(numbers) & among).tolist() if name in self else []
        cells = self.text(name) if len(doubtful) else []
        for row in doubtful:
            if cells[row].lower() not in NO_ANSWER:
                raise UserError(
                    f"{self.table.path}, line {self.table.lines[row]}: {self.their_name(name)} is '{cells[row]}', "
                    f"which is not a number. Correct it, or say what it means: --value {name}:NUMBER={cells[row]}"
                )

    def selection_column(self, name: str) -> list[str] | None:
        """Returns the cells that --only NAME=VALUE refers to, or None if the table has no such column."""
        if name in self.derived:
            return self.derived[name]
        if name in self.table.header:
            return self.table.text(name)
        return self[name] if name in self.found else None

    def not_selected(self) -> Mask:
        """Says which rows --only leaves out. A table that lacks its column keeps all of its rows."""
        left_out = np.zeros(self.table.length, bool)
        for name, wanted in self.options.only.items():
            if (cells := self.selection_column(name)) is None:
                continue
            names = {cell: {_selection_key(part) for part in (cell, *cell.split("/"))} for cell in set(cells)}
            present = set().union(*names.values())
            self.used_options |= {f"--only {name}={value}" for value in wanted if _selection_key(value) in present}
            chosen = {cell for cell, keys in names.items() if not keys.isdisjoint(map(_selection_key, wanted))}
            left_out |= ~where(cells, chosen.__contains__)
        return left_out

    def other_names(self) -> list[str]:
        """Returns the table's columns that have been given no meaning."""
        taken, header = {*self.found.values(), *self.derived, ""}, self.table.header
        return [name for name in header if name not in taken and header.count(name) == 1]

    def missing_column(self, name: str) -> UserError:
        others = self.other_names()
        # A column that never changes, such as the screen's width, cannot be the condition or the answer.
        varying = [other for other in others if name == "participant" or len(set(self.table.text(other)) - {""}) != 1]
        if name == "participant":
            guesses = [
                other for other in varying if re.search(r"(?<![a-z])(id|pid|subj\w*|code|vp\w*)(?![a-z])", other)
            ]
        else:
            guesses = difflib.get_close_matches(name, varying, n=1, cutoff=0.5)
        advice = f"If it has another name there, add --column {name}={guesses[0] if guesses else 'YOUR_COLUMN'}"
        if name == "participant" and self.source.folder:
            advice += f"\nIf the ID is the name of each file, add --column participant={FROM_FILE} (or {FROM_FOLDER})."
        return UserError(
            f"{self.table.path} has no column {name}. {advice}\nIts other columns: {listing(others, 12) or 'none'}."
        )


def _selection_key(cell: str) -> str:
    key = value_key(cell)
    return key if key[-1:].isdigit() and key.lstrip("-")[:1].isdigit() and "." in key else column_key(key)
