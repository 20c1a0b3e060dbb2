"""Exports of Qualtrics. They are recognised only to say why they cannot be read."""

from pareidolab.analysis.importers.columns import ImportedColumns
from pareidolab.formats.tables.reading import NoTable
from pareidolab.formats.tables.table import Table

KNOWN_COLUMNS = ("startdate", "enddate", "responseid")
RESHAPE = (
    "Reshape it to one row for each trial, with the columns participant, stimulus and response (with pivot_longer in "
    "R, melt in pandas, or Unpivot Columns in Excel)."
)


def wrote(table: Table) -> bool:
    # Under its header, Qualtrics writes a row with the wording of each question, and then one with each one's ID.
    first_rows = table.text("startdate")[:2]
    has_wording = first_rows[:1] == ["Start Date"] or any("ImportId" in cell for cell in first_rows)
    return "responseid" in table.header and has_wording


def interpret(columns: ImportedColumns, condition: str) -> None:
    # Nothing in the file says which columns are images, and which are questions such as the participant's age.
    raise NoTable(
        f"{columns.table.path} is a Qualtrics export, with a row for each participant and a column for each image or "
        f"question.\n{RESHAPE}"
    )
