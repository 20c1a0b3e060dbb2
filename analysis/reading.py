"""Turns session files into one table of trials. What cannot be analysed stays in it, with the reason."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pareidolab.analysis import columns
from pareidolab.analysis.sources import Source
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.tables import Table

KINDS = ("human", "machine", "simulated")
YES = ("true", "1", "yes", "wahr", "vrai")
COMMON_TEXT = ("participant", "observer_kind", "stimulus", "stimulus_sha256")
BUILDER_TRIAL_INDEX = "thisn"
# Nobody takes this many seconds on a typical trial, but everybody takes this many milliseconds.
SURELY_MILLISECONDS = 150


@dataclass(frozen=True)
class Layout:
    """A paradigm's columns. A row is a trial if it has a `condition` or an answer."""

    condition: str
    text: tuple[str, ...]
    numbers: tuple[str, ...]
    per_person: tuple[str, ...]
    required: tuple[str, ...]
    read_response: Callable[[Table, list[str]], Sequence[object]]

    @property
    def names(self) -> list[str]:
        ours = [*COMMON_TEXT[:2], *self.per_person, "trial", *COMMON_TEXT[2:], *self.text, *self.numbers]
        return [*dict.fromkeys(ours), "response", "rt", "pilot"]


def exclude(trials: pd.DataFrame, which: "pd.Series[bool]", reason: str) -> None:
    """A trial keeps the first reason that it is given."""
    trials.loc[which & (trials["excluded"] == ""), "excluded"] = reason


def read_trials(sources: Sequence[Source], layout: Layout, mapping: Mapping[str, str]) -> pd.DataFrame:
    frames, used = [], set()
    for source in sources:
        table = source.table(columns.names_to_look_for(layout.names, mapping))
        frames.append(_trials_of(source, table, layout, mapping))
        used |= set(table.header)
    for ours, yours in mapping.items():
        if yours not in used:
            raise UserError(f"--column {ours}={yours}: no file has a column {yours}.")
    frames = [frame for frame in frames if len(frame)]
    if not frames:
        raise UserError(f"There are no trials in {listing(source.name for source in sources)}.")
    trials = pd.concat(frames, ignore_index=True)
    for name in layout.per_person:
        # "Female" and "female" are one group.
        trials[name] = trials[name].groupby(trials[name].str.casefold()).transform("min")
    return trials


def _trials_of(source: Source, table: Table, layout: Layout, mapping: Mapping[str, str]) -> pd.DataFrame:
    found = columns.locate(table, layout.names, mapping)
    columns.require(table, found, ["participant", *layout.required])
    has_condition = [bool(cell) for cell in table.text(found[layout.condition])]
    found = columns.with_builder_keys(table, found, has_condition)
    columns.require(table, found, ["response", "rt"])

    def text(name: str) -> list[str]:
        return table.text(found[name]) if name in found else [""] * len(table.rows)

    keys = [columns.items_of(cell) for cell in text("response")]
    times = [columns.items_of(cell) for cell in text("rt")]
    trials = pd.DataFrame(
        {"file": source.name, "line": table.lines} | {name: text(name) for name in layout.names}
    ).astype({"line": int} | dict.fromkeys(layout.names, str))
    for name in ("trial", *layout.numbers):
        trials[name] = table.numbers(found.get(name, name), text(name))
    if "trial" not in found and BUILDER_TRIAL_INDEX in table.header:
        numbered = trials.assign(trial=np.add(table.numbers(BUILDER_TRIAL_INDEX), 1))
        # An index that starts again in each block is no position in the session.
        if not numbered[has_condition].duplicated(["participant", "trial"]).any():
            trials = numbered
    trials["response"] = layout.read_response(table, [items[0] if len(items) == 1 else "" for items in keys])
    trials["rt"] = table.numbers(found["rt"], [items[0] if len(items) == 1 else "" for items in times])
    trials["keys"] = [len(items) for items in keys]
    trials["excluded"] = ""
    if trials.empty:
        return trials

    torn = pd.Series(source.ends_torn & (trials.index == len(trials) - 1))
    _identify_observers(trials, table, source, torn)
    pilots = trials.loc[trials.pop("pilot").str.lower().isin(YES), "participant"]
    exclude(trials, trials["participant"].isin(pilots) | source.is_pilot, "pilot")
    exclude(trials, torn, "last line cut short")
    exclude(trials, trials["participant"] == "", "no participant")
    exclude(trials, trials["keys"] > 1, "several keys")
    # Builder's rows for instructions have no condition, and a loop around them adds rows of its own.
    trials = trials[np.array(has_condition) | (trials["keys"] > 0)]
    if trials["rt"].notna().any() and trials["rt"].median() > SURELY_MILLISECONDS:
        raise UserError(
            f"{table.path}: the median {found['rt']} is {trials['rt'].median():g}, which looks like milliseconds. "
            "Give response times in seconds."
        )
    return trials


def _identify_observers(trials: pd.DataFrame, table: Table, source: Source, torn: "pd.Series[bool]") -> None:
    trials.loc[torn, ["participant", "observer_kind"]] = ""
    stated_kind = source.sidecar.observer_kind if source.sidecar else "human"
    trials["observer_kind"] = trials["observer_kind"].str.lower()
    for name, default in (("participant", ""), ("observer_kind", stated_kind)):
        # The last row of an aborted Builder file lacks these; in one person's file there is no doubt.
        given = set(trials[name]) - {""}
        one_person = len(given) == 1 and trials["participant"].replace("", None).nunique() == 1
        trials[name] = trials[name].replace("", given.pop() if one_person else default)
    unknown = trials[~trials["observer_kind"].isin(KINDS)]
    if len(unknown):
        raise UserError(
            f"{table.path}, line {unknown['line'].iloc[0]}: observer_kind is '{unknown['observer_kind'].iloc[0]}'. "
            f"It must be one of {', '.join(KINDS)}."
        )


def require_values(trials: pd.DataFrame, between: Sequence[str]) -> None:
    for name in between:
        if (trials[name] == "").all():
            raise UserError(f"--between {name}: no file has values in a column of that name.")
