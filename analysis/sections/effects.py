"""The tests that lead: what each factor, group and covariate does, allowing for both people and images."""

from dataclasses import asdict
from functools import cache, partial
from itertools import combinations

import pandas as pd

from pareidolab.analysis.figures.comparison import over_covariate
from pareidolab.analysis.reading.answers import CHECKED_GROUPINGS, Answers, rows_where
from pareidolab.analysis.report.wording import as_words
from pareidolab.analysis.results import Results, TableView, Unsupported
from pareidolab.analysis.sections.curves import Captioned, add_panels
from pareidolab.analysis.sections.effect_sentences import say_effects
from pareidolab.analysis.sections.sample import Sample
from pareidolab.analysis.stats.effects import Term, subsets
from pareidolab.analysis.stats.peaks.difference import peak_difference
from pareidolab.analysis.stats.peaks.resampled import resample_groups
from pareidolab.analysis.stats.posthoc import holm

MOST_GROUPS_IN_PAIRS = MOST_COVARIATES_SHOWN = 6
SHOWN = ["effect", "measure", "contrast", "estimate", "ci_low", "ci_high", "p", "F", "df1", "df2", "n"]


def add_effects(results: Results, data: Answers) -> None:
    if data.tested.empty:
        raise Unsupported("nobody at full field has trials in every cell.")
    main = Sample.of(data, data.tested)
    scores_of = cache(main.scores)
    for term in _terms(data):
        sample = Sample.of(data, data.complete) if "fov" in term.groups else main
        name = "Tests of " + (" by ".join(map(as_words, term.names)) or "the factors")
        name += ", with the covariates held constant" * bool(term.beside_covariates)
        for names, measure in sample.questions(term):
            if names and term.beside_covariates:
                continue
            try:
                scores = scores_of(names, measure) if sample is main else sample.scores(names, measure)
                results.append("effects", pd.DataFrame([sample.row(term, names, measure, scores)]))
            except Unsupported as reason:
                what = "Some tests of interactions" if len(names) > 1 and "combinations" in str(reason) else name
                if what not in dict(results.left_out):
                    results.left_out.append((what, str(reason)))
    for name in dict.fromkeys([*(term.groups[0] for term in _terms(data) if len(term.groups) == 1), *main.varied]):
        _add_pairs(results, data, name)
    caption = (
        "Tests that allow for both people and images. level: the mean. centroid: a shift of the whole curve. "
        "shape: any other change of the curve. slope: the trend along the axis."
    )
    if "effects" in results.tables:
        tested = set(results.tables["effects"]["measure"])
        caption = ". ".join(part for part in caption.split(". ") if ":" not in part or part.partition(":")[0] in tested)
        caption = caption.rstrip(".") + ". a | b is the effect of a with b held constant" * any(
            "|" in row.effect for row in results.rows("effects")
        )
    results.show(TableView("effects", caption.rstrip(".") + ".", columns=SHOWN))
    results.show(
        TableView(
            "effect_pairs",
            "Levels in pairs. p holm corrects within each effect and measure.",
            columns=[*SHOWN[:7], "p_holm"],
        )
    )
    say_effects(results, data)
    _add_covariate_figure(results, main)


def _add_covariate_figure(results: Results, sample: Sample) -> None:
    data, panels = sample.data, list[Captioned]()
    measure, label = ("d_prime", "d′") if data.signal else ("level", data.design.response.words.axis)
    for row in results.rows("effects"):
        if row.effect in data.covariates and row.measure == measure and len(panels) < MOST_COVARIATES_SHOWN:
            scores = sample.scores((), measure).values[:, 0] + data.lowest * (measure == "level")
            groups = sample.people[data.compared]
            people = pd.DataFrame(
                {
                    "x": sample.people[row.effect],
                    "y": scores,
                    "group": groups.agg(", ".join, axis=1) if data.compared else "",
                }
            )
            people = people[(groups != "").all(axis=1)].dropna()
            labels = as_words(row.effect).capitalize(), label
            panels.append(
                (
                    partial(over_covariate, people=people, slope=row.estimate, labels=labels),
                    f"Over {as_words(row.effect)}.",
                )
            )
    add_panels(results, "covariates", "Each person, with the fitted slope.", panels)


def _terms(data: Answers) -> list[Term]:
    covariates, asked = tuple(data.covariates), tuple(data.groupings)
    compared = tuple(name for name in data.compared if len(set(data.tested[name].unique()) - {""}) > 1)
    checked = [
        name for name in CHECKED_GROUPINGS if name not in asked and len(set(data.tested[name].unique()) - {""}) > 1
    ]
    return [
        *(Term(groups) for groups in subsets(asked, smallest=1, largest=2)),
        *(Term(slope=name, beside_groups=compared) for name in covariates),
        *(Term((name,), beside_covariates=covariates) for name in compared if covariates),
        Term(),
        *(Term((name,)) for name in checked),
    ]


def _add_pairs(results: Results, data: Answers, name: str) -> None:
    """Each two groups' peaks and, where a factor has more than two levels, the tests of each two."""
    trials = data.complete if name == "fov" else data.tested
    levels, is_grouping = sorted(set(trials[name].unique().tolist()) - {""}), name in data.per_person
    if len(levels) > MOST_GROUPS_IN_PAIRS or (data.axis and name == data.axis.name and len(levels) > 3):
        return
    rows = []
    for first, second in combinations(levels, 2):
        if data.signal and name == data.signal.name:
            break
        sample = Sample.of(data, rows_where(trials, trials[name].isin([first, second])))
        term, within = (Term((name,)), ()) if is_grouping else (Term(), (name,))
        try:
            measures = [measure for names, measure in sample.questions(term) if names == within] * (len(levels) > 2)
            for measure in measures:
                rows.append(sample.row(term, within, measure, sample.scores(within, measure)))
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
