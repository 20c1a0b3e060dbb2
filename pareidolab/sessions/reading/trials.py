"""Turns one file into rows of trials. What cannot be analysed stays among them, with the reason."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.columns import Row
from pareidolab.formats.recognition import FACE_MEASURES, MODEL_MEASURES
from pareidolab.formats.tables import NoTable, Table, column_key, format_cell
from pareidolab.sessions.reading import builder, jspsych, opensesame
from pareidolab.sessions.reading.columns import Columns, names_to_look_for
from pareidolab.sessions.reading.options import INTERNAL_NAMES, MARK_NAMES, ReadingOptions, schemas_beside
from pareidolab.sessions.reading.reasons import NO_PARTICIPANT, NOT_SELECTED, PILOT, PRACTICE, SUMMARY, TORN, exclude
from pareidolab.sessions.reading.response_times import convert_to_seconds
from pareidolab.sessions.reading.schema import Schema, papers_designs
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.values import (
    MISSING,
    NO_ANSWER,
    YES,
    as_gender,
    as_label,
    as_presence,
    items_of,
    label_key,
    names_practice,
)

PROGRAMS = (jspsych, opensesame, builder)
KINDS = ("human", "machine", "simulated")
OUR_MARKS = {"observer_kind", "stimulus_sha256"}
STAGE_COLUMNS = ("phase", "block", "task", "trial_type", "trialtype", "block_type", "part", "test_part", "stage")
DAY = re.compile(r"\d{1,4}[-./_]\w{1,3}[-./_]\d{1,4}")
SUMMARY_LABEL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|mean|average|median|sd|summe|gesamt|mittelwert):?", re.IGNORECASE
)
MOST_WITHOUT_ID = 0.1
MOST_LEVELS_OF_A_CONDITION = 12


class NoSession(UserError):
    """The table holds something other than trials, such as a list of people or of conditions."""


@dataclass(frozen=True)
class FileTrials:
    """`used_options` are those of the user's options that applied to this file, as they are typed."""

    source: Source
    schema: Schema
    rows: list[Row]
    numbers_never_restart: bool
    notes: list[str]
    used_options: set[str]
    other_columns: list[str]


def read_trials(source: Source, options: ReadingOptions, usual: Design) -> FileTrials:
    stated = options.design or (source.sidecar and source.sidecar.design)
    candidates = [Schema(stated)] if stated else schemas_beside(usual)
    ours = [name for candidate in candidates for name in candidate.names]
    known = names_to_look_for([*ours, *MODEL_MEASURES, *jspsych.ALWAYS_WRITTEN], options.columns)
    table, ends_torn = source.table(known)
    schema = _best_fitting(candidates, source, table, options)
    columns = Columns.locate(table, [*schema.names, *MARK_NAMES], options.columns)
    if schema.design is FACE_MEASURES:
        columns.found["response"] = MODEL_MEASURES[-1]
    if program := next((program for program in PROGRAMS if program.wrote(table)), None):
        program.interpret(columns, schema.condition)
    _require_columns(columns, schema, source)

    used = {f"--column {ours}={theirs}" for ours, theirs in options.columns.items() if theirs in table.header}
    rows = _rows(source, columns, schema, options, used)
    others = _add_other_columns(rows, columns, by_a_program=program is not None)
    _mark_summaries(rows)
    if ends_torn and rows:
        rows[-1] |= {"participant": "", "observer_kind": "", "excluded": TORN}
    _mark_left_out(rows, source, columns, options, used)
    _add_numbers(rows, columns, schema)
    _identify(rows, source, table)
    rows = _without_fillers(rows, columns, schema)
    _require_participants(rows, table)
    convert_to_seconds(rows, source, columns, options.rt_unit)
    never_restart = columns.numbers_never_restart or OUR_MARKS.issubset(table.header)
    return FileTrials(source, schema, rows, never_restart, columns.notes, used, others)


def _best_fitting(candidates: Sequence[Schema], source: Source, table: Table, options: ReadingOptions) -> Schema:
    if MODEL_MEASURES[0] in table.header:
        return Schema(FACE_MEASURES)

    def fit(schema: Schema) -> tuple[bool, float]:
        stated = source.sidecar is not None and source.sidecar.paradigm == schema.design.paradigm
        present = Columns.locate(table, schema.required, options.columns).found
        return stated, round(len(present) / len(schema.required)) if schema.required else 1

    return Schema(max(candidates, key=fit).design, options.of_people)


def _add_other_columns(rows: Sequence[Row], columns: Columns, by_a_program: bool) -> list[str]:
    """Keeps what a lab has added. Of the dozens that a program writes, only those that look like conditions."""
    table, added = columns.table, []
    for name in table.header:
        is_taken = name in {*columns.found.values(), *rows[0], *INTERNAL_NAMES, "response", ""}
        if is_taken or table.header.count(name) > 1:
            continue
        cells = table.text(name)
        is_bookkeeping = "." in name or name in jspsych.ALWAYS_WRITTEN or name.startswith(("this", "count_"))
        levels = len(set(cells) - {""})
        like_a_condition = 1 < levels <= min(MOST_LEVELS_OF_A_CONDITION, len(cells) / 2) and not is_bookkeeping
        if like_a_condition or (levels and not by_a_program):
            added.append(name)
            for row, cell in zip(rows, cells, strict=True):
                row.setdefault("other", {})[name] = cell
    return added


def _require_columns(columns: Columns, schema: Schema, source: Source) -> None:
    # A model sees its images in no particular way.
    is_machine = source.sidecar is not None and source.sidecar.observer_kind == "machine"
    ways = [factor.name for factor in schema.design.factors if factor.of == "trial" and is_machine]
    for name in ("participant", *schema.required, "response"):
        if name not in columns and name not in ways:
            error = columns.missing_column(name)
            if schema.design == papers_designs()[0] and name == schema.condition:
                error = UserError(f"{error}\nFor another design, name each of its conditions with --within COLUMN.")
            signs = sum(sign in columns for sign in ("participant", schema.condition, "response", "rt"))
            raise error if signs > 1 and columns.table.rows else NoSession(error)
    if not columns.table.rows:
        raise NoTable(f"{columns.table.path} has no trials.")


def _rows(source: Source, columns: Columns, schema: Schema, options: ReadingOptions, used: set[str]) -> list[Row]:
    """Every cell as text. `typed` keeps the answer as it was given, and `keys` counts the keys in it."""

    def mapped(name: str, cells: Iterable[str]) -> list[str]:
        meanings, cells = options.values.get(name, {}), list(cells)
        for theirs in meanings.keys() & map(str.casefold, cells):
            used.add(f"--value {name}:{meanings[theirs]}={theirs}")
        return [meanings.get(cell.casefold(), cell) for cell in cells] if meanings else cells

    table = columns.table
    cells = {name: mapped(name, columns[name]) for name in [*schema.names, *MARK_NAMES] if name != "response"}
    for name in [*schema.per_person, *schema.text, "observer_kind", "stimulus", "session", "block"]:
        tidy = as_gender if name == "gender" else as_label
        # A lab may call a seed group NA.
        stated = source.sidecar.observer.get("seed_group") if source.sidecar and name == "seed_group" else None
        meanings = {cell: cell if cell == stated else tidy(cell) for cell in set(cells[name])}
        if name in schema.words:
            meanings = {cell: column_key(meaning) for cell, meaning in meanings.items()}
        cells[name] = [meanings[cell] for cell in cells[name]]
    for name in schema.about_people_in_numbers(options.covariates):
        numbers = table.numbers(columns.their_name(name), cells[name])
        for cell, number, line in zip(cells[name], numbers, table.lines, strict=True):
            if cell.lower() not in NO_ANSWER and not math.isfinite(number):
                raise UserError(
                    f"{table.path}, line {line}: {name} is '{cell}', which is not a number. Correct it, or leave it "
                    "empty."
                )
        cells[name] = [format_cell(number) for number in numbers]
    keys = {cell: [key for key in mapped("response", items_of(cell)) if key] for cell in set(columns["response"])}
    cells["typed"] = [" ".join(keys[cell]) for cell in columns["response"]]
    cells |= {"loop": columns["loop"], "started": columns["started"]}
    cells["day"] = [day[0] if (day := DAY.match(cell)) else "" for cell in table.text("date")]
    shared = {"file": source.name, "excluded": "", "own": OUR_MARKS.issubset(table.header)}
    return [
        dict(zip(cells, values, strict=True), line=line, keys=len(keys[answer]), **shared)
        for line, answer, *values in zip(table.lines, columns["response"], *cells.values(), strict=True)
    ]


def _mark_summaries(rows: Sequence[Row]) -> None:
    """A spreadsheet's totals, under the trials, are no person."""
    for row in rows:
        if SUMMARY_LABEL.fullmatch(row["participant"]) and not row["stimulus"]:
            row |= {"participant": "", "excluded": SUMMARY}


def _mark_left_out(rows: list[Row], source: Source, columns: Columns, options: ReadingOptions, used: set[str]) -> None:
    table = columns.table
    pilots = {row["participant"] for row in rows if row.pop("pilot").lower() in YES}
    # The last row of a stopped Builder file has no participant.
    all_pilots = source.is_pilot or (pilots and pilots >= {row["participant"] for row in rows} - {""})
    for row in rows:
        if all_pilots or row["participant"] in pilots:
            exclude([row], PILOT)

    stages = {name: table.text(name) for name in STAGE_COLUMNS if name in table.header} | {"loop": columns["loop"]}
    for name, wanted in options.only.items():
        cells = columns["loop"] if name == "loop" else table.text(name)
        if name in table.header or (name == "loop" and any(cells)):
            # What the user selects is no practice, whatever it is called.
            stages.pop(name, None)
            names = {cell: {*map(column_key, [as_label(cell), *cell.split("/")])} for cell in set(cells)}
            present = {value for value in wanted if any(column_key(value) in own for own in names.values())}
            used.update(f"--only {name}={value}" for value in present)
            chosen = {cell for cell, own in names.items() if own & set(map(column_key, wanted))}
            exclude([row for row, cell in zip(rows, cells, strict=True) if cell not in chosen], NOT_SELECTED)

    exclude([row for row in rows if row.pop("practice").lower() in {*YES, "practice"}], PRACTICE)
    for cells in stages.values():
        practice = {cell for cell in set(cells) if names_practice(cell)}
        exclude([row for row, cell in zip(rows, cells, strict=True) if cell in practice], PRACTICE)
    if re.search(r"(?<![a-z])practi[cs]e(?![a-z])", Path(source.name).stem.lower()):
        # Only a file that is named for both a person and practice holds nothing else.
        stem = source.path.stem.casefold()
        exclude([row for row in rows if not row["own"] and row["participant"].casefold() in stem], PRACTICE)


def _add_numbers(rows: list[Row], columns: Columns, schema: Schema) -> None:
    table = columns.table
    for name in ("trial", *schema.numbers, "rt"):
        items = [items_of(row[name]) if row["excluded"] != TORN else [] for row in rows]
        cells = [as_presence(name, own[0]) if len(own) == 1 else "" for own in items]
        for row, cell, number in zip(rows, cells, table.numbers(columns.their_name(name), cells), strict=True):
            if cell and math.isnan(number) and name in (*schema.required, "rt") and row["keys"] and not row["excluded"]:
                raise UserError(
                    f"{table.path}, line {row['line']}: {columns.their_name(name)} is '{row[name]}', which is not a "
                    f"number. Correct it, or say what it means: --value {name}:NUMBER={row[name]}"
                )
            row[name] = number
    meanings = schema.design.response.meanings
    answers: list[str] = [row["typed"] if row["keys"] == 1 else "" for row in rows]
    answers = [meanings.get(answer, answer) for answer in answers]
    numbers = table.numbers(columns.their_name("response"), answers) if schema.answers_are_numbers else []
    for row, answer in zip(rows, numbers or map(as_label, answers), strict=True):
        row["response"] = answer


def _identify(rows: list[Row], source: Source, table: Table) -> None:
    """Gives each row its participant and kind of observer."""
    counts = Counter(row["participant"] for row in rows if row["participant"])
    longest = max((count for name, count in counts.items() if name.lower() not in MISSING), default=0)
    spelling = {"": ""}
    for name, count in counts.items():
        # NA may be someone's initials, if they have about as many trials as anyone else.
        is_id = name.lower() not in MISSING or not longest or longest / 2 <= count <= longest
        spelling[name] = (as_label(name) or name) if is_id else ""
        if source.sidecar and label_key(name) == label_key(source.sidecar.participant) != "":
            spelling[name] = source.sidecar.participant
    people = {name.casefold(): name for name in spelling.values() if name}
    kinds = {row["observer_kind"] for row in rows} - {""}
    # The last row of a stopped Builder file lacks these; in one person's file there is no doubt.
    only_person = next(iter(people.values())) if len(people) == 1 else ""
    stated_kind = source.sidecar.observer_kind if source.sidecar else "human"
    usual_kind = kinds.pop() if len(kinds) == 1 and only_person else stated_kind
    for row in rows:
        row["participant"] = spelling[row["participant"]] or only_person
        row["observer_kind"] = row["observer_kind"] or usual_kind
        if row["observer_kind"] not in KINDS:
            raise UserError(
                f"{table.path}, line {row['line']}: observer_kind is '{row['observer_kind']}'. "
                f"It must be one of {', '.join(KINDS)}."
            )


def _without_fillers(rows: Sequence[Row], columns: Columns, schema: Schema) -> list[Row]:
    """Instructions and fixation crosses have rows too. Some have the condition of the trial that they belong to."""

    def condition_of(row: Row) -> object:
        return row[schema.condition] if row[schema.condition] == row[schema.condition] else ""

    rows = [row for index, row in enumerate(rows) if index not in columns.fillers]
    rows = [row for row in rows if row["keys"] or condition_of(row) != ""]
    if all(row["own"] for row in rows):
        return rows
    conditions = defaultdict(set)
    for row in rows:
        conditions[row["stimulus"]].add(condition_of(row))
    in_every_condition = {name for name, own in conditions.items() if name and len(own - {""}) > 1}
    answered = {row["stimulus"] for row in rows if row["keys"]}
    rows = [row for row in rows if row["stimulus"] in answered or row["stimulus"] not in in_every_condition]
    if len(answered) == 1 and answered <= in_every_condition:
        # The column holds the question, and not the image.
        for row in rows:
            row["stimulus"] = ""
    return rows


def _require_participants(rows: Sequence[Row], table: Table) -> None:
    nameless = [row for row in rows if not row["participant"] and not row["excluded"]]
    if len(nameless) > max(1, MOST_WITHOUT_ID * len(rows)):
        raise UserError(
            f"{table.path}, line {nameless[0]['line']}: there is no participant here, nor in {len(nameless) - 1:,} "
            "more rows. Fill in the ID on every row."
        )
    exclude(nameless, NO_PARTICIPANT)
