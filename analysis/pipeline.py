"""From the roster to results, whatever the paradigm."""

from collections.abc import Sequence
from pathlib import Path

from pareidolab.analysis.reading.about_people import require_named_columns
from pareidolab.analysis.reading.pooling import settle_differences
from pareidolab.analysis.reading.trial_table import notes_on_private_columns, other_columns
from pareidolab.analysis.report.online import online_sentences
from pareidolab.analysis.results import Results
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.formats.tables.table import column_key
from pareidolab.loading import load_ours
from pareidolab.paradigms import paradigm_named
from pareidolab.sessions.reading.online_sizes import notes_on_resizing
from pareidolab.sessions.roster import Roster
from pareidolab.settings.base import Settings


def analyse(roster: Roster, settings: Settings, pool: Sequence[str] = (), folder: Path = Path()) -> Results:
    """Checks that the sessions belong together, and returns the results of their paradigm's analysis.

    `pool` names the settings in which the sessions may differ. `folder` is the study's folder.
    """
    if roster.options.covariates and type(roster.schema.design) is not Design:
        raise UserError(
            "Covariates do not apply to a recognition study. Remove --covariate, or the setting covariates."
        )
    require_named_columns(roster, settings.analysis)
    between = roster.options.between
    cautions = settle_differences(roster, between, pool)
    others, private = other_columns(roster)
    in_results = set(map(column_key, [*others, *roster.schema.names]))
    if lacking := [name for name in roster.options.keep if column_key(name) not in in_results]:
        raise UserError(f"--keep {lacking[0]}: no file has values in a column of that name.")
    results: Results = load_ours(paradigm_named(roster.schema.design.paradigm).analysis)(
        roster, settings, between, folder
    )
    sample = roster.people
    if "trials" in results.tables:
        trials = results.tables["trials"]
        analysed = set(trials.loc[trials["excluded"] == "", "participant"].unique())
        sample = [person for person in sample if person.participant in analysed]
        results.tables["trials"] = trials.assign(**{name: others[name] for name in others if name not in trials})
    results.cautions = cautions
    results.notes = [
        *roster.notes,
        *notes_on_private_columns(roster, private),
        *results.notes,
        *notes_on_resizing(sample),
    ]
    if online := online_sentences(sample):
        results.method.insert(1, online)
    if cautions:
        results.method.insert(1, " ".join(cautions))
    return results
