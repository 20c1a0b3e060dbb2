"""Finds a participant's rows in a table, and removes them without changing any other byte."""

import codecs
import io
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pareidolab.api.withdrawal.person import Person
from pareidolab.api.withdrawal.plan import Plan, Step
from pareidolab.console import listing, plural
from pareidolab.errors import UserError
from pareidolab.files import read_text, write_atomically
from pareidolab.formats.tables.reading import read_table

TEXT_TABLES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xlsm")
PARTICIPANT_COLUMNS = ("participant", "participant_id", "subject", "subject_id", "subject_nr")
ID_COLUMNS = (*PARTICIPANT_COLUMNS, "id")
UTF_16_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Rows:
    """`lines` has the line on which each row of a table begins, and `ids` the participant of each row."""

    path: Path
    lines: Sequence[int]
    ids: Sequence[str]

    @classmethod
    def of(cls, path: Path, id_columns: Sequence[str] = ID_COLUMNS) -> "Rows | None":
        """Returns None if the file is not a table with a column of IDs."""
        if path.suffix.lower() not in (*TEXT_TABLES, *WORKBOOKS):
            return None
        try:
            table = read_table(path, id_columns, fewest_known=1)
            column = next((name for name in id_columns if name in table.header), None)
            return cls(path, list(table.lines), list(table.text(column))) if column else None
        except UserError:
            return None

    def lines_of(self, is_theirs: Callable[[str], bool]) -> list[int]:
        theirs = set(filter(is_theirs, set(self.ids)))
        return [line for line, cell in zip(self.lines, self.ids, strict=True) if cell in theirs]

    def plan_removal(self, plan: Plan, lines: Sequence[int]) -> None:
        if self.path.suffix.lower() in WORKBOOKS:
            plan.leave(
                self.path,
                "is an Excel workbook, which pareidolab does not edit. Open it, delete "
                f"{'row' if len(lines) == 1 else 'the rows'} {listing(lines, 10)}, and save it.",
            )
        else:
            what = f"{plural(len(lines), 'row')} of {plan.name_of(self.path)}"
            plan.steps.append(Step(what, lambda: self._remove(lines)))

    def _remove(self, first_lines: Sequence[int]) -> None:
        text_lines, encoding = exact_lines(self.path)
        following = dict(zip(self.lines, [*self.lines[1:], len(text_lines) + 1], strict=True))
        dropped = set()
        for first in first_lines:
            quotes = 0
            # A row goes on over several lines for as long as a quote is open.
            for number in range(first, following[first]):
                dropped.add(number)
                quotes += text_lines[number - 1].count('"')
                if quotes % 2 == 0:
                    break
        kept = [line for number, line in enumerate(text_lines, start=1) if number not in dropped]
        write_atomically(self.path, "".join(kept).encode(encoding))


def exact_lines(path: Path) -> tuple[list[str], str]:
    """Returns a file's lines with their line ends, and the encoding that turns them back into the same bytes."""
    content = path.read_bytes()
    encoding = UTF_16_MARKS.get(content[:2], "latin-1")
    return io.StringIO(content.decode(encoding, errors="ignore"), newline="").readlines(), encoding


def may_hold(path: Path, person: Person) -> bool:
    """Says quickly whether a file could hold the participant, so that most files need not be read as tables."""
    suffix = path.suffix.lower()
    return suffix in WORKBOOKS or (suffix in (*TEXT_TABLES, ".json") and person.may_be_in(path.read_bytes()))


def mentions(path: Path, person: Person) -> bool:
    """Returns whether the person's ID is in a table's column of IDs or, where that is no coincidence, anywhere.

    In a zip archive, only the names of the files are looked at.
    """
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(person.is_named_by(PurePosixPath(name).stem) for name in archive.namelist())
    if not may_hold(path, person):
        return False
    if (rows := Rows.of(path)) and rows.lines_of(person.is_named_by):
        return True
    if path.suffix.lower() in WORKBOOKS or (rows and not person.has_distinctive_names):
        return False
    try:
        return person.is_mentioned_in(read_text(path))
    except UserError:
        return person.is_mentioned_in(path.read_text("latin-1"))
