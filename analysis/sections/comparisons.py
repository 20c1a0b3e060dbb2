"""Models against people, and how a model's peak moves with its threshold."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pareidolab.analysis.figures import comparison
from pareidolab.analysis.figures import machines as figures
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.pairing import MACHINE, pair_trials
from pareidolab.analysis.report.wording import bounded, fixed, group_label, p_values, series
from pareidolab.analysis.results import Plot, Results, TableView
from pareidolab.analysis.stats.agreement import centre_within, correlation, rank_correlation_within, reliability
from pareidolab.analysis.stats.contrasts import Test, test_of
from pareidolab.analysis.stats.crossing import Mask
from pareidolab.analysis.stats.effects import centroid_scores
from pareidolab.analysis.stats.peaks.bootstrapped import resample_groups
from pareidolab.analysis.stats.peaks.difference import PeakDifference, peak_difference
from pareidolab.analysis.stats.peaks.thresholds import threshold_tables
from pareidolab.analysis.stats.posthoc import holm
from pareidolab.analysis.stats.score_matrix import ScoreMatrix, interval, ratio
from pareidolab.analysis.stats.variance import Predictors
from pareidolab.design import Factor

ALPHA = 0.05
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


def add_thresholds(results: Results, data: Answers, acquisition: Acquisition) -> None:
    axis = data.axis
    if axis is None or axis.of != "stimulus" or data.design.response.kind not in ("count", "click"):
        return
    for name, trials in data.machines.groupby("observer"):
        if lowest := acquisition.machines.get(name, {}).get("lowest_kept_score"):
            with results.attempt(f"Effect of the threshold on {name}"):
                curves, peaks = threshold_tables(trials, data.machine_factors, axis, lowest, data.seed)
                results.append("threshold_curves", curves)
                results.append("threshold_peaks", peaks)
                _say_if_it_moves(results, name, peaks, axis)
    table = results.tables.get("threshold_peaks")
    if table is not None and table["peak_width"].notna().any():
        caption = "The highest maximum when only scores above each threshold count, with 95% intervals."
        caption += " A missing point means no reliable peak." * bool(table["peak_width"].isna().any())
        figure = partial(figures.thresholds, table, axis, acquisition.colours)
        results.plots.append(Plot("thresholds", caption, figure, "Models", shows_people=False))
        columns = ["observer", "threshold", "peak_width", "ci_low", "ci_high", "note"]
        results.show(TableView("threshold_peaks", "Each model's peak at other thresholds.", "Models", columns, False))


def _say_if_it_moves(results: Results, name: str, peaks: pd.DataFrame, axis: Factor) -> None:
    found = peaks.dropna(subset="peak_width")
    if len(found) and found["ci_low"].max() > found["ci_high"].min():
        ends = found.loc[[found["ci_high"].idxmin(), found["ci_low"].idxmax()]].sort_values("threshold")
        places = [f"{axis.amount(row.peak_width)} at a threshold of {row.threshold:g}" for row in ends.itertuples()]
        results.answer.append(f"The peak of {name} moves with its threshold: it is {series(places)}.")
        results.find(results.answer[-1])


def add_comparisons(results: Results, data: Answers, acquisition: Acquisition) -> None:
    if data.tested.empty:
        return
    for name, trials in data.machines.groupby("observer"):
        with results.attempt(f"People against {name}"):
            factors = data.image_factors
            paired, matched_by = pair_trials(data.by_image_set(data.tested), trials, factors, data.has_versions)
            summary, images = _compare(paired, factors, data)
            results.append(
                "people_vs_machines", pd.DataFrame([{"machine": name} | summary | {"matched_by": matched_by}])
            )
            results.append("image_agreement", images.assign(machine=name)[["machine", *images.columns]])
    if "people_vs_machines" in results.tables:
        table = results.tables["people_vs_machines"]
        corrected = holm(table[["shift_p", "image_p"]].to_numpy(dtype=float).ravel())
        table[["shift_p_holm", "image_p_holm"]] = corrected.reshape(-1, 2)
        rows = results.rows("people_vs_machines")
        results.find(*(text for row in rows for text in _say(results, data, acquisition.quoted(row.machine), row)))
        caption = "Models against people. people alpha is the reliability of people's own image means."
        if table["centroid_shift"].notna().any():
            caption += " A positive shift means that the model's curve lies higher up the axis."
        columns = [name for name in SHOWN if table[name].notna().any()]
        results.show(TableView("people_vs_machines", caption, "Models", columns))
        caption = (
            "Do people and models score the same images highly? Each point is one image, set against the others of "
            "its cell."
        )
        figure = partial(comparison.image_agreement, results.tables["image_agreement"], table, acquisition.colours)
        results.plots.append(Plot("image_agreement", caption, figure, "Models"))


def _compare(paired: pd.DataFrame, factors: Sequence[Factor], data: Answers) -> tuple[dict[str, object], pd.DataFrame]:
    """A row of measures, and each image's departure from its cell's mean for both parties."""
    matrix = ScoreMatrix.of(paired, factors)
    is_model = _is_model(matrix)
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
        **_along_the_axis(by_picture, data),
        **{f"image_{name}": value for name, value in agreement.items()},
        "people_alpha": alpha,
        "noise_ceiling": math.sqrt(np.maximum(alpha, 0)),
        "people": int(np.sum(~is_model)),
        "images": len(matrix.images),
        "machine_capped_at": math.nan,
    }
    cells = matrix.cells.iloc[matrix.cell_of_item].reset_index(drop=True)
    departures = {"people_departure": consensus, "machine_departure": by_model}
    return row, pd.concat([pd.DataFrame({"image": images}), cells, pd.DataFrame(departures)], axis=1)


def _is_model(matrix: ScoreMatrix) -> Mask:
    return np.array([name.startswith(MACHINE) for name in matrix.names])


def _along_the_axis(matrix: ScoreMatrix, data: Answers) -> dict[str, object]:
    is_model = _is_model(matrix)
    peaks, shift, curve_r, curve_interval = PeakDifference(math.nan, math.nan), Test(), math.nan, (math.nan, math.nan)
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
    named = {"first_peak": "people_peak", "second_peak": "machine_peak", "octaves": "peak_difference_octaves"}
    named |= {"ci_low": "peak_ci_low", "ci_high": "peak_ci_high"}
    return {
        **{named[name]: value for name, value in asdict(peaks).items() if name in named},
        **{
            "centroid_shift": shift.estimate,
            "shift_ci_low": shift.ci_low,
            "shift_ci_high": shift.ci_high,
            "shift_p": shift.p,
        },
        **{"curve_r": curve_r, "curve_ci_low": curve_interval[0], "curve_ci_high": curve_interval[1]},
    }


def _say(results: Results, data: Answers, model: str, row: Any) -> list[str]:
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
        verdict = (
            "showed no significant agreement"
            if row.image_p_holm >= ALPHA
            else "agreed"
            if row.image_r > 0
            else "disagreed"
        )
        sentences.append(
            f"On single images, {row.machine} and {people} {verdict}: rank correlation {bounded(row.image_r)}, "
            f"95% CI [{bounded(row.image_ci_low)}, {bounded(row.image_ci_high)}], "
            f"{p_values(row.image_p, row.image_p_holm)}."
        )
    results.answer.append(sentences[0])
    compared = f"{model} was compared with {people} on {row.images:,} images, matched by {row.matched_by}."
    alike = results.where("people_vs_machines", "people_alpha", row.people_alpha)
    if row.people_alpha > 0 and alike["machine"].iloc[0] == row.machine:
        sentences.append(f"The reliability of people's image means was α = {bounded(row.people_alpha)}.")
    return [compared, *sentences]
