"""Finds the rows that a user or a spreadsheet has added under a table, such as totals."""

import re
from dataclasses import replace

from pareidolab.analysis.importers.columns import USUAL_NAMES
from pareidolab.formats.tables.table import NUMBER, Table

SUMMARY_LABEL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|mean|average|median|sd|summe|gesamt|mittelwert):?", re.IGNORECASE
)
# In a narrower table, a row with only one filled cell may be a trial without an answer.
FEWEST_COLUMNS_BESIDE_A_REMARK = 6


def without_footer(table: Table) -> Table:
    """Returns the table without its last rows, where those are totals or remarks.

    If the first column holds the participant, such rows are recognised later, because they belong to nobody.
    """
    if not table.columns or table.header[0] in ("participant", *USUAL_NAMES["participant"]) or table.ends_short:
        return table
    length = table.length
    while length > 1 and _is_footer(table, length - 1):
        length -= 1
    if length == table.length:
        return table
    columns = [column[:length] for column in table.columns]
    return replace(table, columns=columns, lines=table.lines[:length], footer_lines=table.lines[length:])


def _is_footer(table: Table, row: int) -> bool:
    label, *others = (column[row].strip() for column in table.columns)
    if not label or NUMBER.fullmatch(label) or table.columns[0].count(table.columns[0][row]) > 1:
        return False
    if SUMMARY_LABEL.fullmatch(label):
        return all(not cell or NUMBER.fullmatch(cell) for cell in others)
    return len(others) >= FEWEST_COLUMNS_BESIDE_A_REMARK and not any(others)
