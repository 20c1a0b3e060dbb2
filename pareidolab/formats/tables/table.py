"""A table of text cells, and the numbers in them."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from pareidolab.errors import UserError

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
    row. `footer_lines` are the lines of any totals or remarks under the table, which are not among its rows.
    """

    path: Path
    header: list[str]
    columns: Sequence[list[str]]
    lines: Sequence[int]
    comma_separated: bool = False
    ends_short: bool = False
    footer_lines: Sequence[int] = ()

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
        """Returns a column, or the `cells` derived from it, as numbers. A cell that holds no number gives NaN."""
        cells = self.text(name) if cells is None else cells
        if self.comma_separated and not NOT_IN_A_PLAIN_NUMBER.search("".join(cells)):
            with suppress(ValueError):
                return [float(cell or "nan") for cell in cells] if "" in cells else list(map(float, cells))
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
