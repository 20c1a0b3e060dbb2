"""Accuracy and d′ in a forced choice, and the preference for one side."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.report.names import Names
from pareidolab.analysis.report.wording import capitalised, counted, fixed, p_value, series, t_test
from pareidolab.analysis.results import SectionResult, Subheading, TableView
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.sections.psychophysics.functions import varied_factor
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.effects import FEWEST_PEOPLE
from pareidolab.analysis.stats.posthoc import holm
from pareidolab.analysis.stats.psychophysics.accuracy import forced_choice_d_prime
from pareidolab.analysis.stats.t_tests import against_zero
from pareidolab.responses.pick import LEFT, SIDES, STIMULUS_SIDE

HEADINGS = {"left_share": "Proportion of picks on the left", "accuracy": "Proportion correct"}


@report_section()
def forced_choice(analysis: Analysis) -> SectionResult:
    """Gives each observer's accuracy and d′, if one of the alternatives is right and the levels were not adaptive."""
    data, result = analysis.data, SectionResult()
    guess_rate = data.design.response.guess_rate
    if guess_rate is None:
        return result
    # A model's pairs do not depend on its answers, so its accuracy is unbiased in an adaptive study too.
    people = data.people.iloc[:0] if data.design.adaptive else data.people
    sentences = []
    for trials, factors in ((people, data.within), (data.machines, data.machine_factors)):
        if len(trials):
            result.append("forced_choice", _accuracies(trials, [factor.name for factor in factors], guess_rate))
            sentences += _accuracy_sentences(trials, data, analysis.names, guess_rate)
    if not sentences:
        return result
    result.findings.append(Subheading("Accuracy"))
    result.find(*sentences)
    if len(people) or data.people.empty:
        result.answer += sentences
    formula = "√2 times the z score of the proportion correct"
    if guess_rate != 0.5:
        formula = f"that of an unbiased observer who chooses among {counted(round(1 / guess_rate), 'alternative')}"
    result.method.append(
        f"Sensitivity (d′) in the forced choice was {formula}, after adding 0.5 to the numbers of correct and of wrong "
        "answers (Hautus, 1995). For the values in the text, each observer's trials at a level were first pooled over "
        "any other conditions."
    )
    caption = "Each observer's accuracy and d′ in each condition. With few trials, d′ is pulled toward 0."
    result.show(TableView("forced_choice", caption, is_open=False, headings=HEADINGS))
    return result


def _accuracies(trials: pd.DataFrame, names: Sequence[str], guess_rate: float) -> pd.DataFrame:
    by_cell = trials.groupby(["participant", "observer", *names])["response"]
    table = by_cell.agg(correct="sum", trials="size", accuracy="mean").reset_index()
    correct, shown = (table[name].to_numpy(dtype=float) for name in ("correct", "trials"))
    return table.assign(d_prime=forced_choice_d_prime(correct, shown, guess_rate))


def _accuracy_sentences(trials: pd.DataFrame, data: Answers, names: Names, guess_rate: float) -> list[str]:
    """Returns a sentence for each observer. With several levels, it gives the lowest and the highest."""
    factor = varied_factor(data)
    along = [factor.name] if factor and trials[factor.name].nunique() > 1 else []
    sentences = []
    for observer, rows in _accuracies(trials, along, guess_rate).groupby("observer"):
        values = [_accuracy(rows)]
        if along:
            levels = rows[along[0]]
            ends = dict.fromkeys([levels.min(), levels.max()])
            values = [f"{_accuracy(rows[levels == end])} {names.place({along[0]: end})}" for end in ends]
        who = names.observer(str(observer)).removeprefix("the ")
        sentences.append(f"The accuracy of the {who} was {series(values)}.")
    return sentences


def _accuracy(rows: pd.DataFrame) -> str:
    spread = f"SD = {rows['accuracy'].std():.1%}; " if len(rows) > 1 else ""
    return f"{rows['accuracy'].mean():.1%} ({spread}d′ = {fixed(rows['d_prime'].mean())})"


@report_section()
def side_bias(analysis: Analysis) -> SectionResult:
    """Tests whether the participants preferred the left or the right image. A model sees no sides."""
    data, result = analysis.data, SectionResult()
    if not data.design.response.shows_pairs or STIMULUS_SIDE.name not in data.people:
        return result
    trials = data.people[data.people[STIMULUS_SIDE.name].isin(SIDES)]
    if trials.empty:
        return result
    picked_left = (trials[STIMULUS_SIDE.name] == LEFT) == (trials["response"] == 1)
    table = picked_left.groupby(trials["participant"]).agg(trials="size", left_share="mean").reset_index()
    rarer = np.rint(table["trials"] * np.minimum(table["left_share"], 1 - table["left_share"]))
    p = np.minimum(2 * special.bdtr(rarer.to_numpy(), table["trials"].to_numpy(), 0.5), 1)
    result.tables["side_bias"] = table = table.assign(p=p, p_holm=holm(p))
    caption = "How often each participant picked the left image, with a binomial test against one half."
    result.show(TableView("side_bias", caption, "Data quality", is_open=False, headings=HEADINGS))
    result.findings.append(Subheading("Preference for a side"))
    result.find(*_side_sentences(table))
    result.method.append(
        "The proportion of left choices was tested against one half, with a binomial test for each participant"
        + (" and a t test over participants." if len(table) >= FEWEST_PEOPLE else ".")
        + (" The binomial tests were corrected by the method of Holm (1979)." if len(table) > 1 else "")
    )
    return result


def _side_sentences(table: pd.DataFrame) -> list[str]:
    shares, biased = table["left_share"], int((table["p_holm"] < ALPHA).sum())
    opening = f"The left image was chosen in {shares.mean():.1%} of the trials"
    if len(table) == 1:
        return [f"{opening}, {p_value(table['p'].iloc[0])}."]
    who = capitalised(counted(biased, "participant")) if biased else "No participant"
    each = f"{who} had a significant preference for one side after correction."
    if len(table) < FEWEST_PEOPLE or math.isclose(shares.min(), shares.max()):
        return [f"{opening}.", each]
    test = against_zero(shares - 0.5)
    verb = "differed" if test.p < ALPHA else "did not differ"
    statistics = t_test(float(test.t), float(test.df), float(test.p))
    return [
        f"{opening} (SD = {shares.std():.1%}), which {verb} significantly from 50%, {statistics}.",
        each,
    ]
