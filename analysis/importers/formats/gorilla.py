"""Exports of Gorilla's Task Builder 1 and 2, in their long form."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pareidolab.analysis.importers.columns import ImportedColumns
from pareidolab.formats.images import IMAGE_SUFFIXES
from pareidolab.formats.tables.cells import YES
from pareidolab.formats.tables.table import Table
from pareidolab.sessions.reading.file_trials import NoSession
from pareidolab.sessions.reading.table import Mask, where

# The public ID is the one from Prolific or SONA, so it can identify a person.
ID_COLUMN = "participant_private_id"
KNOWN_COLUMNS = (ID_COLUMN, "event_index", "zone_type", "response_type")
SPREADSHEET_PREFIX = "spreadsheet:_"


def wrote(table: Table) -> bool:
    return ID_COLUMN in table.header


def with_spreadsheet_columns(table: Table) -> Table:
    """Adds each column such as "Spreadsheet: category", from Task Builder 2, under the lab's own name for it."""
    prefixed = [name for name in table.header if name.startswith(SPREADSHEET_PREFIX)]
    return table.with_columns({name.removeprefix(SPREADSHEET_PREFIX): table.text(name) for name in prefixed})


def interpret(columns: ImportedColumns, condition: str) -> None:
    table = columns.table
    if "trial_number" not in table.header:
        raise NoSession(f"{table.path} is a questionnaire of Gorilla, and not a task. Give the task's file.")
    columns.in_milliseconds = True
    if not columns.is_named("participant"):
        columns.found["participant"] = ID_COLUMN
    is_answer = _answer_rows(table)
    is_timed_out = where(table.text("timed_out"), lambda cell: cell.lower() in YES)
    is_timed_out |= where(table.text("response_type"), lambda cell: cell.lower() == "timedout")
    if "response" in columns:
        answers = zip(columns["response"], is_answer & ~is_timed_out, strict=True)
        columns.derived["response"] = [answer if is_given else "" for answer, is_given in answers]
    screens = _joined(table, [("task_name",), ("display",), ("screen_name", "screen", "screen_number")])
    answered_screens = set(np.array(screens, object)[is_answer])
    is_trial = (is_answer | is_timed_out) & where(screens, answered_screens.__contains__)
    is_retry = is_trial & (np.array(table.numbers("attempt")) > 1)
    if is_retry.any():
        columns.notes.append("Where Gorilla let a participant answer again, only the first attempt was read.")
    columns.add_fillers(~is_trial | is_retry)
    columns.name_questions(_questions(table, screens, is_answer))
    columns.stages += ["display", "task_name"]
    if "stimulus" not in columns:
        _find_images(columns, is_answer)


def _answer_rows(table: Table) -> Mask:
    """Returns the rows that hold a participant's final answer on a screen.

    Gorilla also writes a row for each screen that passes, each button that goes on, and each move of a slider.
    """
    if "zone_type" not in table.header:
        return where(table.text("response_type"), lambda kind: kind.lower() in ("response", ""))

    def is_final_answer(zone: str) -> bool:
        return zone.startswith("response") and ("slider" not in zone or zone.lower().endswith("endvalue"))

    return where(table.text("zone_type"), is_final_answer)


def _joined(table: Table, choices: Sequence[Sequence[str]]) -> list[str]:
    """Returns each row's values in these columns, between slashes. Of each choice it takes the first with a value."""
    parts = [
        [next(filter(None, cells), "") for cells in zip(*map(table.text, names), strict=True)] for names in choices
    ]
    return ["/".join(filter(None, row)) for row in zip(*parts, strict=True)]


def _questions(table: Table, screens: Sequence[str], is_answer: Mask) -> list[str]:
    """Returns a label for the question that each row answers.

    Several buttons on a screen are one question. Zones that each give an answer in the same trial are several.
    """
    zones = _joined(table, [("zone_name", "object_name", "zone_type")])
    trials = list(zip(table.text(ID_COLUMN), table.text("trial_number"), table.text("attempt"), screens, strict=True))
    zones_in_trial = defaultdict(set)
    for row in np.flatnonzero(is_answer):
        zones_in_trial[trials[row]].add(zones[row])
    with_several = {trial[-1] for trial, answering in zones_in_trial.items() if len(answering) > 1}
    return [
        "/".join(filter(None, [screen, zone])) if screen in with_several else screen
        for screen, zone in zip(screens, zones, strict=True)
    ]


def _find_images(columns: ImportedColumns, is_answer: Mask) -> None:
    """Finds the column that names each trial's image.

    The lab chooses the name of the images' column, so it is taken only if no other column names varying images.
    """
    candidates = {}
    for name in columns.other_names():
        cells = tuple(np.array(columns.table.text(name), object)[is_answer])
        names = set(cells) - {""}
        if len(names) > 1 and all(cell.lower().endswith(tuple(IMAGE_SUFFIXES)) for cell in names):
            candidates[cells] = name
    if len(candidates) == 1:
        (columns.found["stimulus"],) = candidates.values()
