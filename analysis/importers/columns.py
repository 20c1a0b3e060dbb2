"""Another program's table, with what has been worked out about its columns and rows."""

import json
import re
from dataclasses import dataclass, field

import numpy as np

from pareidolab.formats.tables.cells import NO_ANSWER
from pareidolab.sessions.reading.columns import Columns
from pareidolab.sessions.reading.options import QUESTION
from pareidolab.sessions.reading.table import Mask, where

RT_NAMES = ("rt", "response_time", "reaction_time")
USUAL_NAMES = {
    "participant": ("participant_id", "subject", "subject_id", "subject_nr"),
    "rt": tuple(name + unit for unit in ("", "_s", "_(s)", "_ms", "_(ms)") for name in RT_NAMES),
    "stimulus": ("image_file", "image", "stim_file"),
    "trial": ("trial_number", "trial_nr"),
    "session": ("session_id", "session_number", "session_nr", "visit", "timepoint", "wave", "day"),
    "block": ("block_number", "block_nr", "run"),
    "pilot": ("piloting",),
    "practice": ("is_practice",),
}
PRACTICE = re.compile(r"(?<![a-z])(prac|warm.?up|training|demo(?![a-z])|example|[üu]e?bung)")
LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""")


@dataclass
class ImportedColumns(Columns):
    """`fillers` are the rows that are no trials, such as instructions and fixation crosses.

    `stages` are further columns that may call a row practice.
    """

    is_by_a_program: bool = False
    in_milliseconds: bool = False
    numbers_never_restart: bool = False
    fillers: set[int] = field(default_factory=set)
    stages: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def filled(self, name: str) -> Mask:
        return where(self[name], lambda cell: cell.lower() not in NO_ANSWER)

    def add_fillers(self, rows: Mask) -> None:
        self.fillers.update(np.flatnonzero(rows).tolist())

    @property
    def is_filler(self) -> Mask:
        return np.isin(np.arange(self.table.length), list(self.fillers))

    def is_named(self, name: str) -> bool:
        """Says whether the user has said which column this is, with --column."""
        return name in self.options.columns

    def name_questions(self, labels: list[str]) -> None:
        """Uses these labels as each row's question, unless the file or the user has named a column `question`."""
        if QUESTION not in self:
            self.derived[QUESTION] = labels


def names_practice(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(PRACTICE.search(spaced.lower()))


def items_of(cell: str) -> list[str]:
    """Returns the keys, or times, in a cell such as 3, num_3, None, ['3', 'num_2'], ["3","5"] or {"Q0":"3"}."""
    if cell.lower() in NO_ANSWER:
        return []
    if cell.startswith("[") and cell.endswith("]"):
        items = ["".join(groups).strip() for groups in LIST_ITEM.findall(cell[1:-1])]
    else:
        items = list(form_answers(cell).values()) or [cell]
    return [item.lower().removeprefix("num_") for item in items if item.lower() not in NO_ANSWER]


def form_answers(cell: str) -> dict[str, str]:
    """Returns the answer to each question of a form that was saved as JSON, or nothing if the cell is no such form."""
    try:
        form = json.loads(cell) if cell.startswith("{") else {}
    except ValueError:
        return {}
    return {name: str(answer).strip() for name, answer in form.items()}
