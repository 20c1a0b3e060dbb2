"""The Method, in APA style. This file describes the sample and the procedure, and each section its analysis."""

import math
from collections.abc import Sequence

import pandas as pd

from pareidolab._version import __version__
from pareidolab.analysis.reading.acquisition import Acquisition
from pareidolab.analysis.reading.answers import HALF_FIELD_GROUPS, Answers
from pareidolab.analysis.report.wording import as_words, series
from pareidolab.console import plural
from pareidolab.design import Design, Factor, level_name
from pareidolab.formats.privacy import without_folders

MOST_LEVELS_LISTED = 6


def method_paragraphs(data: Answers, acquisition: Acquisition, of_sections: Sequence[str]) -> list[str]:
    """Returns the Method's paragraphs. The last consists of the sentences that the sections gave."""
    paragraphs = [
        _participants(data),
        _procedure(data, acquisition),
        _machines(data, acquisition),
        [*of_sections, f"The analysis used pareidolab {__version__}."],
    ]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs if any(sentences)]


def _participants(data: Answers) -> list[str]:
    """Returns the sentences about the sample and its groups."""
    people = data.people.drop_duplicates("participant")
    if people.empty:
        return []
    genders = [
        f"{n} {gender or 'of unrecorded gender'}" for gender, n in sorted(people["gender"].value_counts().items())
    ]
    sample = plural(len(people), "simulated participant" if data.is_simulated else "participant")
    sentences = [f"The sample was {sample}" + (f" ({', '.join(genders)})." if people["gender"].ne("").any() else ".")]
    half = int(people["observer"].isin(HALF_FIELD_GROUPS).sum())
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
    """Returns the sentence about the seed groups, which is empty if there was only one."""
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
    """Returns the range of the values, as in "3 to 5", or one number if both ends are written alike."""
    return " to ".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))


def _levels(factor: Factor) -> str:
    """Returns the factor's name with its levels, or with their range if there are many."""
    names, unit = [without_folders(level_name(level)) for level in factor.levels], f" {factor.unit}".rstrip()
    if len(names) > MOST_LEVELS_LISTED and factor.is_numeric:
        return f"{factor.label} ({len(names)} levels from {names[0]} to {names[-1]}{unit})"
    return f"{factor.label} ({', '.join(names)}{unit})"


def _procedure(data: Answers, acquisition: Acquisition) -> list[str]:
    """Returns the sentences about the design, the stimuli, the trials and the display."""
    varied = [factor for factor in data.within if len(factor.levels) > 1]
    is_crossed = len(varied) > 1 and len(data.cells) == math.prod(len(factor.levels) for factor in varied)
    constant = [factor for factor in data.within if len(factor.levels) == 1]
    sentences = []
    if varied:
        sentences.append(f"The design {'crossed' if is_crossed else 'varied'} {series(list(map(_levels, varied)))}.")
    if constant:
        sentences.append(f"All trials had the same {series(list(map(_levels, constant)))}.")
    sentences += _arrangement(acquisition.design)
    if acquisition.stimuli:
        sentences.append(acquisition.stimuli.describe([factor.name for factor in data.design.factors]))
    sentences += _timing(acquisition.design, data)
    if len(data.people):
        lengths = data.people.groupby("participant").size().tolist()
        who, each = ("Participants", "each ") if len(lengths) > 1 else ("The participant", "")
        task = data.design.response.task()
        sentences.append(f"{who} {task}, and {each}contributed {_span(lengths)} analysed trials.")
    for fov in ("full", "half"):
        degrees = [screen.image_deg for screen in acquisition.apparatus if screen.fov == fov]
        if degrees and None not in degrees and not (data.design.size_deg or data.design.varies("size_deg")):
            sentences.append(f"At {fov} field the image spanned {_span([value for value in degrees if value], 1)}°.")
    if acquisition.apparatus:
        calibrated, sessions = sum(screen.calibrated for screen in acquisition.apparatus), len(acquisition.apparatus)
        sentences.append(f"The display was gamma-corrected in {calibrated} of {plural(sessions, 'session')}.")
    return sentences


def _arrangement(design: Design | None) -> list[str]:
    """Returns the sentences about the assignment to groups and about blocks."""
    if design is None:
        return []
    between = [_levels(factor) for factor in design.factors if factor.role == "between"]
    blocked = [factor.label for factor in design.blocked_factors]
    sentences = []
    if between:
        sentences.append(f"Participants were assigned in turn to one level of {series(between)}.")
    if blocked:
        sentences.append(f"Trials were blocked by {series(blocked)}, in orders from a balanced Latin square.")
    return sentences


def _timing(design: Design | None, data: Answers) -> list[str]:
    """Returns the sentences about the course of a trial, if the sessions recorded it."""
    if design is None or not (design.records_timing or design.size_deg):
        return []

    def lasting(name: str) -> str:
        return "the time of its condition" if design.varies(name) else f"{1000 * getattr(design.timing, name):g} ms"

    steps = []
    if design.is_timed("fixation_s"):
        steps.append(f"a fixation cross for {lasting('fixation_s')}")
    if design.is_timed("exposure_s"):
        steps.append(f"the image for {lasting('exposure_s')}")
    else:
        steps.append("the image until the answer")
    if design.is_timed("mask_s"):
        steps.append(f"a phase-scrambled copy as a mask for {lasting('mask_s')}")
    sentences = [f"Each trial showed {series(steps)}."]
    if design.records_timing:
        measured_ms = 1000 * data.people.loc[data.people["missed_frames"].notna(), "measured_exposure_s"]
        if len(measured_ms):
            sentences.append(f"Measured exposures were {_span(list(measured_ms))} ms.")
    if design.is_timed("deadline_s"):
        sentences.append(f"Answers were taken for {lasting('deadline_s')} from the onset.")
    if design.size_deg:
        sentences.append(f"The image's longer side spanned {design.size_deg:g}°.")
    return sentences


def _machines(data: Answers, acquisition: Acquisition) -> list[str]:
    """Returns the sentences about the models that viewed the images."""
    described = []
    for name, trials in data.machines.groupby("observer"):
        architecture = acquisition.machines.get(name, {}).get("architecture", "")
        images = plural(len(trials) // trials["participant"].nunique(), "image")
        described.append(acquisition.quoted(name, [architecture, images]))
    if not described:
        return []
    viewed = "also viewed" if len(data.people) else "viewed"
    sentences = [f"The images were {viewed} by {series(described)}."]
    if any("threshold" in settings or "min_neighbors" in settings for settings in acquisition.machines.values()):
        sentences.append(data.design.response.rule_for_detectors)
    if len(data.runs):
        sentences.append("A model's training runs were treated as participants are.")
    return sentences
