"""Divides a file's trials into parts. A part is a stretch of rows that is surely one participant's, in one session."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from pareidolab.sessions.names import id_key, label_key
from pareidolab.sessions.reading.file_trials import FileTrials
from pareidolab.sessions.reading.reasons import PILOT, UNCLEAR_ANSWERS
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.table import Cells, Indices, TrialTable, text_column, where

SESSION_MARKS = ("session", "started", "day")
SESSION_IN_NAME = re.compile(
    r"(?<![a-z])(?:(?:ses|session|visit|day|wave)[ _-]?(\d+)|(retest|pre|post)(?:test)?(?![a-z]))"
)
FEWEST_TO_SEE_A_DOUBLE = 10
MOST_RESTARTS = 100


@dataclass(eq=False)
class SessionPart:
    """`rows` are its places in the file's table. `restart` is 0 for the first use of its trial numbers in the file,
    1 for the second, and so on.

    `sidecars` are the sources whose sidecar describes it, and `copies` those that repeat some of its trials.
    """

    file: FileTrials
    participant: str
    kind: str
    pilot: bool
    marks: dict[str, str]
    restart: int
    rows: Indices
    sidecars: list[Source] = field(default_factory=list)
    copies: list[Source] = field(default_factory=list)
    edited: list["SessionPart"] = field(default_factory=list)

    def __getitem__(self, column: str) -> Cells:
        cells: Cells = self.file.trials[column][self.rows]
        return cells

    def values(self, column: str) -> set[str]:
        return set(self[column].tolist()) - {""} if column in self.file.trials else set()

    def assign(self, column: str, value: Any) -> None:
        self.file.trials.set(column, self.rows, value)

    def exclude(self, reason: str, rows: Indices | None = None) -> None:
        """Marks its rows, or some of them, as not their participant's trials. Only a pilot keeps its earlier reason."""
        if not self.pilot:
            self.file.trials.set("excluded", self.rows if rows is None else rows, reason)

    @property
    def trials(self) -> TrialTable:
        return self.file.trials.take(self.rows)

    @property
    def source(self) -> Source:
        return self.file.source

    @property
    def first_line(self) -> int:
        return int(self.file.trials["line"][self.rows[0]])

    @property
    def numbered(self) -> bool:
        return not np.isnan(self["trial"]).any()

    @property
    def places(self) -> list[Hashable]:
        return _places(self.file, self.rows)

    @property
    def session_in_name(self) -> str:
        name = str(PurePosixPath(self.source.name).with_suffix("")).lower()
        return " ".join(label_key(number or word) for number, word in SESSION_IN_NAME.findall(name))

    @property
    def blocks(self) -> set[str]:
        """Returns the blocks that another program's file says it holds. Our own blocks never divide a session."""
        if not self.file.is_imported:
            return set()
        return set(map(label_key, self.values("block"))) or {self.file.block_in_name} - {""}


def _places(file: FileTrials, rows: Indices) -> list[Hashable]:
    """Returns what identifies each trial within its session. Trial numbers may start again in each phase."""
    numbers = file.trials["trial"][rows].tolist()
    if "phase" in file.schema.words:
        return list(zip(file.trials["phase"][rows].tolist(), numbers, strict=True))
    return list(numbers)


def parts_of(file: FileTrials) -> list[SessionPart]:
    trials, parts = file.trials, []
    theirs = np.flatnonzero(where(trials["excluded"], {"", PILOT, *UNCLEAR_ANSWERS}.__contains__))
    observers = [
        trials["observer_kind"],
        text_column(trials["participant"].tolist(), id_key),
        trials["excluded"] == PILOT,
    ]
    marks = [name for name in SESSION_MARKS if name in trials]
    for rows in _divided(theirs, observers):
        first = rows[0]
        observer = trials["participant"][first], trials["observer_kind"][first], trials["excluded"][first] == PILOT
        for name in marks:
            _fill_down(trials[name], rows)
        for session in _grouped(rows, [tuple(map(label_key, row)) for row in _cells(trials, marks, rows)]):
            stated = {name: trials[name][session[0]] if name in marks else "" for name in SESSION_MARKS}
            parts += [SessionPart(file, *observer, stated, *run) for run in _runs(session, file)]
    return parts


def _cells(trials: TrialTable, names: Sequence[str], rows: Indices) -> list[tuple[Any, ...]]:
    return list(zip(*(trials[name][rows].tolist() for name in names), strict=True))


def _fill_down(column: Cells, rows: Indices) -> None:
    """Fills each empty cell with the last value above it, as a table does that names each session only once."""
    is_stated = column[rows] != ""
    if is_stated.any() and not is_stated.all():
        latest = np.maximum.accumulate(np.where(is_stated, np.arange(len(rows)), is_stated.argmax()))
        column[rows] = column[rows[latest]]


def _divided(rows: Indices, columns: Sequence[Cells]) -> list[Indices]:
    """Returns the rows in groups that agree in all of these columns."""
    cells = [column[rows].tolist() for column in columns]
    varying = [column for column in cells if column and column.count(column[0]) < len(column)]
    return _grouped(rows, list(zip(*varying, strict=True)))


def _grouped(rows: Indices, keys: Sequence[Hashable]) -> list[Indices]:
    """Returns the rows in groups with equal keys. Without any keys, they are one group."""
    if not keys:
        return [rows] if len(rows) else []
    groups = defaultdict(list)
    for row, key in zip(rows.tolist(), keys, strict=True):
        groups[key].append(row)
    return [np.array(group) for group in groups.values()]


def _runs(rows: Indices, file: FileTrials) -> Iterator[tuple[int, Indices]]:
    """Divides the rows so that no trial number comes twice in one run."""
    if np.isnan(file.trials["trial"][rows]).any():
        yield from enumerate(_without_doubles(rows, _fingerprints(file, rows)))
    elif len(set(_places(file, rows))) == len(rows):
        yield 0, rows
    elif not file.is_imported:
        yield from enumerate(_grouped(rows, _times_seen(_places(file, rows))))
    else:
        for block in _divided(rows, [file.trials["block"]]):
            runs = _grouped(block, _times_seen(_places(file, block)))
            # A column that is the same on different trials throughout does not count them, whatever its name.
            is_constant = len(runs[0]) == 1 and len(set(_fingerprints(file, block))) > 1
            counts_trials = file.numbers_never_restart or not (is_constant or len(runs) > MOST_RESTARTS)
            yield from enumerate(runs if counts_trials else [block])


def _fingerprints(file: FileTrials, rows: Indices) -> list[tuple[str, ...]]:
    """Returns all that each row says about its trial, with its response time last."""
    names = ["stimulus", *(factor.name for factor in file.schema.design.factors), "response", "rt"]
    return [tuple(map(str, row)) for row in _cells(file.trials, names, rows)]


def _times_seen(keys: Sequence[Hashable]) -> list[int]:
    seen: Counter[Hashable] = Counter()
    times = []
    for key in keys:
        seen[key] += 1
        times.append(seen[key])
    return times


def _without_doubles(rows: Indices, fingerprints: Sequence[tuple[str, ...]]) -> list[Indices]:
    """Separates a session that was pasted into the file again, although its rows have no trial numbers.

    Single rows are often equal by chance when times are coarse. A long stretch in the same order is not, and neither
    is a table in which every row comes twice.
    """

    def times_vary(stretch: Sequence[tuple[str, ...]]) -> bool:
        return len({fingerprint[-1] for fingerprint in stretch}) >= FEWEST_TO_SEE_A_DOUBLE / 2

    for start in range(FEWEST_TO_SEE_A_DOUBLE, len(rows) - FEWEST_TO_SEE_A_DOUBLE + 1):
        if fingerprints[start] == fingerprints[0]:
            length = min(start, len(rows) - start)
            stretch = fingerprints[start : start + length]
            if stretch == fingerprints[:length] and times_vary(stretch):
                return [rows[:start], *_without_doubles(rows[start:], fingerprints[start:])]
    counts = Counter(fingerprints)
    copies = math.gcd(*counts.values())
    if copies > 1 and len(counts) >= 2 * FEWEST_TO_SEE_A_DOUBLE and times_vary(fingerprints):
        return _grouped(rows, [seen % copies for seen in _times_seen(fingerprints)])
    return [rows]
