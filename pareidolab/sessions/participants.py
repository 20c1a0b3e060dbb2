"""Reads participants.csv, in which a lab keeps what it knows about its participants, such as a diagnosis or a score.

The file may also hold names and student numbers, so a column is read only if the user has named it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.console import listing
from pareidolab.design import level_name
from pareidolab.errors import UserError
from pareidolab.formats.tables.cells import NO_ANSWER, as_label
from pareidolab.formats.tables.reading import read_table
from pareidolab.formats.tables.table import Table, column_key
from pareidolab.sessions.names import as_gender, id_key, label_key, value_key
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.reading.schema import Schema
from pareidolab.sessions.session import Session

FILE_NAMES = ("participants.csv", "participants.tsv", "participants.xlsx")
ID_NAMES = ("participant", "participant_id", "subject", "subject_id", "subject_nr", "id")


@dataclass
class ParticipantList:
    """`values` has each column that was read, by participant. `unread` names the file's other columns."""

    name: str
    values: dict[str, dict[str, str]] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_list(folder: Path) -> Path | None:
    found = sorted(path for path in folder.glob("*") if path.name.lower() in FILE_NAMES)
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read_list(path: Path, people: Sequence[Session], schema: Schema, options: ReadingOptions) -> ParticipantList:
    """Reads the columns that the options name, and those that correct what the study itself has recorded."""
    named = {*options.of_people, *options.keep}
    wanted = {column_key(name): name for name in schema.per_person if name not in schema.free_text}
    wanted |= {column_key(name): name for name in named if name in schema.per_person or name not in schema.names}
    table = read_table(path, [*ID_NAMES, *wanted], fewest_known=1)
    id_column = next((name for name in ID_NAMES if name in table.header), None)
    if id_column is None:
        raise UserError(f"{path} has no column participant, with the IDs. Its columns: {listing(table.header, 12)}.")
    listed = ParticipantList(path.name)
    used = [name for name in table.header if name in wanted and name != id_column]
    listed.unread = [name for name in dict.fromkeys(table.header) if name not in ("", id_column, *used)]
    rows = _rows_of(people, table, id_column, used, listed)
    scores = schema.about_people_in_numbers(options.covariates)
    for key in used:
        name = wanted[key]
        cells = _numbers(table, key, rows.values()) if name in scores else _labels(table, key, schema.levels.get(name))
        listed.values[name] = {participant: cells[row] for participant, row in rows.items() if cells[row]}
    return listed


def _rows_of(
    people: Sequence[Session], table: Table, id_column: str, used: Sequence[str], listed: ParticipantList
) -> dict[str, int]:
    """Finds each participant's row by the exact ID or, since a spreadsheet drops the zeros of 007, without them."""

    def loose_key(participant: str) -> str:
        # BIDS puts sub- before each ID.
        return label_key(participant.removeprefix("sub-"))

    ids, contents = table.text(id_column), [table.text(name) for name in used]
    exactly, loosely, rows = defaultdict(list), defaultdict(list), {}
    for row, listed_id in enumerate(ids):
        exactly[id_key(listed_id)].append(row)
        loosely[loose_key(listed_id)].append(row)
    namesakes = Counter(loose_key(person.participant) for person in people)
    for person in people:
        key = loose_key(person.participant)
        found = (loosely[key] if namesakes[key] == 1 else []) or exactly[id_key(person.participant)]
        if len({tuple(column[row] for column in contents) for row in found}) > 1:
            lines = " and ".join(str(table.lines[row]) for row in found)
            raise UserError(f"{table.path} lists {person.participant} on lines {lines}, which differ. Keep one.")
        if found:
            rows[person.participant] = found[0]
    if used and (lacking := [person.participant for person in people if person.participant not in rows]):
        if not rows and people[0].kind == "human":
            raise UserError(
                f"{table.path} has none of the sessions' IDs, such as {lacking[0]}. It has "
                f"{listing(filter(None, ids), 3) or 'no IDs'}."
            )
        listed.notes.append(f"{listed.name} does not list {listing(lacking, 20)}.")
    return rows


def _numbers(table: Table, name: str, rows: Collection[int]) -> list[str]:
    texts, numbers = table.text(name), table.numbers(name)
    for row in rows:
        if texts[row].lower() not in NO_ANSWER and not math.isfinite(numbers[row]):
            raise UserError(
                f"{table.path}, line {table.lines[row]}: {name} is '{texts[row]}', which is not a number. "
                "Correct it, or leave it empty."
            )
    return [level_name(number) if math.isfinite(number) else "" for number in numbers]


def _labels(table: Table, name: str, levels: Sequence[str] | None) -> list[str]:
    cells = table.text(name)
    if name == "gender":
        return list(map(as_gender, cells))
    spellings = {value_key(level): level for level in levels or ()}
    labels = [spellings.get(value_key(cell), as_label(cell)) for cell in cells]
    if any("," in label for label in labels):
        numbers = table.numbers(name)
        if all(math.isfinite(number) for number, label in zip(numbers, labels, strict=True) if label):
            return [label.replace(",", ".") for label in labels]
    return labels


def fill_in(listed: ParticipantList, people: Sequence[Session], assigned: Collection[str]) -> list[str]:
    """Gives each participant the values in the list, and returns a note on each value that it changed.

    The list can correct what was typed at the start, but not what the study `assigned`. Returns what it changed.
    """
    notes = []
    for name, values in listed.values.items():
        for person in people:
            ours, theirs = person.observer.get(name, ""), values.get(person.participant, "")
            if ours and theirs and value_key(ours) != value_key(theirs):
                if name in assigned:
                    raise UserError(
                        f"{listed.name} gives {person.participant} the {name} '{theirs}', but they ran with '{ours}'."
                    )
                notes.append(f"{person.participant}'s {name} is '{theirs}', as in {listed.name}, and not '{ours}'.")
            person.assign(name, ours if ours and name in assigned else theirs or ours)
    return notes
