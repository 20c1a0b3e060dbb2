"""One file's trials, and the steps that both readers take to fill them in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pareidolab.errors import UserError
from pareidolab.formats.tables.cells import YES
from pareidolab.formats.tables.reading import NoTable
from pareidolab.formats.tables.writing import format_cell, format_column
from pareidolab.sessions.reading.columns import Columns
from pareidolab.sessions.reading.options import INTERNAL_NAMES
from pareidolab.sessions.reading.reasons import NOT_THEIR_TRIALS, PILOT, TORN
from pareidolab.sessions.reading.schema import Schema, papers_designs
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.table import Cells, TrialTable, constant_column, text_column, where

KINDS = ("human", "machine", "simulated")


class NoSession(NoTable):
    """The table holds something other than trials, such as a list of participants or of conditions."""

    def in_brief(self, name: str) -> str:
        return f"{name} holds no trials."


@dataclass(eq=False)
class FileTrials:
    """The trials of one file. `trials` also has the `other_columns`, which are the file's columns beyond the design's.

    `used_options` are the user's options that applied to this file, as they are typed.
    """

    source: Source
    schema: Schema
    trials: TrialTable
    is_imported: bool
    numbers_never_restart: bool
    used_options: set[str]
    other_columns: list[str]
    notes: list[str] = field(default_factory=list)
    block_in_name: str = ""


def require_columns(columns: Columns, schema: Schema) -> None:
    sidecar = columns.source.sidecar
    # A model sees its images in no particular way.
    is_machine = sidecar is not None and sidecar.observer_kind == "machine"
    ways_to_show = [factor.name for factor in schema.design.factors if factor.of == "trial" and is_machine]
    for name in ("participant", *schema.required, *schema.answer_columns):
        if name not in columns and name not in ways_to_show:
            error = columns.missing_column(name)
            if schema.design == papers_designs()[0] and name == schema.condition:
                error = UserError(f"{error}\nFor another design, name each of its conditions with --within COLUMN.")
            signs = sum(sign in columns for sign in ("participant", schema.condition, "response", "rt"))
            raise error if signs > 1 and columns.table.length else NoSession(error)
    if not columns.table.length:
        raise NoTable(f"{columns.table.path} has no trials.")


def empty_trials(columns: Columns) -> TrialTable:
    """Returns a table that has only each row's line, with a last line that was cut short already excluded."""
    table = columns.table
    trials = TrialTable({"line": np.array(table.lines), "excluded": constant_column("", table.length)})
    if table.ends_short:
        trials["excluded"][-1] = TORN
    return trials


def score_column(columns: Columns, name: str, trials: TrialTable) -> Cells:
    """Returns a number that is known about each participant, such as their age, in one spelling."""
    numbers = columns.numbers(name)
    columns.require_numbers(name, numbers, trials["excluded"] == "")
    return text_column(format_column(numbers, format_cell))


def mark_left_out_before(trials: TrialTable, columns: Columns) -> None:
    """Leaves out again the rows that an earlier analysis found to be no trials.

    Our own trials.csv holds every row that was read, and says which of them were no trials.
    """
    if {"excluded", "line"}.issubset(columns.table.header):
        reasons = np.array(columns.table.text("excluded"), object)
        for reason in NOT_THEIR_TRIALS:
            trials.exclude(reasons == reason, reason)


def mark_pilots(trials: TrialTable, columns: Columns) -> None:
    participants = trials["participant"]
    pilots = set(participants[where(columns.text("pilot"), lambda cell: cell.lower() in YES)])
    if columns.source.is_pilot or pilots:
        # The last row of a file that was stopped may have no participant.
        all_are_pilots = columns.source.is_pilot or pilots >= set(participants) - {""}
        trials.exclude(where(participants, lambda participant: all_are_pilots or participant in pilots), PILOT)


def fill_in_observers(trials: TrialTable, columns: Columns) -> None:
    """Gives each row its participant and kind of observer, where the file leaves no doubt about them."""
    sidecar = columns.source.sidecar
    for name in ("participant", "observer_kind"):
        trials[name][trials["excluded"] == TORN] = ""
    people = {name.casefold(): name for name in set(trials["participant"]) if name}
    kinds = set(trials["observer_kind"])
    if unknown := kinds - {"", *KINDS}:
        line = trials["line"][trials["observer_kind"] == min(unknown)][0]
        raise UserError(
            f"{columns.table.path}, line {line}: observer_kind is '{min(unknown)}'. It must be one of "
            f"{', '.join(KINDS)}."
        )
    if len(people) == 1:
        trials.set("participant", trials["participant"] == "", next(iter(people.values())))
    if "" in kinds:
        stated_kind = sidecar.observer_kind if sidecar else "human"
        usual_kind = max(kinds) if len(kinds) == 2 and len(people) == 1 else stated_kind
        trials.set("observer_kind", trials["observer_kind"] == "", usual_kind)


def add_other_columns(trials: TrialTable, columns: Columns, names: Sequence[str]) -> list[str]:
    """Adds those of the named columns that have values, and returns their names."""
    added = [name for name in names if name not in {*trials.columns, *INTERNAL_NAMES} and any(columns.table.text(name))]
    trials.columns |= {name: text_column(columns.table.text(name)) for name in added}
    return added
