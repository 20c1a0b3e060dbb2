"""The counting study's analysis: from sessions to tables."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations

import pandas as pd

from pareidolab.analysis.between import add_anovas
from pareidolab.analysis.machine_details import add_noise_faces, add_thresholds
from pareidolab.analysis.papers.hamilton.csf import csf_table
from pareidolab.analysis.papers.hamilton.feature_model import feature_table
from pareidolab.analysis.papers.hamilton.fits import fit_tables
from pareidolab.analysis.papers.hamilton.gaussian_model import prediction_table
from pareidolab.analysis.reading.answers import CountingData, read_counting_data
from pareidolab.analysis.reading.circumstances import read_context
from pareidolab.analysis.reading.exclusion import count_exclusions
from pareidolab.analysis.report import plots as counting_plots
from pareidolab.analysis.report import text as counting_text
from pareidolab.analysis.results import Results, Unsupported
from pareidolab.analysis.stats.agreement import compare_with_machine
from pareidolab.analysis.stats.curves import MEASURES, mean_curve
from pareidolab.analysis.stats.groups import compare_groups
from pareidolab.analysis.stats.panel import Panel, resample_all
from pareidolab.analysis.stats.peak import Peak, find_peak
from pareidolab.analysis.stats.quality import quality_table
from pareidolab.console import listing, plural
from pareidolab.roster.judge import Roster
from pareidolab.roster.unlike import changes
from pareidolab.settings.counting import CountingSettings

PAPER_FACTORS = ("seed_group", "gender")
MOST_GROUPS_COMPARED = 6


def analyse_counting(roster: Roster, settings: CountingSettings, between: Sequence[str]) -> Results:
    data = read_counting_data(roster, settings.analysis)
    context = read_context(data, roster, settings)
    results = Results("Counting faces in noise", simulated=data.main_group.startswith("simulated"))
    factors = list(dict.fromkeys([*PAPER_FACTORS, *between]))
    results.tables["trials"] = data.trials.drop(columns=["image", "scores"])
    results.tables["exclusions"] = count_exclusions(data.trials)
    results.append("quality", quality_table(data.trials, context.planned_trials, data.widths, data.highest_answer))
    if data.highest_answer > settings.analysis.max_response:
        results.note(
            f"max_response = {settings.analysis.max_response} does not apply to sessions of our own task, which "
            f"accepts answers up to {data.highest_answer}. All of them count."
        )
    _add_curves(results, data, factors)
    _add_peaks(results, data, settings.analysis.seed)
    with results.attempt("Statistics of people, and their comparison with machines"):
        if data.people.empty:
            raise Unsupported("there are only machine sessions.")
        _note_gaps(results, data)
        if data.complete.empty:
            raise Unsupported("nobody has trials at every filter width.")
        _add_anovas(results, data, [[name] for name in factors] + ([list(between)] if len(between) > 1 else []))
        _add_group_tests(results, data, factors, settings.analysis.seed)
        _add_fits(results, data, settings.analysis.seed)
        _add_agreement(results, data, settings.analysis.seed)
    size_px = (context.stimuli or settings.stimuli).size_px
    results.tables["csf"] = csf_table(context.viewing, size_px, context.luminance_cd_m2)
    results.tables["gaussian_model"] = prediction_table()
    results.tables["feature_model"] = feature_table()
    _note_sweeps_of_other_noise(results, roster)
    counting_plots.add_data_plots(results, data, context)
    add_thresholds(results, data, context, settings.analysis.seed)
    add_noise_faces(results, data, roster, settings.analysis.seed)
    counting_plots.add_model_plots(results, context.stimuli or settings.stimuli)
    counting_text.add_text(results, data, context, settings.analysis)
    return results


def _add_curves(results: Results, data: CountingData, factors: Sequence[str]) -> None:
    results.append("person_means", data.means)
    results.append("curve", mean_curve(data.means, "response"))
    results.append("curve", mean_curve(data.machines, "response"))
    results.append("rt_curve", mean_curve(data.means.dropna(subset="rt"), "rt"))
    for factor in dict.fromkeys([*factors, "fov"]):
        means = data.means if factor == "fov" else data.means[data.means["observer"] == data.main_group]
        curves = mean_curve(means[means[factor] != ""], "response", by=factor).rename(columns={factor: "group"})
        results.append("group_curves", curves.assign(between=factor)[["between", *curves.columns]])


def _add_peaks(results: Results, data: CountingData, seed: int) -> None:
    def row(observer: str, level: str, trials: pd.DataFrame) -> dict[str, object]:
        peak = find_peak(resample_all(Panel.of(trials), seed)) if len(trials) else Peak(note="nobody has every width")
        values = asdict(peak)
        note = values.pop("note")
        return {"observer": observer, **values, "level": level, "n": trials["participant"].nunique(), "note": note}

    groups = sorted(set(data.people["observer"]))
    results.tables["peak"] = pd.DataFrame(
        [row(name, "group", data.complete[data.complete["observer"] == name]) for name in groups]
        + [row(name, "machine", trials) for name, trials in data.machines.groupby("observer")]
        + [row(name, "person", trials) for name, trials in data.people.groupby("participant")]
    )


def _note_gaps(results: Results, data: CountingData) -> None:
    if lacking := sorted(set(data.people["participant"]) - set(data.complete["participant"])):
        results.note(
            f"Without trials at every width, and so in the curves but not in the group's peak, tests or fits: "
            f"{listing(lacking, 50)}."
        )
    if rare := sorted(set(data.people["filter_width"]) - set(data.widths)):
        results.note(
            "Widths that fewer than half of the people have are in the curves, but not in the group's peak, "
            f"tests or fits: {listing(f'{width:g}' for width in rare)}."
        )
    untimed = int(data.people["rt"].isna().sum())
    if untimed == len(data.people):
        results.left_out.append(("Response times", "the files have none."))
    elif untimed:
        results.note(f"Without a response time, and so in the counts only: {plural(untimed, 'trial')}.")
    if (data.people["image"] == "").any():
        results.note(
            "Some files do not say which image each trial showed, so intervals and tests resample people only "
            "and may be too narrow. Name the image's column with --column stimulus=NAME."
        )


def _note_sweeps_of_other_noise(results: Results, roster: Roster) -> None:
    seen = next((session.sidecar.settings for session in roster.people if session.sidecar), {})
    for sweep in roster.of_kind("machine"):
        changed = changes(seen, sweep.sidecar.settings if sweep.sidecar else {})
        if changed := [change for change in changed if not change.startswith("stimuli.seed ")]:
            results.note(f"{sweep.participant} viewed other noise than the people did: {'; '.join(changed)}.")


def _add_anovas(results: Results, data: CountingData, designs: Sequence[Sequence[str]]) -> None:
    means = data.means[data.means["participant"].isin(data.complete["participant"])]
    scores = {m: means.pivot(index="participant", columns="filter_width", values=m)[data.widths] for m in MEASURES}
    if data.people["rt"].isna().all():
        del scores["rt"]
    elif untimed := sorted(scores["rt"].index[scores["rt"].isna().any(axis=1)]):
        results.note(
            f"Without a response time at every width, and so not in the tests of times: {listing(untimed, 50)}."
        )
        scores["rt"] = scores["rt"].dropna()
    add_anovas(results, scores, means.groupby("participant")[data.per_person].first(), designs, "filter_width")


def _add_group_tests(results: Results, data: CountingData, factors: Sequence[str], seed: int) -> None:
    for factor in factors:
        trials = data.complete if factor == "fov" else data.complete[data.complete["observer"] == data.main_group]
        members = trials[trials[factor] != ""].groupby(factor)["participant"].unique()
        with results.attempt(f"Resampling test of {factor}"):
            if not 2 <= len(members) <= MOST_GROUPS_COMPARED:
                raise Unsupported(f"it needs 2 to {MOST_GROUPS_COMPARED} groups, and there are {len(members)}.")
            for first, second in combinations(members.index, 2):
                with results.attempt(f"Resampling test of {factor}, {first} against {second}"):
                    panel = Panel.of(trials[trials[factor].isin([first, second])])
                    peaks, p_curve = compare_groups(panel, list(members[first]), list(members[second]), seed)
                    pair = {"between": factor, "first": first, "second": second}
                    sizes = {"n_first": len(members[first]), "n_second": len(members[second])}
                    results.append("group_tests", pd.DataFrame([pair | sizes | asdict(peaks) | {"p_curve": p_curve}]))


def _add_fits(results: Results, data: CountingData, seed: int) -> None:
    with results.attempt("Fit of the Gaussian model"):
        trials = data.complete[data.complete["observer"] == data.main_group]
        if trials.empty:
            raise Unsupported("nobody at full field has trials at every filter width.")
        results.tables |= fit_tables(resample_all(Panel.of(trials), seed))


def _add_agreement(results: Results, data: CountingData, seed: int) -> None:
    people = data.complete[data.complete["observer"] == data.main_group]
    if data.machines.empty:
        results.left_out.append(("People against machines", "there are no machine sessions."))
    for name, trials in data.machines.groupby("observer"):
        with results.attempt(f"People against {name}"):
            summary, images = compare_with_machine(people, trials, data.highest_answer, seed)
            results.append("people_vs_machines", pd.DataFrame([{"machine": name} | summary]))
            results.append("image_agreement", images.assign(machine=name)[["machine", *images.columns]])
