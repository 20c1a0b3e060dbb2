"""Files of jsPsych 6 to 8, as CSV or JSON."""

import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.formats.tables import Table, column_key
from pareidolab.sessions.reading.columns import Columns

ALWAYS_WRITTEN = {"trial_type", "trial_index", "time_elapsed"}
ID_NAMES = ("prolific_pid", "prolific_id", "workerid", "worker_id", "run_id")
KEYPAD_ZERO = 96
PEEK_BYTES = 64


def wrote(table: Table) -> bool:
    return ALWAYS_WRITTEN.issubset(table.header)


def holds_jspsych_json(path: Path) -> bool:
    if path.suffix.lower() not in (".json", ".txt") or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(rb"(\xef\xbb\xbf)?\s*\[\s*\{", file.read(PEEK_BYTES)))
    return False


def read_jspsych_json(path: Path) -> Table:
    """A list of trials or, as JATOS exports them, several lists one after another. A 'line' is a trial's place."""
    text, trials, position = read_text(path), [], 0
    try:
        while (position := text.find("[", position)) >= 0:
            own, position = json.JSONDecoder().raw_decode(text, position)
            trials += [{column_key(name): value for name, value in trial.items()} for trial in own]
    except (ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not a whole list of jsPsych trials ({error}). Export it again.") from None
    header = list(dict.fromkeys(name for trial in trials for name in trial))
    rows = [[_as_text(trial.get(name, "")) for name in header] for trial in trials]
    return Table(path, header, rows, list(range(1, len(rows) + 1)))


def _as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


def interpret(columns: Columns, condition: str) -> None:
    table = columns.table
    columns.in_milliseconds = True
    if "participant" not in columns:
        _identify(columns)
    if "response" not in columns and {"key_press", "button_pressed", "responses"} & set(table.header):
        answers = zip(*map(table.text, ("key_press", "button_pressed", "responses")), strict=True)
        columns.derived["response"] = [_key_name(key) or button or form for key, button, form in answers]
    indices = table.numbers("trial_index")
    if "trial" not in columns:
        columns.derived["trial"] = [str(index + 1) for index in indices]
        columns.numbers_never_restart = True
    # Every start of the experiment counts from 0, so an index that comes again belongs to another start.
    seen: Counter[tuple[str, float]] = Counter()
    columns.derived["started"] = []
    for place in zip(columns["participant"], indices, strict=True):
        seen[place] += 1
        columns.derived["started"].append(f"start {seen[place]}")

    rows = list(zip(table.text("trial_type"), columns.filled(condition), columns.filled("response"), strict=True))
    answered_types = {kind for kind, has_condition, has_answer in rows if has_condition and has_answer}
    columns.fillers |= {
        row for row, (kind, has_condition, _) in enumerate(rows) if not has_condition or kind not in answered_types
    }
    if any("button" in kind or "likert" in kind for kind in answered_types):
        columns.notes.append(
            "jsPsych records a button's position, from 0, and not its label. If they differ, map them with --value."
        )


def _identify(columns: Columns) -> None:
    table = columns.table
    if present := [name for name in ID_NAMES if name in table.header]:
        columns.found["participant"] = present[0]
    else:
        columns.derived["participant"] = [table.path.stem] * len(table.rows)
        columns.notes.append("jsPsych files with no participant column are named by their file.")


def _key_name(cell: str) -> str:
    """Before version 6.3 a key was saved as its code. No key has a code of one digit that could be an answer."""
    code = int(cell) if cell.isdecimal() else 0
    if KEYPAD_ZERO <= code <= KEYPAD_ZERO + 9:
        return str(code - KEYPAD_ZERO)
    if ord("0") <= code <= ord("9") or ord("A") <= code <= ord("Z"):
        return chr(code)
    return "" if cell == "null" else cell
