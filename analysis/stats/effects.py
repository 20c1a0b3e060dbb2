"""The effects of a design's factors and of people's groups, each tested over both people and images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.contrasts import Test, centroids, shapes, test_of
from pareidolab.analysis.stats.panel import Panel, Values
from pareidolab.analysis.stats.variance import Predictors, Scores
from pareidolab.design import Factor

FEWEST_PEOPLE = 3


def differences_among(levels: int) -> Values:
    """Contrasts (levels − 1, levels). Of two levels it is the second less the first."""
    return np.array([[-1.0, 1.0]]) if levels == 2 else np.asarray(helmert(levels), dtype=float)


def _product(blocks: Sequence[Values], columns: int) -> Values:
    """Every product of one row from each block."""
    return reduce(lambda a, b: (a[:, None] * b[None]).reshape(-1, columns), blocks, np.ones((1, columns)))


def cell_contrasts(cells: pd.DataFrame, names: Sequence[str]) -> Values:
    """(measures, cells): the interaction of these factors, averaged over the rest. With none, the overall mean."""
    codes = [pd.factorize(cells[name], sort=True)[0] for name in names]
    sizes = [code.max() + 1 for code in codes]
    if 1 in sizes:
        raise Unsupported(f"only one {names[sizes.index(1)]} can be compared.")
    combination = np.ravel_multi_index(codes, sizes) if names else np.zeros(len(cells), dtype=int)
    if len(set(combination)) < np.prod(sizes):
        raise Unsupported(f"some combinations of {' and '.join(names)} have no trials.")
    blocks = [differences_among(size)[:, code] for size, code in zip(sizes, codes, strict=True)]
    weights: Values = _product(blocks, len(cells)) / np.bincount(combination)[combination]
    return weights


def level_scores(panel: Panel, names: Sequence[str]) -> Scores:
    return Scores.linear(panel, cell_contrasts(panel.cells, names))


def shape_scores(panel: Panel, names: Sequence[str]) -> Scores:
    return shapes(panel, cell_contrasts(panel.cells, names))


def slope_scores(panel: Panel, axis: Factor) -> Scores:
    """Each person's least-squares slope along the axis."""
    levels, averaging = panel.averaging(axis)
    centred = axis.position(levels) - axis.position(levels).mean()
    return Scores.linear(panel, (centred / np.sum(centred**2) @ averaging)[None])


def centroid_scores(panel: Panel, axis: Factor, names: Sequence[str], mixing: Values | None = None) -> Scores:
    """Each person's centroid along the axis, in each combination of the named factors, and then their contrasts."""
    conditions = panel.cells[list(names)]
    condition = conditions.groupby(list(names)).ngroup().to_numpy() if names else np.zeros(len(conditions), dtype=int)
    firsts = conditions.iloc[np.unique(condition, return_index=True)[1]]
    member = np.equal.outer(np.arange(len(firsts)), condition).astype(float)
    mixing = cell_contrasts(firsts, names) if mixing is None else mixing
    return centroids(panel, axis.position(panel.cells[axis.name]), member, mixing)


@dataclass(frozen=True)
class Term:
    """Something about people: the interaction of `groups`, or the `slope` of a covariate, or with neither their mean.

    It is tested with the groups and covariates in `beside` held constant.
    """

    groups: tuple[str, ...] = ()
    slope: str = ""
    beside_groups: tuple[str, ...] = ()
    beside_covariates: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [*self.groups, *filter(None, [self.slope])]

    def test(self, scores: Scores, people: pd.DataFrame) -> tuple[Test, int]:
        """`people` has a row for each row of `scores`, with '' or NaN where a value is not known."""
        covariates = list(dict.fromkeys([*filter(None, [self.slope]), *self.beside_covariates]))
        known = np.isfinite(scores.values).all(axis=1) & people[covariates].notna().all(axis=1).to_numpy()
        known &= (people[[*self.groups, *self.beside_groups]] != "").all(axis=1).to_numpy()
        people = people[known]
        tested, indicators = self._cells(people)
        numbers = people[covariates].to_numpy(dtype=float)
        others = [pd.get_dummies(people[name], dtype=float).to_numpy()[:, 1:] for name in self.beside_groups]
        extra = np.hstack([numbers, *others])
        if len(people) < (fewest := indicators.shape[1] + extra.shape[1] + FEWEST_PEOPLE - 1):
            raise Unsupported(f"it needs {fewest} or more people.")
        matrix = np.hstack([indicators, extra - extra.mean(axis=0)])
        if np.linalg.matrix_rank(matrix) < matrix.shape[1]:
            raise Unsupported(f"{' or '.join([*covariates, *self.beside_groups])} does not vary apart from the rest.")
        contrasts = np.hstack([tested, np.zeros((len(tested), extra.shape[1]))])
        if self.slope:
            contrasts = np.eye(matrix.shape[1])[[indicators.shape[1]]]
        return test_of(scores.of(known), Predictors(matrix), contrasts), len(people)

    def _cells(self, people: pd.DataFrame) -> tuple[Values, Values]:
        """The contrasts (rows, groups) among the groups, and who is in which (people, groups)."""
        if not self.groups:
            return np.ones((1, 1)), np.ones((len(people), 1))
        grouped = people.groupby(list(self.groups))
        sizes = grouped.size()
        if any(people[name].nunique() < 2 for name in self.groups):
            raise Unsupported("there is only one group.")
        if sizes.min() < FEWEST_PEOPLE:
            smallest = people.loc[grouped.ngroup() == sizes.argmin(), list(self.groups)].iloc[0]
            raise Unsupported(
                f"it needs {FEWEST_PEOPLE} or more people in each group, and {', '.join(smallest)} has {sizes.min()}."
            )
        return cell_contrasts(sizes.index.to_frame(), self.groups), np.eye(len(sizes))[grouped.ngroup()]


def subsets(names: Sequence[str], smallest: int = 0, largest: int = 3) -> Iterator[tuple[str, ...]]:
    for size in range(smallest, min(len(names), largest) + 1):
        yield from combinations(names, size)
