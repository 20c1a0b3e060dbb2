"""Numbers and names as they are written in a paper (APA style)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.design import Factor, level_name

GROUP_LABELS = {
    "human": "people",
    "human_half": "people at half field",
    "simulated": "simulated people",
    "simulated_half": "simulated people at half field",
}


def group_label(observer: str) -> str:
    return GROUP_LABELS.get(observer, observer)


def as_words(name: str) -> str:
    """Returns the name of a column, or of an effect such as a:b, as it is written in a sentence."""
    return " × ".join(Factor(name=part).label for part in name.split(":"))


def cell_name(factors: Sequence[Factor], cell: Mapping[Any, object]) -> str:
    return " and ".join(f"{factor.label} {level_name(cell[factor.name])}" for factor in factors)


def fixed(value: float, digits: int = 2) -> str:
    """Returns the number with this many decimals, and with a true minus sign."""
    if math.isnan(value):
        return "undefined"
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def bounded(value: float, digits: int = 2) -> str:
    """Returns a number that cannot exceed 1, such as a correlation, without its leading zero."""
    return fixed(value, digits).replace("0.", ".", 1)


def p_value(p: float) -> str:
    if math.isnan(p):
        return "p undefined"
    if p < 0.001:
        return "p < .001"
    return "p > .999" if p > 0.999 else f"p = {bounded(p, 3)}"


def p_values(p: float, corrected: float) -> str:
    """Returns p, and also its corrected value if p alone would look significant and the two read differently."""
    if p < ALPHA and not math.isnan(corrected) and p_value(corrected) != p_value(p):
        return f"{p_value(p)} (corrected {p_value(corrected)})"
    return p_value(p)


def decimals_for(spread: float) -> int:
    """Returns how many decimals a number needs if its interval or its SD is this wide."""
    return max(2, 1 - math.floor(math.log10(spread))) if spread > 1e-9 else 2


def degrees(df: float) -> str:
    """Returns degrees of freedom, which need not be whole."""
    return f"{df:.0f}" if df >= 100 else f"{df:.3g}"


def f_statistic(test: Any) -> str:
    return f"F({degrees(test.df1)}, {degrees(test.df2)}) = {fixed(test.F)}"


def capitalised(text: str) -> str:
    """Returns the text with a capital first letter. The other letters stay as they are."""
    return text[:1].upper() + text[1:]


def anova_test(row: Any) -> str:
    """Returns a row of an ANOVA as text, with Greenhouse-Geisser degrees of freedom where they apply."""
    is_plain = math.isnan(row.epsilon_gg) or row.df1 == 1
    df = [str(df) if is_plain else fixed(df * row.epsilon_gg) for df in (row.df1, row.df2)]
    return f"F({df[0]}, {df[1]}) = {fixed(row.F)}, {p_value(row.p_gg)}, partial η² = {bounded(row.partial_eta_sq)}"


def series(items: Sequence[str], last: str = "and") -> str:
    """Returns the items as a list in a sentence, as in "a, b, and c"."""
    return f" {last} ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, {last} {items[-1]}"


def exclusion_sentence(excluded: pd.DataFrame, read: int) -> str:
    """Returns the Method's sentence about the table of exclusions. `read` is the number of trials in the files."""
    if excluded.empty:
        return f"None of the {read:,} trials was excluded." if read > 1 else "The one trial was not excluded."
    reasons = "; ".join(f"{row.reason}: {row.trials:,}" for row in excluded.itertuples())
    total = int(excluded["trials"].sum())
    return f"Of {read:,} trials read, {total:,} {'was' if total == 1 else 'were'} excluded ({reasons})."
