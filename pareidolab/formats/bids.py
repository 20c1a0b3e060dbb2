"""How our columns and cells are written in a BIDS data set, for the export and for reading it again."""

from collections.abc import Iterable

from pareidolab.formats.tables.table import column_key
from pareidolab.formats.tables.writing import format_cell

MISSING = "n/a"
# BIDS has its own names for these columns of ours.
RENAMED = {"participant": "original_id", "rt": "response_time"}
STIM_FILE = "stim_file"
# The key under which the task's JSON file holds the study's design.
DESIGN = "Design"
# These columns of participants.tsv are no columns of a session.
ABOUT_THE_SESSION = ("participant_id", "status", "venue")
# A lab's factor or field of such a name is exported with a prefix, since the name means something else in BIDS.
TAKEN_NAMES = {*RENAMED.values(), STIM_FILE, "participant_id", "venue", "onset", "duration", "hed", "sample"}
LABS_PREFIX = "study_"


def exported_name(column: str) -> str:
    return LABS_PREFIX + column if column in TAKEN_NAMES else RENAMED.get(column, column)


def our_names(columns: Iterable[str]) -> dict[str, str]:
    """Returns the header of each of our columns, by its header in an export."""
    return {column_key(exported_name(name)): column_key(name) for name in ["rt", *columns]}


def as_cell(value: object) -> str:
    """Returns a value as a cell of a BIDS table, which may hold no tab or line break."""
    text = " ".join(format_cell(value).replace("\t", " ").splitlines())
    if text == MISSING:
        return f"'{MISSING}"
    if text.startswith('"'):
        return '"{}"'.format(text.replace('"', '""'))
    return text or MISSING


def from_cell(cell: str) -> str:
    return {MISSING: "", f"'{MISSING}": MISSING}.get(cell, cell)
