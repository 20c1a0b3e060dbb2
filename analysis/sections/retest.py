"""How well a participant's score in one session agrees with their score in another."""

from functools import partial

import pandas as pd

from pareidolab.analysis.figures import comparison
from pareidolab.analysis.report.wording import bounded
from pareidolab.analysis.results import Plot, SectionResult
from pareidolab.analysis.sections.base import Analysis, report_section
from pareidolab.analysis.sections.effects.sample import Sample
from pareidolab.analysis.stats.agreement import retest


@report_section()
def retest_reliability(analysis: Analysis) -> SectionResult:
    """Gives the intraclass correlation of each measure, if the participants had several sessions."""
    data, result = analysis.data, SectionResult()
    sessions = sorted(set(data.tested["session"])) if "session" in data.cell_columns else []
    if len(sessions) < 2:
        return result
    samples = {session: Sample.of(data, data.tested[data.tested["session"] == session]) for session in sessions}
    measures = {"level": f"mean {data.design.response.words.noun}"}
    if data.has_peak:
        measures["centroid"] = "centroid"
    if data.signal:
        measures |= {"d_prime": "d′", "criterion": "criterion"}
    sentences, tables = [], {}
    for measure, words in measures.items():
        with result.attempt(f"Test-retest reliability of the {words}"):
            scores = {
                name: pd.Series(sample.individual_scores(measure), sample.matrix.names)
                for name, sample in samples.items()
            }
            table = pd.DataFrame(scores).sort_values(sessions)
            icc = retest(table)
            tables[words] = table
            result.append(
                "reliability", pd.DataFrame([{"of": f"people's {words}", "statistic": "retest ICC(A,1)"} | icc])
            )
            sentences.append(
                f"The test-retest reliability of a person's {words} was ICC(A,1) = {bounded(icc['estimate'])}, "
                f"95% CI [{bounded(icc['ci_low'])}, {bounded(icc['ci_high'])}]."
            )
    result.answer += sentences
    result.find(*sentences)
    if tables:
        caption = f"Each person in session {sessions[0]} and in session {sessions[1]}. The line is equality."
        result.plots.append(Plot("retest", caption, partial(comparison.retest, tables)))
    return result
