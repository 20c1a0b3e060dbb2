"""The recognition study's report in words."""

import pandas as pd

from pareidolab._version import __version__
from pareidolab.analysis.papers.otoole.factors import ALPHA, PERMUTATIONS
from pareidolab.analysis.report.wording import anova_test, as_words, bounded, exclusion_sentence, fixed, p_value, series
from pareidolab.analysis.results import Results, TableView
from pareidolab.analysis.sections.anovas import ASSUMES, show_anovas
from pareidolab.analysis.sections.quality import EXCLUSIONS
from pareidolab.analysis.stats.curves import mean_curve
from pareidolab.console import plural

VIEWS_SHOWN = [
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


def add_text(results: Results) -> None:
    tables = results.tables
    for view in VIEWS_SHOWN:
        results.show(view)
    show_anovas(results, "The ANOVA of O'Toole et al. (1998)")
    if "observers" in tables:
        _add_people(results)
    if "model_roc" in tables:
        _add_models(results)
    if "factor_variance" in tables:
        _add_factors(results)
    results.method.append(f"The analysis used pareidolab {__version__}.")


def _add_models(results: Results) -> None:
    models = results.tables["model_roc"].groupby("observer")
    draws = series([f"{count:,}" for count in sorted(set(results.tables["model_roc"]["draws"]))])
    results.method.append(
        "The model had a linear view-mapper and two Gaussian RBF layers (O'Toole et al., 1998). Four sets of "
        f"faces took its roles in all 24 orders, in each of {draws} random draw{'s' * (draws != '1')}."
    )
    for name, cells in models:
        means = cells.groupby("turn_deg")["roc_area"].mean()
        areas = series([f"{fixed(area)} at {turn}°" for turn, area in means.items()])
        subject = f"The ROC area of {name}" if len(models) > 1 else "The model's ROC area"
        changed = cells.query("turn_deg > 0")
        results.answer.append(f"{subject}, by change of view, was {areas}.")
        results.findings.append(
            f"{results.answer[-1]} Over all changes of view it was {fixed(changed['without_mapper'].mean())} without "
            f"the view-mapper, and {fixed(changed['shuffled'].mean())} with identities shuffled."
        )


def _add_people(results: Results) -> None:
    observers = results.tables["observers"]
    people = observers.drop_duplicates("participant")
    who = plural(len(people), "simulated observer" if results.simulated else "observer")
    d_primes = (
        observers.groupby(["participant", observers["learn_view"] != observers["test_view"]])["d_prime"]
        .mean()
        .unstack()
    )
    parts = [
        f"d' = {_mean(d_primes[changed])} {when}"
        for changed, when in ((False, "in the learned view"), (True, "after a change of view"))
        if changed in d_primes
    ]
    results.answer.append(f"On average, {who} recognised faces with {series(parts)}.")
    if len(d_primes.dropna()) > 1 and d_primes.shape[1] == 2:
        results.answer.append(f"A change of view cost {_mean(d_primes[False] - d_primes[True])} in d'.")
    groups = series(
        [f"{n} in the {view.replace('_', '-')} view" for view, n in sorted(people["learn_view"].value_counts().items())]
    )
    anovas = " ANOVAs used Type III sums of squares and the Greenhouse–Geisser correction."
    results.method.append(
        f"The sample was {who}, who learned faces ({groups}) and then judged faces as old or new. "
        f"{exclusion_sentence(results)} Hit and false-alarm rates had the log-linear correction."
        + (anovas if "anova" in results.tables else "")
    )
    results.find(*results.answer, "These intervals are over observers, and hold for these faces.")
    effects = [
        row
        for row in results.rows("anova")
        if row.measure == "d_prime" and row.between == results.rows("anova")[0].between
    ]
    if effects:
        tests = "; ".join(f"{as_words(row.effect)}, {anova_test(row)}" for row in effects)
        results.find(f"The ANOVA of O'Toole et al. (1998) gave for d': {tests}. {ASSUMES}")
    if "face_correlations" in results.tables:
        table = results.tables["face_correlations"]
        reliability = table[["reliability_first", "reliability_second"]].mean(axis=None)
        results.findings.append(
            f"The faces' d' correlated between cells from r = {bounded(table['r'].min())} to r = "
            f"{bounded(table['r'].max())}. The cells' mean split-half reliability was {bounded(reliability)}."
        )


def _mean(values: "pd.Series[float]") -> str:
    (row,) = mean_curve(pd.DataFrame({"value": values.dropna(), "all": 0}), "value", ["all"]).itertuples()
    return fixed(row.mean) + (f" (95% CI {fixed(row.ci_low)} to {fixed(row.ci_high)})" if row.n > 1 else "")


def _add_factors(results: Results) -> None:
    results.method.append(
        "For each learned view, four measures of each face were reduced to unrotated principal components of their "
        f"correlations. Each eigenvalue was tested against {PERMUTATIONS:,} permutations. On an axis that passed, a "
        "loading was stable if its 95% bootstrap interval left out zero. Axes were matched between views in order "
        "and sign."
    )
    sentences = []
    for row in results.where("factor_variance", "rank", 1).itertuples():
        own = [
            r
            for r in results.rows("factor_loadings")
            if (r.learn_view, r.axis) == (row.learn_view, row.axis) and r.stable
        ]
        stable = series([f"{as_words(r.measure)} ({bounded(r.loading)})" for r in own])
        verdict = (
            f", with stable loadings of {stable}"
            if own
            else ", with no stable loading"
            if row.p < ALPHA
            else ", so no axis is interpreted"
        )
        sentences.append(
            f"For the {row.learn_view.replace('_', '-')} view the largest axis explained {row.variance:.0%} of the "
            f"variance, against {row.chance_variance:.0%} by chance ({p_value(row.p)}){verdict}."
        )
    first = results.where("projection_correlations", "axis", 1)
    if len(first) and (results.where("factor_variance", "axis", 1)["p"] < ALPHA).all():
        sentences.append(
            f"Scores on the first axis correlated between views at r = {series([bounded(r) for r in first['r']])}."
        )
    results.find(*sentences)
