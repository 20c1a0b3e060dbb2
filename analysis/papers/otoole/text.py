"""Writes the summary and the Results of a recognition study, and the Method's sentences on its analyses."""

import math
from typing import Any

import pandas as pd

from pareidolab.analysis.method.works import GREENHOUSE, HAUTUS, OTOOLE
from pareidolab.analysis.papers.otoole.detection import SPLITS
from pareidolab.analysis.papers.otoole.principal_components import PERMUTATIONS
from pareidolab.analysis.report.names import Names
from pareidolab.analysis.report.wording import (
    anova_test,
    bounded,
    capitalised,
    correlation,
    counted,
    effect_size,
    estimate,
    fixed,
    mean_and_sd,
    p_value,
    series,
    t_test,
)
from pareidolab.analysis.results import Results, SectionResult, Subheading, TableView
from pareidolab.analysis.sections.anovas import show_anovas
from pareidolab.analysis.sections.quality import EXCLUSIONS
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.t_tests import against_zero
from pareidolab.formats.recognition import VIEWS

DEGREES_PER_VIEW = 45
UNCHANGED = "when the view was unchanged"
COMPONENT = {"axis": "Component"}
TABLES_SHOWN = [
    TableView("transfer", "Mean sensitivity (d′) and criterion over participants, with 95% confidence intervals."),
    TableView(
        "face_correlations",
        "Correlations of the faces' d′ between view conditions. With so few trials, the reliabilities are imprecise.",
        headings={
            "paper_table": "Table in the paper",
            "first": "First condition",
            "second": "Second condition",
            "reliability_first": "Reliability, first",
            "reliability_second": "Reliability, second",
        },
    ),
    TableView(
        "model_roc",
        "The model's area under the ROC curve, and that of its two controls.",
        "Models",
        headings={"without_mapper": "Without the view-mapper", "shuffled": "With shuffled identities"},
    ),
    TableView(
        "factor_variance",
        "The proportion of the variance that each component explains, and its test against permuted data.",
        "Theory",
        headings=COMPONENT,
    ),
    TableView(
        "factor_loadings",
        "Loadings, with 95% bootstrap confidence intervals. Half of all chance loadings pass the paper's rule.",
        "Theory",
        is_open=False,
        headings=COMPONENT | {"stable_by_paper_rule": "Stable by the paper's rule"},
    ),
    TableView(
        "projection_correlations",
        "Correlations of the faces' scores on matched components between study views.",
        "Theory",
        headings=COMPONENT | {"first": "First view", "second": "Second view"},
    ),
    EXCLUSIONS,
]


def show_tables(results: Results) -> None:
    """Chooses the tables that the report shows."""
    for table in TABLES_SHOWN:
        results.show(table)
    show_anovas(results, f"The ANOVA of {OTOOLE.narrative}")


def describe_models(result: SectionResult, names: Names) -> None:
    """Reports each model's ROC area at each change of view."""
    result.method.append(
        "We measured the model's recognition as the area under the receiver operating characteristic (ROC) curve of "
        "its familiarity for old and new faces, where .50 is chance. As controls, we ran the model without its "
        "view-mapper, and with the identities of the test images shuffled."
    )
    result.findings.append(Subheading("Recognition by the model"))
    for name, cells in result.tables["model_roc"].groupby("observer"):
        means = cells.groupby("turn_deg")["roc_area"].mean()
        areas = series([f"{bounded(area)} {_after(turn)}" for turn, area in means.items()])
        changed = cells.query("turn_deg > 0")
        summary = f"For {names.observer(str(name))}, the area under the ROC curve was {areas}."
        result.answer.append(summary)
        result.find(
            summary,
            f"Averaged over all changes of view, the area was {bounded(changed['roc_area'].mean())}, compared with "
            f"{bounded(changed['without_mapper'].mean())} without the view-mapper and "
            f"{bounded(changed['shuffled'].mean())} with shuffled identities.",
        )


def _after(turn_deg: object) -> str:
    return f"after a change of {turn_deg}°" if turn_deg else UNCHANGED


def describe_participants(result: SectionResult, observers: pd.DataFrame, names: Names) -> None:
    """Reports how well the participants recognised the faces. `observers` has a row for each test view of each."""
    result.method.append(
        "For each participant and test view, we computed sensitivity (d′) and the criterion (c) from the hit and "
        f"false-alarm rates, with the log-linear correction ({HAUTUS}). A positive criterion indicates a reluctance to "
        "respond “old”."
    )
    views = observers["participant"].map(observers["participant"].value_counts())
    complete = observers[views == views.max()]
    result.answer.append(_cost_of_a_change(result, complete))
    result.findings.append(Subheading("Recognition by participants"))
    result.find(*result.answer)
    if rows := result.rows("anova"):
        result.method.append(
            "Each measure entered an analysis of variance (ANOVA) with Type III sums of squares and the "
            f"Greenhouse–Geisser correction ({GREENHOUSE}). The tests were two-sided with α = .05, and were not "
            "corrected for multiple comparisons. They treat the faces as fixed, so they may not generalise to other "
            "faces."
        )
        for measure in dict.fromkeys(row.measure for row in rows):
            # An effect that is in both ANOVAs is reported from the first, which has the paper's factors.
            effects: dict[str, Any] = {}
            for row in rows:
                if row.measure == measure:
                    effects.setdefault(row.effect, row)
            result.find(*(_effect(row, complete, names) for row in effects.values()))


def _cost_of_a_change(result: SectionResult, observers: pd.DataFrame) -> str:
    """Returns the sentence that compares d′ in the learned view with d′ after a change of view."""
    view_changed = observers["learn_view"] != observers["test_view"]
    # There is a row for each participant. The column False is the learned view, and True is a changed view.
    d_primes = observers.groupby(["participant", view_changed])["d_prime"].mean().unstack()
    places = {False: UNCHANGED, True: "after a change of view"}
    pairs = d_primes.dropna()
    if d_primes.shape[1] < 2 or len(pairs) < 2 or not (pairs[False] - pairs[True]).std():
        means = [f"{fixed(d_primes[is_changed].mean())} {places[bool(is_changed)]}" for is_changed in d_primes]
        return f"Sensitivity (d′) was {series(means)}."
    result.method.append("A paired t test compared d′ in the unchanged view with its mean in the changed views.")
    same, changed = (f"{places[key]} ({mean_and_sd(pairs[key].mean(), pairs[key].std())})" for key in places)
    cost = pairs[False] - pairs[True]
    test = against_zero(cost)
    if test.p < ALPHA:
        comparison = f"was {'higher' if cost.mean() > 0 else 'lower'} {same} than {changed}"
    else:
        comparison = f"{same} did not differ significantly from that {changed}"
    return (
        f"Sensitivity (d′) {comparison}, {t_test(float(test.t), float(test.df), float(test.p))}, "
        f"{estimate('difference', cost.mean(), cost.mean() - test.margin, cost.mean() + test.margin)}, "
        f"{effect_size('d_z', cost.mean() / cost.std())}."
    )


def _effect(row: Any, observers: pd.DataFrame, names: Names) -> str:
    """Returns the sentences about a row of the ANOVA. They give the means of a significant effect."""
    factors, measure = row.effect.split(":"), names.measure(row.measure)
    labels, is_significant = [f"the {names.factor(name)}" for name in factors], row.p_gg < ALPHA
    if math.isnan(row.p_gg):
        return ""
    if len(factors) == 1:
        verb = "depended" if is_significant else "did not depend significantly"
        sentence = f"{capitalised(measure)} {verb} on {labels[0]}, {anova_test(row)}."
    else:
        verdict = "significant" if is_significant else "not significant"
        sentence = f"For {measure}, the interaction of {series(labels)} was {verdict}, {anova_test(row)}."
    if not is_significant or len(factors) > 2:
        return sentence
    observers = observers[(observers[factors] != "").all(axis=1)]
    if set(factors) == {"learn_view", "test_view"}:
        steps = observers["learn_view"].map(VIEWS.index) - observers["test_view"].map(VIEWS.index)
        means = _means(observers.assign(turn=DEGREES_PER_VIEW * steps.abs()), ["turn"], row.measure)
        by_turn = series([f"{mean} {_after(turn)}" for (turn,), mean in means.items()])
        return f"{sentence} Grouped by the change of view, the means were {by_turn}."
    stated = [
        f"{mean} {' '.join(_place(names, name, level) for name, level in zip(factors, cell, strict=True))}"
        for cell, mean in _means(observers, factors, row.measure).items()
    ]
    return f"{sentence} The means were {series(stated)}."


def _means(observers: pd.DataFrame, factors: list[str], measure: str) -> dict[Any, str]:
    """Returns the mean and SD over participants in each cell, as text. Views are in their natural order."""
    scores = observers.groupby([*factors, "participant"], as_index=False)[[measure]].mean()
    cells = sorted(
        scores.groupby(factors)[measure],
        key=lambda item: [(VIEWS.index(level) if level in VIEWS else -1, str(level)) for level in item[0]],
    )
    return {
        cell: fixed(values.mean()) + (f" (SD = {fixed(values.std())})" if len(values) > 1 else "")
        for cell, values in cells
    }


def _place(names: Names, factor: str, level: str) -> str:
    if factor == "learn_view":
        return f"after learning the {names.level(factor, level)} view"
    if factor == "test_view":
        return f"at test in the {names.level(factor, level)} view"
    return f"in {names.group(factor, level)}"


def report_face_correlations(result: SectionResult, table: pd.DataFrame) -> None:
    result.method.append(
        "We also computed d′ for each face in each combination of study and test view, pooled over all valid "
        "trials, including those of any participant with incomplete data. We "
        f"correlated these values between the pairs of combinations that {OTOOLE.narrative} examined: each pair of "
        "unchanged views, and each unchanged view with the two changes from that view. We estimated "
        f"their split-half reliability from {SPLITS} random splits, with the Spearman–Brown correction."
    )
    known = table["r"].dropna()
    reliability = table[["reliability_first", "reliability_second"]].stack().mean()
    result.findings.append(Subheading("Individual faces"))
    result.find(
        f"Across {counted(len(known), 'pair')} of view conditions, the correlation of the faces' d′ ranged from "
        f"r = {bounded(known.min())} to r = {bounded(known.max())}.",
        ""
        if pd.isna(reliability)
        else f"Measurement error attenuates these correlations: the mean split-half reliability of the d′ values was "
        f"{bounded(reliability)}.",
    )


def describe_components(result: SectionResult, names: Names) -> None:
    """Describes the factor analysis in the Method, and reports the largest component of each learned view."""
    result.method.append(
        "For each study view, four measures of each face entered an unrotated principal component analysis of their "
        "correlations. They were the face's mean d′ after a change of view, its mean typicality rating, its "
        "recognisability for the model (its familiarity when old minus that when new), and its view-map quality (the "
        f"cosine between its mapped and its true view). We tested each eigenvalue against {PERMUTATIONS:,} "
        "permutations. "
        "A loading on a significant component was called stable if its 95% bootstrap confidence interval excluded "
        "zero. Components were matched between views in order and sign."
    )
    largest = result.where("factor_variance", "rank", 1)
    sentences = _largest_components(result, largest, names)
    correlations = result.where("projection_correlations", "axis", 1)
    if len(correlations) and (result.where("factor_variance", "axis", 1)["p"] < ALPHA).all():
        pairs = [
            f"{correlation(row.r, row.ci_low, row.ci_high)}, between the {names.level('learn_view', row.first)} and "
            f"{names.level('learn_view', row.second)} views"
            for row in correlations.to_records()
        ]
        sentences.append(f"The correlation of the faces' scores on the first component was {'; '.join(pairs)}.")
    result.findings.append(Subheading("Principal components of the participants' and the model's measures"))
    result.find(*sentences)


def _largest_components(result: SectionResult, largest: pd.DataFrame, names: Names) -> list[str]:
    """Returns the sentences on each view's largest component, given their rows of `factor_variance`."""
    loadings = result.tables["factor_loadings"].merge(largest[["learn_view", "axis"]])
    are_alike = (loadings.groupby("measure")["stable"].nunique() == 1).all() and loadings["stable"].any()
    is_said_once = len(largest) > 1 and are_alike
    sentences = []
    for row in largest.to_records():
        sentences.append(
            f"For faces studied in the {names.level('learn_view', row.learn_view)} view, the largest component "
            f"explained {row.variance:.0%} of the variance, compared with {row.chance_variance:.0%} by chance, "
            f"{p_value(row.p)}."
        )
        own = loadings[loadings["learn_view"] == row.learn_view]
        if not own["stable"].any():
            sentences.append("None of its loadings was stable." if row.p < ALPHA else "We did not interpret it.")
        elif not is_said_once:
            sentences.append(f"It had {_stable_loadings(own, names)}.")
    if is_said_once:
        sentences.append(f"In each of these views, it had {_stable_loadings(loadings, names)}.")
    return sentences


def _stable_loadings(loadings: pd.DataFrame, names: Names) -> str:
    """Names the measures with stable loadings and those without. It gives the range of a loading over views."""
    stable, others = [], []
    for measure, rows in loadings.groupby("measure", sort=False):
        if rows["stable"].all():
            ends = dict.fromkeys(bounded(loading) for loading in rows["loading"].agg(["min", "max"]))
            stable.append(f"{names.measure(str(measure))} ({' to '.join(ends)})")
        else:
            others.append(names.measure(str(measure)))
    return f"stable loadings for {series(stable)}" + (f", but not for {series(others, 'or')}" if others else "")
