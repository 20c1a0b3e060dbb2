"""participants.csv: what a lab knows about its people beyond their sessions, such as a diagnosis or a score."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.console import listing
from pareidolab.design import RESERVED_NAMES, level_name
from pareidolab.errors import UserError
from pareidolab.formats.tables import Table, read_table
from pareidolab.sessions.reading.columns import OBVIOUS_NAMES
from pareidolab.sessions.reading.schema import Schema
from pareidolab.sessions.reading.values import NO_ANSWER, as_gender, as_label, id_key, label_key
from pareidolab.sessions.session import Session

FILE_NAMES = ("participants.csv", "participants.tsv", "participants.xlsx")
ID_NAMES = ("participant", *OBVIOUS_NAMES["participant"], "id")
MOST_GROUPS = 6
FEWEST_IN_A_GROUP = 2
# Such a column would follow its people into the results and the export.
IDENTIFYING = re.compile(
    r"(?<![a-z])((first|last|sur|full|given|family|vor|nach)?name|initials|e?mail|(tele)?phone|tel|mobile|address|"
    r"(post|zip)(code)?|birth(day|date)?|dob|date|iban|ip|id|number|mrn|nhs|ssn|notes?|comments?)(?![a-z])"
)


@dataclass
class Listed:
    """`values` has each column by ID. Those that are `numbers` can be covariates, and the others groups."""

    name: str
    values: dict[str, dict[str, str]] = field(default_factory=dict)
    numbers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_list(folder: Path) -> Path | None:
    found = sorted(path for path in folder.glob("*") if path.name.lower() in FILE_NAMES)
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read_list(path: Path, people: Sequence[Session], schema: Schema, covariates: Collection[str]) -> Listed:
    """A column that the schema has already is always taken, and any other if it can be analysed."""
    table = read_table(path, ID_NAMES, fewest_known=1)
    id_column = next((name for name in ID_NAMES if name in table.header), None)
    if id_column is None:
        raise UserError(f"{path} has no column participant, with the IDs. Its columns: {listing(table.header, 12)}.")
    listed = Listed(path.name)
    rows = _rows_of(people, table.text(id_column), table, listed)
    unused = []
    for name in [name for name in table.header if name not in ("", id_column)]:
        is_known = name in schema.per_person
        if not is_known and (IDENTIFYING.search(name) or name in {*RESERVED_NAMES, *schema.names}):
            unused.append(name)
            continue
        is_number = name in covariates or any(own.name == name and own.is_numeric for own in schema.design.asked)
        cells, is_number = _cells(table, name, rows.values(), is_number, may_guess=not is_known)
        values = {who: cells[row] for who, row in rows.items() if cells[row]}
        sizes = Counter(value.casefold() for value in values.values())
        is_grouping = 1 < len(sizes) <= min(MOST_GROUPS, len(values) / FEWEST_IN_A_GROUP)
        if is_known or is_grouping or (is_number and len(sizes) > 2):
            listed.values[name] = values
            listed.numbers += [name] * (is_number and len(sizes) > 2)
        else:
            unused.append(name)
    if unused:
        listed.notes.append(
            f"Not used from {path.name}, as no group or score, or as able to identify someone: {listing(unused, 20)}."
        )
    return listed


def _rows_of(people: Sequence[Session], ids: Sequence[str], table: Table, listed: Listed) -> dict[str, int]:
    """By the exact ID or, since a spreadsheet drops the zeros of 007, without them."""
    exactly, loosely, rows = defaultdict(list), defaultdict(list), {}
    for row, own in enumerate(ids):
        exactly[id_key(own)].append(row)
        # BIDS puts sub- before each ID.
        loosely[label_key(own.removeprefix("sub-"))].append(row)
    namesakes = Counter(label_key(person.participant) for person in people)
    for person in people:
        key = label_key(person.participant)
        found = loosely[key] if key and namesakes[key] == 1 else []
        found = found or exactly[id_key(person.participant)]
        if len({tuple(table.rows[row]) for row in found}) > 1:
            lines = " and ".join(str(table.lines[row]) for row in found)
            raise UserError(f"{table.path} lists {person.participant} on lines {lines}, which differ. Keep one.")
        if found:
            rows[person.participant] = found[0]
    if lacking := [person.participant for person in people if person.participant not in rows]:
        if not rows and people[0].kind == "human":
            raise UserError(
                f"{table.path} has none of the sessions' IDs, such as {lacking[0]}. It has "
                f"{listing(filter(None, ids), 3) or 'no IDs'}."
            )
        listed.notes.append(f"{listed.name} does not list {listing(lacking, 20)}.")
    return rows


def _cells(table: Table, name: str, rows: Collection[int], is_number: bool, may_guess: bool) -> tuple[list[str], bool]:
    texts, numbers = table.text(name), table.numbers(name)
    filled = [row for row in rows if texts[row].lower() not in NO_ANSWER]
    words = [row for row in filled if not math.isfinite(numbers[row])]
    # One typing error must not turn a score into a set of groups.
    is_mostly_numbers = len({numbers[row] for row in filled if row not in words}) > 2 and len(words) < len(filled) / 2
    if is_number or (may_guess and is_mostly_numbers):
        if words:
            raise UserError(
                f"{table.path}, line {table.lines[words[0]]}: {name} is '{texts[words[0]]}', which is not a number. "
                "Correct it, or leave it empty."
            )
        return [level_name(number) if math.isfinite(number) else "" for number in numbers], True
    return list(map(as_gender if name == "gender" else as_label, texts)), False


def fill_in(listed: Listed, people: Sequence[Session], assigned: Collection[str]) -> list[str]:
    """The list can correct what was typed at the start, but not what the study `assigned`. Returns what it changed."""
    notes = []
    for person in people:
        person.listed = list(listed.values)
    for name, values in listed.values.items():
        for person in people:
            ours, theirs = person.rows[0].get(name, ""), values.get(person.participant, "")
            if ours and theirs and label_key(ours) != label_key(theirs):
                if name in assigned:
                    raise UserError(
                        f"{listed.name} gives {person.participant} the {name} '{theirs}', but they ran with '{ours}'."
                    )
                notes.append(f"{person.participant}'s {name} is '{theirs}', as in {listed.name}, and not '{ours}'.")
            for row in person.rows:
                row[name] = ours if ours and name in assigned else theirs or ours
    return notes
