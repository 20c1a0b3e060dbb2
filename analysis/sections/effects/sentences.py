"""The findings in words: the summary, in which significant interactions lead, and the Results."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.report.wording import capitalised, p_value, series
from pareidolab.analysis.results import SectionResult
from pareidolab.analysis.sections.effects.findings import Finding, Measure
from pareidolab.analysis.sections.effects.outcomes import LOSSES
from pareidolab.analysis.sections.effects.phrases import Phrases
from pareidolab.analysis.sections.effects.questions import is_check, names_of
from pareidolab.analysis.sections.effects.tables import bayes_factor
from pareidolab.analysis.sections.effects.testing import correct, family_of
from pareidolab.analysis.stats.contrasts import ALPHA

# The order within a paragraph. For a curve with a peak, the question is first where it lies.
ORDER: tuple[Measure, ...] = ("centroid", "d_prime", "criterion", "slope", "level", "log_rt", *LOSSES)
SECONDARY = ("log_rt", *LOSSES)
# The usual bound of "moderate" evidence.
FAVOURS_NO_DIFFERENCE = 3
MOST_SIMPLE_EFFECTS_SAID = 4
MOST_MEANS_SAID = 6


def say_effects(result: SectionResult, findings: Sequence[Finding], data: Answers) -> None:
    """Says the significant interactions, and then the main effects on the answers."""
    family = family_of(findings, data)
    writer, main_effects, interactions = _sorted_out(family, data)
    for finding in _without_repeats([each for each in interactions if each.is_significant or each.is_planned], data):
        sentences = writer.interaction(finding)
        result.opening += sentences
        result.find(*sentences)
    of_answers = [finding for finding in main_effects if finding.question.measure not in SECONDARY]
    for name in dict.fromkeys(names_of(finding.question, data)[0] for finding in of_answers):
        about = [finding for finding in of_answers if names_of(finding.question, data) == [name]]
        adjusted = [each for each in findings if each.question.term.beside_covariates and each.question.names == [name]]
        measures = {finding.question.measure for finding in about}
        result.find(
            *map(writer.main_effect, about),
            *(writer.adjusted(each) for each in adjusted if each.question.measure in measures and not each.untested),
        )
        summary = [writer.briefly(each) for each in _without_repeats(about, data) if writer.is_in_summary(each)]
        (result.opening if name in data.per_person else result.answer).extend(summary)
    result.find(writer.other_interactions([each for each in interactions if each.question.measure not in SECONDARY]))
    result.find(writer.checks([finding for finding in findings if is_check(finding.question, data)], family))


def say_times_and_losses(result: SectionResult, family: Sequence[Finding], data: Answers) -> None:
    """Says the main effects on response times and lost trials. They reach the summary only as findings."""
    writer, main_effects, interactions = _sorted_out(family, data)
    for kinds in (["log_rt"], list(LOSSES)):
        about = [finding for finding in main_effects if finding.question.measure in kinds]
        others = [finding for finding in interactions if finding.question.measure in kinds]
        said = [finding for finding in about if finding.question.measure == "log_rt" or finding.is_significant]
        result.find(*map(writer.main_effect, said), writer.other_interactions(others) if said else "")
        result.answer += [writer.briefly(each) for each in said if each.is_significant or each.is_planned]
    result.find(writer.even_losses(family))


def _sorted_out(family: Sequence[Finding], data: Answers) -> tuple["Writer", list[Finding], list[Finding]]:
    """Returns a writer for these findings, their main effects and their interactions."""
    ordered = sorted(family, key=lambda finding: ORDER.index(finding.question.measure))
    interactions = [finding for finding in ordered if len(names_of(finding.question, data)) > 1]
    main_effects = [finding for finding in ordered if len(names_of(finding.question, data)) == 1]
    return (
        Writer(Phrases(data), [finding for finding in interactions if finding.is_significant]),
        main_effects,
        interactions,
    )


def _opened_by(where: str, sentence: str) -> str:
    return capitalised(f"{where}, {sentence}" if where else sentence)


def _without_repeats(findings: Sequence[Finding], data: Answers) -> list[Finding]:
    """A test of a trend and a test of all levels ask nearly the same, so only the more telling of the two is kept."""
    best: dict[tuple[str, ...], Finding] = {}
    for finding in findings:
        measure = finding.question.measure
        key = ("level" if measure == "slope" else measure, *names_of(finding.question, data))
        if key not in best or (finding.is_significant and not best[key].is_significant):
            best[key] = finding
    return list(best.values())


@dataclass(frozen=True)
class Writer:
    """`leading` are the significant interactions, in whose light the other effects are read."""

    words: Phrases
    leading: Sequence[Finding]

    def is_in_summary(self, finding: Finding) -> bool:
        """Says whether a main effect belongs in the summary.

        The effect of the axis is left to the sentence about the peak. A main effect that is not significant is left out
        if it is part of a significant interaction.
        """
        data = self.words.data
        if finding.is_planned:
            return True
        if data.has_peak and data.axis and finding.question.names == [data.axis.name]:
            return len(data.axis.levels) <= 3
        return finding.is_significant or not self._moderators(finding)

    def _moderators(self, finding: Finding) -> list[str]:
        """Returns the factors on which this effect significantly depends."""
        data, alike = self.words.data, {"slope": "level"}
        names, measure = set(names_of(finding.question, data)), finding.question.measure
        moderators = [
            name
            for other in self.leading
            if names < set(names_of(other.question, data))
            and alike.get(other.question.measure, other.question.measure) == alike.get(measure, measure)
            for name in names_of(other.question, data)
        ]
        return [name for name in dict.fromkeys(moderators) if name not in names]

    def briefly(self, finding: Finding) -> str:
        """Returns a main effect without the pairs of its levels."""
        if finding.untested:
            return self._untested(finding)
        return " ".join(filter(None, [self._averaged(finding, self._effect), self._basis(finding)]))

    def main_effect(self, finding: Finding) -> str:
        """Returns a main effect with the pairs that differ. If it has no test, the pairs that have one replace it."""
        pairs = [pair for pair in finding.pairs if pair.is_significant and (finding.is_significant or finding.untested)]
        return " ".join([self.briefly(finding), *map(self._effect, pairs)])

    def _averaged(self, finding: Finding, describe: Callable[[Finding, str], str]) -> str:
        moderators = self._moderators(finding)
        return describe(finding, f"averaged over {self.words.labels(moderators)}" if moderators else "")

    def _untested(self, finding: Finding, where: str = "") -> str:
        words, question = self.words, finding.question
        subject = words.subject("level" if question.measure == "slope" else question.measure)
        labels = words.labels(names_of(question, words.data))
        effect = "interaction" if len(names_of(question, words.data)) > 1 else "effect"
        return _opened_by(where, f"the {effect} of {labels} on {subject} was not tested, because {finding.untested}")

    def _effect(self, finding: Finding, where: str = "") -> str:
        """Returns the sentence about one factor or covariate. `where` opens it."""
        words, question = self.words, finding.question
        if finding.untested:
            return self._untested(finding, where)
        subject, statistics = words.subject(question.measure), words.statistics(finding)
        # An effect that fails only the correction must not read as if its uncorrected test had failed.
        if finding.test.p < ALPHA and not finding.is_significant:
            where = f"after correction and {where}" if where else "after correction"
        if not question.factors:
            subject = subject if question.term.slope else words.subject("level")
            along = words.labels(names_of(question, words.data)[:1])
            change = "rose" if finding.test.estimate > 0 else "fell"
            verb = f"{change} with" if finding.is_significant else "had no significant linear trend over"
            sentence = f"{subject} {verb} {along}, {statistics}."
        elif finding.is_difference:
            first, second = (f"{words.place(mean.levels)} ({words.mean(mean, finding)})" for mean in finding.means)
            higher, lower = ("longer", "shorter") if question.measure == "log_rt" else ("higher", "lower")
            if finding.is_significant:
                side = higher if finding.test.estimate > 0 else lower
                sentence = f"{subject} was {side} {second} than {first}, {statistics}."
            else:
                sentence = f"{subject} {second} did not differ significantly from that {first}, {statistics}."
        else:
            verb = "depended on" if finding.is_significant else "did not depend significantly on"
            sentence = f"{subject} {verb} {words.labels(question.factors)}, {statistics}.{self._means(finding)}"
        return _opened_by(where, sentence)

    def _means(self, finding: Finding) -> str:
        if len(finding.means) > MOST_MEANS_SAID or finding.question.only:
            return ""
        words, (name,) = self.words, finding.question.factors
        each = [f"{words.level(name, mean.levels[name])} ({words.mean(mean, finding)})" for mean in finding.means]
        return f" The levels of {words.labels([name])} were {series(each)}."

    def _basis(self, finding: Finding) -> str:
        """Says which conditions the test rests on, if it could not use all of them or tell two factors apart."""
        words, sentences = self.words, []
        if finding.restricted_to is not None:
            used = [
                f"{words.factor(name).label} was {series([words.level(name, level) for level in levels], 'or')}"
                for name, levels in finding.restricted_to.items()
            ]
            which = f"the data in which {' and '.join(used)}" if used else "the conditions that were fully crossed"
            sentences.append(f"Because some cells of the design were empty, this test used only {which}.")
        for later, earlier in words.data.aliases.items():
            if earlier in names_of(finding.question, words.data):
                together = capitalised(words.labels([earlier, later]))
                sentences.append(f"{together} always changed together, so this may be an effect of either.")
        if finding.at_ceiling and words.data.signal:
            levels = series([f"{level:g}" for level in finding.at_ceiling])
            sentences.append(
                f"This test left out {words.data.signal.label} {levels}, which had too few errors to estimate d′."
            )
        return " ".join(sentences)

    def interaction(self, finding: Finding) -> list[str]:
        """Returns the interaction, followed by the simple effects of the factor that has the fewest levels."""
        if finding.untested:
            return [self._untested(finding)]
        focus = self._focus(finding)
        sentences = [self._averaged(finding, self._dependence)]
        simple = finding.simple_effects.get(focus, [])
        if len(simple) > MOST_SIMPLE_EFFECTS_SAID:
            tested = [each for each in simple if not each.untested]
            tested.sort(key=lambda each: each.test.F if math.isnan(each.test.t) else each.test.estimate)
            sentences.append(f"Of its {len(simple)} simple effects, these two were the furthest apart.")
            simple = tested[:1] + tested[1:][-1:]
        sentences += [self._effect(each, self.words.place(each.question.at)) for each in simple]
        return [sentence for sentence in (*sentences, self._basis(finding)) if sentence]

    def _focus(self, finding: Finding) -> str:
        """Returns the factor whose simple effects are easiest to read: two levels, and within participants."""
        question = finding.question
        if question.term.slope or question.measure == "slope":
            return question.term.slope
        sizes = {name: len({mean.levels[name] for mean in finding.means}) for name in question.factors}
        return min([*question.within[::-1], *question.term.groups], key=sizes.__getitem__)

    def _dependence(self, finding: Finding, where: str) -> str:
        words, focus = self.words, self._focus(finding)
        subject = words.subject(finding.question.measure)
        effect = f"the effect of {words.labels([focus])} on {subject}" if focus else subject
        others = [name for name in finding.question.factors if name != focus]
        if not others and words.data.axis:
            effect, others = subject, [focus]
        moderators = words.labels(others) if len(others) == 1 else f"the combination of {words.labels(others)}"
        verb = "depended on" if finding.is_significant else "did not depend significantly on"
        sentence = f"{effect} {verb} {moderators}, {words.statistics(finding)}."
        return _opened_by(where, sentence)

    def adjusted(self, finding: Finding) -> str:
        words, question = self.words, finding.question
        return (
            f"With {words.labels(list(question.term.beside_covariates))} held constant, the test of "
            f"{words.labels(question.factors)} on {words.subject(question.measure)} gave {words.statistics(finding)}."
        )

    def other_interactions(self, interactions: Sequence[Finding]) -> str:
        """Returns a sentence about those interactions that have no paragraph of their own, and the untested ones."""
        rest = [finding for finding in interactions if not finding.is_significant and not finding.is_planned]
        tested = [finding for finding in rest if not finding.untested]
        sentences = []
        if len(tested) == 1:
            sentences.append(self._dependence(tested[0], ""))
        elif tested:
            smallest = min(finding.p_holm for finding in tested)
            other = "other " if len(rest) < len(interactions) else ""
            sentences.append(
                f"None of the {len(tested)} {other}tests of interactions was significant (smallest corrected "
                f"{p_value(smallest)})."
            )
        for reason in dict.fromkeys(finding.untested for finding in rest if finding.untested):
            effects = dict.fromkeys(
                " × ".join(self.words.labels([name]) for name in names_of(finding.question, self.words.data))
                for finding in rest
                if finding.untested == reason
            )
            subject = "The interaction {} was" if len(effects) == 1 else "The interactions {} were"
            sentences.append(f"{subject.format(series(list(effects)))} not tested, because {reason}")
        return " ".join(sentences)

    def even_losses(self, family: Sequence[Finding]) -> str:
        """Returns a sentence for each kind of lost trial that did not differ between the conditions."""
        if any(finding.depends_on_lost_trials for finding in family):
            return ""
        sentences = []
        for measure in LOSSES:
            tested = [finding for finding in family if finding.question.measure == measure and not finding.untested]
            if tested and not any(finding.is_significant for finding in tested):
                smallest = min(finding.p_holm for finding in tested)
                sentences.append(
                    f"{capitalised(self.words.subject(measure))} did not differ significantly between the conditions "
                    f"(smallest corrected {p_value(smallest)})."
                )
        return " ".join(sentences)

    def checks(self, findings: Sequence[Finding], family: Sequence[Finding]) -> str:
        """Returns the paragraph about the groupings that every study checks, such as gender.

        Nobody asked about them, so they are no findings, and are corrected only among themselves.
        """
        words = self.words
        measures = {finding.question.measure for finding in family} | {"centroid"}
        if "d_prime" in {finding.question.measure for finding in findings if finding.means}:
            measures = {"d_prime", "criterion"}
        elif not family:
            measures.add("level")
        checks = correct(
            [
                replace(finding)
                for finding in findings
                if finding.question.measure in measures - {"slope"}
                and not finding.question.within
                and not finding.untested
            ]
        )
        if not checks:
            return ""
        subjects = series(list(dict.fromkeys(words.subject(finding.question.measure) for finding in checks)))
        groupings = words.labels(list(dict.fromkeys(finding.question.names[0] for finding in checks)))
        opening = f"As a check, we tested whether {subjects} depended on {groupings}, with Holm's correction."
        if found := [self._effect(finding) for finding in checks if finding.is_significant]:
            return " ".join([opening, *found])
        smallest = min(finding.p_holm for finding in checks)
        sentences = [opening, f"No difference was significant (smallest corrected {p_value(smallest)})."]
        if factors := [factor for factor in map(bayes_factor, checks) if not math.isnan(factor)]:
            span = " to ".join(dict.fromkeys(f"{value:.2g}" for value in (min(factors), max(factors))))
            strength = "supports" if min(factors) >= FAVOURS_NO_DIFFERENCE else "is too weak to show"
            sentences.append(f"The Bayes factor for no difference was {span}, which {strength} that there is none.")
        return " ".join(sentences)
