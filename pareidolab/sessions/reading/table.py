"""The trial table, into which our own sessions and other programs' files are both read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pareidolab.formats.columns import Row

Cells = NDArray[Any]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def text_column(cells: Sequence[str], meaning: Callable[[str], str] = str) -> Cells:
    """Returns the meaning of each cell. Equal cells share one string, which keeps a large study small in memory."""
    if cells and cells.count(cells[0]) == len(cells):
        return constant_column(meaning(cells[0]), len(cells))
    meanings = {cell: meaning(cell) for cell in set(cells)}
    return np.fromiter(map(meanings.__getitem__, cells), object, len(cells))


def constant_column(text: str, length: int) -> Cells:
    column = np.empty(length, object)
    column.fill(text)
    return column


def where(cells: Sequence[str] | Cells, condition: Callable[[str], object]) -> Mask:
    """Says for each cell whether it meets the condition. Each distinct cell is tested only once."""
    meeting = {cell for cell in set(cells) if condition(cell)}
    if not meeting:
        return np.zeros(len(cells), bool)
    return np.fromiter(map(meeting.__contains__, cells), bool, len(cells))


def is_filled(column: Cells) -> Mask:
    filled: Mask = column != "" if column.dtype == object else ~np.isnan(column)
    return filled


@dataclass
class TrialTable:
    """One row for each trial. A column holds either floats, with NaN for missing, or strings, with "" for missing.

    Every table has the column `line`, the row's place in its file, and the column `excluded`, which is empty or says
    why the trial is left out.
    """

    columns: dict[str, Cells]

    @classmethod
    def concatenated(cls, tables: Sequence["TrialTable"], names: Iterable[str]) -> "TrialTable":
        """Returns the named columns of all these tables, one below the other."""
        empty = [constant_column("", 0)]
        return cls({name: np.concatenate([table[name] for table in tables] or empty) for name in names})

    def __len__(self) -> int:
        return len(self.columns["line"])

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Cells:
        """Returns a column. If the table has no such column, it returns one of empty texts."""
        return self.columns[name] if name in self.columns else constant_column("", len(self))

    def set(self, name: str, rows: Indices | Mask, value: Any) -> None:
        self.columns.setdefault(name, self[name])[rows] = value

    def take(self, rows: Indices | Mask) -> "TrialTable":
        return TrialTable({name: column[rows] for name, column in self.columns.items()})

    def exclude(self, rows: Indices | Mask, reason: str) -> None:
        """Marks these rows as left out. A trial keeps the first reason that it is given."""
        places = np.arange(len(self))[rows]
        reasons = self.columns["excluded"]
        reasons[places[reasons[places] == ""]] = reason

    def replace(self, name: str, replacements: Mapping[str, str]) -> None:
        if replacements:
            self.columns[name] = text_column(self[name].tolist(), lambda cell: replacements.get(cell, cell))

    def records(self) -> list[Row]:
        cells = [column.tolist() for column in self.columns.values()]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*cells, strict=True)]
