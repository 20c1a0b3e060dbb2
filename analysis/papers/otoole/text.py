"""Writes the summary, Method and Results of a recognition study's report."""

from typing import Any

import pandas as pd

from pareidolab.analysis.papers.otoole.principal_components import PERMUTATIONS
from pareidolab.analysis.report.wording import anova_test, as_words, bounded, exclusion_sentence, fixed, p_value, series
from pareidolab.analysis.results import Results, SectionResult, TableView
from pareidolab.analysis.sections.anovas import ASSUMES, show_anovas
from pareidolab.analysis.sections.quality import EXCLUSIONS
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.curves import mean_curve
from pareidolab.console import plural

TABLES_SHOWN = [
    TableView("transfer", "Mean d' and criterion over observers, with 95% t intervals."),
    TableView(
        "face_correlations",
        "Correlations of the faces' d' between cells. With so few trials, each cell's split-half reliability is rough.",
    ),
    TableView("model_roc", "ROC areas, beside those without the mapper and with identities shuffled.", "Models"),
    TableView("factor_variance", "Each axis's share of the variance, and its test against permuted data.", "Theory"),
    TableView(
        "factor_loadings",
        "Loadings, with 95% bootstrap intervals. Chance passes the paper's rule half of the time.",
        "Theory",
        is_open=False,
    ),
    TableView(
        "projection_correlations", "The faces' scores on matched axes, correlated between learned views.", "Theory"
    ),
    EXCLUSIONS,
]


def show_tables(results: Results) -> None:
    """Chooses the tables that the report shows."""
    for table in TABLES_SHOWN:
        results.show(table)
    show_anovas(results, "The ANOVA of O'Toole et al. (1998)")


def describe_models(result: SectionResult) -> None:
    """Describes the model in the Method, and reports its ROC area at each change of view."""
    models = result.tables["model_roc"].groupby("observer")
    draws = series([f"{count:,}" for count in sorted(set(result.tables["model_roc"]["draws"]))])
    draw_noun = "draw" if draws == "1" else "draws"
    result.method.append(
        "The model had a linear view-mapper and two Gaussian RBF layers (O'Toole et al., 1998). Four sets of "
        f"faces took its roles in all 24 orders, in each of {draws} random {draw_noun}."
    )
    for name, cells in models:
        means = cells.groupby("turn_deg")["roc_area"].mean()
        areas = series([f"{fixed(area)} at {turn}°" for turn, area in means.items()])
        subject = f"The ROC area of {name}" if len(models) > 1 else "The model's ROC area"
        changed = cells.query("turn_deg > 0")
        summary = f"{subject}, by change of view, was {areas}."
        result.answer.append(summary)
        result.findings.append(
            f"{summary} Over all changes of view it was {fixed(changed['without_mapper'].mean())} without "
            f"the view-mapper, and {fixed(changed['shuffled'].mean())} with identities shuffled."
        )


def describe_people(result: SectionResult, observers: pd.DataFrame, is_simulated: bool, has_anova: bool) -> None:
    """Describes the sample in the Method, and reports how well the observers recognised the faces."""
    sample = plural(observers["participant"].nunique(), "simulated observer" if is_simulated else "observer")
    _summarise_recognition(result, observers, sample)
    _describe_sample(result, observers, sample)
    result.find(*result.answer, "These intervals are over observers, and hold for these faces.")
    if has_anova:
        result.method.append("ANOVAs used Type III sums of squares and the Greenhouse–Geisser correction.")
        _report_anova(result)


def _summarise_recognition(result: SectionResult, observers: pd.DataFrame, sample: str) -> None:
    """Adds to the summary the mean d' in the learned view and after a change of view, and their difference."""
    view_changed = observers["learn_view"] != observers["test_view"]
    # There is a row for each participant. The column False is the learned view, and True is a changed view.
    d_primes = observers.groupby(["participant", view_changed])["d_prime"].mean().unstack()
    phrases = []
    for is_changed, when in ((False, "in the learned view"), (True, "after a change of view")):
        if is_changed in d_primes:
            phrases.append(f"d' = {_mean_text(d_primes[is_changed])} {when}")
    result.answer.append(f"On average, {sample} recognised faces with {series(phrases)}.")
    if len(d_primes.dropna()) > 1 and d_primes.shape[1] == 2:
        result.answer.append(f"A change of view cost {_mean_text(d_primes[False] - d_primes[True])} in d'.")


def _describe_sample(result: SectionResult, observers: pd.DataFrame, sample: str) -> None:
    """Adds the Method's paragraph on the participants, the exclusions and the statistics."""
    group_sizes = observers.drop_duplicates("participant")["learn_view"].value_counts()
    groups = series([f"{size} in the {view.replace('_', '-')} view" for view, size in sorted(group_sizes.items())])
    result.method += [
        f"The sample was {sample}, who learned faces ({groups}) and then judged faces as old or new.",
        exclusion_sentence(result.tables["exclusions"], len(result.tables["trials"])),
        "Hit and false-alarm rates had the log-linear correction.",
    ]


def _report_anova(result: SectionResult) -> None:
    """Reports the effects on d' in the first ANOVA, which is the one with the paper's factors."""
    rows = result.rows("anova")
    effects = [row for row in rows if row.measure == "d_prime" and row.between == rows[0].between]
    if effects:
        tests = "; ".join(f"{as_words(row.effect)}, {anova_test(row)}" for row in effects)
        result.find(f"The ANOVA of O'Toole et al. (1998) gave for d': {tests}. {ASSUMES}")


def report_face_correlations(result: SectionResult, table: pd.DataFrame) -> None:
    reliability = table[["reliability_first", "reliability_second"]].mean(axis=None)
    result.findings.append(
        f"The faces' d' correlated between cells from r = {bounded(table['r'].min())} to r = "
        f"{bounded(table['r'].max())}. The cells' mean split-half reliability was {bounded(reliability)}."
    )


def _mean_text(values: "pd.Series[float]") -> str:
    """Returns the mean as text, followed by its 95% t interval if there are two or more values."""
    (row,) = mean_curve(pd.DataFrame({"value": values.dropna(), "all": 0}), "value", ["all"]).itertuples()
    if row.n > 1:
        return f"{fixed(row.mean)} (95% CI {fixed(row.ci_low)} to {fixed(row.ci_high)})"
    return fixed(row.mean)


def describe_components(result: SectionResult) -> None:
    """Describes the factor analysis in the Method, and reports the largest axis of each learned view."""
    result.method.append(
        "For each learned view, four measures of each face were reduced to unrotated principal components of their "
        f"correlations. Each eigenvalue was tested against {PERMUTATIONS:,} permutations. On an axis that passed, a "
        "loading was stable if its 95% bootstrap interval left out zero. Axes were matched between views in order "
        "and sign."
    )
    largest_axes = result.where("factor_variance", "rank", 1)
    sentences = [_largest_axis_sentence(result, axis) for axis in largest_axes.itertuples()]
    correlations = result.where("projection_correlations", "axis", 1)
    if len(correlations) and (result.where("factor_variance", "axis", 1)["p"] < ALPHA).all():
        values = series([bounded(r) for r in correlations["r"]])
        sentences.append(f"Scores on the first axis correlated between views at r = {values}.")
    result.find(*sentences)


def _largest_axis_sentence(result: SectionResult, largest: Any) -> str:
    """Returns a sentence on the variance and the stable loadings of an axis, given its row of `factor_variance`."""
    stable_loadings = []
    for row in result.rows("factor_loadings"):
        if row.learn_view == largest.learn_view and row.axis == largest.axis and row.stable:
            stable_loadings.append(f"{as_words(row.measure)} ({bounded(row.loading)})")
    if stable_loadings:
        conclusion = f"with stable loadings of {series(stable_loadings)}"
    elif largest.p < ALPHA:
        conclusion = "with no stable loading"
    else:
        conclusion = "so no axis is interpreted"
    return (
        f"For the {largest.learn_view.replace('_', '-')} view the largest axis explained {largest.variance:.0%} of the "
        f"variance, against {largest.chance_variance:.0%} by chance ({p_value(largest.p)}), {conclusion}."
    )
