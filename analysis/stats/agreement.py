"""People against a machine, on the images that both saw."""

import math
from dataclasses import asdict
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.groups import peak_difference, resample_groups
from pareidolab.analysis.stats.panel import Indices, Panel, Values, interval, ratio
from pareidolab.console import listing
from pareidolab.design import Factor

MACHINE = "\0machine"


def pair_trials(people: pd.DataFrame, machine: pd.DataFrame, factor: Factor) -> tuple[pd.DataFrame, str]:
    """Both parties' trials, with one identity for each image, and what that identity rests on."""
    if (people["image"] == "").any() or (machine["image"] == "").any():
        raise Unsupported("the files do not say which image each trial showed.")
    people, machine = (part.assign(stem=part["stimulus"].map(_stem)) for part in (people, machine))
    hashed = (people["stimulus_sha256"] != "").all() and (machine["stimulus_sha256"] != "").all()
    hashes = (
        pd.concat([people, machine])
        .query("stem != '' and stimulus_sha256 != ''")
        .drop_duplicates(["stem", "stimulus_sha256"])
    )
    key = "stimulus_sha256" if hashed else "stem"
    unseen = people[~people[key].isin(machine[key])]
    clashes = set(hashes.loc[hashes.duplicated("stem"), "stem"]) & set((unseen if hashed else people)["stem"])
    if clashes & set(machine["stem"]):
        raise Unsupported(
            f"their stimulus hashes differ ({listing(sorted(clashes), 3)}), so they did not see the same images."
        )
    if len(unseen) == len(people):
        raise Unsupported(f"their stimulus {'hashes' if hashed else 'names'} differ, so they saw no image in common.")
    people = people.drop(index=unseen.index)
    people = people[people.groupby("participant")[factor.name].transform("nunique") == people[factor.name].nunique()]
    if people.empty:
        raise Unsupported("nobody saw the machine's images at every level.")
    conditions = people.groupby(key).agg({factor.name: "min", "seed_group": "max"})
    machine = machine[[key, "response"]].join(conditions, on=key, how="inner").assign(participant=MACHINE)
    paired = pd.concat([people[machine.columns], machine], ignore_index=True)
    return paired.assign(image=paired[key]), "pixel hash" if hashed else "file name only"


def compare_with_machine(
    people: pd.DataFrame, machine: pd.DataFrame, factor: Factor, cap: int, seed: int
) -> tuple[dict[str, object], pd.DataFrame]:
    """A row of measures, and each image's departure from its level's mean for both parties.

    The machine's counts are capped like the people's.
    """
    paired, matched_by = pair_trials(people, machine, factor)
    panel = Panel.of(paired.assign(response=paired["response"].clip(upper=cap)), factor)
    names = [name for name in panel.names if name != MACHINE]
    human, model = resample_groups(panel, names, [MACHINE], seed)
    peaks = asdict(peak_difference(human, model))
    curve_draws = correlation(human.draws, model.draws)
    curve_draws = curve_draws[~np.isnan(curve_draws)]
    curve_r = float(correlation(human.observed, model.observed)) if len(panel.levels) > 2 else math.nan
    curve_interval = interval(curve_draws) if len(curve_draws) and not math.isnan(curve_r) else (math.nan, math.nan)

    centred = centre_within(panel.image_means(), panel.stratum_of_image)
    by_people, by_machine = centred[panel.rows(names)], centred[panel.rows([MACHINE])[0]]
    consensus = np.nanmean(by_people, axis=0)
    within_levels = partial_correlation(consensus, by_machine, len(np.unique(panel.stratum_of_image)))
    row: dict[str, object] = {
        "people_peak": peaks["first_peak"],
        "machine_peak": peaks["second_peak"],
        "peak_difference_octaves": peaks["octaves"],
        "peak_ci_low": peaks["ci_low"],
        "peak_ci_high": peaks["ci_high"],
        "curve_r": curve_r,
        "curve_ci_low": curve_interval[0],
        "curve_ci_high": curve_interval[1],
        **{f"image_{name}": value for name, value in within_levels.items()},
        "noise_ceiling": math.sqrt(np.maximum(reliability(by_people), 0)),
        "people": len(names),
        "images": len(panel.images),
        "machine_capped_at": cap,
        "matched_by": matched_by,
    }
    images = {"image": panel.images, factor.name: panel.levels[panel.level_of_image]}
    return row, pd.DataFrame(images | {"people_departure": consensus, "machine_departure": by_machine})


def centre_within(values: Values, strata: Indices) -> Values:
    """Each observer's values (observers, images) less their own mean in each stratum."""
    member = np.equal.outer(strata, np.arange(strata.max() + 1)).astype(float)
    return values - ratio(np.nan_to_num(values) @ member, ~np.isnan(values) @ member)[:, strata]


def correlation(first: Values, second: Values) -> Values:
    """Pearson's r along the last axis; NaN where either is constant."""
    a, b = (np.round(values - values.mean(axis=-1, keepdims=True), 12) for values in (first, second))
    return ratio(np.sum(a * b, axis=-1), np.sqrt(np.sum(a**2, axis=-1) * np.sum(b**2, axis=-1)))


def partial_correlation(first: Values, second: Values, strata: int) -> dict[str, float]:
    """r of values that were centred within strata, with Fisher's 95% interval and a two-sided p."""
    df = len(first) - strata - 1
    r = float(np.clip(correlation(first, second), -1, 1)) if df > 1 else math.nan
    safe = np.clip(r, -1 + 1e-15, 1 - 1e-15)
    low, high = np.tanh(np.arctanh(safe) + special.ndtri([0.025, 0.975]) / math.sqrt(max(df - 1, 1)))
    p = 2 * special.stdtr(df, -abs(safe) * math.sqrt(max(df, 1) / (1 - safe**2)))
    return {"r": r, "ci_low": low, "ci_high": high, "p": p}


def reliability(centred: Values) -> float:
    """Cronbach's alpha of the image means: 1 − their error variance / their variance, pooled over strata."""
    raters = np.sum(~np.isnan(centred), axis=0)
    rated = centred[:, raters > 1]
    if not rated.size:
        return math.nan
    error = np.nanvar(rated, axis=0, ddof=1) / raters[raters > 1]
    return float(1 - ratio(error.sum(), np.sum(np.nanmean(rated, axis=0) ** 2)))


def _stem(stimulus: str) -> str:
    """'stim\\A_w0.5_01.png' and 'A_w0.5_01' name the same image."""
    path = PureWindowsPath(stimulus)
    return path.stem if path.suffix[1:].isalpha() else path.name
