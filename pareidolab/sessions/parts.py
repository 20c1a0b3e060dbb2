"""Divides a file's trials into parts: stretches that are surely one person's, in one session."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pareidolab.formats.columns import Row
from pareidolab.sessions.reading.reasons import PILOT
from pareidolab.sessions.reading.sources import Source
from pareidolab.sessions.reading.trials import FileTrials
from pareidolab.sessions.reading.values import id_key, label_key

SESSION_MARKS = ("session", "started", "day")
SESSION_IN_NAME = re.compile(
    r"(?<![a-z])(?:(?:ses|session|visit|day|wave)[ _-]?(\d+)|(retest|pre|post)(?:test)?(?![a-z]))"
)
BLOCK_IN_NAME = re.compile(r"(?<![a-z])(?:block|blk|run|part)[ _-]?(\d+|[a-z](?![a-z]))")
FEWEST_TO_SEE_A_DOUBLE = 10
MOST_RESTARTS = 100


@dataclass(eq=False)
class Part:
    """`restart` is 0 for the first use of its trial numbers in the file, 1 for the second, and so on.

    `sidecars` are the sources whose sidecar describes it, and `copies` those that repeat some of its trials.
    """

    file: FileTrials
    participant: str
    kind: str
    pilot: bool
    marks: dict[str, str]
    restart: int
    rows: list[Row]
    sidecars: list[Source] = field(default_factory=list)
    copies: list[Source] = field(default_factory=list)
    edited: list["Part"] = field(default_factory=list)

    @property
    def source(self) -> Source:
        return self.file.source

    @property
    def numbered(self) -> bool:
        return not any(math.isnan(row["trial"]) for row in self.rows)

    def values(self, column: str) -> set[str]:
        return {row[column] for row in self.rows} - {""}

    @property
    def session_in_name(self) -> str:
        return " ".join(label_key(number or word) for number, word in SESSION_IN_NAME.findall(self._name))

    @property
    def blocks(self) -> set[str]:
        """From its column or, failing that, from the file's name."""
        return set(map(label_key, self.values("block") or BLOCK_IN_NAME.findall(self._name)[-1:]))

    @property
    def _name(self) -> str:
        return str(PurePosixPath(self.source.name).with_suffix("")).lower()


def place_of(row: Row) -> tuple[str, float]:
    """Trial numbers may start again in each phase of a recognition study."""
    return row.get("phase", ""), row["trial"]


def parts_of(file: FileTrials) -> list[Part]:
    people: dict[tuple[str, str, bool], list[Row]] = defaultdict(list)
    for row in file.rows:
        if row["excluded"] in ("", PILOT):
            people[row["observer_kind"], id_key(row["participant"]), row["excluded"] == PILOT].append(row)
    parts = []
    for (kind, _, pilot), rows in people.items():
        _fill_marks(rows)
        for own in _grouped(rows, [(label_key(row["session"]), row["started"], row["day"]) for row in rows]):
            marks = {name: own[0][name] for name in SESSION_MARKS}
            parts += [Part(file, rows[0]["participant"], kind, pilot, marks, *run) for run in _runs(own, file)]
    return parts


def _fill_marks(rows: Sequence[Row]) -> None:
    """A session that is named on some rows holds for those that follow."""
    for name in SESSION_MARKS:
        current = next((row[name] for row in rows if row[name]), "")
        for row in rows if current else ():
            current = row[name] = row[name] or current


def _grouped(rows: Sequence[Row], keys: Sequence[Hashable]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row, key in zip(rows, keys, strict=True):
        groups[key].append(row)
    return list(groups.values())


def _runs(rows: list[Row], file: FileTrials) -> Iterator[tuple[int, list[Row]]]:
    """The rows, divided so that no trial number comes twice in one list."""
    if any(math.isnan(row["trial"]) for row in rows):
        yield from enumerate(_without_doubles(rows))
    elif len(set(map(place_of, rows))) == len(rows):
        yield 0, rows
    else:
        for block in _grouped(rows, [row["block"] for row in rows]):
            runs = _grouped(block, _times_seen([place_of(row) for row in block]))
            # A column that is the same on different trials throughout does not count them, whatever its name.
            is_constant = len(runs[0]) == 1 and len(set(map(_fingerprint, block))) > 1
            counts_trials = file.numbers_never_restart or not (is_constant or len(runs) > MOST_RESTARTS)
            yield from enumerate(runs if counts_trials else [block])


def _fingerprint(row: Row) -> tuple[str, str, str]:
    return row["stimulus"], row["typed"], str(row["rt"])


def _times_seen(keys: Sequence[Hashable]) -> list[int]:
    seen: Counter[Hashable] = Counter()
    times = []
    for key in keys:
        seen[key] += 1
        times.append(seen[key])
    return times


def _without_doubles(rows: list[Row]) -> list[list[Row]]:
    """Unnumbered rows can be alike by chance, but many cannot if their response times vary."""
    keys = list(map(_fingerprint, rows))
    runs = _grouped(rows, _times_seen(keys))
    distinct_times = len({time for _, _, time in keys})
    doubled = len(runs) > 1 and len(runs[1]) >= max(FEWEST_TO_SEE_A_DOUBLE, len(runs[0]) / 2)
    return runs if doubled and distinct_times >= max(FEWEST_TO_SEE_A_DOUBLE, len(runs[0]) / 2) else [rows]
