"""Splits delimited text into rows of cells, and notices a quote that swallows rows."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pareidolab.errors import UserError

DELIMITERS = ",;\t"
# jsPsych can put a whole image into one cell.
csv.field_size_limit(2**27)


class Records(NamedTuple):
    """Rows of cells, and the line of the file on which each row starts."""

    rows: list[list[str]]
    lines: Sequence[int]


def choose_delimiter(top: Sequence[str], known_in: Callable[[list[str]], int]) -> str:
    """Returns the delimiter that gives most known column names in these lines or, if none does, most columns."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in top]
        return max(((known_in(row), len(row)) for row in rows), default=(0, 0))

    return max(DELIMITERS, key=merit)


def split_records(path: Path, text: str, delimiter: str) -> Records:
    """`text` has a newline for every line end."""
    if '"' not in text:
        # Without quotes, each line is one row.
        plain = [line.split(delimiter) for line in text.removesuffix("\n").split("\n")]
        return Records(plain, range(1, len(plain) + 1))
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, starts = [], []
    start = width = 0
    for cells in reader:
        row_lines = lines[start : reader.line_num]
        width = max(width, len(cells))
        ends_inside_quote = bool(cells) and cells[-1].endswith(("\n", "\r"))
        if (len(row_lines) > 1 or ends_inside_quote) and _has_open_quote(row_lines, delimiter, width):
            raise UserError(
                f'{path}, line {start + 1}: a quote (") opens and does not close, so the rest would be read as one '
                "cell. Remove that quote in a text editor."
            )
        rows.append(cells)
        starts.append(start + 1)
        start = reader.line_num
    return Records(rows, starts)


def _has_open_quote(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Says whether a quotation mark was never closed, so that one cell has swallowed the rows after it.

    A cell may span lines, but then it is closed properly and they do not look like rows of data.
    """
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    rows = [line.split(delimiter) for line in lines]
    like_data = [len(row) == width and any(cell.strip().isdigit() for cell in row) for row in rows]
    return width > 2 and all(like_data)
