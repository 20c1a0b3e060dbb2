"""A recognition study's trials, and the model's measures of the same faces."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from pareidolab.analysis.copies import exclude_copies, fill_per_person
from pareidolab.analysis.exclusion import exclude_by_rt, exclude_simulated_beside_people, require_trials
from pareidolab.analysis.reading import Layout, exclude, read_trials, require_values
from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.sources import Source
from pareidolab.console import listing
from pareidolab.sessions import FACE_MEASURE_COLUMNS, VIEWS
from pareidolab.settings.common import AnalysisSettings
from pareidolab.tables import column_key

LAYOUT = Layout(
    condition="view",
    text=("phase", "identity", "view", "status"),
    numbers=("exposure_s", "interruptions"),
    per_person=("learn_view", "gender"),
    required=("learn_view", "identity", "view", "status"),
    read_response=lambda table, cells: [cell.removesuffix(".0") for cell in cells],
)
ANSWERS = {"test": ("old", "new"), "rating": ("1", "2", "3")}
MODEL_MEASURES = list(FACE_MEASURE_COLUMNS[-2:])


def holds_model_measures(source: Source) -> bool:
    if source.sidecar:
        return source.sidecar.observer_kind == "machine"
    return MODEL_MEASURES[0] in source.table(FACE_MEASURE_COLUMNS).header


def read_recognition_trials(
    sources: Sequence[Source], settings: AnalysisSettings, mapping: Mapping[str, str], between: Sequence[str]
) -> pd.DataFrame:
    """A file with no `phase` column holds test trials."""
    layout = replace(LAYOUT, per_person=tuple(dict.fromkeys([*LAYOUT.per_person, *between])))
    trials = read_trials(sources, layout, mapping)
    require_values(trials, between)
    for name in ("phase", "view", "status", "learn_view"):
        trials[name] = trials[name].map(column_key)
    trials["phase"] = trials["phase"].replace("", "test")
    exclude_copies(trials, layout.condition)
    fill_per_person(trials, layout.per_person)
    answered = trials["phase"] != "learn"
    possible = pd.Series([r in ANSWERS.get(p, ()) for p, r in zip(trials["phase"], trials["response"], strict=True)])
    exclude(trials, answered & (trials["keys"] == 0), "no key")
    exclude(trials, answered & ~possible, "impossible response")
    exclude(trials, ~trials["view"].isin(VIEWS) | ~trials["learn_view"].isin(VIEWS), f"view is not {listing(VIEWS)}")
    exclude(trials, (trials["phase"] == "test") & ~trials["status"].isin(ANSWERS["test"]), "status is not old or new")
    exclude(trials, trials["identity"] == "", "no identity")
    exclude_by_rt(trials, answered, settings)
    exclude_simulated_beside_people(trials)
    require_trials(trials)
    return trials.drop(columns="keys")


def read_model_measures(sources: Sequence[Source], trials: pd.DataFrame) -> pd.DataFrame:
    """Each face's two measures for each learned view, averaged over the two changes of view."""
    if len(sources) != 1:
        many = f"there are several tables of model measures ({listing(s.name for s in sources)}). Give one."
        raise Unsupported(many if sources else "it needs the model's table: run `machine-observer --model view-rbf`.")
    table = sources[0].table(FACE_MEASURE_COLUMNS)
    table.require("identity", "learn_view", *MODEL_MEASURES)
    texts = {name: table.text(name) for name in ("identity", "learn_view", "stimulus", "stimulus_sha256")}
    measures = pd.DataFrame(texts | {name: table.required_numbers(name) for name in MODEL_MEASURES})
    hashes = pd.concat([part[["stimulus", "stimulus_sha256"]] for part in (measures, trials)]).drop_duplicates()
    hashes = hashes[(hashes != "").all(axis=1)]
    if clashes := sorted(set(hashes.loc[hashes.duplicated("stimulus"), "stimulus"])):
        raise Unsupported(f"the model's and the people's stimulus hashes differ ({listing(clashes, 3)}).")
    return measures.groupby(["learn_view", "identity"])[MODEL_MEASURES].mean()
