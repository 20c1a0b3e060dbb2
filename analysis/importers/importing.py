"""Imports all of the files that other programs wrote. Some doubts can be settled only by comparing the files."""

from collections.abc import Collection, Sequence

from pareidolab.analysis.importers import interpreting
from pareidolab.analysis.importers.answers import mark_unclear_answers
from pareidolab.analysis.importers.image_paths import remove_folders
from pareidolab.analysis.importers.questions import keep_one_question, require_loops_of_like_length
from pareidolab.analysis.importers.trials import ImportedFile, read_trials
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.tables.table import Table
from pareidolab.sessions.reading.files import Reading
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.reading.sources import Source


def open_table(source: Source, known_columns: Collection[str]) -> Table:
    return interpreting.open_table(source, known_columns)


def import_tables(
    tables: Sequence[tuple[Source, Table]], options: ReadingOptions, usual: Design, reading: Reading
) -> None:
    """Adds the tables' trials to `reading`, with anything that is wrong with them."""
    imported: list[ImportedFile] = []
    for source, table in tables:
        with reading.attempt(source):
            schema = interpreting.schema_for(source, table, options, usual)
            imported.append(read_trials(interpreting.interpreted(source, table, options, schema), schema))
    try:
        require_loops_of_like_length(imported, options)
        reading.notes += keep_one_question(imported, options)
        mark_unclear_answers(imported)
    except UserError as error:
        reading.problems.append(str(error))
    remove_folders([file.trials for file in imported])
    reading.files += imported
