"""What the paper adds to the analysis of its own design: its models, their fit, and its figures' numbers."""

import math
from dataclasses import replace
from functools import partial

from pareidolab.analysis.papers.hamilton import figures
from pareidolab.analysis.papers.hamilton.csf import csf_table
from pareidolab.analysis.papers.hamilton.feature_model import feature_table
from pareidolab.analysis.papers.hamilton.figures import WIDTH
from pareidolab.analysis.papers.hamilton.fits import GAUSSIAN, fit_tables
from pareidolab.analysis.papers.hamilton.gaussian_model import NOISE_AMPLITUDE, TEMPLATE_AMPLITUDE, prediction_table
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.circumstances import Circumstances
from pareidolab.analysis.report.plots import CaptionedPanel, add_panels, groups_panel, rows_of
from pareidolab.analysis.report.text import rows_in
from pareidolab.analysis.report.wording import bounded, fixed, series
from pareidolab.analysis.results import Plot, Results, Unsupported
from pareidolab.analysis.stats.panel import Panel, resample_all
from pareidolab.design import Design
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.family import Family

MOST_EXAMPLES = 18
FIGURES = {
    "curves": (11, "peak_pareidolia"),
    "seed_groups_and_rt": (13, "seed_groups_and_rt"),
    "people_and_gender": (14, "people_and_gender"),
}
TABLE_CAPTIONS = {
    "fit_comparison": "Three curves fitted to the mean counts. cv_rmse is the error in predicting a width that was "
    "left out of the fit; lower is better.",
    "fit_parameters": "Fitted parameters with 95% bootstrap intervals. Only the two ratios of the Gaussian model "
    "can be known from data.",
}


def applies_to(design: Design) -> bool:
    return [factor.name for factor in design.factors] == [WIDTH.name] and design.response.kind == "count"


def add_to(results: Results, data: Answers, circumstances: Circumstances, settings: CrossedSettings) -> None:
    results.title = "Counting faces in noise"
    stimuli = circumstances.stimuli or settings.stimuli
    if len(data.complete):
        _add_fits(results, data, settings.analysis.seed)
    results.tables["csf"] = csf_table(circumstances.viewing, stimuli.size_px, circumstances.luminance_cd_m2)
    results.tables["gaussian_model"] = prediction_table()
    results.tables["feature_model"] = feature_table()
    results.plots = [_as_in_the_paper(plot) for plot in results.plots]
    _add_sensitivity(results, circumstances)
    _add_fit(results, data)
    _add_model_plots(results, stimuli)
    results.table_captions |= {name: text for name, text in TABLE_CAPTIONS.items() if name in results.tables}
    if finding := _fit_findings(results):
        results.findings.append(finding)


def _as_in_the_paper(plot: Plot) -> Plot:
    if plot.name not in FIGURES:
        return plot
    number, name = FIGURES[plot.name]
    return replace(plot, name=f"fig{number}_{name}", caption=f"Figure {number}. {plot.caption}")


def _add_fits(results: Results, data: Answers, seed: int) -> None:
    with results.attempt("Fit of the Gaussian model"):
        trials = data.complete[data.complete["observer"] == data.main_group]
        if trials.empty:
            raise Unsupported("nobody at full field has trials at every filter width.")
        results.tables |= fit_tables(resample_all(Panel.of(trials, data.factor), seed))


def _fit_findings(results: Results) -> str:
    if "fit_comparison" not in results.tables:
        return ""
    gaussian, log_gaussian, flat = rows_in(results, "fit_comparison")
    template, noise = (
        f"{row.estimate:.3g}" + ("" if math.isnan(row.ci_low) else f", 95% CI [{row.ci_low:.3g}, {row.ci_high:.3g}]")
        for row in rows_in(results, "fit_parameters")
        if row.parameter in GAUSSIAN.bounds
    )
    caveat = f" In this fit {gaussian.note}." if gaussian.note else ""
    return (
        f"The Gaussian model fitted the mean counts with R² = {bounded(gaussian.r_squared)} (A/γ = {template}; "
        f"S/γ = {noise}).{caveat} Its error in predicting a left-out width was {fixed(gaussian.cv_rmse)} faces (RMS), "
        f"against {fixed(log_gaussian.cv_rmse)} for a log-Gaussian and {fixed(flat.cv_rmse)} for a flat curve."
    )


def _add_sensitivity(results: Results, circumstances: Circumstances) -> None:
    viewing = circumstances.viewing
    assumed = (
        f" No file records the {series(circumstances.assumed)}, so typical values stand in."
        if circumstances.assumed
        else ""
    )
    title = (
        f"Figure 15. Contrast sensitivity at full and half field of view, for {viewing.screen_height_cm:.1f} cm and "
        f"{viewing.screen_height_px} rows seen from {viewing.distance_cm:.0f} cm.{assumed}"
    )
    draw = partial(figures.sensitivity, csf=results.tables["csf"])
    panels: list[CaptionedPanel] = [
        (partial(draw, model="mannos_sakrison"), "Mannos and Sakrison (1974)."),
        (partial(draw, model="barten"), f"Barten (1999) at {circumstances.luminance_cd_m2:g} cd/m²."),
    ]
    add_panels(results, "fig15_field_of_view", title, panels + groups_panel(results, WIDTH, "fov", "Field of view"))


def _add_fit(results: Results, data: Answers) -> None:
    people = rows_of(results, "curve", "observer", data.main_group)
    fitted = rows_of(results, "fit_curves", "model", "gaussian_model")
    cascades = [name for name in set(data.machines["observer"]) if name.partition(" (")[0] == "viola-jones"]
    viola_jones = rows_of(results, "curve", "observer", *cascades)
    parts = [("the Gaussian model fitted to people's mean counts", fitted), ("Viola-Jones detections", viola_jones)]
    shown = [text for text, table in parts if len(table)]
    draw = partial(figures.model_fit, people=people, fitted=fitted, viola_jones=viola_jones)
    panels: list[CaptionedPanel] = [(draw, f"Shown: {series(shown)}, with 95% t intervals of the means.")]
    add_panels(results, "fig18_model_fit", "Figure 18. Model fit and Viola-Jones.", panels if shown else [])


def _add_model_plots(results: Results, stimuli: Family) -> None:
    tables = results.tables
    widths = sorted(width for width in set(tables["curve"]["filter_width"]) if 0.25 <= width <= 4096)[:MOST_EXAMPLES]
    widths = widths if stimuli.kind == "gaussian" else []
    examples = {width: stimuli.picture({WIDTH.name: width}, stimuli.seed_groups[0], 1).pixels for width in widths}
    gaussian = (
        f"Figure 9. The Gaussian model's prediction (Eq. 6), for a 1/f template of amplitude {TEMPLATE_AMPLITUDE:g} "
        f"and noise of amplitude {NOISE_AMPLITUDE:g}. It uses no data."
    )
    feature = "Figure 10. The feature model's prediction, λ⁴ exp(−16 λ), which peaks at λ = 1/4. It uses no data."
    results.plots += [
        Plot("fig09_gaussian_model", gaussian, partial(figures.gaussian_model, tables["gaussian_model"])),
        Plot("fig10_feature_model", feature, partial(figures.feature_model, tables["feature_model"])),
    ]
    if examples:
        caption = "Figure 12. An example of Fourier-Gaussian noise at each filter width, drawn by the generator."
        results.plots.append(Plot("fig12_noise_levels", caption, partial(figures.noise_levels, examples)))
