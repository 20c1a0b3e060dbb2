"""One observer's d′ and criterion, with half a trial added to each count of yes and of no (Hautus 1995)."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.stats.score_matrix import Values

# The weights of z(hits) and z(false alarms).
MEASURES = {"d_prime": (1.0, -1.0), "criterion": (-0.5, -0.5)}


def z_of(yes: Values, trials: Values) -> Values:
    return np.where(trials > 0, special.ndtri((yes + 0.5) / (trials + 1)), np.nan)


def factors_of_noise(signal: str, cells: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Returns those of the factors that also divide the trials without a face.

    The levels of any other factor share all false alarms. That holds for a factor whose levels do not occur both with
    and without a face, such as the kind of a photograph. It also holds for one that describes the hidden face, such
    as `face` or `face_size`, because a noise image has such a label only on paper.
    """
    has_face = cells[signal].to_numpy() > 0
    return [
        name
        for name in names
        if name != signal
        and name.partition("_")[0] != "face"
        and len(set(cells[name].to_numpy()[has_face]) & set(cells[name].to_numpy()[~has_face])) > 1
    ]


def each_observer(trials: pd.DataFrame, signal: str, conditions: Sequence[str]) -> pd.DataFrame:
    """Returns a row for each observer, condition and level of the signal above 0. Other factors are pooled."""
    keys = ["participant", "observer", *conditions]
    counts = trials.groupby([*keys, signal])["response"].agg(["sum", "size"]).reset_index()
    faces = counts[counts[signal] > 0].rename(columns={"sum": "hits", "size": "face_trials"})
    shared = ["participant", *factors_of_noise(signal, counts, conditions)]
    noise = counts[counts[signal] == 0].groupby(shared, as_index=False)[["sum", "size"]].sum()
    table = faces.merge(noise.rename(columns={"sum": "false_alarms", "size": "noise_trials"}), on=shared)
    hits, alarms = rates_as_z(table)
    measures = {name: hit * hits[0] + alarm * alarms[0] for name, (hit, alarm) in MEASURES.items()}
    return table.assign(**measures, d_prime_se=np.sqrt(hits[1] + alarms[1]))


def rates_as_z(table: pd.DataFrame) -> list[tuple[Values, Values]]:
    """Returns z and its variance for the hits, and then for the false alarms (Gourevitch and Galanter 1967)."""
    found = []
    for yes, trials in (("hits", "face_trials"), ("false_alarms", "noise_trials")):
        z = z_of(table[yes].to_numpy(), table[trials].to_numpy())
        rate = special.ndtr(z)
        found.append((z, rate * (1 - rate) / (table[trials].to_numpy() + 1) * 2 * math.pi * np.exp(z**2)))
    return found
