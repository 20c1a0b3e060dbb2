"""The report in words: the answer, and method and results paragraphs in APA style."""

import math
from typing import Any

from pareidolab._version import __version__
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.reading.circumstances import Circumstances
from pareidolab.analysis.report.wording import (
    anova_sentences,
    bounded,
    exclusion_sentence,
    fixed,
    group_label,
    p_value,
    series,
)
from pareidolab.analysis.results import Results
from pareidolab.analysis.stats.panel import DRAWS
from pareidolab.analysis.stats.peak import NO_PEAK
from pareidolab.console import listing, plural
from pareidolab.design import Factor
from pareidolab.settings.common import AnalysisSettings

TABLE_CAPTIONS = {
    "peak": "Each peak, with 95% bootstrap intervals.",
    "people_vs_machines": "People against machines. A positive difference means that the machine peaks higher up.",
    "group_tests": "Differences between groups (second less first), resampling people and images.",
    "anova": "Mixed ANOVAs (Type III) on each person's means. Read p_gg, which corrects for sphericity. "
    "These treat the images as fixed, so judge seed groups by the resampling test.",
    "threshold_peaks": "Each detector's peak at other score thresholds.",
    "exclusions": "Excluded trials. trials.csv gives the reason for each.",
    "quality": "Each person's data. Flags remove nobody.",
    "curve": "Mean counts with 95% t intervals. n counts people, or a machine's images.",
    "posthoc": "Pairwise t tests. p_holm corrects within each measure and factor.",
}
MEASURE_NAMES = {"response": "counts", "rt": "response times"}


def add_text(results: Results, data: Answers, circumstances: Circumstances, settings: AnalysisSettings) -> None:
    results.table_captions = {name: text for name, text in TABLE_CAPTIONS.items() if name in results.tables}
    results.answer = _answer(results, data.factor)
    method = [
        _participants(data),
        _procedure(data, circumstances),
        _machines(data, circumstances),
        _analysis(results, data, settings),
    ]
    results.method = [paragraph for paragraph in method if paragraph]
    findings = [part(results, data.factor) for part in (_peak_findings, _group_findings, _machine_findings)]
    results.findings = [paragraph for paragraph in findings if paragraph]
    flagged = [row.participant for row in rows_in(results, "quality") if row.flags]
    if flagged:
        results.note(f"Flagged in the quality table, and not removed for it: {listing(flagged, 20)}.")


def rows_in(results: Results, table: str) -> list[Any]:
    return list(results.tables[table].itertuples()) if table in results.tables else []


def _who(row: Any) -> str:
    return (
        f"{group_label(row.observer).capitalize()} (n = {row.n})"
        if row.level == "group"
        else f"The detector {row.observer}"
    )


def _answer(results: Results, factor: Factor) -> list[str]:
    sentences = []
    for row in rows_in(results, "peak"):
        if row.level == "person":
            continue
        if not row.note:
            sentences.append(
                f"{_who(row)} saw the most faces at a {factor.label} of {factor.amount(row.peak_width)} "
                f"(95% interval {row.ci_low:.3g} to {row.ci_high:.3g})."
            )
        elif row.note == NO_PEAK:
            sentences.append(f"{_who(row)} showed {NO_PEAK}: no level was reliably above both ends of the range.")
        else:
            sentences.append(f"{_who(row)}: no peak can be estimated ({row.note}).")
    for row in rows_in(results, "people_vs_machines"):
        if not math.isnan(row.peak_difference_octaves):
            side = "above" if row.peak_difference_octaves > 0 else "below"
            sentences.append(
                f"The peak of {row.machine} could not be told apart from the people's."
                if row.peak_ci_low <= 0 <= row.peak_ci_high
                else f"The peak of {row.machine} lay {abs(row.peak_difference_octaves):.2g} {factor.distance_unit} "
                f"{side} the people's."
            )
    return sentences


def _participants(data: Answers) -> str:
    people = data.people.drop_duplicates("participant")
    if people.empty:
        return ""
    simulated = data.main_group.startswith("simulated")
    genders = [
        f"{count} {gender or 'of unrecorded gender'}"
        for gender, count in sorted(people["gender"].value_counts().items())
    ]
    text = plural(len(people), "simulated participant" if simulated else "participant")
    text = f"The sample was {text}" + (f" ({', '.join(genders)})." if people["gender"].ne("").any() else ".")
    if half := int((people["fov"] == "half").sum()):
        text += f" Of these, {len(people) - half} saw the images at full and {half} at half field of view."
    if (groups := people["seed_group"].replace("", None).nunique()) > 1:
        text += f" They were divided among {groups} independently generated image sets."
    return text


def _span(values: list[float], digits: int = 0) -> str:
    return " to ".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))


def _procedure(data: Answers, circumstances: Circumstances) -> str:
    factor = data.factor
    levels = sorted({*data.people[factor.name], *data.machines[factor.name]})
    text = f"The images had {plural(len(levels), factor.label)} ({levels[0]:g} to {factor.amount(levels[-1])})."
    if circumstances.stimuli:
        text = f"{text} {circumstances.stimuli.describe()}".rstrip()
    if len(data.people):
        lengths = data.people.groupby("participant").size().tolist()
        text += (
            f" Participants reported how many faces they saw, and each contributed {_span(lengths)} analysed trials."
        )
    for fov in ("full", "half"):
        degrees = [a.image_deg for a in circumstances.apparatus if a.fov == fov]
        if degrees and None not in degrees:
            text += f" At {fov} field the image spanned {_span([value for value in degrees if value], 1)}°."
    if circumstances.apparatus:
        calibrated = sum(a.calibrated for a in circumstances.apparatus)
        text += (
            f" The display was gamma-corrected in {calibrated} of {plural(len(circumstances.apparatus), 'session')}."
        )
    return text


def _machines(data: Answers, circumstances: Circumstances) -> str:
    described = []
    for name, trials in data.machines.groupby("observer"):
        model = circumstances.machines.get(name, {})
        details = [model["architecture"]] if "architecture" in model else []
        # Where a name already says how this model differs from its namesake, that is not said twice.
        name, _, label = name.removesuffix(")").partition(" (")
        details += [
            f"{key.replace('_', ' ')} {model[key]:g}"
            for key in ("threshold", "scale_factor", "min_neighbors")
            if key in model
        ]
        details = list(dict.fromkeys([*details, *filter(None, label.split(", "))]))
        described.append(f"{name} ({', '.join([*details, plural(len(trials), 'image')])})")
    return f"Faces were {'also ' * bool(len(data.people))}counted by {series(described)}." if described else ""


def _analysis(results: Results, data: Answers, settings: AnalysisSettings) -> str:
    text = exclusion_sentence(results)
    if data.people["rt"].notna().any():
        text += f" Response times from {settings.min_rt_s:g} to {settings.max_rt_s:g} s were accepted."
    units = (
        "images"
        if data.people.empty
        else "participants"
        if (data.people["image"] == "").any()
        else "participants and images"
    )
    text += (
        " A peak was the maximum of a lightly smoothed cubic spline through the mean counts over "
        f"{'log ' * (data.factor.scale == 'log')}{data.factor.label}. It was "
        "reported only if the highest mean exceeded both ends of the range (one-sided α = .05, Bonferroni-corrected). "
        f"Its interval came from {DRAWS:,} bootstrap samples of {units}, and allowed for the spacing of the levels."
    )
    if "anova" in results.tables:
        text += " ANOVAs on participants' means used Type III sums of squares and the Greenhouse–Geisser correction."
        if data.complete["fov"].nunique() > 1:
            text += " They included both fields of view; curves and peaks kept the two apart."
    return f"{text} The analysis used pareidolab {__version__}."


def _peak_findings(results: Results, factor: Factor) -> str:
    sentences = []
    for row in rows_in(results, "peak"):
        if row.level != "person" and row.note in ("", NO_PEAK):
            where = f"peaked at {factor.amount(row.peak_width)}, 95% CI [{row.ci_low:.3g}, {row.ci_high:.3g}]"
            sentences.append(f"{_who(row)} {f'showed {NO_PEAK}' if row.note else where}.")
    if people := [row for row in rows_in(results, "peak") if row.level == "person"]:
        sentences.append(
            f"Individually, {sum(not row.note for row in people)} of {len(people)} showed an interior peak."
        )
    return " ".join(sentences)


def _group_findings(results: Results, factor: Factor) -> str:
    sentences = anova_sentences(results, MEASURE_NAMES)
    for row in rows_in(results, "group_tests"):
        peak = (
            "their peaks could not be compared"
            if math.isnan(row.octaves)
            else f"the difference in peak was {fixed(row.octaves)} {factor.distance_unit}, "
            f"95% CI [{fixed(row.ci_low)}, {fixed(row.ci_high)}], {p_value(row.p_peak)}"
        )
        sentences.append(
            f"For {row.between.replace('_', ' ')} {row.second} against {row.first}, {peak}, and the resampling test "
            f"of the whole curve gave {p_value(row.p_curve)}."
        )
    return " ".join(sentences)


def _machine_findings(results: Results, factor: Factor) -> str:
    sentences = []
    for row in rows_in(results, "people_vs_machines"):
        text = (
            f"With its counts capped at {row.machine_capped_at}, {row.machine} was compared with the participants "
            f"on {row.images} images, matched by {row.matched_by}."
        )
        if not math.isnan(row.peak_difference_octaves):
            text += (
                f" Its peak less theirs was {fixed(row.peak_difference_octaves)} {factor.distance_unit}, "
                f"95% CI [{fixed(row.peak_ci_low)}, {fixed(row.peak_ci_high)}]."
            )
        if not math.isnan(row.curve_r):
            text += f" The curves correlated at r = {bounded(row.curve_r)}."
        if not math.isnan(row.image_r):
            text += (
                f" Within levels, counts for single images correlated at r = {bounded(row.image_r)}, 95% CI "
                f"[{bounded(row.image_ci_low)}, {bounded(row.image_ci_high)}], {p_value(row.image_p)}; the noise "
                f"ceiling was {bounded(row.noise_ceiling)}."
            )
        sentences.append(text)
    return " ".join(sentences)
