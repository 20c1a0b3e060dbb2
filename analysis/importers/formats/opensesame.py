"""Log files of OpenSesame and OSWeb."""

from pareidolab.analysis.importers.columns import ImportedColumns
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables.table import Table

KNOWN_COLUMNS = ("opensesame_version",)
TIME_PREFIX = "response_time_"


def wrote(table: Table) -> bool:
    has_its_columns = any(
        name == "opensesame_version" or name.startswith(("count_", TIME_PREFIX)) for name in table.header
    )
    return "subject_nr" in table.header and has_its_columns


def interpret(columns: ImportedColumns, condition: str) -> None:
    table = columns.table
    columns.in_milliseconds = True
    columns.derived["started"] = table.text("datetime")
    # `response` holds whatever was answered last, and each item also has two columns of its own.
    items = [name.removeprefix(TIME_PREFIX) for name in table.header if name.startswith(TIME_PREFIX)]
    chosen = columns.found.get("response", "response")
    if chosen != "response":
        its_times = TIME_PREFIX + chosen.removeprefix("response_")
        if its_times in table.header and columns.found.get("rt", "response_time") == "response_time":
            columns.found["rt"] = its_times
        return
    # A value is logged again until its item runs again, so an item of every trial has a new time on most rows.
    each_trial = [item for item in items if len(set(table.text(TIME_PREFIX + item))) > max(2, table.length / 2)]
    if len(each_trial) > 1:
        raise UserError(
            f"{table.path} has several response items in its trials: {listing(each_trial)}. "
            f"Name the one with the answer, as in --column response=response_{each_trial[0]}"
        )
