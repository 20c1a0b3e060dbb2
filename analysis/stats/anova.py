"""Mixed ANOVA with Type III sums of squares, as in SPSS, JASP and R's afex."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import linalg, special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.panel import Values

NO_SPHERICITY = dict.fromkeys(("epsilon_gg", "mauchly_w", "mauchly_p"), math.nan)


def mixed_anova(scores: pd.DataFrame, between: pd.DataFrame, within: Sequence[str]) -> pd.DataFrame:
    """`scores` has a column for each combination of the `within` factors, in order, and `between` one for each group.

    Both have a row for each person. Between effects are tested on people's means, and within effects on
    orthonormal contrasts, under sum-to-zero coding. `df1` and `df2` are uncorrected; `p_gg` multiplies
    them by the Greenhouse-Geisser epsilon of the pooled covariance.
    """
    values = scores.to_numpy(dtype=float)
    if np.isnan(values).any():
        raise ValueError("every person needs every level; name and remove those who lack one first")
    sizes = {name: scores.columns.get_level_values(index).nunique() for index, name in enumerate(within)}
    if math.prod(sizes.values()) != values.shape[1]:
        raise Unsupported(f"some combinations of {' and '.join(within)} have no trials.")
    terms = _design(between)
    design = np.hstack(list(terms.values()))
    df_error = len(values) - design.shape[1]
    if df_error < 1:
        raise Unsupported("it needs more people than groups." if len(terms) > 1 else "it needs two or more people.")

    # A fixed order of rows keeps rounding the same whatever the people are called.
    order = np.lexsort(np.hstack([design, values]).T)
    design, values = design[order], values[order]
    outcomes = {factors: values @ _within_contrasts(sizes, factors).T for factors in _combinations(list(sizes))}
    errors = {factors: _residual_products(design, outcome) for factors, outcome in outcomes.items()}
    negligible = 1e-20 * np.sum(values**2)
    if sum(np.trace(error) for factors, error in errors.items() if factors or not within) <= negligible:
        raise Unsupported("everyone in a group has the same curve, so there is no error variance.")
    all_error = sum(map(np.trace, errors.values()))

    rows = []
    term_of_column = np.repeat(np.arange(len(terms)), [block.shape[1] for block in terms.values()])
    for within_factors, outcome in outcomes.items():
        error_ss = np.trace(errors[within_factors])
        has_error = error_ss > negligible
        sphericity = _sphericity(errors[within_factors], df_error) if within_factors and has_error else NO_SPHERICITY
        epsilon = sphericity["epsilon_gg"] if within_factors else 1.0
        for index, (factors, block) in enumerate(terms.items()):
            if not factors and not within_factors:
                continue
            ss = max(0.0, np.trace(_residual_products(design[:, term_of_column != index], outcome)) - error_ss)
            df1, df2 = block.shape[1] * outcome.shape[1], df_error * outcome.shape[1]
            f = (ss / df1) / (error_ss / df2) if has_error else math.nan
            rows.append(
                {
                    "effect": ":".join([*factors, *within_factors]),
                    "df1": df1,
                    "df2": df2,
                    "F": f,
                    "p": special.fdtrc(df1, df2, f),
                    "p_gg": special.fdtrc(epsilon * df1, epsilon * df2, f),
                    "partial_eta_sq": f * df1 / (f * df1 + df2),
                    "generalized_eta_sq": ss / (ss + all_error),
                    **sphericity,
                    "n": len(values),
                }
            )
    return pd.DataFrame(rows)


def _combinations(names: Sequence[str]) -> list[tuple[str, ...]]:
    return [factors for size in range(len(names) + 1) for factors in combinations(names, size)]


def _within_contrasts(sizes: Mapping[str, int], factors: Sequence[str]) -> Values:
    blocks = [linalg.helmert(n) if name in factors else np.full((1, n), n**-0.5) for name, n in sizes.items()]
    return np.asarray(reduce(lambda left, right: np.kron(left, right), blocks, np.ones((1, 1))))


def _design(between: pd.DataFrame) -> dict[tuple[str, ...], Values]:
    """The sum-coded columns of the intercept, each factor and each interaction."""
    coded = {}
    for name in between.columns:
        level, labels = pd.factorize(between[name], sort=True)
        if len(labels) < 2:
            raise Unsupported(f"there is only one {name} group.")
        coded[name] = np.vstack([np.eye(len(labels) - 1), -np.ones(len(labels) - 1)])[level]
    if coded and len(between.drop_duplicates()) < math.prod(between.nunique()):
        raise Unsupported(f"some combinations of {' and '.join(coded)} have nobody in them.")

    def interaction(factors: Sequence[str]) -> Values:
        blocks = [np.ones((len(between), 1)), *(coded[name] for name in factors)]
        return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(between), -1), blocks)

    return {factors: interaction(factors) for factors in _combinations(list(coded))}


def _residual_products(design: Values, outcome: Values) -> Values:
    residuals = outcome - design @ np.linalg.lstsq(design, outcome, rcond=None)[0] if design.size else outcome
    return residuals.T @ residuals


def _sphericity(error: Values, df: int) -> dict[str, float]:
    """Greenhouse-Geisser's epsilon, and Mauchly's test with the second-order term that R uses."""
    k = len(error)
    result = {"epsilon_gg": np.trace(error) ** 2 / (k * np.sum(error**2)), "mauchly_w": math.nan, "mauchly_p": math.nan}
    if k > 1 and np.linalg.matrix_rank(error) == k:
        log_w = np.linalg.slogdet(error)[1] - k * math.log(np.trace(error) / k)
        rho = 1 - (2 * k**2 + k + 2) / (6 * k * df)
        weight = (k + 2) * (k - 1) * (k - 2) * (2 * k**3 + 6 * k**2 + 3 * (k + 1) + 2) / (288 * (df * k * rho) ** 2)
        first, second = special.chdtrc(k * (k + 1) / 2 - 1 + np.array([0, 4]), max(0.0, -df * rho * log_w))
        result |= {"mauchly_w": math.exp(log_w), "mauchly_p": min(1.0, first + weight * (second - first))}
    return result
