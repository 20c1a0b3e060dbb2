"""Files of jsPsych 6 to 8, as CSV or JSON."""

import html
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from pareidolab.analysis.importers.columns import ImportedColumns, form_answers
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.formats.images import IMAGE_SUFFIXES
from pareidolab.formats.tables.cells import NO_ANSWER
from pareidolab.formats.tables.reading import check_size
from pareidolab.formats.tables.table import Table, column_key
from pareidolab.sessions.reading.table import Mask, where

KNOWN_COLUMNS = ("trial_type", "trial_index", "time_elapsed")
ID_NAMES = ("prolific_pid", "prolific_id", "workerid", "worker_id", "run_id")
OLD_ANSWER_COLUMNS = ("key_press", "button_pressed", "responses")
KEYPAD_ZERO = 96
KEY_NAMES = {13: "enter", 27: "escape", 32: "space", 37: "left", 38: "up", 39: "right", 40: "down"}
# Above this many different texts on the screens of one plugin, the texts are the stimuli and not questions.
MOST_QUESTIONS = 6
LONGEST_LABEL = 60
FEWEST_REPEATS = 3
# A screen that follows fewer of the images than this is not a question about them.
LEAST_SHARE_OF_IMAGES = 0.25


def wrote(table: Table) -> bool:
    return set(KNOWN_COLUMNS).issubset(table.header)


def read_json_trials(path: Path) -> Table:
    """Reads a list of trials or, as JATOS exports them, several lists one after another.

    A 'line' is a trial's place.
    """
    check_size(path)
    text, trials, position = read_text(path), [], 0
    try:
        while (position := text.find("[", position)) >= 0:
            listed, position = json.JSONDecoder().raw_decode(text, position)
            trials += [{column_key(name): value for name, value in trial.items()} for trial in listed]
    except (ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not a whole list of jsPsych trials ({error}). Export it again.") from None
    header = list(dict.fromkeys(name for trial in trials for name in trial))
    columns = [[_as_text(trial.get(name, "")) for trial in trials] for name in header]
    return Table(path, header, columns, range(1, len(trials) + 1))


def _as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


def interpret(columns: ImportedColumns, condition: str) -> None:
    table = columns.table
    columns.in_milliseconds = True
    if "participant" not in columns:
        _identify(columns)
    _find_answers(columns)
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

    _hand_conditions_to_questions(columns, condition)
    has_condition = columns.filled(condition)
    is_answered = has_condition & columns.filled("response")
    questions = _questions(columns, is_answered)
    answered_questions = set(np.array(questions, object)[is_answered])
    columns.add_fillers(~has_condition | ~where(questions, answered_questions.__contains__))
    columns.name_questions(questions)
    _require_one_answer_in_each_form(columns, is_answered)
    if any("button" in kind or "likert" in kind for kind in np.array(table.text("trial_type"), object)[is_answered]):
        columns.notes.append(
            "jsPsych records a button's position, from 0, and not its label. If they differ, map them with --value."
        )


def _hand_conditions_to_questions(columns: ImportedColumns, condition: str) -> None:
    """Copies each image's conditions to the rows of the questions that follow it.

    A script often saves the conditions only with the image, and asks about that image on a later screen.

    Such a screen gets the image's conditions, unless it comes as rarely as a break or a final questionnaire does.
    """
    screens, kinds = columns.table.text("stimulus"), columns.table.text("trial_type")
    has_condition, is_answered = columns.filled(condition), columns.filled("response")
    latest_image: dict[str, int] = {}
    asked_after: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for row, participant in enumerate(columns["participant"]):
        if _is_an_image(screens[row]):
            latest_image[participant] = row
        elif is_answered[row] and not has_condition[row] and participant in latest_image:
            asked_after[kinds[row], _visible_text(screens[row])][row] = latest_image[participant]
    images = sum(_is_an_image(screens[row]) for row in np.flatnonzero(has_condition))
    fewest_rows = max(FEWEST_REPEATS, LEAST_SHARE_OF_IMAGES * images)
    image_rows = {
        row: image for rows in asked_after.values() if len(rows) >= fewest_rows for row, image in rows.items()
    }
    for name in {condition, *columns.options.within} if image_rows else ():
        cells = columns[name]
        columns.derived[name] = [cell or cells[image_rows.get(row, row)] for row, cell in enumerate(cells)]


def _identify(columns: ImportedColumns) -> None:
    table = columns.table
    if present := [name for name in ID_NAMES if name in table.header]:
        columns.found["participant"] = present[0]
    else:
        columns.derived["participant"] = [table.path.stem] * table.length
        columns.notes.append("jsPsych files with no participant column are named by their file.")


def _find_answers(columns: ImportedColumns) -> None:
    """Collects each row's answer from whichever column holds it.

    Before version 7 each kind of answer had a column of its own, and before 6.3 a key was saved as its code.
    """
    table = columns.table
    if columns.their_name("response") == "key_press":
        columns.derived["response"] = [_key_name(columns, cell) for cell in table.text("key_press")]
    if columns.is_named("response") or not {"response", *OLD_ANSWER_COLUMNS} & set(table.header):
        return
    answers = []
    for kind, time, key, *others in zip(
        *map(table.text, ("trial_type", "rt", *OLD_ANSWER_COLUMNS, "response")), strict=True
    ):
        answer = next((cell for cell in (_key_name(columns, key), *others) if cell.lower() not in NO_ANSWER), "")
        # The space bar is saved as a space, which reads as an empty cell. Its time shows that a key was pressed.
        is_space = not answer and "keyboard" in kind and time.lower() not in NO_ANSWER and not others[-1] and not key
        answers.append("space" if is_space else answer)
    columns.derived["response"] = answers


def _key_name(columns: ImportedColumns, cell: str) -> str:
    """Returns the name of a key that was saved as its code.

    No key that could be an answer has a code of one digit, so such a cell is the key itself.
    """
    digits = cell.removesuffix(".0")
    if not digits.isdecimal() or len(digits) == 1 or columns.has_meaning("response", cell):
        return cell
    code = int(digits)
    if KEYPAD_ZERO <= code <= KEYPAD_ZERO + 9:
        return str(code - KEYPAD_ZERO)
    if ord("0") <= code <= ord("9") or ord("A") <= code <= ord("Z"):
        return chr(code)
    return KEY_NAMES.get(code, f"key {code}")


def _questions(columns: ImportedColumns, is_answered: Mask) -> list[str]:
    """Returns a label for each row's screen: the text that it asked, or else its plugin, with any `task` before it."""
    table = columns.table
    kinds, screens = table.text("trial_type"), table.text("stimulus")
    visible = {screen: _visible_text(screen) for screen in set(screens)}
    texts_of_kind: dict[str, Counter[str]] = defaultdict(Counter)
    for row in np.flatnonzero(is_answered):
        texts_of_kind[kinds[row]][visible[screens[row]]] += 1
    labels = []
    for kind, screen in zip(kinds, screens, strict=True):
        texts, text = texts_of_kind[kind], visible[screen]
        repeated = sum(count >= FEWEST_REPEATS for count in texts.values())
        is_a_question = text and (len(texts) <= MOST_QUESTIONS or 0 < repeated <= MOST_QUESTIONS)
        labels.append(text if is_a_question else kind)
    if columns.their_name("stimulus") == "stimulus":
        is_only_text = [
            (label != kind or not screen) and "<img" not in screen
            for label, kind, screen in zip(labels, kinds, screens, strict=True)
        ]
        columns.derived["stimulus"] = _images_asked_about(columns, is_only_text)
    labels = ["/".join(filter(None, parts)) for parts in zip(table.text("task"), labels, strict=True)]
    return _numbered_within_images(labels, columns["stimulus"], is_answered)


def _is_an_image(screen: str) -> bool:
    return "<img" in screen or screen.startswith("data:") or screen.lower().endswith(tuple(IMAGE_SUFFIXES))


def _visible_text(screen: str) -> str:
    """Returns the words on a screen of HTML. The name of a file has none."""
    if "<" not in screen and (_is_an_image(screen) or (" " not in screen and not screen.endswith("?"))):
        return ""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", screen)).split())[:LONGEST_LABEL].strip()


def _images_asked_about(columns: ImportedColumns, is_only_text: Sequence[bool]) -> list[str]:
    """Returns each row's image. A question on a screen of its own is about the last image before it."""
    images, latest = [], dict[str, str]()
    for participant, screen, is_text in zip(columns["participant"], columns["stimulus"], is_only_text, strict=True):
        if _is_an_image(screen):
            latest[participant] = screen
        images.append(latest.get(participant, screen) if is_text else screen)
    return images


def _numbered_within_images(labels: list[str], images: Sequence[str], is_answered: Mask) -> list[str]:
    """Adds a number to the labels of questions that look alike.

    If every image is answered several times in a row on the same kind of screen, those are different questions.
    """
    for label in set(labels):
        rows = [row for row in np.flatnonzero(is_answered) if labels[row] == label]
        runs = [list(run) for _, run in groupby(rows, key=images.__getitem__)]
        if len(runs) >= FEWEST_REPEATS and all(len(run) > 1 for run in runs[:-1]):
            for run in runs:
                for number, row in enumerate(run, start=1):
                    labels[row] = f"{label} {number}"
    return labels


def with_form_columns(table: Table) -> Table:
    """Adds a column such as `response.q0` for each question of the forms that have several."""
    saved_in = "responses" if "responses" in table.header else "response"
    forms = [form_answers(cell) for cell in table.text(saved_in)]
    names = dict.fromkeys(name for form in forms if len(form) > 1 for name in form)
    return table.with_columns(
        {column_key(f"response.{name}"): [form.get(name, "") for form in forms] for name in names}
    )


def _require_one_answer_in_each_form(columns: ImportedColumns, is_answered: Mask) -> None:
    answers = columns["response"]
    forms = [form for row in np.flatnonzero(is_answered) if len(form := form_answers(answers[row])) > 1]
    if len(forms) > is_answered.sum() / 2:
        names = [column_key(f"response.{name}") for name in forms[-1]]
        raise UserError(
            f"{columns.table.path} has forms with several questions in its trials: {listing(names)}. "
            f"Name the one to analyse, as in --column response={names[0]}"
        )
