"""Reading tables as labs save them, and writing tables that spreadsheets open safely."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.formats.delimited import Records, choose_delimiter, split_records
from pareidolab.formats.workbooks import read_sheets

MAX_TABLE_MB = 100
MAX_ROWS_ABOVE_HEADER = 50
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
UNREADABLE_FORMATS = {
    ".xls": "an Excel 97 workbook",
    ".xlsb": "a binary Excel workbook",
    ".ods": "an OpenDocument sheet",
    ".numbers": "a Numbers sheet",
    ".psydat": "a PsychoPy pickle",
    ".mat": "a MATLAB file",
    ".sav": "an SPSS file",
    ".dta": "a Stata file",
    ".rds": "an R file",
    ".rdata": "an R file",
    ".edat2": "an E-Prime file",
    ".edat3": "an E-Prime file",
    ".parquet": "a Parquet file",
    ".zip": "an archive",
    ".gz": "an archive",
}
# A spreadsheet would run text that starts like this. Apostrophes before it count too, so that a guard can be undone.
LIKE_A_FORMULA = re.compile(r"'*[=+\-@\t\r]")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")
NOT_IN_A_PLAIN_NUMBER = re.compile(r"[^0-9.\-]")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Returns a header without its differences in letter case, spacing and Unicode form."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name.strip().casefold()))


@dataclass(frozen=True)
class Table:
    """Columns of text, under headers in the form of `column_key`.

    `lines` has the line of the file on which each row starts. `ends_short` says that the file stops within its last
    row.
    """

    path: Path
    header: list[str]
    columns: Sequence[list[str]]
    lines: Sequence[int]
    comma_separated: bool = False
    ends_short: bool = False

    @property
    def length(self) -> int:
        return len(self.lines)

    def require(self, *names: str) -> None:
        missing = [name for name in names if name not in self.header]
        if missing:
            raise UserError(f"{self.path} has no column {', '.join(missing)}. It needs: {', '.join(names)}.")

    def with_columns(self, added: Mapping[str, list[str]]) -> "Table":
        """Returns the table with those of the added columns that it does not have yet."""
        names = [name for name in added if name not in self.header]
        return replace(self, header=[*self.header, *names], columns=[*self.columns, *(added[name] for name in names)])

    def cells_at(self, position: int) -> list[str]:
        return self.columns[position]

    def text(self, name: str) -> list[str]:
        """Returns a column's cells, or empty cells if the table has no such column."""
        columns = [self.cells_at(position) for position, key in enumerate(self.header) if key == name]
        if any(column != columns[0] for column in columns[1:]):
            raise UserError(f"{self.path} has several columns named {name}, and they differ. Rename one.")
        return columns[0] if columns else [""] * self.length

    def numbers(self, name: str, cells: Sequence[str] | None = None) -> list[float]:
        """A column, or cells derived from it, as numbers; NaN where a cell is not one."""
        cells = self.text(name) if cells is None else cells
        if self.comma_separated and not NOT_IN_A_PLAIN_NUMBER.search("".join(cells)):
            with suppress(ValueError):
                return [float(cell) if cell else math.nan for cell in cells]
        cells = [cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-") for cell in cells]
        numeric = [i for i, cell in enumerate(cells) if NUMBER.fullmatch(cell)]
        commas = [i for i in numeric if "," in cells[i]]
        doubtful = [i for i in commas if THOUSANDS_OR_DECIMALS.fullmatch(cells[i])]
        has_points = any("." in cells[i] for i in numeric)
        if doubtful and (has_points or (self.comma_separated and doubtful == commas)):
            raise UserError(
                f"{self.path}, line {self.lines[doubtful[0]]}: the comma in {name} '{cells[doubtful[0]]}' "
                "may mark decimals or thousands. Save the column with one decimal mark and no thousands mark."
            )
        points = [i for i in numeric if "." in cells[i]]
        all_like_thousands = all(THOUSANDS_OR_DECIMALS.fullmatch(cells[i].replace(".", ",")) for i in points)
        if points and all_like_thousands and self._has_decimal_commas:
            raise UserError(
                f"{self.path}, line {self.lines[points[0]]}: the point in {name} '{cells[points[0]]}' may mark "
                "thousands, since other numbers have decimal commas. Save the table with no thousands mark."
            )
        values = [math.nan] * len(cells)
        for i in numeric:
            values[i] = float(cells[i].replace(",", "."))
        return values

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (cell for position in range(len(self.header)) for cell in self.cells_at(position) if "," in cell)
        return not self.comma_separated and any(map(NUMBER.fullmatch, cells))

    def required_numbers(self, name: str) -> list[float]:
        values = self.numbers(name)
        for value, cell, line in zip(values, self.text(name), self.lines, strict=True):
            if not math.isfinite(value):
                raise UserError(f"{self.path}, line {line}: {name} must be a number, not '{cell}'.")
        return values


class NoTable(UserError):
    """The file is empty, or is not a table of any kind that we read."""

    def in_brief(self, name: str) -> str:
        """Returns a shorter message for when the file is only passed over, if there is one."""
        return ""


def read_table(path: Path, known_columns: Collection[str], fewest_known: int = 2) -> Table:
    """Read a text or Excel table whose header is the row that names most of `known_columns`."""
    check_size(path)
    if path.suffix.lower() in UNREADABLE_FORMATS:
        raise NoTable(
            f"{path} is {UNREADABLE_FORMATS[path.suffix.lower()]}, a format that cannot be read. "
            "Save it as CSV or .xlsx."
        )
    if path.suffix.lower() in WORKBOOK_SUFFIXES and path.stat().st_size:
        return _table(path, _sheet_with_data(path, known_columns, fewest_known), known_columns, fewest_known)
    return parse_table(path, read_text(path), known_columns, fewest_known)


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TABLE_MB * 1e6:
        raise UserError(f"{path} is larger than the limit of {MAX_TABLE_MB} MB for a table. Split it.")


def parse_table(path: Path, text: str, known_columns: Collection[str], fewest_known: int = 2) -> Table:
    # Files that were strung together keep their byte order marks, and a power cut leaves zeros at the end.
    text = text.replace("\ufeff", "").rstrip("\0")
    if "\0" in text:
        raise NoTable(f"{path} is damaged, or is in a format that cannot be read. Save it as CSV or .xlsx.")
    top = io.StringIO(text, newline=None)
    first_lines = [top.readline() for _ in range(MAX_ROWS_ABOVE_HEADER)]
    if _is_surely_a_header(first_lines[0].split(","), known_columns):
        delimiter = ","
    else:
        delimiter = choose_delimiter(first_lines, lambda row: _count_known(row, known_columns))
    records = split_records(path, text, delimiter)
    lengths = [len(cells) for cells in records.rows[-2:]]
    ends_short = not text.endswith(("\n", "\r")) and len(lengths) == 2 and lengths[1] < lengths[0]
    return replace(
        _table(path, records, known_columns, fewest_known), comma_separated=delimiter == ",", ends_short=ends_short
    )


def _count_known(row: Iterable[str], known_columns: Collection[str]) -> int:
    return len({column_key(cell) for cell in row if cell}.intersection(known_columns))


def _is_surely_a_header(row: Sequence[str], known_columns: Collection[str]) -> bool:
    return _count_known(row, known_columns) > max(3, len(row) / 2)


def _sheet_with_data(path: Path, known_columns: Collection[str], fewest_known: int) -> Records:
    sheets = read_sheets(path)
    with_data = [
        name
        for name, rows in sheets.items()
        if any(_count_known(row, known_columns) >= fewest_known for row in rows[:MAX_ROWS_ABOVE_HEADER])
    ]
    if len(with_data) > 1:
        raise UserError(f"{path} has data on several sheets ({listing(with_data)}). Save each as a file of its own.")
    rows = sheets[with_data[0]] if with_data else next(filter(None, sheets.values()), [])
    return Records(rows, range(1, len(rows) + 1))


def _table(path: Path, records: Records, known_columns: Collection[str], fewest_known: int) -> Table:
    is_filled = [bool(row) and bool(row[0].strip() or "".join(row).strip()) for row in records.rows]
    rows, lines = list(compress(records.rows, is_filled)), list(compress(records.lines, is_filled))
    if not rows:
        raise NoTable(f"{path} is empty.")
    candidates = range(1 if _is_surely_a_header(rows[0], known_columns) else min(len(rows), MAX_ROWS_ABOVE_HEADER))
    start = max(candidates, key=lambda index: _count_known(rows[index], known_columns))
    names = tidy_cells(rows[start])
    header = [column_key(name) for name in names]
    is_a_table = _count_known(names, known_columns) >= min(fewest_known, len(known_columns))
    # The lines of notes or of a log need not fit its first line.
    rows, lines = (rows[start + 1 :], lines[start + 1 :]) if is_a_table else ([], [])
    columns = [tidy_cells(cells) for cells in zip(*rows, strict=False)]
    is_regular = set(map(len, rows)) == {len(names)} and all(map((set(names) - {""}).isdisjoint, columns))
    if not is_regular:
        rows, lines = _regular_rows(path, names, Records(rows, lines))
        columns = [list(cells) for cells in zip(*rows, strict=True)] or [[] for _ in names]
    return Table(path, header, columns, lines)


def _regular_rows(path: Path, names: list[str], records: Records) -> tuple[list[list[str]], list[int]]:
    """Returns the rows at the header's length, with their lines, and without any repeats of the header."""
    rows, lines, named = [], [], set(names) - {""}
    for line, row in zip(records.lines, map(tidy_cells, records.rows), strict=True):
        if row == names:
            continue
        if len(named.intersection(row)) > max(2, len(named) / 2):
            raise UserError(
                f"{path}, line {line}: the header comes again with other columns, as when files are pasted together. "
                "Give the files one by one."
            )
        if any(row[len(names) :]):
            raise UserError(
                f"{path}, line {line}: more cells than the header has columns. "
                "Check for an unquoted separator or decimal comma."
            )
        rows.append((row + [""] * (len(names) - len(row)))[: len(names)])
        lines.append(line)
    return rows, lines


def tidy_cells(cells: Sequence[str]) -> list[str]:
    """Returns the cells without spaces around them, and without the apostrophe that guards against a formula."""
    stripped = list(map(str.strip, cells))
    if "'" not in "".join(stripped):
        return stripped
    return [cell[1:] if cell.startswith("'") and LIKE_A_FORMULA.match(cell) else cell for cell in stripped]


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


def format_rows(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([format_cell(cell) for cell in row] for row in rows)
    return text.getvalue()


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    write_atomically(path, format_rows([columns, *([row.get(name) for name in columns] for row in rows)]))


def check_replaceable(table: Path, header_start: str, companions: Iterable[Path] = ()) -> None:
    """A result may replace an earlier one of its kind, with the files that came with it, but no other file."""
    if table.is_file() and table.stat().st_size:
        with table.open("rb") as file:
            if file.read(len(header_start)) == header_start.encode():
                return
        companions = [table]
    for path in companions:
        if path.exists():
            raise UserError(f"{path} already exists and holds something else. Move it, or choose another --out.")
