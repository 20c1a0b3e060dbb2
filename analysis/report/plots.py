"""Chooses the counting study's figures, numbered as in Hamilton et al. (2024), and captions them."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from pareidolab.analysis.figures import comparison, counts
from pareidolab.analysis.papers.hamilton import figures as models
from pareidolab.analysis.papers.hamilton.gaussian_model import NOISE_AMPLITUDE, TEMPLATE_AMPLITUDE
from pareidolab.analysis.reading.answers import CountingData
from pareidolab.analysis.reading.circumstances import Context
from pareidolab.analysis.report.wording import series
from pareidolab.analysis.results import Plot, Results
from pareidolab.settings.counting import StimulusSettings
from pareidolab.stimuli.families.gaussian import noise_image

MOST_EXAMPLES = 18
CaptionedPanel = tuple[counts.Panel, str]


def add_data_plots(results: Results, data: CountingData, context: Context) -> None:
    _add_main_curves(results, data, context)
    _add_group_curves(results, data)
    _add_sensitivity(results, context)
    _add_fit(results, data)


def _add_panels(results: Results, name: str, title: str, panels: Sequence[CaptionedPanel]) -> None:
    if panels:
        letters = [f"({chr(ord('a') + index)}) " if len(panels) > 1 else "" for index in range(len(panels))]
        caption = " ".join([title, *(letter + text for letter, (_, text) in zip(letters, panels, strict=True))])
        results.plots.append(Plot(name, caption, partial(counts.side_by_side, [draw for draw, _ in panels])))
    else:
        results.left_out.append((title.rstrip("."), "the sessions have no data for it."))


def _of(results: Results, table: str, column: str, *values: str) -> pd.DataFrame:
    rows = results.tables.get(table, pd.DataFrame({column: []}))
    return rows[rows[column].isin(values)]


def _add_main_curves(results: Results, data: CountingData, context: Context) -> None:
    tables = results.tables
    panels: list[CaptionedPanel] = []
    if data.main_group:
        curve, peak = _of(results, "curve", "observer", data.main_group), tables["peak"].iloc[0]
        text = "The mean of people's own means, with its 95% t interval over people."
        panels.append((partial(counts.people_curve, curve=curve, peak=peak), text))
    if len(data.machines):
        curves = _of(results, "curve", "observer", *set(data.machines["observer"]))
        floors = {
            name: max(model.get("blank_counts", {}).values(), default=0) for name, model in context.machines.items()
        }
        text = "Each detector's uncapped count, with its 95% t interval over images."
        panels.append((partial(counts.machine_curves, curves=curves, floors=floors), text))
    _add_panels(results, "fig11_peak_pareidolia", "Figure 11. Faces seen at each filter width.", panels)
    caption = "Where each curve peaks, with a 95% bootstrap interval over images and, for a group, over people."
    results.plots.append(
        Plot("peaks", caption, partial(comparison.peaks, tables["peak"], tables["curve"]["filter_width"]))
    )
    if "people_vs_machines" in tables:
        caption = (
            "Do people and machines see more in the same images? Each point is one image, set against the others "
            "of its width and seed group. Machine counts are capped like the people's. The ceiling is the "
            "correlation that a perfect model could expect with so few people."
        )
        draw = partial(comparison.image_agreement, tables["image_agreement"], tables["people_vs_machines"])
        results.plots.append(Plot("image_agreement", caption, draw))


def _groups(results: Results, factor: str, title: str) -> list[CaptionedPanel]:
    curves = _of(results, "group_curves", "between", factor)
    text = f"Counts by {title.lower()}; bands are ±1 SD over people."
    return [(partial(counts.group_curves, curves=curves, title=title), text)] if len(curves) else []


def _add_group_curves(results: Results, data: CountingData) -> None:
    times: list[CaptionedPanel] = []
    people: list[CaptionedPanel] = []
    if data.main_group:
        curve = _of(results, "rt_curve", "observer", data.main_group)
        if len(curve):
            times.append((partial(counts.rt_curve, curve=curve), "Mean response time, ±1 SD over people."))
        means = _of(results, "person_means", "observer", data.main_group)
        people.append((partial(counts.each_person, means=means), "Each person's mean count."))
    seed_groups, genders = _groups(results, "seed_group", "Seed group"), _groups(results, "gender", "Gender")
    _add_panels(results, "fig13_seed_groups_and_rt", "Figure 13. Image sets and response times.", seed_groups + times)
    _add_panels(results, "fig14_people_and_gender", "Figure 14. Individuals and gender.", people + genders)
    for number, factor in enumerate(data.per_person[3:], start=1):
        _add_panels(results, f"between_{number}", f"Groups by {factor}.", _groups(results, factor, factor))


def _add_sensitivity(results: Results, context: Context) -> None:
    viewing = context.viewing
    assumed = f" No file records the {series(context.assumed)}, so typical values stand in." if context.assumed else ""
    title = (
        f"Figure 15. Contrast sensitivity at full and half field of view, for {viewing.screen_height_cm:.1f} cm and "
        f"{viewing.screen_height_px} rows seen from {viewing.distance_cm:.0f} cm.{assumed}"
    )
    draw = partial(counts.sensitivity, csf=results.tables["csf"])
    panels: list[CaptionedPanel] = [
        (partial(draw, model="mannos_sakrison"), "Mannos and Sakrison (1974)."),
        (partial(draw, model="barten"), f"Barten (1999) at {context.luminance_cd_m2:g} cd/m²."),
    ]
    _add_panels(results, "fig15_field_of_view", title, panels + _groups(results, "fov", "Field of view"))


def _add_fit(results: Results, data: CountingData) -> None:
    people = _of(results, "curve", "observer", data.main_group)
    fitted = _of(results, "fit_curves", "model", "gaussian_model")
    cascades = [name for name in set(data.machines["observer"]) if name.partition(" (")[0] == "viola-jones"]
    viola_jones = _of(results, "curve", "observer", *cascades)
    parts = [("the Gaussian model fitted to people's mean counts", fitted), ("Viola-Jones detections", viola_jones)]
    shown = [text for text, table in parts if len(table)]
    draw = partial(counts.model_fit, people=people, fitted=fitted, viola_jones=viola_jones)
    panels: list[CaptionedPanel] = [(draw, f"Shown: {series(shown)}, with 95% t intervals of the means.")]
    _add_panels(results, "fig18_model_fit", "Figure 18. Model fit and Viola-Jones.", panels if shown else [])


def add_model_plots(results: Results, stimuli: StimulusSettings) -> None:
    tables = results.tables
    widths = sorted(width for width in set(tables["curve"]["filter_width"]) if width >= 0.25)[:MOST_EXAMPLES]
    examples = {width: noise_image(stimuli, stimuli.seed_groups[0], width, 1).pixels for width in widths}
    gaussian = (
        f"Figure 9. The Gaussian model's prediction (Eq. 6), for a 1/f template of amplitude {TEMPLATE_AMPLITUDE:g} "
        f"and noise of amplitude {NOISE_AMPLITUDE:g}. It uses no data."
    )
    feature = "Figure 10. The feature model's prediction, λ⁴ exp(−16 λ), which peaks at λ = 1/4. It uses no data."
    results.plots += [
        Plot("fig09_gaussian_model", gaussian, partial(models.gaussian_model, tables["gaussian_model"])),
        Plot("fig10_feature_model", feature, partial(models.feature_model, tables["feature_model"])),
    ]
    if examples:
        caption = "Figure 12. An example of Fourier-Gaussian noise at each filter width, drawn by the generator."
        results.plots.append(Plot("fig12_noise_levels", caption, partial(models.noise_levels, examples)))
