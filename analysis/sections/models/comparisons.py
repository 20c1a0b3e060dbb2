"""Compares each model with the participants: in the position of their curves, and image by image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import comparison
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.pairing import Pairing, pair_trials
from pareidolab.analysis.report.wording import bounded, fixed, group_label, p_values
from pareidolab.analysis.results import Plot, SectionResult, TableView
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.stats.agreement import centre_within, correlation, rank_correlation_within, reliability
from pareidolab.analysis.stats.contrasts import ALPHA, Test, test_of
from pareidolab.analysis.stats.effects import centroid_scores
from pareidolab.analysis.stats.incomplete.crossing import Mask
from pareidolab.analysis.stats.peaks.bootstrapped import resample_groups
from pareidolab.analysis.stats.peaks.difference import PeakDifference, peak_difference
from pareidolab.analysis.stats.posthoc import holm
from pareidolab.analysis.stats.score_matrix import ScoreMatrix, interval, ratio
from pareidolab.analysis.stats.variance import Predictors
from pareidolab.design import Factor

SHOWN = [
    "machine",
    "centroid_shift",
    "shift_ci_low",
    "shift_ci_high",
    "shift_p",
    "image_r",
    "image_ci_low",
    "image_ci_high",
    "image_p",
    "people_alpha",
    "images",
]


@dataclass(kw_only=True)
class ComparisonsResult(SectionResult):
    """`compared_centroids` says whether the position of any model's curve was tested against the participants'."""

    compared_centroids: bool = False


@report_section()
def comparisons(analysis: Analysis) -> ComparisonsResult:
    """Compares each model with the tested participants, and corrects all of these tests together."""
    data, result = analysis.data, ComparisonsResult()
    if data.tested.empty:
        return result
    summaries = []
    for name, trials in data.machines.groupby("observer"):
        with result.attempt(f"People against {name}"):
            pairing = pair_trials(data.by_image_set(data.tested), trials, data.image_factors, data.has_versions)
            summary, images = _compare(pairing, data.image_factors, data)
            summaries.append({"machine": name} | summary | {"matched_by": pairing.matched_by})
            result.append("image_agreement", images.assign(machine=name)[["machine", *images.columns]])
    if not summaries:
        return result

    table = pd.DataFrame(summaries)
    uncorrected = table[["shift_p", "image_p"]].to_numpy(dtype=float).ravel()
    table[["shift_p_holm", "image_p_holm"]] = holm(uncorrected).reshape(-1, 2)
    result.tables = {"people_vs_machines": table} | result.tables
    result.compared_centroids = bool(table["shift_p"].notna().any())
    result.method.append("Models and participants were compared on single images by ranks within each cell.")
    if np.isfinite(uncorrected).sum() > 1:
        result.method.append("The comparisons with models were corrected together by Holm's method.")
    sentences = []
    for row in table.itertuples():
        sentences += _say(result, data, analysis.acquisition.quoted(row.machine), row)
    result.find(*sentences)
    _show(result, table, analysis.acquisition)
    return result


def _show(result: SectionResult, table: pd.DataFrame, acquisition: Acquisition) -> None:
    caption = "Models against people. people alpha is the reliability of people's own image means."
    if table["centroid_shift"].notna().any():
        caption += " A positive shift means that the model's curve lies higher up the axis."
    result.show(TableView("people_vs_machines", caption, "Models", SHOWN))
    caption = (
        "Do people and models score the same images highly? Each point is one image, set against the others of "
        "its cell."
    )
    figure = partial(comparison.image_agreement, result.tables["image_agreement"], table, acquisition.colours)
    result.plots.append(Plot("image_agreement", caption, figure, "Models"))


def _compare(pairing: Pairing, factors: Sequence[Factor], data: Answers) -> tuple[dict[str, object], pd.DataFrame]:
    """Returns the model's row of measures, and how far each image lies from its cell's mean for either side."""
    paired = pairing.trials
    matrix = ScoreMatrix.of(paired, factors)
    is_model = np.isin(matrix.names, pairing.model_ids)
    strata = matrix.stratum_of_image[matrix.image_of_item]
    centred = centre_within(ratio(matrix.totals, matrix.showings), strata)
    consensus, by_model = np.nanmean(centred[~is_model], axis=0), np.nanmean(centred[is_model], axis=0)
    images = np.array(matrix.images)[matrix.image_of_item]
    image_sets = pd.factorize(paired.groupby("image")["seed_group"].max()[images])[0]
    alpha = reliability(centred[~is_model], image_sets)
    pictures = pd.factorize(paired.groupby("image")["picture"].first()[images])[0]
    agreement = rank_correlation_within(consensus, by_model, strata, pictures)
    by_picture = ScoreMatrix.of(paired.assign(image=paired["picture"]), factors) if data.has_versions else matrix
    row: dict[str, object] = {
        **_along_the_axis(by_picture, np.isin(by_picture.names, pairing.model_ids), data),
        **{f"image_{name}": value for name, value in agreement.items()},
        "people_alpha": alpha,
        "noise_ceiling": math.sqrt(np.maximum(alpha, 0)),
        "people": int(np.sum(~is_model)),
        "images": len(matrix.images),
    }
    cells = matrix.cells.iloc[matrix.cell_of_item].reset_index(drop=True)
    departures = {"people_departure": consensus, "machine_departure": by_model}
    return row, pd.concat([pd.DataFrame({"image": images}), cells, pd.DataFrame(departures)], axis=1)


def _along_the_axis(matrix: ScoreMatrix, is_model: Mask, data: Answers) -> dict[str, object]:
    """Compares the two curves by their peaks, their centroids and their correlation. Without an axis, all are NaN."""
    peaks, shift = PeakDifference(math.nan, math.nan), Test()
    curve_r, curve_interval = math.nan, (math.nan, math.nan)
    axis = data.axis
    if axis and axis.name in matrix.cells and matrix.cells[axis.name].nunique() > 2:
        people, model = resample_groups(matrix, axis, np.flatnonzero(~is_model), np.flatnonzero(is_model), data.seed)
        peaks, curve_r = peak_difference(people, model), float(correlation(people.observed, model.observed))
        draws = correlation(people.draws, model.draws)
        curve_interval = curve_interval if math.isnan(curve_r) else interval(draws[~np.isnan(draws)])
        scores = centroid_scores(replace(matrix, totals=matrix.totals - data.lowest * matrix.showings), axis, [])
        known = np.isfinite(scores.values[:, 0])
        if data.has_peak and matrix.means.min() >= data.lowest and known[is_model].any() and known.sum() > 2:
            groups = Predictors.of_groups(is_model[known].astype(int))
            shift = test_of(scores.of(known), groups, np.array([[-1.0, 1.0]]))
    return {
        "people_peak": peaks.first_peak,
        "machine_peak": peaks.second_peak,
        "peak_difference_octaves": peaks.octaves,
        "peak_ci_low": peaks.ci_low,
        "peak_ci_high": peaks.ci_high,
        "centroid_shift": shift.estimate,
        "shift_ci_low": shift.ci_low,
        "shift_ci_high": shift.ci_high,
        "shift_p": shift.p,
        "curve_r": curve_r,
        "curve_ci_low": curve_interval[0],
        "curve_ci_high": curve_interval[1],
    }


def _say(result: SectionResult, data: Answers, model: str, row: Any) -> list[str]:
    """Returns the sentences about one model, and puts its first result into the summary."""
    people, sentences = group_label(data.main_group), []
    if data.axis and not math.isnan(row.shift_p):
        side = "higher up" if row.centroid_shift > 0 else "lower down"
        verdict = f"lay {side} the axis than" if row.shift_p_holm < ALPHA else "was not significantly shifted from"
        sentences.append(
            f"The curve of {row.machine} {verdict} that of {people}: {fixed(row.centroid_shift)} "
            f"{data.axis.distance_unit}, 95% CI [{fixed(row.shift_ci_low)}, {fixed(row.shift_ci_high)}], "
            f"{p_values(row.shift_p, row.shift_p_holm)}."
        )
    if math.isnan(row.image_r):
        sentences.append(
            f"Single images cannot be compared for {row.machine}, as one side's answers do not vary within cells."
        )
    else:
        if row.image_p_holm >= ALPHA:
            verdict = "showed no significant agreement"
        else:
            verdict = "agreed" if row.image_r > 0 else "disagreed"
        sentences.append(
            f"On single images, {row.machine} and {people} {verdict}: rank correlation {bounded(row.image_r)}, "
            f"95% CI [{bounded(row.image_ci_low)}, {bounded(row.image_ci_high)}], "
            f"{p_values(row.image_p, row.image_p_holm)}."
        )
    result.answer.append(sentences[0])
    compared = f"{model} was compared with {people} on {row.images:,} images, matched by {row.matched_by}."
    alike = result.where("people_vs_machines", "people_alpha", row.people_alpha)
    if row.people_alpha > 0 and alike["machine"].iloc[0] == row.machine:
        sentences.append(f"The reliability of people's image means was α = {bounded(row.people_alpha)}.")
    return [compared, *sentences]
