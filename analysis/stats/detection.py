"""Equal-variance signal detection, with half a trial added to each count of yes and of no (Hautus 1995)."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.effects import cell_contrasts
from pareidolab.analysis.stats.panel import Panel, Values
from pareidolab.analysis.stats.variance import Scores

# The weights of z(hits) and z(false alarms).
MEASURES = {"d_prime": (1.0, -1.0), "criterion": (-0.5, -0.5)}
THRESHOLD_D_PRIME = 1.0


def z_of(yes: Values, trials: Values) -> Values:
    return np.where(trials > 0, special.ndtri((yes + 0.5) / (trials + 1)), np.nan)


def crossed_with(signal: str, cells: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The factors whose levels come both with and without a face. Others, such as the kind of a photograph, share
    all the trials without one."""
    has_face = cells[signal] > 0
    return [name for name in names if set(cells.loc[has_face, name]) == set(cells.loc[~has_face, name])]


def each_observer(trials: pd.DataFrame, signal: str, conditions: Sequence[str]) -> pd.DataFrame:
    """A row for each observer, condition and level of the signal above 0."""
    keys = ["participant", "observer", *conditions]
    counts = trials.groupby([*keys, signal])["response"].agg(["sum", "size"]).reset_index()
    faces = counts[counts[signal] > 0].rename(columns={"sum": "hits", "size": "face_trials"})
    shared = ["participant", *crossed_with(signal, counts, conditions)]
    noise = counts[counts[signal] == 0].groupby(shared, as_index=False)[["sum", "size"]].sum()
    table = faces.merge(noise.rename(columns={"sum": "false_alarms", "size": "noise_trials"}), on=shared)
    z_hits = z_of(table["hits"].to_numpy(), table["face_trials"].to_numpy())
    z_alarms = z_of(table["false_alarms"].to_numpy(), table["noise_trials"].to_numpy())
    measures = {name: hit * z_hits + alarm * z_alarms for name, (hit, alarm) in MEASURES.items()}
    variance = _variance(z_hits, table["face_trials"].to_numpy()) + _variance(
        z_alarms, table["noise_trials"].to_numpy()
    )
    return table.assign(**measures, d_prime_se=np.sqrt(variance))


def _variance(z: Values, trials: Values) -> Values:
    """Of z, if the trials are independent (Gourevitch and Galanter 1967)."""
    rate = special.ndtr(z)
    return np.asarray(rate * (1 - rate) / (trials + 1) * 2 * math.pi * np.exp(z**2))


def detection_scores(panel: Panel, signal: str, names: Sequence[str], measure: str) -> Scores:
    """Each person's d' or criterion, averaged over the levels of the signal, in the contrasts of the named factors."""
    has_face = panel.cells[signal].to_numpy() > 0
    if has_face.all() or not has_face.any():
        raise Unsupported("it needs trials both with and without a face.")
    of_hits, of_false_alarms = MEASURES[measure]
    contrasts = cell_contrasts(panel.cells[has_face], names)
    weights = np.zeros((len(contrasts), len(has_face)))
    weights[:, has_face] = of_hits * contrasts
    # False alarms that the levels share cancel.
    if crossed_with(signal, panel.cells, names) == list(names):
        weights[:, ~has_face] = of_false_alarms * cell_contrasts(panel.cells[~has_face], names)
    return _weighted_z(panel, weights)


def d_prime_at(panel: Panel, signal: str, level: float, condition: Mapping[str, object]) -> Scores:
    def cells_at(own: float, names: Sequence[str]) -> Values:
        wanted = {signal: own} | {name: condition[name] for name in names}
        chosen = (panel.cells[list(wanted)] == list(wanted.values())).all(axis=1).to_numpy(dtype=float)
        if not chosen.any():
            raise Unsupported("some conditions lack trials with or without a face.")
        return np.asarray(chosen / chosen.sum())

    noise = cells_at(0, crossed_with(signal, panel.cells, list(condition)))
    return _weighted_z(panel, (cells_at(level, list(condition)) - noise)[None])


def _weighted_z(panel: Panel, weights: Values) -> Scores:
    trials = panel.by_cell(panel.showings)
    z = z_of(panel.by_cell(panel.totals), trials)
    slopes = trials / (trials + 1) * math.sqrt(2 * math.pi) * np.exp(z**2 / 2)
    return Scores.near(panel, z @ weights.T, weights * slopes[:, None, :])


def threshold(contrasts: Values, d_primes: Values) -> float:
    """Where d' last rises through 1, on straight lines from (0, 0). NaN if it ends below that."""
    x, y = np.r_[0, contrasts], np.r_[0, d_primes]
    if not np.isfinite(y).all() or y[-1] < THRESHOLD_D_PRIME:
        return math.nan
    below = np.flatnonzero(y < THRESHOLD_D_PRIME)[-1]
    return float(np.interp(THRESHOLD_D_PRIME, y[below : below + 2], x[below : below + 2]))
