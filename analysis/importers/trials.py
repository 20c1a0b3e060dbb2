"""Turns another program's table into trials. A trial that cannot be analysed stays among them, with the reason."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import numpy as np

from pareidolab.analysis.importers.columns import ImportedColumns, items_of, names_practice
from pareidolab.analysis.importers.footers import SUMMARY_LABEL
from pareidolab.analysis.importers.formats.qualtrics import RESHAPE
from pareidolab.analysis.importers.response_times import seconds
from pareidolab.errors import UserError
from pareidolab.formats.tables.cells import MISSING, NO_ANSWER, YES, as_label, as_presence
from pareidolab.formats.tables.reading import NoTable
from pareidolab.formats.tables.table import column_key
from pareidolab.sessions.names import as_gender, id_key
from pareidolab.sessions.reading.file_trials import (
    FileTrials,
    add_other_columns,
    empty_trials,
    fill_in_observers,
    mark_left_out_before,
    mark_pilots,
    require_columns,
    score_column,
)
from pareidolab.sessions.reading.options import QUESTION
from pareidolab.sessions.reading.reasons import NO_PARTICIPANT, NOT_SELECTED, PRACTICE, SUMMARY
from pareidolab.sessions.reading.schema import Schema
from pareidolab.sessions.reading.table import Cells, Mask, TrialTable, is_filled, text_column, where

STAGE_COLUMNS = ("phase", "block", "task", "trial_type", "trialtype", "block_type", "part", "test_part", "stage")
DAY = re.compile(r"\d{1,4}[-./_]\w{1,3}[-./_]\d{1,4}")
BLOCK_IN_NAME = re.compile(r"(?<![a-z])(?:block|blk|run|part)[ _-]?0*(\d+|[a-z](?![a-z]))")
MOST_WITHOUT_ID = 0.1
MOST_LEVELS_OF_A_CONDITION = 12
FEWEST_COLUMNS_OF_A_WIDE_TABLE = 4


@dataclass(eq=False)
class ImportedFile(FileTrials):
    """`evidence` has a row for each of the trials, with what is needed to compare the files: the `keys` that were
    pressed, and the trial's `question` and `loop`."""

    evidence: TrialTable = field(default_factory=lambda: TrialTable({}))

    def keep_rows(self, rows: Mask) -> None:
        self.trials, self.evidence = self.trials.take(rows), self.evidence.take(rows)


def read_trials(columns: ImportedColumns, schema: Schema) -> ImportedFile:
    _refuse_a_wide_table(columns)
    require_columns(columns, schema)
    trials, scores = empty_trials(columns), schema.about_people_in_numbers(columns.options.covariates)
    for name in schema.names:
        if name not in {*schema.all_numbers, *scores, "response"} and (name in columns or name == "observer_kind"):
            trials.columns[name] = _labels(columns, name, schema)
    trials.columns |= _session_marks(columns)
    _mark_summaries(trials)
    fill_in_observers(trials, columns)
    trials.columns |= {name: score_column(columns, name, trials) for name in scores if name in columns}
    mark_left_out_before(trials, columns)
    mark_pilots(trials, columns)
    trials.exclude(columns.not_selected(), NOT_SELECTED)
    _mark_practice(trials, columns)
    keys = _keys(columns)
    is_answered = where(keys, bool)
    is_trial = is_answered & (trials["excluded"] == "") & ~columns.is_filler
    for name in [name for name in schema.all_numbers if name != "response"]:
        trials.columns[name] = _numbers(columns, name, is_trial if name in (*schema.required, "rt") else None)
    trials.columns["response"] = _answers(columns, keys, schema)
    others = add_other_columns(trials, columns, _other_names(columns))
    evidence = {"line": trials["line"], "keys": keys, QUESTION: _labels(columns, QUESTION, schema)}
    file = ImportedFile(
        columns.source,
        schema,
        trials,
        is_imported=True,
        numbers_never_restart=columns.numbers_never_restart,
        used_options=columns.used_options,
        other_columns=others,
        notes=columns.notes,
        block_in_name="".join(
            BLOCK_IN_NAME.findall(str(PurePosixPath(columns.source.name).with_suffix("")).lower())[-1:]
        ),
        evidence=TrialTable(evidence | {"loop": text_column(columns["loop"])}),
    )
    is_kept = _is_a_trial(trials, columns, is_answered, schema.condition)
    _spread_over_trials(trials, is_kept, schema, columns.source.name)
    file.keep_rows(is_kept)
    if not len(file.trials):
        raise NoTable(f"{columns.table.path} has no trials.")
    _require_participants(file.trials, columns)
    file.trials.columns["rt"] = seconds(file.trials, columns)
    return file


def _refuse_a_wide_table(columns: ImportedColumns) -> None:
    if "response" in columns or "rt" in columns or columns.is_by_a_program or "participant" not in columns:
        return
    ids, others = columns["participant"], columns.other_names()
    in_numbers = [name for name in others if re.search(r"\d", name) and np.isfinite(columns.table.numbers(name)).any()]
    if len(set(ids)) == len(ids) and len(in_numbers) >= FEWEST_COLUMNS_OF_A_WIDE_TABLE:
        raise NoTable(
            f"{columns.table.path} has a row for each participant, and seems to have a column for each image or "
            f"question, such as {in_numbers[0]}.\n{RESHAPE}"
        )


def _labels(columns: ImportedColumns, name: str, schema: Schema) -> Cells:
    if name == "participant":
        return _participants(columns.text(name))

    def meaning(cell: str) -> str:
        label = unicodedata.normalize("NFC", as_gender(cell) if name == "gender" else as_label(cell))
        if name in schema.words:
            return column_key(label)
        return label.lower() if name == "stimulus_sha256" else label

    return text_column(columns.text(name), meaning)


def _participants(cells: list[str]) -> Cells:
    """Returns each row's participant ID, which is empty where it is missing.

    NA may be someone's initials, if they have about as many trials as anyone else.
    """
    counts = Counter(cells)
    longest = max((count for name, count in counts.items() if name.lower() not in MISSING), default=0)

    def spelling(name: str) -> str:
        is_id = name.lower() not in MISSING or not longest or longest / 2 <= counts[name] <= longest
        return (as_label(name) or name) if is_id else ""

    return text_column(cells, spelling)


def _session_marks(columns: ImportedColumns) -> dict[str, Cells]:
    marks = {"started": text_column(columns["started"])} if "started" in columns else {}
    if "date" in columns.table.header and "date" not in columns.found.values():
        marks["day"] = text_column(columns.table.text("date"), lambda cell: day[0] if (day := DAY.match(cell)) else "")
    return marks


def _mark_summaries(trials: TrialTable) -> None:
    """Leaves out the rows whose participant ID is a word such as Total."""
    is_summary = where(trials["participant"], SUMMARY_LABEL.fullmatch) & (trials["stimulus"] == "")
    trials.exclude(is_summary, SUMMARY)
    trials.set("participant", is_summary, "")


def _mark_practice(trials: TrialTable, columns: ImportedColumns) -> None:
    table, options = columns.table, columns.options
    trials.exclude(where(columns.text("practice"), lambda cell: cell.lower() in {*YES, "practice"}), PRACTICE)
    # What the user selects, or names as a condition or a group, is no practice, whatever its levels are called.
    named = {*options.only, *map(columns.their_name, (*options.within, *options.between))}
    for name in [name for name in (*STAGE_COLUMNS, *columns.stages, "loop") if name not in named]:
        trials.exclude(where(columns["loop"] if name == "loop" else table.text(name), names_practice), PRACTICE)
    stem = columns.source.path.stem.casefold()
    if re.search(r"(?<![a-z])practi[cs]e(?![a-z])", stem):
        # Only a file that is named for both a participant and practice holds nothing else.
        trials.exclude(where(trials["participant"], lambda participant: participant.casefold() in stem), PRACTICE)


def _keys(columns: ImportedColumns) -> Cells:
    """Returns the keys in each row's answer, with their meanings from --value, and with a tab between them."""

    def keys_in(cell: str) -> str:
        # The user may say what an empty answer means, as when no key was pressed for "no".
        items = [cell] if columns.has_meaning("response", cell) else items_of(cell)
        return "\t".join(filter(None, (columns.meaning("response", item) for item in items)))

    return text_column(columns["response"], keys_in)


def _answers(columns: ImportedColumns, keys: Cells, schema: Schema) -> Cells:
    meanings = schema.design.response.meanings
    answers = text_column(keys.tolist(), lambda key: "" if "\t" in key else meanings.get(key.lower(), key))
    if "response" not in schema.all_numbers:
        return text_column(answers.tolist(), as_label)
    return np.array(columns.table.numbers(columns.their_name("response"), answers.tolist()), float)


def _numbers(columns: ImportedColumns, name: str, required_in: Mask | None) -> Cells:
    """Returns a column as numbers. The rows in `required_in` must have one, unless they are empty.

    A cell that is no number may still hold one, as [1.5] does, or be a word that says whether there is a face.
    """
    numbers = columns.numbers(name)
    doubtful = np.flatnonzero(np.isnan(numbers)).tolist() if name in columns else []
    if len(doubtful):
        cells = list(columns.text(name))
        for row in doubtful:
            items = items_of(cells[row])
            cells[row] = as_presence(name, items[0]) if len(items) == 1 else ""
        numbers[doubtful] = np.array(columns.table.numbers(columns.their_name(name), cells))[doubtful]
        if required_in is not None:
            columns.require_numbers(name, numbers, required_in & where(cells, bool))
    return numbers


def _other_names(columns: ImportedColumns) -> list[str]:
    """Returns the names of the columns, beyond those of the design, that are worth keeping.

    Of the dozens of columns that a program writes, only those that look like conditions are of interest.
    """

    def is_like_a_condition(name: str) -> bool:
        is_bookkeeping = "." in name or name.startswith(("this", "count_", "trial_", "time_elapsed"))
        cells = columns.table.text(name)
        levels = len({cell for cell in cells if cell.lower() not in NO_ANSWER})
        return 1 < levels <= min(MOST_LEVELS_OF_A_CONDITION, len(cells) / 2) and (
            name == "trial_type" or not is_bookkeeping
        )

    names = columns.other_names()
    if columns.found.get(QUESTION) == QUESTION:
        names.append(QUESTION)
    return [
        name
        for name in names
        if not columns.is_by_a_program or name in columns.options.keep or is_like_a_condition(name)
    ]


def _is_a_trial(trials: TrialTable, columns: ImportedColumns, is_answered: Mask, condition: str) -> Mask:
    """Instructions and fixation crosses have rows too. Some have the condition of the trial that they belong to."""
    has_condition = is_filled(trials[condition])
    is_trial = ~columns.is_filler & (is_answered | has_condition)
    conditions = defaultdict(set)
    shown = trials["stimulus"]
    for name, level in set(
        zip(shown[is_trial & has_condition], trials[condition][is_trial & has_condition], strict=True)
    ):
        conditions[name].add(level)
    in_every_condition = {name for name, levels in conditions.items() if name and len(levels) > 1}
    answered = set(shown[is_trial & is_answered])
    is_trial &= ~where(shown, (in_every_condition - answered).__contains__)
    if len(answered) == 1 and answered <= in_every_condition:
        # The column holds the question, and not the image.
        trials.set("stimulus", is_trial, "")
    return is_trial


def _spread_over_trials(trials: TrialTable, is_trial: Mask, schema: Schema, file: str) -> None:
    """Copies what other rows say about a participant to that participant's trials.

    A participant's group or score may be on a row that is no trial, such as that of a questionnaire.
    """
    for name in [name for name in schema.per_person if name in trials]:
        is_stated = trials[name] != ""
        known = set(map(id_key, trials["participant"][is_stated & is_trial]))
        for row in np.flatnonzero(is_stated & ~is_trial):
            participant = trials["participant"][row]
            if id_key(participant) not in known:
                theirs = is_trial & (trials["participant"] == participant)
                _fill_or_refuse(trials, name, theirs, row, file)


def _fill_or_refuse(trials: TrialTable, name: str, rows: Mask, stated_in: int, file: str) -> None:
    value, earlier = trials[name][stated_in], set(trials[name][rows]) - {""}
    if earlier and id_key(value) not in map(id_key, earlier):
        raise UserError(
            f"{file}, line {trials['line'][stated_in]}: {trials['participant'][stated_in]} has {name} '{value}' here "
            f"and '{min(earlier)}' elsewhere. It must be the same for all of a participant's rows."
        )
    trials.set(name, rows, value)


def _require_participants(trials: TrialTable, columns: ImportedColumns) -> None:
    nameless = (trials["participant"] == "") & (trials["excluded"] == "")
    if nameless.sum() > max(1, MOST_WITHOUT_ID * len(trials)):
        raise UserError(
            f"{columns.table.path}, line {trials['line'][nameless][0]}: there is no participant here, nor in "
            f"{nameless.sum() - 1:,} more rows. Fill in the ID on every row."
        )
    trials.exclude(nameless, NO_PARTICIPANT)
