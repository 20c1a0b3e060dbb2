"""Finds trials that were given twice, so that none counts twice and nobody counts as two people."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from pareidolab.formats.columns import Row
from pareidolab.sessions.machines import settings_of
from pareidolab.sessions.parts import Part, place_of
from pareidolab.sessions.reading.reasons import COPY, exclude
from pareidolab.sessions.reading.values import id_key, label_key

# A spreadsheet may save a response time with two decimals.
RT_TOLERANCE_S = 0.0051
LEVEL_TOLERANCE = 0.01
FEWEST_UNTIMED = 10
FEWEST_TO_SEE_AN_EDIT = 4
SHOWN = ("stimulus", "stimulus_sha256", "identity", "view", "test_view", "phase")

Pair = tuple[Row, Row]


def restore_ids(parts: Sequence[Part]) -> None:
    """A copy keeps its person, although a spreadsheet made 007 into 7, or it was renamed beside its old sidecar."""
    families = defaultdict(list)
    for part in parts:
        stated = part.sidecars[0].sidecar if part.sidecars else None
        families[part.kind, part.pilot, label_key(stated.participant if stated else part.participant)].append(part)
    for (_, _, family), members in families.items():
        by_authority = sorted(members, key=lambda p: (label_key(p.participant) != family, -len(p.participant)))
        for original, other in combinations(by_authority, 2):
            differ = id_key(original.participant) != id_key(other.participant)
            if differ and original.file is not other.file and _repeated_rows(other, original):
                other.participant = original.participant


def remove_copies(parts: Sequence[Part]) -> list[Part]:
    """One observer's parts, with each trial in only one of them: the fullest."""
    kept: list[Part] = []
    for part in sorted(parts, key=_precedence):
        for original in kept:
            if part.rows and (repeated := _repeated_rows(part, original)):
                exclude(repeated, COPY)
                ids = set(map(id, repeated))
                part.rows = [row for row in part.rows if id(row) not in ids]
                original.sidecars += part.sidecars
                original.copies.append(part.source)
        if part.rows:
            kept.append(part)
    return kept


def _precedence(part: Part) -> tuple[object, ...]:
    source = part.source
    is_home = id_key(source.path.stem) == id_key(part.participant)
    return -len(part.rows), not source.sidecar, not is_home, len(source.name), source.name


def _repeated_rows(part: Part, original: Part) -> list[Row]:
    """The rows of `part` that `original` has too. If they are alike but for a few cells, that is noted instead."""
    if part.file is original.file and part.restart == original.restart:
        return []
    if part.kind == "machine" and part.sidecars and original.sidecars and settings_of(part) != settings_of(original):
        return []
    pairs = list(_counterparts(part, original))
    same = [row for row, other in pairs if other and _same_trial(part, row, other)]
    timed = any(math.isfinite(row["rt"] + other["rt"]) for row, other in pairs if other)
    if not timed:
        # Without times, a short or monotonous block can equal another by chance.
        could_be_blocks = part.file is original.file or (part.blocks and original.blocks - part.blocks)
        convincing = len(same) >= FEWEST_UNTIMED and len({row["typed"] for row in same}) > 1
        if could_be_blocks and not convincing:
            return []
    if len(same) == len(pairs):
        return same
    if timed and len(pairs) >= FEWEST_TO_SEE_AN_EDIT and len(same) >= len(pairs) / 2:
        part.edited.append(original)
    return []


def _counterparts(part: Part, original: Part) -> Iterator[Pair]:
    """Each row that `original` would have if the two were one session, with its row there, or an empty one."""
    by_place = {place_of(row): row for row in original.rows}
    if part.numbered and original.numbered and len(by_place) == len(original.rows):
        pairs = [(row, by_place[place_of(row)]) for row in part.rows if place_of(row) in by_place]
        if pairs and all(_same_trial(part, *pair) for pair in pairs):
            yield from pairs
            return
        # A copy may have been numbered anew, which times can show and answers alone cannot.
        if len(part.rows) < FEWEST_TO_SEE_AN_EDIT or not _is_timed(part, original):
            yield from pairs
            return
        matched = list(_matched_by_content(part, original))
        yield from matched if all(other for _, other in matched) and _times_vary(part) else pairs
    elif _is_timed(part, original) or len(part.rows) == len(original.rows):
        yield from _matched_by_content(part, original)
    else:
        yield from zip(part.rows, original.rows, strict=False)


def _is_timed(*parts: Part) -> bool:
    return all(any(math.isfinite(row["rt"]) for row in part.rows) for part in parts)


def _times_vary(part: Part) -> bool:
    return len({row["rt"] for row in part.rows}) > len(part.rows) / 2


def _matched_by_content(part: Part, original: Part) -> Iterator[Pair]:
    condition = part.file.schema.condition
    unmatched = defaultdict(list)
    for row in original.rows:
        unmatched[str(row[condition]), str(row["response"])].append(row)
    for row in part.rows:
        candidates = unmatched[str(row[condition]), str(row["response"])]
        index = next((index for index, other in enumerate(candidates) if _same_trial(part, row, other)), None)
        yield row, {} if index is None else candidates.pop(index)


def _same_trial(part: Part, row: Row, other: Row) -> bool:
    """In all that both files record."""
    if abs(row["rt"] - other["rt"]) > RT_TOLERANCE_S or str(row["response"]) != str(other["response"]):
        return False
    for name in dict.fromkeys([*SHOWN, *(factor.name for factor in part.file.schema.design.factors)]):
        own, others = row.get(name, ""), other.get(name, "")
        if isinstance(own, float) and isinstance(others, float):
            if abs(own - others) > LEVEL_TOLERANCE * abs(own):
                return False
        elif own and others and str(own).lower() != str(others).lower():
            return False
    return True
