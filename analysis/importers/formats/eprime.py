"""Tables that E-Prime's E-DataAid exports. The log that E-Prime writes during a session is recognised and refused."""

from pareidolab.analysis.importers.columns import ImportedColumns
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables.reading import NoTable
from pareidolab.formats.tables.table import Table
from pareidolab.sessions.reading.table import where

KNOWN_COLUMNS = ("experimentname",)
LOG_START = "***_header_start_***"
ANSWER_ENDING = ".resp"


def wrote(table: Table) -> bool:
    is_export = "experimentname" in table.header and any(name.endswith(ANSWER_ENDING) for name in table.header)
    return is_export or LOG_START in table.header


def interpret(columns: ImportedColumns, condition: str) -> None:
    table = columns.table
    if LOG_START in table.header:
        raise NoTable(
            f"{table.path} is the log of an E-Prime session, and not a table.\nOpen its .edat file in E-DataAid, and "
            "export the table with File, Export, as tab-delimited text."
        )
    columns.in_milliseconds = True
    columns.stages += [name for name in table.header if name.startswith(("running", "procedure"))]
    if "response" not in columns:
        answering = [name for name in table.header if name.endswith(ANSWER_ENDING) and _takes_answers(table, name)]
        if len(answering) > 1:
            raise UserError(
                f"{table.path} has several objects that took answers: {listing(answering)}. "
                f"Name the one with the answer, as in --column response={answering[0]}"
            )
        if answering:
            columns.found["response"] = answering[0]
    times = columns.their_name("response").removesuffix(ANSWER_ENDING) + ".rt"
    if "rt" not in columns and times in table.header:
        columns.found["rt"] = times
        # An object that did not run has no time at all, while one that got no answer has the time 0.
        columns.add_fillers(~columns.filled("rt") & ~columns.filled("response"))
    if "response" in columns:
        columns.derived["response"] = [cell.strip("{}") for cell in columns["response"]]
    if "block" in columns and not columns.is_named("block") and "trial" not in columns:
        # E-Prime calls its first level of lists Block. Without a level below it, that level counts the trials.
        columns.found["trial"] = columns.found.pop("block")


def _takes_answers(table: Table, name: str) -> bool:
    return bool(where(table.text(name), lambda cell: cell.upper() not in ("", "NULL", "{SPACE}", "{ENTER}")).any())
