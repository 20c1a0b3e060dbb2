"""Reading tables as labs save them, and writing tables that spreadsheets open safely."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.formats.delimited import Record, choose_delimiter, split_records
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
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def column_key(name: str) -> str:
    """What is left of a header once letter case and spacing are set aside."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Table:
    """Cells as text, under headers in the form of `column_key`. `ends_short`: the file stops within its last row."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    comma_separated: bool = False
    ends_short: bool = False

    def require(self, *names: str) -> None:
        missing = [name for name in names if name not in self.header]
        if missing:
            raise UserError(f"{self.path} has no column {', '.join(missing)}. It needs: {', '.join(names)}.")

    def text(self, name: str) -> list[str]:
        """A column's cells, or empty ones if the table has no such column."""
        positions = [i for i, key in enumerate(self.header) if key == name]
        columns = [[row[i] for row in self.rows] for i in positions] or [[""] * len(self.rows)]
        if any(column != columns[0] for column in columns):
            raise UserError(f"{self.path} has several columns named {name}, and they differ. Rename one.")
        return columns[0]

    def numbers(self, name: str, cells: Sequence[str] | None = None) -> list[float]:
        """A column, or cells derived from it, as numbers; NaN where a cell is not one."""
        cells = [
            cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
            for cell in (self.text(name) if cells is None else cells)
        ]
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

    @property
    def _has_decimal_commas(self) -> bool:
        cells = (cell for row in self.rows for cell in row if "," in cell)
        return not self.comma_separated and any(map(NUMBER.fullmatch, cells))

    def required_numbers(self, name: str) -> list[float]:
        values = self.numbers(name)
        for value, cell, line in zip(values, self.text(name), self.lines, strict=True):
            if not math.isfinite(value):
                raise UserError(f"{self.path}, line {line}: {name} must be a number, not '{cell}'.")
        return values


class NoTable(UserError):
    """The file is empty, or is not a table of any kind that we read."""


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
    top = text.splitlines()[:MAX_ROWS_ABOVE_HEADER]
    delimiter = choose_delimiter(top, lambda row: _count_known(row, known_columns))
    records = split_records(path, text, delimiter)
    lengths = [len(cells) for _, cells in records[-2:]]
    ends_short = not text.endswith(("\n", "\r")) and len(lengths) == 2 and lengths[1] < lengths[0]
    return replace(
        _table(path, records, known_columns, fewest_known), comma_separated=delimiter == ",", ends_short=ends_short
    )


def _count_known(row: Iterable[str], known_columns: Collection[str]) -> int:
    return len({column_key(cell) for cell in row if cell}.intersection(known_columns))


def _sheet_with_data(path: Path, known_columns: Collection[str], fewest_known: int) -> list[Record]:
    sheets = read_sheets(path)
    with_data = [
        name
        for name, rows in sheets.items()
        if any(_count_known(row, known_columns) >= fewest_known for row in rows[:MAX_ROWS_ABOVE_HEADER])
    ]
    if len(with_data) > 1:
        raise UserError(f"{path} has data on several sheets ({listing(with_data)}). Save each as a file of its own.")
    rows = sheets[with_data[0]] if with_data else next(filter(None, sheets.values()), [])
    return list(enumerate(rows, start=1))


def _table(path: Path, records: Sequence[Record], known_columns: Collection[str], fewest_known: int) -> Table:
    records = [(line, [_unguard(cell.strip()) for cell in row]) for line, row in records if any(row)]
    records = [(line, row) for line, row in records if any(row)]
    if not records:
        raise NoTable(f"{path} is empty.")
    candidates = range(min(len(records), MAX_ROWS_ABOVE_HEADER))
    start = max(candidates, key=lambda index: _count_known(records[index][1], known_columns))
    names = records[start][1]
    header, named = [column_key(name) for name in names], set(names) - {""}
    if _count_known(names, known_columns) < min(fewest_known, len(known_columns)):
        # Notes or a log: its lines need not fit its first.
        return Table(path, header, [], [])
    rows, lines = [], []
    for line, row in records[start + 1 :]:
        if row == names:
            continue
        if len(named.intersection(row)) > max(2, len(named) / 2):
            raise UserError(
                f"{path}, line {line}: the header comes again with other columns, as when files are pasted together. "
                "Give the files one by one."
            )
        if any(row[len(header) :]):
            raise UserError(
                f"{path}, line {line}: more cells than the header has columns. "
                "Check for an unquoted separator or decimal comma."
            )
        rows.append((row + [""] * (len(header) - len(row)))[: len(header)])
        lines.append(line)
    return Table(path, header, rows, lines)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def format_cell(value: object) -> str:
    """Numbers to ten digits, missing values empty, and text that a spreadsheet cannot run."""
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return "'" + value
    return str(value)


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
