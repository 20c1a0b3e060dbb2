"""online/recruitment.csv as the lab has saved it. Every cell that the lab has typed is kept as it is."""

import csv
import io
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.experiment.browser.recruitment.recruits import KEY, ONLINE_NAME, RECRUITED_ID, Recruit
from pareidolab.files import read_text
from pareidolab.formats.tables.delimited import choose_delimiter, split_records

FILE_NAME = "recruitment.csv"
COLUMNS = ("participant", "recruited_id", "key")
# The name of an empty column says who had joined last when the list was written. A copy keeps that name.
STAMP = "listed_up_to_"
MOST_TITLE_ROWS = 50
DELIMITER_HINT = re.compile(r"\Asep=.\n")
NUMBER = re.compile(r"[0-9][0-9.,' \xa0\u202f]*([eE][+-]?[0-9]+)?")
ROW_AS_WRITTEN = re.compile(
    rf"(?P<participant>{ONLINE_NAME.pattern})[,;\t](?P<id>{RECRUITED_ID.pattern})?[,;\t](?P<key>{KEY.pattern})"
)

Cells = list[str]


@dataclass
class LabList:
    """`titles` are any rows above the header. `is_cut_short` says that a part of the file seems to be lost."""

    header: Cells = field(default_factory=lambda: list(COLUMNS))
    rows: list[Cells] = field(default_factory=list)
    titles: list[Cells] = field(default_factory=list)
    is_cut_short: bool = False

    @classmethod
    def read(cls, path: Path) -> "LabList":
        """Returns an empty list for a missing or empty file, and raises a UserError for a damaged one."""
        text = read_text(path).replace("\ufeff", "") if path.exists() else ""
        # A power cut leaves zeros where rows were.
        has_gap, text = "\0\0" in text, text.replace("\0", "")
        if not text.strip():
            return cls()
        text = DELIMITER_HINT.sub("", text)
        delimiter = choose_delimiter(text.splitlines()[:MOST_TITLE_ROWS], _count_our_columns)
        rows = split_records(path, text, delimiter).rows
        start = max(range(len(rows[:MOST_TITLE_ROWS])), key=lambda index: _count_our_columns(rows[index]), default=0)
        header = [_standard_name(name) for name in rows[start]] if rows else []
        if "participant" not in header and "key" not in header:
            raise UserError(f"{path} has no header with the columns {', '.join(COLUMNS)}.")
        body = [row for row in rows[start + 1 :] if any(row)]
        is_cut_short = has_gap or (not text.endswith("\n") and len(rows[-1]) < len(header))
        header += [""] * (max(map(len, body), default=0) - len(header))
        return cls(header, [row + [""] * (len(header) - len(row)) for row in body], rows[:start], is_cut_short)

    def as_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([*self.titles, self.header, *self.rows])
        # Without a byte order mark, Excel garbles the accents that the lab has typed.
        return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")

    def cell(self, row: Cells, column: str) -> str:
        return row[self.header.index(column)].strip() if column in self.header else ""

    def named_in(self, row: Cells) -> Recruit:
        """Returns what a row says, which may be incomplete or wrong."""
        participant, recruited_id, key = (self.cell(row, column) for column in COLUMNS)
        return Recruit(participant.lower(), recruited_id, key.lower())

    def complete_entry(self, row: Cells) -> Recruit | None:
        """Returns the recruit in a row, if the row has all that it takes to find their session."""
        named = self.named_in(row)
        if not (ONLINE_NAME.fullmatch(named.participant) and KEY.fullmatch(named.key)):
            return None
        return named if RECRUITED_ID.fullmatch(named.recruited_id) else Recruit(named.participant, "", named.key)

    def append(self, recruit: Recruit) -> None:
        for column in COLUMNS:
            self._require_column(column)
        self.rows.append([getattr(recruit, column) if column in COLUMNS else "" for column in self.header])

    def repair(self, row: Cells, recruit: Recruit, recorded_ids: Container[str]) -> bool:
        """Puts back what a spreadsheet or a crash has spoilt, and returns whether there was anything.

        A cell that the lab has emptied stays empty, and an ID that the lab has corrected stays corrected.
        """
        before, is_torn = list(row), self.is_cut_short and row is self.rows[-1]
        named = self.named_in(row)
        # Sorting a single column gives a row the name or the ID of another recruit.
        is_spoilt = {
            "participant": bool(ONLINE_NAME.fullmatch(named.participant)),
            "recruited_id": named.recruited_id.casefold() in recorded_ids
            or _is_mangled(named.recruited_id, recruit.recruited_id),
            "key": bool(named.key),
        }
        for column in COLUMNS:
            cell, recorded = self.cell(row, column), getattr(recruit, column)
            if column in self.header and (is_spoilt[column] or (is_torn and recorded.startswith(cell))):
                row[self.header.index(column)] = recorded
        return row != before

    @property
    def listed_up_to(self) -> str:
        """The recruit who had joined last when this copy was written, or nothing if the copy does not say."""
        return next((name.removeprefix(STAMP) for name in self.header if name.startswith(STAMP)), "")

    def stamp(self, participant: str) -> None:
        earlier = STAMP + self.listed_up_to
        self._require_column(earlier)
        self.header[self.header.index(earlier)] = STAMP + participant

    def _require_column(self, name: str) -> None:
        if name not in self.header:
            self.header.append(name)
            for row in self.rows:
                row.append("")


def salvaged_entries(content: bytes) -> list[Recruit]:
    """Returns the recruits that can still be made out in a file that cannot be read as a table."""
    text = content.translate(None, b'\0" ').decode("latin-1")
    return [Recruit(row["participant"], row["id"] or "", row["key"]) for row in ROW_AS_WRITTEN.finditer(text)]


def _standard_name(name: str) -> str:
    """Returns our spelling of one of our columns, and leaves the name of any other column alone."""
    plain = re.sub(r"[\s_.-]+", "_", name.strip().lower())
    if plain.startswith(STAMP):
        return plain
    return next((column for column in COLUMNS if column.replace("_", "") == plain.replace("_", "")), name)


def _count_our_columns(row: Sequence[str]) -> int:
    return len({_standard_name(name) for name in row}.intersection(COLUMNS))


def _is_mangled(cell: str, recruited_id: str) -> bool:
    """Returns whether a spreadsheet took this ID for a number, and wrote it as 123, 123.0, 1,234 or 1.23E+11."""
    if not (NUMBER.fullmatch(cell) and NUMBER.fullmatch(recruited_id)):
        return False
    if "e" in cell.lower() or not recruited_id.isdigit():
        return True
    digits, recorded = re.sub(r"[.,]0{1,2}$|\D", "", cell).lstrip("0"), recruited_id.lstrip("0")
    # A spreadsheet keeps 15 digits of a number.
    return len(digits) == len(recorded) and digits[:14] == recorded[:14]
