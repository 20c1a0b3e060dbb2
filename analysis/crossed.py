"""The analysis of a study that crosses its factors: from sessions to tables."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations

import pandas as pd

from pareidolab.analysis.between import add_anovas
from pareidolab.analysis.machine_details import add_noise_faces, add_thresholds
from pareidolab.analysis.papers.hamilton import additions as hamilton
from pareidolab.analysis.reading.answers import Answers, read_answers
from pareidolab.analysis.reading.circumstances import read_circumstances
from pareidolab.analysis.reading.exclusion import count_exclusions
from pareidolab.analysis.report import plots, text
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
from pareidolab.settings.base import Settings
from pareidolab.settings.crossed import CrossedSettings
from pareidolab.settings.reading import default_settings

PAPER_FACTORS = ("seed_group", "gender")
MOST_GROUPS_COMPARED = 6


def analyse_crossed(roster: Roster, study: Settings, between: Sequence[str]) -> Results:
    settings = (
        study
        if isinstance(study, CrossedSettings)
        else default_settings().model_copy(update={"analysis": study.analysis})
    )
    data = read_answers(roster, settings.analysis)
    circumstances = read_circumstances(data, roster, settings)
    results = Results("Counting faces", simulated=data.main_group.startswith("simulated"))
    factors = list(dict.fromkeys([*PAPER_FACTORS, *between]))
    results.tables["trials"] = data.trials.drop(columns=["image", "scores"])
    results.tables["exclusions"] = count_exclusions(data.trials)
    results.append(
        "quality",
        quality_table(data.trials, circumstances.planned_trials, data.factor.name, data.levels, data.highest_answer),
    )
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
            raise Unsupported(f"nobody has trials at every {data.factor.label}.")
        _add_anovas(results, data, [[name] for name in factors] + ([list(between)] if len(between) > 1 else []))
        _add_group_tests(results, data, factors, settings.analysis.seed)
        _add_agreement(results, data, settings.analysis.seed)
    _note_sweeps_of_other_noise(results, roster)
    plots.add_plots(results, data, circumstances)
    add_thresholds(results, data, circumstances, settings.analysis.seed)
    add_noise_faces(results, data, roster, settings.analysis.seed)
    text.add_text(results, data, circumstances, settings.analysis)
    if hamilton.applies_to(data.design):
        hamilton.add_to(results, data, circumstances, settings)
    return results


def _add_curves(results: Results, data: Answers, factors: Sequence[str]) -> None:
    results.append("person_means", data.means)
    results.append("curve", mean_curve(data.means, "response", data.factor.name))
    results.append("curve", mean_curve(data.machines, "response", data.factor.name))
    results.append("rt_curve", mean_curve(data.means.dropna(subset="rt"), "rt", data.factor.name))
    for factor in dict.fromkeys([*factors, "fov"]):
        means = data.means if factor == "fov" else data.means[data.means["observer"] == data.main_group]
        curves = mean_curve(means[means[factor] != ""], "response", data.factor.name, by=factor).rename(
            columns={factor: "group"}
        )
        results.append("group_curves", curves.assign(between=factor)[["between", *curves.columns]])


def _add_peaks(results: Results, data: Answers, seed: int) -> None:
    def row(observer: str, level: str, trials: pd.DataFrame) -> dict[str, object]:
        peak = (
            find_peak(resample_all(Panel.of(trials, data.factor), seed))
            if len(trials)
            else Peak(note="nobody has every width")
        )
        values = asdict(peak)
        note = values.pop("note")
        return {"observer": observer, **values, "level": level, "n": trials["participant"].nunique(), "note": note}

    groups = sorted(set(data.people["observer"]))
    results.tables["peak"] = pd.DataFrame(
        [row(name, "group", data.complete[data.complete["observer"] == name]) for name in groups]
        + [row(name, "machine", trials) for name, trials in data.machines.groupby("observer")]
        + [row(name, "person", trials) for name, trials in data.people.groupby("participant")]
    )


def _note_gaps(results: Results, data: Answers) -> None:
    if lacking := sorted(set(data.people["participant"]) - set(data.complete["participant"])):
        results.note(
            f"Without trials at every width, and so in the curves but not in the group's peak, tests or fits: "
            f"{listing(lacking, 50)}."
        )
    if rare := sorted(set(data.people[data.factor.name]) - set(data.levels)):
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


def _add_anovas(results: Results, data: Answers, designs: Sequence[Sequence[str]]) -> None:
    means = data.means[data.means["participant"].isin(data.complete["participant"])]
    scores = {m: means.pivot(index="participant", columns=data.factor.name, values=m)[data.levels] for m in MEASURES}
    if data.people["rt"].isna().all():
        del scores["rt"]
    elif untimed := sorted(scores["rt"].index[scores["rt"].isna().any(axis=1)]):
        results.note(
            f"Without a response time at every width, and so not in the tests of times: {listing(untimed, 50)}."
        )
        scores["rt"] = scores["rt"].dropna()
    add_anovas(results, scores, means.groupby("participant")[data.per_person].first(), designs, data.factor.name)


def _add_group_tests(results: Results, data: Answers, factors: Sequence[str], seed: int) -> None:
    for factor in factors:
        trials = data.complete if factor == "fov" else data.complete[data.complete["observer"] == data.main_group]
        members = trials[trials[factor] != ""].groupby(factor)["participant"].unique()
        with results.attempt(f"Resampling test of {factor}"):
            if not 2 <= len(members) <= MOST_GROUPS_COMPARED:
                raise Unsupported(f"it needs 2 to {MOST_GROUPS_COMPARED} groups, and there are {len(members)}.")
            for first, second in combinations(members.index, 2):
                with results.attempt(f"Resampling test of {factor}, {first} against {second}"):
                    panel = Panel.of(trials[trials[factor].isin([first, second])], data.factor)
                    peaks, p_curve = compare_groups(panel, list(members[first]), list(members[second]), seed)
                    pair = {"between": factor, "first": first, "second": second}
                    sizes = {"n_first": len(members[first]), "n_second": len(members[second])}
                    results.append("group_tests", pd.DataFrame([pair | sizes | asdict(peaks) | {"p_curve": p_curve}]))


def _add_agreement(results: Results, data: Answers, seed: int) -> None:
    people = data.complete[data.complete["observer"] == data.main_group]
    if data.machines.empty:
        results.left_out.append(("People against machines", "there are no machine sessions."))
    for name, trials in data.machines.groupby("observer"):
        with results.attempt(f"People against {name}"):
            summary, images = compare_with_machine(people, trials, data.factor, data.highest_answer, seed)
            results.append("people_vs_machines", pd.DataFrame([{"machine": name} | summary]))
            results.append("image_agreement", images.assign(machine=name)[["machine", *images.columns]])
