"""Files of PsychoPy Builder, and of its online form on Pavlovia."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pareidolab.analysis.importers.columns import ImportedColumns, names_practice
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables.cells import NO_ANSWER
from pareidolab.formats.tables.table import Table
from pareidolab.sessions.reading.table import Mask, where

KNOWN_COLUMNS = ("psychopyversion", "expname")
ANSWER_ENDINGS = (".keys", ".response", ".rating")
# Builder calls a loop's counter thisN. A program that tidies headers writes "This N".
COUNTER = re.compile(r"(?:(?P<loop>.+)\.)?this_?n")
GO_ON_KEYS = {"space", "return"}
# A key that was pressed on fewer rows than this only turned the instructions' pages.
FEWEST_ANSWERS = 3


def wrote(table: Table) -> bool:
    return any(name.endswith(".keys") or COUNTER.fullmatch(name) or name == "psychopyversion" for name in table.header)


def interpret(columns: ImportedColumns, condition: str) -> None:
    table, is_trial = columns.table, columns.filled(condition)
    counters = sorted(filter(None, map(COUNTER.fullmatch, table.header)), key=lambda counter: bool(counter["loop"]))
    loops = {counter["loop"]: table.text(counter.string) for counter in counters if counter["loop"]}
    columns.derived["loop"] = [
        "/".join(loop for loop, counts in loops.items() if counts[row]) for row in range(table.length)
    ]
    columns.derived["started"] = table.text("date")
    if "response" not in columns:
        _merge_answers(columns, _answering_components(columns, is_trial))
    else:
        if "rt" not in columns and _times_of(columns.their_name("response")) in table.header:
            columns.found["rt"] = _times_of(columns.their_name("response"))
        _pass_over_other_loops(columns)
    if "trial" not in columns:
        is_trial &= ~columns.is_filler & ~columns.not_selected()
        _number_trials(columns, [counter.string for counter in counters], is_trial)


def _times_of(component: str) -> str:
    return component.rpartition(".")[0] + ".rt"


def _components(table: Table) -> list[str]:
    components = [name for name in table.header if name.endswith(ANSWER_ENDINGS)]
    # A loop repeats its components' columns under its own name.
    return [name for name in components if name.partition(".")[2] not in components]


def _answering_components(columns: ImportedColumns, is_trial: Mask) -> list[str]:
    """Returns the components that took answers during trials, without those that only waited for the space bar."""
    table = columns.table
    components = _components(table)
    if not is_trial.any():
        components = [name for name in components if sum(map(bool, table.text(name))) >= FEWEST_ANSWERS]
        is_trial = ~is_trial
    pressed = {
        name: {
            row: cell for row, cell in enumerate(table.text(name)) if is_trial[row] and cell.lower() not in NO_ANSWER
        }
        for name in components
    }
    keys = {name: set(re.findall(r"\w+", " ".join(pressed[name].values()).lower())) for name in components}
    go_on_keys = {key for key in GO_ON_KEYS if not columns.has_meaning("response", key)}
    answering = [name for name in components if keys[name] - go_on_keys]
    answering = answering or [name for name in components if pressed[name]] or components[:1]
    if max(Counter(row for name in answering for row in pressed[name]).values(), default=0) > 1:
        most_used = max(answering, key=lambda name: len(pressed[name]))
        raise UserError(
            f"{table.path} has several keyboard components in its trials: {listing(answering)}. "
            f"Name the one with the answer, as in --column response={most_used}"
        )
    return answering


def _merge_answers(columns: ImportedColumns, components: Sequence[str]) -> None:
    """Joins the answers of several components into one column.

    Each loop may have a component of its own, so each row gets the name of its component as its question.
    """
    if not components:
        return
    table, loops = columns.table, columns["loop"]
    answers, times, questions = [""] * table.length, [""] * table.length, [""] * table.length
    for name in components:
        for row, (answer, time) in enumerate(zip(table.text(name), table.text(_times_of(name)), strict=True)):
            if answer.lower() not in NO_ANSWER:
                answers[row], times[row], questions[row] = answer, time, name.rpartition(".")[0]
    of_loop = {loop: question for loop, question in zip(loops, questions, strict=True) if question}
    columns.name_questions([question or of_loop.get(loop, "") for loop, question in zip(loops, questions, strict=True)])
    columns.found["response"], columns.derived["response"] = components[0], answers
    if "rt" not in columns:
        columns.found["rt"], columns.derived["rt"] = _times_of(components[0]), times


def _pass_over_other_loops(columns: ImportedColumns) -> None:
    """Marks the rows of other tasks' loops as no trials.

    A loop that has other components, and never ran the one with the answer, belongs to another task.
    """
    loops = np.array(columns["loop"], object)
    with_the_answer = set(loops[where(columns["response"], bool)])
    with_any = {loop for name in _components(columns.table) for loop in loops[where(columns.table.text(name), bool)]}
    others = {loop for loop in with_any - with_the_answer if not names_practice(loop)}
    columns.add_fillers(where(loops, others.__contains__))


def _number_trials(columns: ImportedColumns, counters: Sequence[str], is_trial: Mask) -> None:
    """Takes the trial numbers from the first loop counter that never starts again within a session."""
    rows = np.flatnonzero(is_trial & ~where(columns["loop"], names_practice)).tolist()
    who, started = columns["participant"], columns["started"]
    for counter in counters:
        cells = [cell.removesuffix(".0") for cell in columns.table.text(counter)]
        distinct = {(who[row], started[row], cells[row]) for row in rows if cells[row].isdecimal()}
        if rows and len(distinct) == len(rows):
            columns.derived["trial"] = [str(int(cell) + 1) if cell.isdecimal() else "" for cell in cells]
            return
