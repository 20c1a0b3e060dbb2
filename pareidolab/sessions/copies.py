"""Finds trials that were given twice, so that no trial counts twice and nobody counts as two participants."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from pareidolab.formats.columns import Row
from pareidolab.sessions.machines import settings_of
from pareidolab.sessions.names import id_key, label_key
from pareidolab.sessions.parts import SessionPart
from pareidolab.sessions.reading.reasons import COPY

# A spreadsheet may save a response time with two decimals.
RT_TOLERANCE_S = 0.0051
LEVEL_TOLERANCE = 0.01
FEWEST_UNTIMED = 10
FEWEST_TO_SEE_AN_EDIT = 4
# Equal rows show a copy only if chance would give that many less often than this.
BY_CHANCE = 1e-6
SHOWN = ("stimulus", "stimulus_sha256", "identity", "view", "test_view", "phase")

# A row of one part, and the row of the other part that corresponds to it. That is empty if there is none.
Pair = tuple[Row, Row]


def restore_ids(parts: Sequence[SessionPart]) -> None:
    """Gives each copy of a session the participant ID of its original.

    A copy keeps its participant, even if a spreadsheet made 007 into 7, or it was renamed beside its sidecar.
    """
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


def remove_copies(parts: Sequence[SessionPart]) -> list[SessionPart]:
    """Returns one observer's parts, with each trial in only one of them, which is the fullest."""
    kept: list[SessionPart] = []
    for part in sorted(parts, key=_precedence):
        for original in kept:
            if len(part.rows) and (repeated := _repeated_rows(part, original)):
                part.exclude(COPY, np.array(repeated))
                part.rows = part.rows[~np.isin(part.rows, repeated)]
                original.sidecars += part.sidecars
                original.copies.append(part.source)
        if len(part.rows):
            kept.append(part)
    return kept


def _precedence(part: SessionPart) -> tuple[object, ...]:
    source = part.source
    is_home = id_key(source.path.stem) == id_key(part.participant)
    return -len(part.rows), not source.sidecar, not is_home, len(source.name), source.name


def _repeated_rows(part: SessionPart, original: SessionPart) -> list[int]:
    """Returns the rows of `part` that `original` has too. If they differ in only a few cells, that is noted instead."""
    if part.file is original.file and part.restart == original.restart:
        return []
    if part.kind == "machine" and part.sidecars and original.sidecars and settings_of(part) != settings_of(original):
        return []
    if part.file is original.file and not part.file.is_imported and part.marks != original.marks:
        return []
    comparison = Comparison(part, original)
    pairs = comparison.pairs()
    same = [row for row, other in pairs if other and comparison.is_same_trial(row, other)]
    timed = any(math.isfinite(row["rt"] + other["rt"]) for row, other in pairs if other)
    if not timed:
        # Without times, a short or monotonous block can equal another by chance.
        could_be_blocks = part.file is original.file or (part.blocks and original.blocks - part.blocks)
        convincing = len(same) >= FEWEST_UNTIMED and len({str(row["response"]) for row in same}) > 1
        if could_be_blocks and not convincing:
            return []
    if len(same) == len(pairs):
        return [row["row"] for row in same]
    if timed and len(pairs) >= FEWEST_TO_SEE_AN_EDIT and len(same) >= len(pairs) / 2:
        part.edited.append(original)
    return []


class Comparison:
    """Pairs each row of a part with the row that an original would have for it, if the two were one session."""

    def __init__(self, part: SessionPart, original: SessionPart) -> None:
        self.condition = part.file.schema.condition
        self.compared = list(dict.fromkeys([*SHOWN, *(factor.name for factor in part.file.schema.design.factors)]))
        self.part, self.original = part, original
        self.rows, self.original_rows = self._records(part), self._records(original)

    @staticmethod
    def _records(part: SessionPart) -> list[Row]:
        return [record | {"row": row} for row, record in zip(part.rows.tolist(), part.trials.records(), strict=True)]

    def pairs(self) -> list[Pair]:
        are_timed = all(np.isfinite(part["rt"]).any() for part in (self.part, self.original))
        by_place = dict(zip(self.original.places, self.original_rows, strict=True))
        if self.part.numbered and self.original.numbered and len(by_place) == len(self.original_rows):
            placed = zip(self.rows, self.part.places, strict=True)
            in_place = [(row, by_place[place]) for row, place in placed if place in by_place]
            if in_place and all(self.is_same_trial(*pair) for pair in in_place):
                return in_place
            # A copy may have been numbered anew, which times can show and answers alone cannot.
            if len(self.rows) < FEWEST_TO_SEE_AN_EDIT or not are_timed:
                return in_place
            matched = list(self._matched_by_content())
            times_vary = len(set(self.part["rt"].tolist())) > len(self.rows) / 2
            is_renumbered = all(other for _, other in matched) and times_vary and self._is_beyond_chance(matched)
            return matched if is_renumbered else in_place
        in_order = list(zip(self.rows, self.original_rows, strict=False))
        matched = list(self._matched_by_content())
        is_sorted_copy = len(self.rows) == len(self.original_rows) and all(other for _, other in matched)
        return matched if is_sorted_copy or (are_timed and self._is_beyond_chance(matched)) else in_order

    def is_same_trial(self, row: Row, other: Row) -> bool:
        """Says whether the rows agree in all that both files record."""
        if abs(row["rt"] - other["rt"]) > RT_TOLERANCE_S or str(row["response"]) != str(other["response"]):
            return False
        for name in self.compared:
            level, other_level = row.get(name, ""), other.get(name, "")
            if isinstance(level, float) and isinstance(other_level, float):
                if abs(level - other_level) > LEVEL_TOLERANCE * abs(level):
                    return False
            elif level and other_level and str(level).lower() != str(other_level).lower():
                return False
        return True

    def _by_answer(self) -> dict[tuple[str, str], list[Row]]:
        groups = defaultdict(list)
        for row in self.original_rows:
            groups[self._answer(row)].append(row)
        return groups

    def _answer(self, row: Row) -> tuple[str, str]:
        return str(row.get(self.condition, "")), str(row["response"])

    def _matched_by_content(self) -> Iterator[Pair]:
        unmatched = self._by_answer()
        for row in self.rows:
            candidates = unmatched[self._answer(row)]
            index = next((index for index, other in enumerate(candidates) if self.is_same_trial(row, other)), None)
            yield row, {} if index is None else candidates.pop(index)

    def _is_beyond_chance(self, matched: Sequence[Pair]) -> bool:
        """Says whether more rows match than coarse times would explain.

        The chance that a new row matches is estimated by how often the original's rows equal one another.
        Chernoff's bound then limits the probability of this many matches.
        """
        with_a_twin = sum(
            any(other is not row and self.is_same_trial(row, other) for other in rows)
            for rows in self._by_answer().values()
            for row in rows
        )
        chance, share = with_a_twin / len(self.original_rows), np.mean([bool(other) for _, other in matched])
        if not chance or share <= chance:
            return not chance
        divergence = share * math.log(share / chance)
        if share < 1:
            divergence += (1 - share) * math.log((1 - share) / (1 - chance))
        return bool(len(matched) * divergence > -math.log(BY_CHANCE))
