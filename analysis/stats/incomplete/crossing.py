"""Finds the cells of a design in which the levels of some factors can be compared fairly."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import helmert

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.score_matrix import Indices, Values
from pareidolab.design import Factor

Mask = NDArray[np.bool_]
# For some factors, the only levels to use.
Selection = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Conditions:
    """Every combination of the levels of some factors, each of which is an average over the other factors.

    `levels` has the sorted levels of each factor. `averaging` (conditions, cells) has the weight of each cell, and the
    last factor changes fastest along its rows. `restricted_to` has the levels that were used of each factor that lost
    some to empty cells. It can be empty although `is_restricted` is true, if only combinations of levels were lost.
    """

    levels: dict[str, list[Any]]
    averaging: Values
    is_restricted: bool
    restricted_to: dict[str, list[Any]]

    @property
    def contrasts(self) -> Values:
        """Returns the (rows, conditions) interaction of the factors. With no factor, it is the one condition."""
        contrasts: Values = np.ones((1, 1))
        for levels in self.levels.values():
            contrasts = np.asarray(np.kron(contrasts, _differences(len(levels))), dtype=float)
        return contrasts


def _differences(levels: int) -> Values:
    """Returns (levels − 1, levels) contrasts. With two levels, it is the second minus the first."""
    return np.array([[-1.0, 1.0]]) if levels == 2 else np.asarray(helmert(levels), dtype=float)


def selected(cells: pd.DataFrame, only: Selection) -> Mask:
    """Says which rows have the selected levels. A factor that is not a column selects every row."""
    chosen = np.ones(len(cells), bool)
    for name, levels in only.items():
        if name in cells:
            chosen &= np.isin(cells[name].to_numpy(), levels)
    return chosen


def conditions_of(
    cells: pd.DataFrame, names: Sequence[str], among: Mask | None = None, must_separate: bool = False
) -> Conditions:
    """Returns the conditions that the named factors form, from those `cells` that are fully crossed with them.

    Every condition is averaged over the same levels of the other factors, so an empty cell cannot pass another
    factor's effect off as theirs. A factor that is nested with a named one has no such common levels, and is averaged
    over. With `must_separate`, that is refused where a named factor determines the other.
    """
    available = np.ones(len(cells), bool) if among is None else among
    if not available.any():
        raise Unsupported("no trials were recorded in that condition.")
    values = {str(name): cells[name].to_numpy()[available] for name in cells}
    codes = {name: np.unique(column, return_inverse=True)[1] for name, column in values.items()}
    for name in names:
        if not codes[name].any():
            raise Unsupported(f"there is only one level of {_label(name)}.")
    others = [other for other in codes if other not in names and codes[other].any()]
    determined = [other for other in others if any(_determines(codes[name], codes[other]) for name in names)]
    if must_separate and determined:
        raise Unsupported(f"its effect cannot be separated from that of {_label(determined[0])}.")
    containing = [other for other in others if any(_determines(codes[other], codes[name]) for name in names)]
    crossed = [codes[other] for other in others if other not in (*determined, *containing)]
    stratum = _combined(crossed, int(available.sum()))
    kept = _largest_crossing({name: codes[name] for name in names}, stratum)

    condition = _combined([codes[name][kept] for name in names], int(kept.sum()))
    in_stratum = _combined([condition, stratum[kept]], len(condition))
    averaging = np.zeros((condition.max() + 1, len(cells)))
    averaging[condition, np.flatnonzero(available)[kept]] = 1 / np.bincount(in_stratum)[in_stratum]
    used = {name: np.unique(column[kept]).tolist() for name, column in values.items()}
    return Conditions(
        {name: used[name] for name in names},
        averaging / averaging.sum(axis=1, keepdims=True),
        not kept.all(),
        {name: levels for name, levels in used.items() if len(levels) <= codes[name].max()},
    )


def _largest_crossing(codes: Mapping[str, Indices], stratum: Indices) -> Mask:
    """Marks the strata that have every combination of the factors. If none has, the rarest levels are given up."""
    kept = np.ones(len(stratum), bool)
    combination = _combined(list(codes.values()), len(stratum))
    while True:
        counts = {name: np.bincount(code[kept]) for name, code in codes.items()}
        sizes = {name: np.count_nonzero(count) for name, count in counts.items()}
        present = np.unique(stratum[kept] * len(stratum) + combination[kept]) // len(stratum)
        is_complete = np.bincount(present, minlength=len(stratum)) == math.prod(sizes.values())
        if is_complete.any() and min(sizes.values(), default=2) > 1:
            return np.asarray(kept & is_complete[stratum])
        spare = [
            (count[level], name, level)
            for name, count in counts.items()
            for level in np.flatnonzero(count)
            if sizes[name] > 2
        ]
        if not spare:
            raise Unsupported("too many combinations of the factors' levels have no data for a fair comparison.")
        _, name, level = min(spare)
        kept &= codes[name] != level


def _combined(codes: Sequence[Indices], length: int) -> Indices:
    """Numbers the combinations of these codes that occur, in sorted order."""
    combined = np.zeros(length, np.intp)
    for code in codes:
        combined = np.unique(combined * (code.max() + 1) + code, return_inverse=True)[1]
    return combined


def _determines(first: Indices, second: Indices) -> bool:
    return bool(_combined([first, second], len(first)).max() == first.max())


def _label(name: str) -> str:
    return Factor(name=name).label
