"""The recognition study's report in words."""

from pareidolab._version import __version__
from pareidolab.analysis.papers.otoole.factors import PERMUTATIONS
from pareidolab.analysis.report.wording import anova_sentences, bounded, exclusion_sentence, fixed, series
from pareidolab.analysis.results import Results
from pareidolab.console import plural

TABLE_CAPTIONS = {
    "transfer": "Mean d' and criterion over observers, with 95% t intervals.",
    "anova": "Mixed ANOVAs (Type III). Read p_gg, which corrects for sphericity.",
    "model_roc": "The model's ROC areas, beside those without its mapper and with identities shuffled.",
    "face_correlations": "Correlations of the faces' d' between cells, and each cell's split-half reliability.",
    "factor_variance": "The share of variance on each axis, beside what permuted data give. Rank is by variance.",
    "factor_loadings": "Loadings. Chance passes 'stable' one time in twenty, and the paper's rule half of the time.",
    "projection_correlations": "The faces' scores on matched axes, correlated between learned views (Table 6).",
    "exclusions": "Excluded trials. trials.csv gives the reason for each.",
    "posthoc": "Pairwise t tests. p_holm corrects within each measure and factor.",
}


def add_text(results: Results) -> None:
    tables = results.tables
    results.table_captions = {name: caption for name, caption in TABLE_CAPTIONS.items() if name in tables}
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
    changed = observers["learn_view"] != observers["test_view"]
    parts = [
        f"d' = {fixed(observers.loc[rows, 'd_prime'].mean())} {when}"
        for rows, when in ((~changed, "in the learned view"), (changed, "after a change of view"))
        if rows.any()
    ]
    results.answer.append(f"On average, {who} recognised faces with {series(parts)}.")
    groups = series(
        [f"{n} in the {view.replace('_', '-')} view" for view, n in sorted(people["learn_view"].value_counts().items())]
    )
    anovas = " ANOVAs used Type III sums of squares and the Greenhouse–Geisser correction."
    results.method.append(
        f"The sample was {who}, who learned faces ({groups}) and then judged faces as old or new. "
        f"{exclusion_sentence(results)} Hit and false-alarm rates had the log-linear correction."
        + (anovas if "anova" in results.tables else "")
    )
    results.findings.append(" ".join([results.answer[-1], *anova_sentences(results, {"d_prime": "d'"})]))
    if "face_correlations" in results.tables:
        table = results.tables["face_correlations"]
        reliability = table[["reliability_first", "reliability_second"]].mean(axis=None)
        results.findings.append(
            f"The faces' d' correlated between cells from r = {bounded(table['r'].min())} to r = "
            f"{bounded(table['r'].max())}. The cells' mean split-half reliability was {bounded(reliability)}."
        )


def _add_factors(results: Results) -> None:
    results.method.append(
        "For each learned view, four measures of each face were reduced to unrotated principal components of their "
        f"correlations. A loading was stable if it exceeded the 95th percentile of {PERMUTATIONS:,} permutations. "
        "Axes were matched between views in order and sign."
    )
    first_two = results.tables["factor_variance"].query("axis <= 2").groupby("learn_view", sort=False).sum()
    shares = [
        f"{row.variance:.0%} for the {row.Index.replace('_', '-')} view (chance: {row.chance_variance:.0%})"
        for row in first_two.itertuples()
    ]
    text = f"The first two matched axes explained {series(shares)}."
    if "projection_correlations" in results.tables:
        first = results.tables["projection_correlations"].query("axis == 1")["r"]
        text += f" Scores on the first axis correlated between views at r = {series([bounded(r) for r in first])}."
    results.findings.append(text)
