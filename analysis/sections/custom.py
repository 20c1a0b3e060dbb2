"""Loads and runs the sections that a lab names under [analysis] in its study.toml."""

from pathlib import Path

from pareidolab.analysis.results import Results, SectionResult, Unsupported
from pareidolab.analysis.sections.base import Analysis, ReportSection
from pareidolab.errors import UserError
from pareidolab.loading import is_reference, load_theirs

SETTING = "study.toml, [analysis]: sections"


def load_section(reference: str, folder: Path) -> ReportSection[SectionResult]:
    """Returns the section that is named as FILE.py:NAME or MODULE:NAME. `folder` is the study's folder."""
    if not is_reference(reference):
        raise UserError(f"{SETTING} names '{reference}'. Give the file and the function, as in my_file.py:my_section.")
    section = load_theirs(reference, folder)
    if not isinstance(section, ReportSection):
        raise UserError(f"{SETTING} names {reference}, which is no section. Put @report_section() above it.")
    return section


def run_section(
    reference: str, section: ReportSection[SectionResult], analysis: Analysis, earlier: Results
) -> SectionResult:
    """Returns the result of a lab's section, which must not reuse the name of an `earlier` table or figure."""
    try:
        result = analysis.result_of(section)
    except Unsupported as reason:
        return SectionResult(left_out=[(section.run.__name__, str(reason))])
    if not isinstance(result, SectionResult):
        raise UserError(f"{reference} must return a SectionResult, but it returned {type(result).__name__}.")
    for name in ("answer", "opening", "findings", "method", "notes"):
        if isinstance(getattr(result, name), str):
            raise UserError(f"{reference}: {name} is a list of sentences. Put square brackets around the text.")
    tables = result.tables.keys() & earlier.tables.keys()
    figures = {plot.name for plot in result.plots} & {plot.name for plot in earlier.plots}
    if taken := tables | figures:
        raise UserError(f"{reference}: the report already has a table or figure '{min(taken)}'. Choose another name.")
    return result
