"""From the roster to results, whatever the paradigm."""

from collections.abc import Sequence

from pareidolab.analysis.crossed import analyse_counting
from pareidolab.analysis.papers.otoole.study import analyse_recognition
from pareidolab.analysis.reading.pooling import settle_differences
from pareidolab.analysis.results import Results
from pareidolab.roster.judge import Roster
from pareidolab.settings.counting import CountingSettings
from pareidolab.settings.reading import Settings


def analyse(roster: Roster, settings: Settings, between: Sequence[str] = (), pool: Sequence[str] = ()) -> Results:
    """`between` names between-subject columns or settings, and `pool` the settings whose differences to overlook."""
    cautions = settle_differences(roster, between, pool)
    if roster.layout.paradigm == "recognition":
        results = analyse_recognition(roster, settings.analysis, between)
    else:
        counting = settings if settings.paradigm == "counting" else CountingSettings(analysis=settings.analysis)
        results = analyse_counting(roster, counting, between)
    results.cautions = cautions
    results.notes = [*roster.notes, *results.notes]
    if cautions:
        results.method.insert(1, " ".join(cautions))
    return results
