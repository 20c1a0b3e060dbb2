"""A recognition study's trials, and the model's measures of the same faces."""

import pandas as pd

from pareidolab.analysis.reading.exclusion import (
    NO_KEY,
    exclude,
    exclude_by_rt,
    exclude_simulated_beside_people,
    exclude_slips,
    require_trials,
)
from pareidolab.analysis.reading.trial_table import trial_table
from pareidolab.analysis.results import Unsupported
from pareidolab.console import listing
from pareidolab.formats.recognition import FACE_MEASURES, MODEL_MEASURES, VIEWS
from pareidolab.sessions.roster import Roster
from pareidolab.settings.common import AnalysisSettings

PHASES = ("learn", "test", "rating")
OLD_NEW = ("old", "new")
RATINGS = ("1", "2", "3")


def read_recognition_trials(roster: Roster, settings: AnalysisSettings) -> pd.DataFrame:
    """A file with no `phase` column holds test trials."""
    trials = trial_table(roster)
    trials["phase"] = trials["phase"].replace("", "test")
    is_test, is_rating = trials["phase"] == "test", trials["phase"] == "rating"

    def allow(column: str, values: tuple[str, ...], where: "pd.Series[bool] | bool", reason: str) -> None:
        exclude(trials, where & (trials[column] == ""), reason)
        wrong = where & ~trials[column].isin(values)
        exclude_slips(trials, wrong, column, " or ".join(values), reason, example=values[0])

    allow("phase", PHASES, True, f"phase is not {listing(PHASES)}")
    exclude(trials, (is_test | is_rating) & (trials["response"] == ""), NO_KEY)
    allow("response", OLD_NEW, is_test, "impossible response")
    allow("response", RATINGS, is_rating, "impossible response")
    for column in ("view", "learn_view"):
        allow(column, VIEWS, True, f"view is not {listing(VIEWS)}")
    allow("status", OLD_NEW, is_test, "status is not old or new")
    exclude(trials, trials["identity"] == "", "no identity")
    exclude_by_rt(trials, is_test | is_rating, settings)
    exclude_simulated_beside_people(trials, any(session.kind == "human" for session in roster.people))
    require_trials(trials)
    return trials


def read_model_measures(roster: Roster, trials: pd.DataFrame) -> pd.DataFrame:
    """Each face's two measures for each learned view, averaged over the two changes of view."""
    models = [s for s in roster.of_kind("machine") if s.done and s.parts[0].file.schema.design is FACE_MEASURES]
    if len(models) != 1:
        many = f"there are several models ({listing(model.participant for model in models)}). Give one."
        raise Unsupported(many if models else "it needs the model's table: run `machine-observer --model view-rbf`.")
    measures = pd.DataFrame(models[0].trials().columns)
    hashes = pd.concat([part[["stimulus", "stimulus_sha256"]] for part in (measures, trials)]).drop_duplicates()
    hashes = hashes[(hashes != "").all(axis=1)]
    if clashes := sorted(set(hashes.loc[hashes.duplicated("stimulus"), "stimulus"])):
        raise Unsupported(f"the model's and the people's stimulus hashes differ ({listing(clashes, 3)}).")
    return measures.groupby(["learn_view", "identity"])[list(MODEL_MEASURES)].mean()
