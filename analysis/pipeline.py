"""From the roster to results, whatever the paradigm."""

from collections.abc import Sequence

from pareidolab.analysis.reading.pooling import settle_differences
from pareidolab.analysis.reading.trial_table import with_other_columns
from pareidolab.analysis.report.online import online_sentences
from pareidolab.analysis.results import Results
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.loading import load_ours
from pareidolab.paradigms import paradigm_named
from pareidolab.sessions.roster import Roster
from pareidolab.settings.base import Settings


def analyse(roster: Roster, settings: Settings, between: Sequence[str] = (), pool: Sequence[str] = ()) -> Results:
    """`between` names between-subject columns or settings, and `pool` the settings whose differences to overlook."""
    if roster.options.covariates and type(roster.schema.design) is not Design:
        raise UserError("--covariate does not apply to a recognition study.")
    cautions = settle_differences(roster, between, pool)
    results: Results = load_ours(paradigm_named(roster.schema.design.paradigm).analysis)(roster, settings, between)
    if "trials" in results.tables:
        results.tables["trials"] = with_other_columns(results.tables["trials"], roster)
    results.cautions = cautions
    results.notes = [*roster.notes, *results.notes]
    if online := online_sentences(roster.people):
        results.method.insert(1, online)
    if cautions:
        results.method.insert(1, " ".join(cautions))
    return results
