"""The images themselves: examples, each one's mean, and how reliable those means and people's own scores are."""

import math
from functools import partial

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import comparison, pictures
from pareidolab.analysis.reading.answers import Answers, rows_where
from pareidolab.analysis.reading.stimulus_files import StimulusFiles
from pareidolab.analysis.report.wording import bounded, fixed
from pareidolab.analysis.results import Plot, Results, TableView
from pareidolab.analysis.sections.sample import Sample
from pareidolab.analysis.stats.agreement import centre_within, reliability, retest
from pareidolab.analysis.stats.curves import mean_curve
from pareidolab.analysis.stats.score_matrix import ScoreMatrix, ratio
from pareidolab.design import level_name

MOST_EXAMPLES = 18
EXTREMES = 6
RELIABILITY_COLUMNS = ["of", "statistic", "estimate", "ci_low", "ci_high", "n"]


def add_examples(results: Results, data: Answers, files: StimulusFiles) -> None:
    shown = (data.people if len(data.people) else data.machines).query("stimulus_sha256 != ''")
    if shown.empty:
        return
    factors = [factor for factor in data.design.stimulus_factors if shown[factor.name].nunique() > 1]
    names = [factor.name for factor in factors]
    shown = shown.sort_values([*names[::-1], "stimulus", "stimulus_sha256"]).drop_duplicates("stimulus_sha256")
    firsts = shown.drop_duplicates(names) if names else shown.head(EXTREMES)
    chosen = firsts.iloc[:: math.ceil(len(firsts) / MOST_EXAMPLES)].to_dict("records")
    with results.attempt("Examples of the images"):
        tiles = [
            (
                "\n".join(f"{own.label} {level_name(row[own.name])}" for own in factors) or row["stimulus"],
                pictures.thumbnail(files.pixels(row["stimulus_sha256"])),
            )
            for row in chosen
        ]
        which = "each cell" if len(chosen) == len(firsts) else "some of the cells"
        caption = f"The first image of {which}." if names else "The first images."
        across = shown[names[0]].nunique() if names else len(tiles)
        results.plots.append(Plot("examples", caption, partial(pictures.gallery, tiles, across), "Stimuli", False))


def add_images(results: Results, data: Answers, files: StimulusFiles, is_the_point: bool) -> None:
    """Unless single images are the point of the study, the report only offers their table."""
    trials = rows_where(data.people, data.people["observer"] == data.main_group)
    if trials.empty or (trials["image"] == "").any():
        return
    names = [factor.name for factor in data.image_factors]
    answers = trials[["image", "participant", "response"]].sort_values("response")
    means = answers.groupby(["image", "participant"], as_index=False)["response"].mean()
    about = trials[["image", "stimulus", "stimulus_sha256", *names]].drop_duplicates()
    about = about.sort_values(["stimulus", *names]).drop_duplicates("image")
    table = about.merge(mean_curve(means, "response", ["image"], data.bounds)).drop(columns="image")
    results.tables["images"] = table = table.sort_values([*names, "stimulus"], ignore_index=True)
    caption = f"Each image's mean {data.design.response.words.noun}, with its 95% t interval and SD over people."
    results.show(TableView("images", caption, columns=list(table.columns.drop("stimulus_sha256")), is_open=False))
    _add_alphas(results, data, trials, is_the_point)
    if is_the_point and len(table) >= 2 * EXTREMES and (table["stimulus_sha256"] != "").all():
        ranked = table.sort_values(["mean", "stimulus"], ascending=False)
        with results.attempt("The highest and lowest images"):
            tiles = [
                (f"{row.stimulus}\n{fixed(row.mean)}", pictures.thumbnail(files.pixels(row.stimulus_sha256)))
                for row in pd.concat([ranked.head(EXTREMES), ranked.tail(EXTREMES)]).itertuples()
            ]
            caption = f"The images with the highest (above) and the lowest mean {data.design.response.words.noun}."
            results.plots.append(Plot("extreme_images", caption, partial(pictures.gallery, tiles, EXTREMES)))


def _add_alphas(results: Results, data: Answers, trials: pd.DataFrame, says_so: bool) -> None:
    matrix = ScoreMatrix.of(data.by_image_set(trials), data.image_factors)
    scores, strata = ratio(matrix.totals, matrix.showings), matrix.stratum_of_image[matrix.image_of_item]
    sets = data.by_image_set(trials).groupby("image")["seed_group"].max()
    image_sets = pd.factorize(sets[np.array(matrix.images)[matrix.image_of_item]])[0]
    alphas = {"image means": reliability(centre_within(scores, image_sets), image_sets)}
    if len(matrix.cells) > 1:
        alphas["image means within cells"] = reliability(centre_within(scores, strata), image_sets)
    rows = [
        {"of": name, "statistic": "alpha", "estimate": alpha, "n": len(matrix.images)} for name, alpha in alphas.items()
    ]
    results.append("reliability", pd.DataFrame(rows, columns=RELIABILITY_COLUMNS).dropna(subset="estimate"))
    overall, *within = alphas.values()
    if says_so and not np.isnan(list(alphas.values())).any():
        beyond = f", and {bounded(within[0])} for what the cells do not explain" if within else ""
        results.find(f"The reliability of the images' means over people was α = {bounded(overall)}{beyond}.")


def add_retest(results: Results, data: Answers) -> None:
    sessions = sorted(set(data.tested["session"])) if "session" in data.cell_columns else []
    if len(sessions) < 2:
        return
    samples = {session: Sample.of(data, data.tested[data.tested["session"] == session]) for session in sessions}
    measures = {"level": f"mean {data.design.response.words.noun}"}
    measures |= {"centroid": "centroid"} if data.has_peak else {}
    measures |= {"d_prime": "d′", "criterion": "criterion"} if data.signal else {}
    sentences, tables = [], {}
    for measure, words in measures.items():
        with results.attempt(f"Test-retest reliability of the {words}"):
            scores = {
                name: pd.Series(sample.individual_scores(measure), sample.matrix.names)
                for name, sample in samples.items()
            }
            table = pd.DataFrame(scores).sort_values(sessions)
            icc = retest(table)
            tables[words] = table
            results.append(
                "reliability", pd.DataFrame([{"of": f"people's {words}", "statistic": "retest ICC(A,1)"} | icc])
            )
            sentences.append(
                f"The test-retest reliability of a person's {words} was ICC(A,1) = {bounded(icc['estimate'])}, "
                f"95% CI [{bounded(icc['ci_low'])}, {bounded(icc['ci_high'])}]."
            )
    results.answer += sentences
    results.find(*sentences)
    if tables:
        caption = f"Each person in session {sessions[0]} and in session {sessions[1]}. The line is equality."
        results.plots.append(Plot("retest", caption, partial(comparison.retest, tables)))
