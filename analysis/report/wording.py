"""Numbers as they are written in a paper (APA style)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pareidolab.analysis.results import Results

GROUP_LABELS = {
    "human": "people",
    "human_half": "people at half field",
    "simulated": "simulated people",
    "simulated_half": "simulated people at half field",
}


def group_label(observer: str) -> str:
    return GROUP_LABELS[observer]


def fixed(value: float, digits: int = 2) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def bounded(value: float, digits: int = 2) -> str:
    """A number that cannot exceed 1 has no leading zero."""
    return fixed(value, digits).replace("0.", ".", 1)


def p_value(p: float) -> str:
    if math.isnan(p):
        return "p undefined"
    return "p < .001" if p < 0.001 else "p > .999" if p > 0.999 else f"p = {bounded(p, 3)}"


def f_test(row: Any) -> str:
    """From a row of the ANOVA table, with Greenhouse-Geisser degrees of freedom where they apply."""
    plain = math.isnan(row.epsilon_gg)
    df = [str(df) if plain else fixed(df * row.epsilon_gg) for df in (row.df1, row.df2)]
    return f"F({df[0]}, {df[1]}) = {fixed(row.F)}, {p_value(row.p_gg)}, partial η² = {bounded(row.partial_eta_sq)}"


def series(items: Sequence[str]) -> str:
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"


def exclusion_sentence(results: Results) -> str:
    excluded = results.tables["exclusions"]
    reasons = "; ".join(f"{row.reason}: {row.trials:,}" for row in excluded.itertuples())
    text = f"Of {len(results.tables['trials']):,} trials read, {int(excluded['trials'].sum()):,} were excluded"
    return f"{text} ({reasons})." if reasons else f"{text}."


def anova_sentences(results: Results, measure_names: Mapping[str, str]) -> list[str]:
    sentences = []
    designs = results.tables["anova"].groupby(["between", "measure"], sort=False) if "anova" in results.tables else []
    for (_, measure), table in designs:
        design = table["effect"].iloc[-1]
        effects = "; ".join(f"{row.effect}, {f_test(row)}" for row in table.itertuples())
        sentence = f"The {design} ANOVA of {measure_names.get(measure, measure)} tested {effects}."
        sentences.append(sentence.replace("_", " ").replace(":", " × "))
    return sentences
