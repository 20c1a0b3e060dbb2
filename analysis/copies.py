"""Finds data that was given twice, so that nobody counts as two people."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pareidolab.analysis.reading import exclude
from pareidolab.errors import UserError

COPY = "second copy of a session"
SAME_ID = "another session has this ID"


@dataclass(frozen=True)
class _Sitting:
    """One participant's rows in one file."""

    participant: str
    file: str
    rows: pd.Index
    answers: "Counter[tuple[str, ...]]"
    trial_numbers: frozenset[float]

    def precedence(self) -> tuple[object, ...]:
        return -len(self.rows), sorted(self.answers.items()), -len(self.participant), len(self.file), self.file


def exclude_copies(trials: pd.DataFrame, condition: str) -> None:
    """Of files that share an ID the fullest is kept, and so are further parts with other trial numbers."""
    live = trials[trials["excluded"] != "pilot"]
    # A spreadsheet drops the zeros of 007 and the last digits of an RT.
    loose_id = live["participant"].map(lambda name: re.sub(r"^0+(?=\d+$)", "", name.casefold()))
    fingerprint = live[[condition, "response"]].assign(rt=(live["rt"] + 1e-7).round(2)).map(str)
    for _, same_id in live.groupby([live["observer_kind"], loose_id]):
        sittings = [
            _Sitting(
                participant,
                file,
                rows.index,
                Counter(fingerprint.loc[rows.index].itertuples(index=False, name=None)),
                frozenset(rows["trial"].dropna()),
            )
            for (participant, file), rows in same_id.groupby(["participant", "file"])
        ]
        kept: list[_Sitting] = []
        for sitting in sorted(sittings, key=_Sitting.precedence) if len(sittings) > 1 else sittings:
            if reason := _reason_to_drop(sitting, kept):
                trials.loc[sitting.rows, "excluded"] = reason
            else:
                kept.append(sitting)
    _exclude_repeated_rows(trials, condition)


def _reason_to_drop(sitting: _Sitting, kept: Sequence[_Sitting]) -> str:
    for other in kept:
        if sitting.trial_numbers and other.trial_numbers and not sitting.trial_numbers & other.trial_numbers:
            continue  # two parts of one session
        same_spelling = other.participant == sitting.participant
        same_answers = (sitting.answers & other.answers).total() >= 0.9 * len(sitting.rows)
        if same_answers and (same_spelling or other.file != sitting.file):
            return COPY
        if same_spelling:
            return SAME_ID
    return ""


def _exclude_repeated_rows(trials: pd.DataFrame, condition: str) -> None:
    """A session that was pasted twice into one file."""
    identity = ["file", "observer_kind", "participant", "trial", "stimulus", condition, "response", "rt"]
    again = trials.duplicated(identity)
    # Without trial numbers two rows can be alike by chance, but not every row of a person with varied RTs.
    person = [trials["file"], trials["participant"]]
    doubled = trials.duplicated(identity, keep=False).groupby(person).transform("all")
    distinct_rows = (~again).groupby(person).transform("sum")
    varied = trials["rt"].groupby(person).transform("nunique") >= (0.5 * distinct_rows).clip(lower=10)
    exclude(trials, again & (trials["trial"].notna() | (doubled & varied)), COPY)


def fill_per_person(trials: pd.DataFrame, names: Sequence[str]) -> None:
    """A group that is typed on some of a person's rows holds for all of them."""
    kept = trials[(trials["excluded"] == "") & (trials["observer_kind"] != "machine")]
    for name in names:
        stated = kept[kept[name] != ""].drop_duplicates(["participant", name])
        twice = stated[stated.duplicated("participant", keep=False)].sort_values("participant", kind="stable")
        if len(twice):
            first, second = twice.iloc[0], twice.iloc[1]
            raise UserError(
                f"{second['file']}, line {second['line']}: {second['participant']} has {name} '{second[name]}' here "
                f"and '{first[name]}' elsewhere. It must be the same for all of a person's trials; "
                "give each person, or each of their conditions, an ID of its own."
            )
        values = dict(zip(stated["participant"], stated[name], strict=True))
        trials.loc[kept.index, name] = [values.get(participant, "") for participant in kept["participant"]]
