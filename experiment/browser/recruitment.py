"""online/recruitment.csv: the only file that ties a session to a Prolific or SONA ID, and to its key."""

import re
from dataclasses import dataclass
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.formats.tables import read_table, write_table

COLUMNS = ["participant", "recruited_id", "key"]
# A key is made by the browser. Its letter keeps a spreadsheet from taking it for a number.
KEY = re.compile(r"k[0-9a-f]{32}")
RECRUITED_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


@dataclass(frozen=True)
class Recruit:
    participant: str
    recruited_id: str
    key: str


class Recruitment:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "recruitment.csv"
        self.by_key: dict[str, Recruit] = {}
        self.ids: set[str] = set()
        for row in self._rows():
            self._remember(Recruit(*(row[name] for name in COLUMNS)))

    def has_id(self, recruited_id: str) -> bool:
        return recruited_id.casefold() in self.ids

    def add(self, recruit: Recruit) -> None:
        """The file is read anew, so that a column which the lab has added, such as `paid`, stays."""
        rows = {row["participant"]: row for row in self._rows()}
        for own in [*self.by_key.values(), recruit]:
            rows.setdefault(own.participant, vars(own))
        write_table(self.path, list(dict.fromkeys(name for row in rows.values() for name in row)), rows.values())
        self._remember(recruit)

    def _remember(self, recruit: Recruit) -> None:
        self.by_key[recruit.key] = recruit
        self.ids |= {recruit.recruited_id.casefold()} - {""}

    def _rows(self) -> list[Row]:
        if not self.path.exists():
            return []
        table = read_table(self.path, COLUMNS)
        table.require(*COLUMNS)
        names = list(filter(None, table.header))
        rows = [dict(zip(names, cells, strict=True)) for cells in zip(*map(table.text, names), strict=True)]
        for line, row in zip(table.lines, rows, strict=True):
            if row["key"] and not KEY.fullmatch(row["key"]):
                raise UserError(f"{self.path}, line {line}: '{row['key']}' is not a key. Restore it from a backup.")
        return [row for row in rows if row["key"]]
