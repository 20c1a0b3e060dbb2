"""Files of PsychoPy Builder, and of its online form on Pavlovia."""

import re
from collections.abc import Sequence

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.formats.tables import Table
from pareidolab.sessions.reading.columns import Columns
from pareidolab.sessions.reading.values import NO_ANSWER, names_practice

ANSWER_ENDINGS = (".keys", ".response", ".rating")
TRIAL_INDEX = "thisn"
# A key that was pressed on fewer rows than this only turned the instructions' pages.
FEWEST_ANSWERS = 3


def wrote(table: Table) -> bool:
    return any(name.endswith((".keys", TRIAL_INDEX)) or name == "psychopyversion" for name in table.header)


def interpret(columns: Columns, condition: str) -> None:
    table, is_trial = columns.table, columns.filled(condition)
    loops = [name.removesuffix(f".{TRIAL_INDEX}") for name in table.header if name.endswith(f".{TRIAL_INDEX}")]
    counters = [table.text(f"{loop}.{TRIAL_INDEX}") for loop in loops]
    columns.derived["loop"] = [
        "/".join(loop for loop, counter in zip(loops, counters, strict=True) if counter[row])
        for row in range(len(table.rows))
    ]
    columns.derived["started"] = table.text("date")
    if "response" not in columns:
        _merge_answers(columns, _answering_components(columns, is_trial))
    elif "rt" not in columns and _times_of(columns.found["response"]) in table.header:
        columns.found["rt"] = _times_of(columns.found["response"])
    if "trial" not in columns:
        _number_trials(columns, [TRIAL_INDEX, *(f"{loop}.{TRIAL_INDEX}" for loop in loops)], is_trial)


def _times_of(component: str) -> str:
    return component.rpartition(".")[0] + ".rt"


def _answering_components(columns: Columns, is_trial: Sequence[bool]) -> list[str]:
    """Those that took answers during trials, and not the one on the instructions."""
    table = columns.table
    components = [name for name in table.header if name.endswith(ANSWER_ENDINGS)]
    # A loop repeats its components' columns under its own name.
    components = [name for name in components if name.partition(".")[2] not in components]
    if not any(is_trial):
        return [name for name in components if sum(map(bool, table.text(name))) >= FEWEST_ANSWERS][:1]
    pressed = {
        name: {
            row: cell for row, cell in enumerate(table.text(name)) if is_trial[row] and cell.lower() not in NO_ANSWER
        }
        for name in components
    }
    answering = [name for name in components if any(re.search(r"\d", cell) for cell in pressed[name].values())]
    answering = answering or [name for name in components if pressed[name]] or components[:1]
    rows = [row for name in answering for row in pressed[name]]
    if len(set(rows)) < len(rows):
        raise UserError(
            f"{table.path} has several keyboard components in its trials: {listing(answering)}. "
            f"Name the one with the answer, as in --column response={answering[0]}"
        )
    return answering


def _merge_answers(columns: Columns, components: Sequence[str]) -> None:
    """Each loop may have a keyboard component of its own."""
    if not components:
        return
    table = columns.table
    answers, times = [""] * len(table.rows), [""] * len(table.rows)
    for name in components:
        for row, (answer, time) in enumerate(zip(table.text(name), table.text(_times_of(name)), strict=True)):
            if answer.lower() not in NO_ANSWER:
                answers[row], times[row] = answer, time
    columns.found["response"], columns.derived["response"] = components[0], answers
    if "rt" not in columns:
        columns.found["rt"], columns.derived["rt"] = _times_of(components[0]), times


def _number_trials(columns: Columns, counters: Sequence[str], is_trial: Sequence[bool]) -> None:
    """A counter that starts again in each block is no position in the session."""
    practice = {loop for loop in set(columns["loop"]) if names_practice(loop)}
    rows = [row for row, loop in enumerate(columns["loop"]) if is_trial[row] and loop not in practice]
    who, started = columns["participant"], columns["started"]
    for counter in counters:
        cells = [cell.removesuffix(".0") for cell in columns.table.text(counter)]
        distinct = {(who[row], started[row], cells[row]) for row in rows if cells[row].isdecimal()}
        if rows and len(distinct) == len(rows):
            columns.derived["trial"] = [str(int(cell) + 1) if cell.isdecimal() else "" for cell in cells]
            return
