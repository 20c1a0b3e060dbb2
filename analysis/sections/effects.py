"""The tests that lead: what each factor, group and covariate does, allowing for both people and images."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import combinations

import pandas as pd

from pareidolab.analysis.reading.answers import CHECKED_GROUPINGS, Answers
from pareidolab.analysis.report.wording import as_words, level_name
from pareidolab.analysis.results import Results, TableView, Unsupported
from pareidolab.analysis.sections.effect_sentences import say_effects
from pareidolab.analysis.stats import effects
from pareidolab.analysis.stats.contrasts import Test
from pareidolab.analysis.stats.effects import Term, subsets
from pareidolab.analysis.stats.panel import Panel
from pareidolab.analysis.stats.peaks.difference import peak_difference
from pareidolab.analysis.stats.peaks.resampled import resample_groups
from pareidolab.analysis.stats.posthoc import holm
from pareidolab.analysis.stats.variance import Scores

MOST_GROUPS_IN_PAIRS = 6
SHOWN = ["effect", "measure", "contrast", "estimate", "ci_low", "ci_high", "p", "F", "df1", "df2", "n"]


@dataclass(frozen=True)
class Sample:
    """Some people's trials, ready to be tested."""

    data: Answers
    panel: Panel
    people: pd.DataFrame

    @classmethod
    def of(cls, data: Answers, trials: pd.DataFrame) -> "Sample":
        # Scores from the bottom of their scale, so that a centroid has no negative weights.
        panel = data.panel_of(trials.assign(response=trials["response"] - data.design.response.lowest))
        return cls(data, panel, data.about(panel.names))

    @property
    def varied(self) -> list[str]:
        return [name for name in self.panel.cells if self.panel.cells[name].nunique() > 1]

    def questions(self, term: Term) -> Iterator[tuple[tuple[str, ...], str]]:
        """Each set of within factors that goes with the term, with the measure to test."""
        axis = self.data.axis
        along = axis.name if axis and self.panel.cells[axis.name].nunique() > 2 else None
        for names in subsets(self.varied, smallest=0 if term.names else 1, largest=3 - len(term.names)):
            if along not in names:
                yield names, "level"
                if along:
                    yield names, "centroid"
            elif term.names:
                yield names, "shape"
            else:
                yield names, "level"
                if names == (along,):
                    yield names, "slope"

    def scores(self, names: Sequence[str], measure: str) -> Scores:
        if measure in ("level", "shape"):
            return (effects.level_scores if measure == "level" else effects.shape_scores)(self.panel, names)
        assert self.data.axis is not None
        if measure == "slope":
            return effects.slope_scores(self.panel, self.data.axis)
        return effects.centroid_scores(self.panel, self.data.axis, names)

    def row(self, term: Term, names: Sequence[str], measure: str, scores: Scores) -> dict[str, object]:
        test, people = term.test(scores, self.people)
        pairs = [_levels(self.people[name]) for name in term.groups] + [_levels(self.panel.cells[n]) for n in names]
        is_difference = test.df1 == 1 and measure != "slope" and not math.isnan(test.estimate)
        contrast = [f"{second} − {first}" for first, second in pairs] if is_difference else []
        about = {"effect": ":".join([*term.names, *names]), "measure": measure}
        return about | asdict(test) | {"n": people, "contrast": "; ".join(contrast), "bf01": self._bf01(term, test)}

    def _bf01(self, term: Term, test: Test) -> float:
        """The evidence for no difference between two groups, under the default Cauchy prior (Rouder et al. 2009)."""
        if len(term.groups) != 1 or math.isnan(test.estimate) or math.isnan(test.F):
            return math.nan
        from pingouin import bayesfactor_ttest

        first, second = sorted(self.people[term.groups[0]].replace("", None).value_counts())
        return 1 / float(bayesfactor_ttest(math.sqrt(test.F), int(first), int(second)))


def _levels(values: "pd.Series[object]") -> list[str]:
    return [level_name(level) for level in sorted(set(values) - {""})]


def add_effects(results: Results, data: Answers) -> None:
    if data.tested.empty:
        raise Unsupported("nobody at full field has trials in every cell.")
    main = Sample.of(data, data.tested)
    scores_of = cache(main.scores)
    for term in _terms(data):
        sample = Sample.of(data, data.complete) if "fov" in term.groups else main
        name = "Tests of " + (" by ".join(map(as_words, term.names)) or "the factors")
        for names, measure in sample.questions(term):
            try:
                scores = scores_of(names, measure) if sample is main else sample.scores(names, measure)
                results.append("effects", pd.DataFrame([sample.row(term, names, measure, scores)]))
            except Unsupported as reason:
                if (name, str(reason)) not in results.left_out:
                    results.left_out.append((name, str(reason)))
    for name in [*(term.groups[0] for term in _terms(data) if len(term.groups) == 1), *main.varied]:
        _add_pairs(results, data, name)
    caption = (
        "Tests that allow for both people and images. level: the mean. centroid: a shift of the whole curve. "
        "shape: any other change of the curve. slope: the trend along the axis."
    )
    if "effects" in results.tables:
        tested = set(results.tables["effects"]["measure"])
        caption = ". ".join(part for part in caption.split(". ") if ":" not in part or part.partition(":")[0] in tested)
    results.show(TableView("effects", caption.rstrip(".") + ".", columns=SHOWN))
    results.show(
        TableView(
            "effect_pairs",
            "Levels in pairs. p holm corrects within each effect and measure.",
            columns=[*SHOWN[:7], "p_holm"],
        )
    )
    say_effects(results, data)


def _terms(data: Answers) -> list[Term]:
    covariates, asked = tuple(data.covariates), tuple(data.groupings)
    checked = [name for name in CHECKED_GROUPINGS if name not in asked and len(set(data.tested[name]) - {""}) > 1]
    return [
        *(Term(groups, beside_covariates=covariates) for groups in subsets(asked, smallest=1, largest=2)),
        *(Term(slope=name, beside_groups=asked, beside_covariates=covariates) for name in covariates),
        Term(),
        *(Term((name,)) for name in checked),
    ]


def _add_pairs(results: Results, data: Answers, name: str) -> None:
    """Each two groups' peaks and, where a factor has more than two levels, the tests of each two."""
    trials = data.complete if name == "fov" else data.tested
    levels, is_grouping = sorted(set(trials[name]) - {""}), name in data.per_person
    if len(levels) > MOST_GROUPS_IN_PAIRS or (data.axis and name == data.axis.name and len(levels) > 3):
        return
    rows = []
    for first, second in combinations(levels, 2):
        sample = Sample.of(data, trials[trials[name].isin([first, second])])
        term, within = (
            (Term((name,), beside_covariates=tuple(data.covariates)), ()) if is_grouping else (Term(), (name,))
        )
        try:
            measures = [measure for names, measure in sample.questions(term) if names == within] * (len(levels) > 2)
            rows += [sample.row(term, within, measure, sample.scores(within, measure)) for measure in measures]
            if is_grouping and data.axis:
                _add_peak_difference(results, sample, name, first, second)
        except Unsupported:
            continue
    if rows:
        pairs = pd.DataFrame(rows)
        results.append(
            "effect_pairs", pairs.assign(p_holm=pairs.groupby("measure")["p"].transform(lambda p: holm(p.to_numpy())))
        )


def _add_peak_difference(results: Results, sample: Sample, name: str, first: str, second: str) -> None:
    axis, members = sample.data.axis, [sample.people.index[sample.people[name] == level] for level in (first, second)]
    assert axis is not None
    if axis.name not in sample.varied:
        return
    shape, _ = Term((name,)).test(sample.scores([axis.name], "shape"), sample.people)
    rows = sample.panel.rows(members[0]), sample.panel.rows(members[1])
    peaks = peak_difference(*resample_groups(sample.panel, axis, *rows, sample.data.seed))
    pair = {"between": name, "first": first, "second": second, "n_first": len(rows[0]), "n_second": len(rows[1])}
    results.append("group_tests", pd.DataFrame([pair | asdict(peaks) | {"p_curve": shape.p}]))
