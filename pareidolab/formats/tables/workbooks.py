"""Reads Excel workbooks, after checking that they are whole and will fit in memory."""

import re
import warnings
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from xml.parsers import expat

from pareidolab.errors import UserError

MAX_UNPACKED_MB = 50
MAX_CELLS = 5_000_000
MAX_TAGS = 3_000_000
MAX_CHARACTERS = 100_000_000
SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s>/]")
SHARED_STRING_USE = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")

Sheet = list[list[str]]


def read_sheets(path: Path) -> dict[str, Sheet]:
    """Returns the cells of each sheet as text, starting at the cell A1."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check(path)
        with warnings.catch_warnings(), path.open("rb") as file:
            # About merged cells, which are of no use here.
            warnings.simplefilter("ignore", DeprecationWarning)
            book = CalamineWorkbook.from_filelike(file)
            return {
                name: [
                    list(map(_as_text, row)) for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                ]
                for name in book.sheet_names
            }
    except zipfile.BadZipFile:
        problem = "is not an Excel workbook, or is damaged or locked with a password"
    except (expat.ExpatError, CalamineError, zlib.error, EOFError, ValueError, IndexError, RuntimeError):
        problem = "is a damaged workbook"
    raise UserError(f"{path} {problem}. Open it in Excel, and save it again as .xlsx or CSV.")


def _as_text(cell: object) -> str:
    # A workbook has no whole numbers, and participant 7 must not become 7.0.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _check(path: Path) -> None:
    """Refuses a workbook that is too large to be read.

    The reader holds a sheet as a full grid, and ends the process if memory runs out.
    """
    with zipfile.ZipFile(path) as archive:
        members = [info for info in archive.infolist() if info.filename.lower().endswith((".xml", ".rels"))]
        if sum(info.file_size for info in members) > MAX_UNPACKED_MB * 1e6:
            raise UserError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_MB} MB. Save it as CSV.")
        parts = {}
        for info in members:
            with archive.open(info) as member:
                parts[info.filename.lower()] = member.read(info.file_size + 1)
    # Counting tags is far quicker than parsing them.
    if sum(content.count(b"/>") + content.count(b"</") for content in parts.values()) > MAX_TAGS:
        raise UserError(f"{path} has more cells and formats than the limit of {MAX_TAGS:,}. Save it as CSV.")
    for content in parts.values():
        expat.ParserCreate().Parse(content, True)
    extent = _Extent()
    for content in parts.values():
        extent.add(content)
    if extent.cells > MAX_CELLS:
        raise UserError(
            f"{path} has values as far out as row {extent.rows:,} and column {extent.columns:,}, which is above the "
            f"limit of {MAX_CELLS:,} cells. Delete stray values (Ctrl+End finds the last), or save it as CSV."
        )
    lengths = [len(text) for text in SHARED_STRING.split(parts.get("xl/sharedstrings.xml", b""))[1:]]
    uses = (int(use[1]) for content in parts.values() for use in SHARED_STRING_USE.finditer(content))
    if sum(lengths[index] for index in uses) > MAX_CHARACTERS:
        raise UserError(f"{path} holds more than the limit of {MAX_CHARACTERS:,} characters. Remove the long texts.")


class _Extent:
    """How far from A1 a workbook's values reach. Cells that are only formatted do not count."""

    def __init__(self) -> None:
        self.cells = self.rows = self.columns = 0

    def add(self, xml: bytes) -> None:
        row = column = last_row = last_column = 0
        name = ""

        def opened(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, last_row, last_column, name
            tag = tag.rpartition(":")[2]
            if tag == "c":
                name, column = attributes.get("r", ""), column + 1
            elif tag in ("v", "is"):
                own_row, own_column = _place(name) if name else (row, column)
                last_row, last_column = max(last_row, own_row), max(last_column, own_column)
            elif tag == "row":
                row, column = int(attributes.get("r", row + 1)), 0

        parser = expat.ParserCreate()
        parser.StartElementHandler = opened
        parser.Parse(xml, True)
        self.cells += last_row * last_column
        self.rows, self.columns = max(self.rows, last_row), max(self.columns, last_column)


def _place(name: str) -> tuple[int, int]:
    """Returns the row and column of a cell such as AB12."""
    letters = name.rstrip("0123456789")
    return int(name[len(letters) :]), _column_number(letters)


@lru_cache(maxsize=1024)
def _column_number(letters: str) -> int:
    column = 0
    for letter in letters.upper():
        column = 26 * column + ord(letter) - ord("A") + 1
    return column
