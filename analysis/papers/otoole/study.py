"""From a recognition study's sessions to its tables."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pareidolab.analysis.papers.otoole import text
from pareidolab.analysis.papers.otoole.detection import detection_table, face_correlations, pearson
from pareidolab.analysis.papers.otoole.factors import Components, factor_analysis
from pareidolab.analysis.papers.otoole.figures import add_plots
from pareidolab.analysis.papers.otoole.inputs import read_model_measures, read_recognition_trials
from pareidolab.analysis.reading.exclusion import count_exclusions
from pareidolab.analysis.results import Results, Unsupported
from pareidolab.analysis.sections.anovas import add_anovas
from pareidolab.analysis.stats.curves import mean_curve
from pareidolab.console import listing
from pareidolab.formats.recognition import VIEWS
from pareidolab.sessions.roster import Roster
from pareidolab.settings.base import Settings

MEASURES = ("d_prime", "criterion")
FACE_MEASURES = ["human_recognition", "model_recognition", "human_typicality", "model_view_map"]
FEWEST_FACES = 10


def analyse_recognition(roster: Roster, study: Settings, between: Sequence[str]) -> Results:
    settings = study.analysis
    results = Results("Recognising faces across viewpoints")
    for model in roster.of_kind("machine"):
        if model.sidecar:
            results.append(
                "model_roc", pd.DataFrame(model.sidecar.model.get("roc", [])).assign(observer=model.participant)
            )
    with results.attempt("Statistics of people"):
        if not roster.files_of_trials:
            raise Unsupported("there are only machine sessions.")
        trials = read_recognition_trials(roster, settings)
        results.tables |= {"trials": trials, "exclusions": count_exclusions(trials)}
        kept = trials[trials["excluded"] == ""]
        results.simulated = bool((kept["observer_kind"] == "simulated").any())
        _flag_interrupted_learning(results, kept)
        tests = kept[kept["phase"] == "test"].rename(columns={"view": "test_view"})
        _add_observers(results, tests, kept, between)
        _add_faces(results, tests, settings.seed)
        with results.attempt("Factor analysis"):
            _add_factors(results, _face_measures(results, kept, read_model_measures(roster, kept)), settings.seed)
    add_plots(results)
    text.add_text(results)
    return results


def _flag_interrupted_learning(results: Results, trials: pd.DataFrame) -> None:
    interrupted = trials[(trials["phase"] == "learn") & (trials["interruptions"] > 0)]
    if len(interrupted):
        names = listing(sorted(set(interrupted["participant"])), 50)
        results.note(f"The learning phase was interrupted, which changes exposure, for: {names}. They are not removed.")


def _add_observers(results: Results, tests: pd.DataFrame, kept: pd.DataFrame, between: Sequence[str]) -> None:
    factors = list(dict.fromkeys(["learn_view", *between]))
    observers = detection_table(tests, ["participant", *factors, "test_view"])
    if observers.empty:
        raise Unsupported("nobody has both old and new test trials in one view.")
    interrupted = kept[kept["phase"] == "learn"].groupby("participant")["interruptions"].sum() > 0
    results.tables["observers"] = observers.assign(
        learning_interrupted=observers["participant"].isin(interrupted.index[interrupted])
    )
    for measure in MEASURES:
        means = mean_curve(observers, measure, ["learn_view", "test_view"])
        results.append("transfer", means.assign(measure=measure)[["measure", *means.columns]])
    scores = {m: observers.pivot(index="participant", columns="test_view", values=m).dropna() for m in MEASURES}
    if lacking := sorted(set(kept["participant"]) - set(scores["d_prime"].index)):
        results.note(
            f"Without old and new trials in every test view, and so not in the ANOVAs: {listing(lacking, 50)}."
        )
    people = observers.groupby("participant")[factors].first().loc[scores["d_prime"].index]
    add_anovas(results, scores, people, [["learn_view"]] + ([factors] if len(factors) > 1 else []), ["test_view"])


def _add_faces(results: Results, tests: pd.DataFrame, seed: int) -> None:
    # A new face takes the learning view of the observer who saw it.
    faces = detection_table(tests, ["identity", "learn_view", "test_view"])
    if faces.empty:
        raise Unsupported("d' per face needs observers for whom a face was old and others for whom it was new.")
    results.tables["faces"] = faces
    showings = faces[["old_trials", "new_trials"]].to_numpy()
    if len(faces) < 9 * tests["identity"].nunique() or np.ptp(showings):
        results.note(
            f"The design is not balanced: {len(faces)} of {9 * tests['identity'].nunique()} face cells have a d', "
            f"from {showings.min()} to {showings.max()} old or new trials. Balance needs a multiple of 18 observers."
        )
    correlations = face_correlations(faces, seed)
    if correlations.empty or correlations["r"].isna().all():
        results.left_out.append(("Correlations between views", "too few faces have a d' in two cells."))
    else:
        results.tables["face_correlations"] = correlations


def _face_measures(results: Results, trials: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    ratings = trials[trials["phase"] == "rating"].rename(columns={"view": "rated_view"})
    if ratings.empty:
        raise Unsupported("nobody has rated typicality.")
    typicality = ratings["response"].astype(float).groupby([ratings["rated_view"], ratings["identity"]]).mean()
    changed = results.tables["faces"].query("learn_view != test_view").groupby(["learn_view", "identity"])["d_prime"]
    recognition = changed.mean()[changed.size() == len(VIEWS) - 1]
    columns = [
        recognition,
        model["recognizability"],
        typicality.rename_axis(model.index.names),
        model["view_map_quality"],
    ]
    measures = pd.concat(columns, axis=1, keys=FACE_MEASURES).sort_index()
    results.tables["face_measures"] = measures.reset_index()
    return measures.dropna()


def _add_factors(results: Results, measures: pd.DataFrame, seed: int) -> None:
    solutions: dict[str, Components] = {}
    scores: dict[str, pd.DataFrame] = {}
    for view in VIEWS:
        with results.attempt(f"Factor analysis of the {view} view"):
            own = measures[measures.index.get_level_values("learn_view") == view].droplevel("learn_view")
            if len(own) < FEWEST_FACES or (own.nunique() < 2).any():
                raise Unsupported(
                    f"it needs {FEWEST_FACES} or more faces with all four measures, each of which varies."
                )
            factors = factor_analysis(own.to_numpy(), np.random.default_rng(seed))
            solutions[view] = factors = factors.matched_to(next(iter(solutions.values()), factors))
            scores[view] = pd.DataFrame(factors.scores, own.index, [f"axis_{n}" for n in range(1, 5)])
            results.append("factor_loadings", _loadings(view, factors))
            shares = {
                "rank": factors.place,
                "variance": factors.variance,
                "chance_variance": factors.chance_variance,
                "p": factors.p,
            }
            results.append(
                "factor_variance", pd.DataFrame({"learn_view": view, "axis": range(1, 5), **shares, "faces": len(own)})
            )
            results.append("factor_scores", scores[view].reset_index().assign(learn_view=view))
    rows = [
        {"axis": axis, "first": first, "second": second}
        | pearson(scores[first][f"axis_{axis}"], scores[second][f"axis_{axis}"])
        for axis in (1, 2)
        for first, second in combinations(scores, 2)
    ]
    results.append("projection_correlations", pd.DataFrame(rows))


def _loadings(view: str, factors: Components) -> pd.DataFrame:
    axis, measure = np.indices(factors.loadings.shape).reshape(2, -1)
    loading = factors.loadings[measure, axis]
    return pd.DataFrame(
        {
            "learn_view": view,
            "axis": axis + 1,
            "measure": np.array(FACE_MEASURES)[measure],
            "loading": loading,
            "ci_low": factors.ci_low[measure, axis],
            "ci_high": factors.ci_high[measure, axis],
            "threshold": factors.threshold[measure, axis],
            "stable": factors.is_stable[measure, axis],
            "stable_by_paper_rule": np.abs(loading) > factors.paper_threshold[measure, axis],
        }
    )
