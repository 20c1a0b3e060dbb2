"""The parts of a sentence about a finding: what was measured, in which condition, and the statistics."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.report.wording import (
    bounded,
    decimals_for,
    degrees,
    f_statistic,
    fixed,
    p_value,
    p_values,
    series,
)
from pareidolab.analysis.sections.effects.findings import ConditionMean, Finding, Measure
from pareidolab.design import Factor, level_name

SUBJECTS = {
    "d_prime": "sensitivity (d′)",
    "criterion": "the criterion",
    "log_rt": "the response time",
    "timed_out": "the share of trials without an answer",
    "excluded": "the share of excluded trials",
}
SHARES = ("timed_out", "excluded")
SIZE_SYMBOLS = {"d": "d", "beta": "β"}


@dataclass(frozen=True)
class Phrases:
    data: Answers

    def factor(self, name: str) -> Factor:
        known = (factor for factor in (*self.data.within, *self.data.design.factors) if factor.name == name)
        return next(known, Factor(name=name))

    def labels(self, names: list[str]) -> str:
        return series([self.factor(name).label for name in names])

    def level(self, name: str, level: object) -> str:
        return f"{level_name(level)} {self.factor(name).unit}".rstrip()

    def subject(self, measure: Measure) -> str:
        """Returns what was measured, as in "the mean rating"."""
        axis, noun = self.data.axis, self.data.design.response.words.noun
        if axis and measure == "centroid":
            return f"the centroid of the curve over {axis.label}"
        if axis and measure == "slope":
            return f"the slope of the mean {noun} over {axis.label}"
        return SUBJECTS.get(measure, f"the mean {noun}")

    def place(self, levels: Mapping[str, object]) -> str:
        """Returns a condition, as in "in the patient group when cue was face"."""
        groups, conditions = list[str](), list[str]()
        for name, level in levels.items():
            stated = f"{self.factor(name).label} was {self.level(name, level)}"
            if name not in self.data.per_person:
                conditions.append(stated)
            elif name == "group":
                groups.insert(0, f"in the {level} group" if str(level).isalpha() else f"in group {level}")
            else:
                groups.append(f"for participants whose {stated}")
        return " ".join([*groups, f"when {' and '.join(conditions)}"] if conditions else groups)

    def mean(self, condition: ConditionMean, finding: Finding) -> str:
        """Returns a condition's mean and SD, in the units that a reader expects."""
        is_adjusted = any(compared.is_adjusted for compared in finding.means)
        stated = self._mean_and_sd(condition, finding.question.measure)
        return f"adjusted {stated}" if is_adjusted else stated

    def _mean_and_sd(self, condition: ConditionMean, measure: Measure) -> str:
        axis = self.data.axis
        if measure == "log_rt":
            return f"geometric M = {1000 * math.exp(condition.mean):,.0f} ms, SD of log times = {fixed(condition.sd)}"
        if measure in SHARES:
            return f"M = {condition.mean:.1%}, SD = {condition.sd:.1%}"
        if axis and measure == "centroid":
            position = axis.amount(float(axis.level_at(condition.mean)))
            return f"M = {position}, SD = {fixed(condition.sd)} {axis.distance_unit}"
        digits = decimals_for(condition.sd)
        return f"M = {fixed(condition.mean, digits)}, SD = {fixed(condition.sd, digits)}"

    def statistics(self, finding: Finding) -> str:
        """Returns the estimate with its interval, the test, its p values and the effect size."""
        test = finding.test
        p = f"{p_value(test.p)} (planned)" if finding.is_planned else p_values(test.p, finding.p_holm)
        if math.isnan(test.estimate):
            return f"{f_statistic(test)}, {p}, partial η² = {bounded(finding.effect_size)}"
        size = f"{SIZE_SYMBOLS[finding.effect_size_kind]} = {fixed(finding.effect_size)}"
        return f"{self._estimate(finding)}, t({degrees(test.df2)}) = {fixed(test.t)}, {p}, {size}"

    def _estimate(self, finding: Finding) -> str:
        question, test, axis = finding.question, finding.test, self.data.axis
        name, unit = "difference" if len(question.factors) == 1 else "interaction contrast", ""
        numbers = [test.estimate, test.ci_low, test.ci_high]
        if question.term.slope:
            name = "difference in slope" if question.factors else "slope"
            unit = " log units" if question.measure == "log_rt" else ""
            unit += f" per unit of {self.factor(question.term.slope).label}"
        elif question.measure == "log_rt":
            name = "ratio" if len(question.factors) == 1 else "ratio of ratios"
            numbers = [math.exp(number) for number in numbers]
        elif question.measure in SHARES:
            numbers, unit = [100 * number for number in numbers], " percentage points"
        elif axis and question.measure == "centroid":
            unit = f" {axis.distance_unit}"
        elif axis and question.measure == "slope":
            name = name if question.factors else "slope"
            unit = " per octave" if axis.scale == "log" else f" per {axis.unit or f'unit of {axis.label}'}"
        value, low, high = (fixed(number, decimals_for(numbers[2] - numbers[1])) for number in numbers)
        return f"{name} = {value}{unit}, 95% CI [{low}, {high}]"
