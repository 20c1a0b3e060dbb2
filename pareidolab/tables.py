"""Reading tables as labs save them, and writing tables that spreadsheets open safely."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically

MAX_TABLE_MB = 100
MAX_ROWS_ABOVE_HEADER = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def column_key(name: str) -> str:
    """What is left of a header once letter case and spacing are set aside."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Table:
    """Cells as text, under headers in the form of `column_key`."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    comma_separated: bool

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
            unicodedata.normalize("NFKC", cell).replace("−", "-")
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
        values = [math.nan] * len(cells)
        for i in numeric:
            values[i] = float(cells[i].replace(",", "."))
        return values

    def required_numbers(self, name: str) -> list[float]:
        values = self.numbers(name)
        for value, cell, line in zip(values, self.text(name), self.lines, strict=True):
            if not math.isfinite(value):
                raise UserError(f"{self.path}, line {line}: {name} must be a number, not '{cell}'.")
        return values


def read_table(path: Path, known_columns: Collection[str]) -> Table:
    """Read a CSV or .xlsx table whose header is the row that names most of `known_columns`."""
    if path.stat().st_size > MAX_TABLE_MB * 1e6:
        raise UserError(f"{path} is larger than the limit of {MAX_TABLE_MB} MB for a table. Split it.")

    def known_in(row: list[str]) -> int:
        return len({column_key(cell) for cell in row}.intersection(known_columns))

    if path.suffix.lower() == ".xlsx":
        delimiter, records = None, _read_sheet(path, known_columns)
    else:
        text = read_text(path)
        top = text.splitlines()[:MAX_ROWS_ABOVE_HEADER]
        try:
            delimiter = max(",;\t", key=lambda d: max(map(known_in, csv.reader(top, delimiter=d)), default=0))
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            records = [(reader.line_num, row) for row in reader]
        except csv.Error as error:
            raise UserError(f"{path} is not a CSV table ({error}).") from None
    records = [(line, [_unguard(cell.strip()) for cell in row]) for line, row in records]
    records = [(line, row) for line, row in records if any(row)]
    if not records:
        raise UserError(f"{path} is empty.")
    start = max(range(min(len(records), MAX_ROWS_ABOVE_HEADER)), key=lambda i: known_in(records[i][1]))
    names = records[start][1]
    body = [(line, row) for line, row in records[start + 1 :] if row != names]
    for line, row in body:
        if any(row[len(names) :]):
            raise UserError(
                f"{path}, line {line}: more cells than the header has columns. "
                "Check for an unquoted separator or decimal comma."
            )
    rows = [(row + [""] * len(names))[: len(names)] for _, row in body]
    return Table(path, [column_key(name) for name in names], rows, [n for n, _ in body], delimiter == ",")


def _read_sheet(path: Path, known_columns: Collection[str]) -> list[tuple[int, list[str]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise UserError(f"{path} is not an Excel workbook. Save it again as .xlsx or CSV.") from None
    try:
        with_data = [
            sheet
            for sheet in book.worksheets
            if any(
                sum(column_key(str(cell)) in known_columns for cell in row) > 1
                for row in islice(sheet.values, MAX_ROWS_ABOVE_HEADER)
            )
        ]
        if len(with_data) > 1:
            titles = ", ".join(sheet.title for sheet in with_data)
            raise UserError(f"{path} has data on several sheets ({titles}). Save each as a file of its own.")
        rows = (with_data or book.worksheets)[0].values
        return [(n, ["" if cell is None else str(cell) for cell in row]) for n, row in enumerate(rows, 1)]
    finally:
        book.close()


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


def check_replaceable(path: Path, header_start: str) -> None:
    """A result may replace an earlier one of its kind, but no other file."""
    if path.exists() and path.stat().st_size and not path.read_bytes().startswith(header_start.encode()):
        raise UserError(f"{path} already exists and holds something else. Choose another --out.")
