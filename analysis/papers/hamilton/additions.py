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
from pareidolab.analysis.report.wording import anova_test, bounded, fixed, series
from pareidolab.analysis.results import Plot, Results, TableView, Unsupported
from pareidolab.analysis.sections.anovas import ASSUMES
from pareidolab.analysis.sections.curves import Captioned, add_panels, groups_panel
from pareidolab.analysis.stats.peaks.resampled import resample_all
from pareidolab.design import Design
from pareidolab.settings.crossed import CrossedSettings

MOST_EXAMPLES = 9
EXAMPLE_PX = 512
FIGURES = {
    "curves": (11, "peak_pareidolia"),
    "noise_levels": (12, "noise_levels"),
    "seed_groups_and_rt": (13, "seed_groups_and_rt"),
    "people_and_gender": (14, "people_and_gender"),
    "field_of_view": (15, "field_of_view"),
    "model_fit": (18, "model_fit"),
    "gaussian_model": (9, "gaussian_model"),
    "feature_model": (10, "feature_model"),
}
FIT_COMPARISON = "Three curves fitted to the mean counts. cv rmse is the error at widths left out of the fit."
FIT_PARAMETERS = "With 95% bootstrap intervals. Of the Gaussian model, only the two ratios can be known from data."


def applies_to(design: Design) -> bool:
    return [(own.name, own.role) for own in design.factors] == [
        (WIDTH.name, "within")
    ] and design.response.kind == "count"


def add_to(results: Results, data: Answers, circumstances: Circumstances, settings: CrossedSettings) -> None:
    results.title = "Counting faces in noise"
    size_px = (circumstances.stimuli or settings.stimuli).size_px
    results.tables["csf"] = csf_table(circumstances.viewing, size_px, circumstances.luminance_cd_m2)
    results.tables["gaussian_model"] = prediction_table()
    results.tables["feature_model"] = feature_table()
    _quote_the_anova(results, data)
    _add_examples(results, circumstances, settings)
    _add_predictions(results)
    if len(data.complete):
        _add_fits(results, data)
    _add_fit_figure(results, data, circumstances)
    _add_sensitivity(results, data, circumstances)
    results.plots = [_as_in_the_paper(plot) for plot in results.plots]


def _as_in_the_paper(plot: Plot) -> Plot:
    if plot.name not in FIGURES:
        return plot
    number, name = FIGURES[plot.name]
    return replace(plot, name=f"fig{number:02d}_{name}", in_paper=f"Figure {number} of Hamilton et al. (2024)")


def _quote_the_anova(results: Results, data: Answers) -> None:
    rows = [row for row in results.rows("anova") if row.measure == "response" and row.effect == WIDTH.name]
    if rows and not math.isnan(rows[0].F):
        people = " at both fields of view" * (data.complete["observer"].nunique() > 1)
        results.find(
            f"The ANOVA of Hamilton et al. (2024), on the counts of {rows[0].n} people{people}, gave for filter width "
            f"{anova_test(rows[0])} (Type III, Greenhouse–Geisser). {ASSUMES}"
        )


def _add_fits(results: Results, data: Answers) -> None:
    with results.attempt("Fit of the Gaussian model"):
        if data.tested.empty:
            raise Unsupported("nobody at full field has trials at every filter width.")
        results.tables |= fit_tables(resample_all(data.panel_of(data.tested), WIDTH, data.seed))
        results.show(TableView("fit_comparison", FIT_COMPARISON, "Theory"))
        results.show(TableView("fit_parameters", FIT_PARAMETERS, "Theory", is_open=False))
        gaussian, log_gaussian, flat = results.rows("fit_comparison")
        template, noise = (
            f"{row.estimate:.3g}"
            + ("" if math.isnan(row.ci_low) else f", 95% CI [{row.ci_low:.3g}, {row.ci_high:.3g}]")
            for row in results.rows("fit_parameters")
            if row.parameter in GAUSSIAN.bounds
        )
        results.find(
            f"The Gaussian model fitted the mean counts with R² = {bounded(gaussian.r_squared)} (A/γ = {template}; "
            f"S/γ = {noise}).",
            f"In this fit {gaussian.note}." * bool(gaussian.note),
            f"Its error in predicting a left-out width was {fixed(gaussian.cv_rmse)} faces (RMS), against "
            f"{fixed(log_gaussian.cv_rmse)} for a log-Gaussian and {fixed(flat.cv_rmse)} for a flat curve.",
        )


def _add_fit_figure(results: Results, data: Answers, circumstances: Circumstances) -> None:
    fitted = results.where("fit_curves", "model", GAUSSIAN.name)
    people = results.where("curve", "observer", *[data.main_group] * bool(len(fitted)))
    cascades = sorted(name for name in set(data.machines["observer"]) if name.partition(" (")[0] == "viola-jones")
    shown = ["the Gaussian model fitted to people's mean counts"] * bool(len(fitted))
    shown += [f"the detections of {circumstances.quoted(name)}" for name in cascades]
    if shown:
        viola_jones = results.where("curve", "observer", *cascades)
        draw = partial(
            figures.model_fit, people=people, fitted=fitted, cascades=viola_jones, colours=circumstances.colours
        )
        caption = f"This shows {series(shown)}, with 95% t intervals of the means."
        add_panels(results, "model_fit", "", [(draw, caption)], "Theory", bool(len(fitted)))


def _add_sensitivity(results: Results, data: Answers, circumstances: Circumstances) -> None:
    viewing, assumed = circumstances.viewing, circumstances.assumed
    title = (
        f"Contrast sensitivity predicted at full and half field of view, for {viewing.screen_height_cm:.1f} cm and "
        f"{viewing.screen_height_px} rows seen from {viewing.distance_cm:.0f} cm."
    ) + f" No file records the {series(assumed, 'or')}, so typical values stand in." * bool(assumed)
    draw = partial(figures.sensitivity, csf=results.tables["csf"])
    panels: list[Captioned] = [
        (partial(draw, model="mannos_sakrison"), "Mannos and Sakrison (1974)."),
        (partial(draw, model="barten"), f"Barten (1999) at {circumstances.luminance_cd_m2:g} cd/m²."),
    ]
    counts = groups_panel(results, data, "fov")
    add_panels(results, "field_of_view", title, panels + counts, "Theory", bool(counts))


def _add_predictions(results: Results) -> None:
    gaussian = (
        f"The Gaussian model's prediction (Eq. 6), for a 1/f template of amplitude {TEMPLATE_AMPLITUDE:g} and noise "
        f"of amplitude {NOISE_AMPLITUDE:g}. It uses no data."
    )
    feature = "The feature model's prediction, λ⁴ exp(−16 λ), which peaks at λ = 1/4. It uses no data."
    for name, caption, draw in (
        ("gaussian_model", gaussian, figures.gaussian_model),
        ("feature_model", feature, figures.feature_model),
    ):
        results.plots.append(Plot(name, caption, partial(draw, results.tables[name]), "Theory", shows_people=False))


def _add_examples(results: Results, circumstances: Circumstances, settings: CrossedSettings) -> None:
    family = circumstances.stimuli or settings.stimuli
    widths = sorted(width for width in set(results.tables["curve"][WIDTH.name]) if 0.25 <= width <= 4096)
    if family.kind != "gaussian" or not widths:
        return
    chosen = widths[:: math.ceil(len(widths) / MOST_EXAMPLES)]
    if getattr(family, "face_contrast", 0):
        return
    small = family.at({"size_px": min(family.size_px, EXAMPLE_PX)})
    examples = {width: small.picture({WIDTH.name: width}, family.seed_groups[0], 1).pixels for width in chosen}
    caption = f"Examples of Fourier-Gaussian noise at {'each' if chosen == widths else 'some'} of the filter widths"
    caption += (
        ", drawn anew."
        if circumstances.stimuli
        else ", from our generator. No file says how the study's images were made."
    )
    results.plots.append(Plot("noise_levels", caption, partial(figures.noise_levels, examples), "Stimuli", False))
