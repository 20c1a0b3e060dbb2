"""Log files of OpenSesame and OSWeb."""

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables import Table
from pareidolab.sessions.reading.columns import Columns

TIME_PREFIX = "response_time_"


def wrote(table: Table) -> bool:
    own = any(name == "opensesame_version" or name.startswith(("count_", TIME_PREFIX)) for name in table.header)
    return "subject_nr" in table.header and own


def interpret(columns: Columns, condition: str) -> None:
    table = columns.table
    columns.in_milliseconds = True
    columns.derived["started"] = table.text("datetime")
    # `response` holds whatever was answered last, and each item also has two columns of its own.
    items = [name.removeprefix(TIME_PREFIX) for name in table.header if name.startswith(TIME_PREFIX)]
    chosen = columns.found.get("response", "response")
    if chosen != "response":
        own_times = TIME_PREFIX + chosen.removeprefix("response_")
        if own_times in table.header and columns.found.get("rt", "response_time") == "response_time":
            columns.found["rt"] = own_times
        return
    # A value is logged again until its item runs again, so an item of every trial has a new time on most rows.
    each_trial = [item for item in items if len(set(table.text(TIME_PREFIX + item))) > max(2, len(table.rows) / 2)]
    if len(each_trial) > 1:
        raise UserError(
            f"{table.path} has several response items in its trials: {listing(each_trial)}. "
            f"Name the one with the answer, as in --column response=response_{each_trial[0]}"
        )
