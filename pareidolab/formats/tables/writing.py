"""Writes tables that a spreadsheet opens safely."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pareidolab.errors import UserError
from pareidolab.files import write_atomically

# A spreadsheet would run text that starts like this. Apostrophes before it count too, so that a guard can be undone.
LIKE_A_FORMULA = re.compile(r"'*[=+\-@\t\r]")
NEEDS_QUOTES = re.compile(r'[",\r\n]')
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")


def format_cell(value: object) -> str:
    """Writes numbers to ten digits, missing values as empty, and text so that a spreadsheet cannot run it."""
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str) and LIKE_A_FORMULA.match(value) and not NEGATIVE_NUMBER.fullmatch(value):
        return "'" + value
    return str(value)


def format_column(values: NDArray[Any], format_value: Callable[[Any], str] = format_cell) -> list[str]:
    """Formats a column of numbers, or of text. Each distinct value is formatted only once."""
    if values.dtype == object:
        cells = values.tolist()
        return list(map({cell: format_value(cell) for cell in set(cells)}.__getitem__, cells))
    distinct, places = np.unique(values, return_inverse=True)
    return list(np.array([format_value(value) for value in distinct.tolist()], dtype=object)[places])


def csv_cell(value: object) -> str:
    """Formats a value, and puts it in quotes if CSV needs that."""
    cell = format_cell(value)
    return '"{}"'.format(cell.replace('"', '""')) if NEEDS_QUOTES.search(cell) else cell


def format_rows(rows: Iterable[Iterable[object]]) -> str:
    return join_cells(map(csv_cell, row) for row in rows)


def join_cells(rows: Iterable[Iterable[str]]) -> str:
    """Returns the text of a CSV file, from cells that `csv_cell` has formatted."""
    return "".join([",".join(row) + "\n" for row in rows])


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    write_atomically(path, format_rows([columns, *([row.get(name) for name in columns] for row in rows)]))


def check_replaceable(table: Path, header_start: str, companions: Iterable[Path] = ()) -> None:
    """Raises an error if writing this result would replace a file that we did not write.

    A result may replace an earlier one of its kind, with the files that came with it, but no other file.
    """
    if table.is_file() and table.stat().st_size:
        with table.open("rb") as file:
            if file.read(len(header_start)) == header_start.encode():
                return
        companions = [table]
    for path in companions:
        if path.exists():
            raise UserError(f"{path} already exists and holds something else. Move it, or choose another --out.")
