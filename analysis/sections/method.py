"""The Method, in APA style. It describes only what these data and this analysis had."""

import math
from collections.abc import Sequence

import pandas as pd

from pareidolab._version import __version__
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import Answers
from pareidolab.analysis.report.wording import as_words, exclusion_sentence, series
from pareidolab.analysis.results import Results
from pareidolab.analysis.sections.detection import method_of_detection
from pareidolab.analysis.sections.effects.findings import Finding
from pareidolab.analysis.sections.effects.section import method_of_tests
from pareidolab.analysis.stats.classification import SHUFFLES
from pareidolab.analysis.stats.score_matrix import DRAWS
from pareidolab.console import plural
from pareidolab.design import Design, Factor, level_name
from pareidolab.formats.columns import PICTURE
from pareidolab.formats.privacy import without_folders
from pareidolab.settings.common import AnalysisSettings

MOST_LEVELS_LISTED = 6


def add_method(
    results: Results, data: Answers, acquisition: Acquisition, settings: AnalysisSettings, family: Sequence[Finding]
) -> None:
    paragraphs = [
        _participants(data),
        _procedure(data, acquisition),
        _machines(data, acquisition),
        _analysis(results, data, settings, family),
    ]
    results.method = [" ".join(filter(None, sentences)) for sentences in paragraphs if any(sentences)]


def _participants(data: Answers) -> list[str]:
    people = data.people.drop_duplicates("participant")
    if people.empty:
        return []
    genders = [
        f"{n} {gender or 'of unrecorded gender'}" for gender, n in sorted(people["gender"].value_counts().items())
    ]
    sample = plural(len(people), "simulated participant" if data.main_group.startswith("simulated") else "participant")
    sentences = [f"The sample was {sample}" + (f" ({', '.join(genders)})." if people["gender"].ne("").any() else ".")]
    half = int(people["observer"].str.endswith("_half").sum())
    if half == len(people):
        sentences.append("All saw the images at half field of view.")
    elif half:
        sentences.append(f"Of these, {len(people) - half} saw the images at full and {half} at half field of view.")
    for name in [name for name in data.compared if name not in ("gender", "seed_group")]:
        sizes = [f"{level or 'not known'}: {n}" for level, n in sorted(people[name].value_counts().items())]
        sentences.append(f"By {as_words(name)}, they were {series(sizes)}.")
    for name, values in data.about(list(people["participant"]))[list(data.covariates)].items():
        if values.count() > 1:
            mean, deviation = (
                f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}" for value in (values.mean(), values.std())
            )
            sentences.append(f"Their mean {as_words(str(name))} was {mean} (SD = {deviation}, n = {values.count()}).")
    return [*sentences, _image_sets(data.people)]


def _image_sets(trials: pd.DataFrame) -> str:
    named = trials[trials["seed_group"] != ""]
    groups = named["seed_group"].nunique()
    if groups < 2:
        return ""
    if (named["stimulus_sha256"] == "").any():
        return f"They were divided among {groups} seed groups."
    shared = named.groupby("stimulus_sha256")["seed_group"].nunique() > 1
    if shared.any():
        return (
            f"They were divided among {groups} seed groups, which shared {'all their' if shared.all() else 'some'} "
            "images."
        )
    return f"They were divided among {groups} groups, each with images of its own."


def _span(values: Sequence[float], digits: int = 0) -> str:
    return " to ".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))


def _levels(factor: Factor) -> str:
    names, unit = [without_folders(level_name(level)) for level in factor.levels], f" {factor.unit}".rstrip()
    if len(names) > MOST_LEVELS_LISTED and factor.is_numeric:
        return f"{factor.label} ({len(names)} levels from {names[0]} to {names[-1]}{unit})"
    return f"{factor.label} ({', '.join(names)}{unit})"


def _procedure(data: Answers, acquisition: Acquisition) -> list[str]:
    varied = [factor for factor in data.within if len(factor.levels) > 1]
    is_crossed = len(varied) > 1 and len(data.cells) == math.prod(len(factor.levels) for factor in varied)
    constant = [factor for factor in data.within if len(factor.levels) == 1]
    sentences = [
        f"The design {'crossed' if is_crossed else 'varied'} {series(list(map(_levels, varied)))}." * bool(varied),
        f"All trials had the same {series(list(map(_levels, constant)))}." * bool(constant),
        *_arrangement(acquisition.design),
        acquisition.stimuli.describe([factor.name for factor in data.design.factors]) if acquisition.stimuli else "",
        *_timing(acquisition.design, data),
    ]
    if len(data.people):
        lengths = data.people.groupby("participant").size().tolist()
        who, each = ("Participants", "each ") if len(lengths) > 1 else ("The participant", "")
        task = data.design.response.task()
        sentences.append(f"{who} {task}, and {each}contributed {_span(lengths)} analysed trials.")
    for fov in ("full", "half"):
        degrees = [own.image_deg for own in acquisition.apparatus if own.fov == fov]
        if degrees and None not in degrees and not (data.design.size_deg or data.design.varies("size_deg")):
            sentences.append(f"At {fov} field the image spanned {_span([value for value in degrees if value], 1)}°.")
    if acquisition.apparatus:
        calibrated, sessions = sum(own.calibrated for own in acquisition.apparatus), len(acquisition.apparatus)
        sentences.append(f"The display was gamma-corrected in {calibrated} of {plural(sessions, 'session')}.")
    return sentences


def _arrangement(design: Design | None) -> list[str]:
    if design is None:
        return []
    between = [_levels(factor) for factor in design.factors if factor.role == "between"]
    blocked = [factor.label for factor in design.blocked_factors]
    return [
        f"Participants were assigned in turn to one level of {series(between)}." * bool(between),
        f"Trials were blocked by {series(blocked)}, in orders from a balanced Latin square." * bool(blocked),
    ]


def _timing(design: Design | None, data: Answers) -> list[str]:
    if design is None or not (design.records_timing or design.size_deg):
        return []

    def lasting(name: str) -> str:
        return "the time of its condition" if design.varies(name) else f"{1000 * getattr(design.timing, name):g} ms"

    steps = [f"a fixation cross for {lasting('fixation_s')}"] * design.is_timed("fixation_s")
    steps.append(
        f"the image for {lasting('exposure_s')}" if design.is_timed("exposure_s") else "the image until the answer"
    )
    steps += [f"a phase-scrambled copy as a mask for {lasting('mask_s')}"] * design.is_timed("mask_s")
    measured = (
        1000 * data.people.loc[data.people["missed_frames"].notna(), "measured_exposure_s"]
        if design.records_timing
        else []
    )
    return [
        f"Each trial showed {series(steps)}.",
        f"Measured exposures were {_span(list(measured))} ms." if len(measured) else "",
        f"Answers were taken for {lasting('deadline_s')} from the onset." * design.is_timed("deadline_s"),
        f"The image's longer side spanned {design.size_deg:g}°." * bool(design.size_deg),
    ]


def _machines(data: Answers, acquisition: Acquisition) -> list[str]:
    described = [
        acquisition.quoted(
            name,
            [
                acquisition.machines.get(name, {}).get("architecture", ""),
                plural(len(trials) // trials["participant"].nunique(), "image"),
            ],
        )
        for name, trials in data.machines.groupby("observer")
    ]
    if not described:
        return []
    has_boxes = any("threshold" in own or "min_neighbors" in own for own in acquisition.machines.values())
    rule = data.design.response.rule_for_detectors * has_boxes
    pooled = "A model's training runs were treated as participants are." * bool(len(data.runs))
    return [f"The images were {'also ' * bool(len(data.people))}viewed by {series(described)}.", rule, pooled]


def _analysis(results: Results, data: Answers, settings: AnalysisSettings, family: Sequence[Finding]) -> list[str]:
    sentences = [exclusion_sentence(results)]
    if data.people["rt"].notna().any():
        sentences.append(f"Response times from {settings.min_rt_s:g} to {settings.max_rt_s:g} s were accepted.")
    units = data.sampled
    if data.has_versions:
        images, pictures = data.people["image"].nunique(), data.people[PICTURE.name].nunique()
        sentences.append(f"The {images:,} images were versions of {plural(pictures, 'picture')}.")
    if any(row.p >= 0 for row in results.rows("effects")):
        how = (
            "by adding the variance over each and removing their overlap (Clark, 1973)"
            if units != "participants"
            else "only"
        )
        sentences.append(
            f"Tests treated {units} as random samples {how}, with Satterthwaite's degrees of freedom. They were "
            "two-sided at α = .05."
        )
        sentences += method_of_tests(family, data)
        if data.complete["observer"].nunique() > 1:
            but = ", except to compare the two fields" * ("fov" in data.groupings)
            sentences.append(f"They used the participants at full field of view{but}.")
    has_centroids = "centroid" in {row.measure for row in results.rows("effects")}
    if data.axis and len(data.axis.levels) > 2 and (data.has_peak or len(results.tables.get("maxima", ()))):
        scale = f"{'log ' * (data.axis.scale == 'log')}{data.axis.label}"
        if has_centroids or any(row.shift_p >= 0 for row in results.rows("people_vs_machines")):
            sentences.append(f"A curve's position was its centroid: the mean {scale}, weighted by the scores.")
        sentences.append(
            "A maximum was reported if the curve reliably rose to it and fell after it, corrected for the number "
            "of levels."
        )
        if len(results.tables["maxima"]):
            sentences.append(
                f"It was located on a lightly smoothed cubic spline over {scale}. Its interval came from {DRAWS:,} "
                f"bootstrap samples of {units}, and allowed for the spacing of the levels and for a lopsided curve."
            )
    if "signal_detection" in results.tables:
        sentences += method_of_detection(results, data)
    if "click_agreement" in results.tables:
        sentences.append("Chance for clicks was the same person's clicks on the other images of that cell.")
    if "classification_tests" in results.tables:
        sentences.append(
            f"Classification images were tested by their largest |z| in {SHUFFLES} reshuffles over images."
        )
    if "people_vs_machines" in results.tables:
        sentences.append("Models and participants were compared on single images by ranks within each cell.")
    if sum((row.shift_p >= 0) + (row.image_p >= 0) for row in results.rows("people_vs_machines")) > 1:
        sentences.append("The comparisons with models were corrected together by Holm's method.")
    return [*sentences, f"The analysis used pareidolab {__version__}."]
