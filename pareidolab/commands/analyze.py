"""The `analyze` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pareidolab.commands.common import HERE, SessionOption, launch, new_app

app = new_app()
Repeatable = list[str] | None


@app.command(no_args_is_help=False)
def analyze(
    files: Annotated[Repeatable, Argument(help="Files, folders or patterns. Default: sessions/.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: the study's results/, or ./results.")] = None,
    study: Annotated[Path | None, Option(metavar="DIR", help="Default: the study that the files are in.")] = None,
    column: Annotated[Repeatable, Option(metavar="OURS=YOURS", help="As in filter_width=width.")] = None,
    value: Annotated[Repeatable, Option(metavar="COLUMN:OURS=YOURS", help="As in response:old=f.")] = None,
    only: Annotated[Repeatable, Option(metavar="COLUMN=VALUE", help="The rows that are trials.")] = None,
    rt_unit: Annotated[str | None, Option(metavar="s|ms", help="Of the files' response times.")] = None,
    between: Annotated[Repeatable, Option(metavar="NAME", help="A between-subject column or setting.")] = None,
    pool: Annotated[Repeatable, Option(metavar="SETTING|all", help="Pool sessions that differ in this.")] = None,
    session: SessionOption = None,
    min_rt: Annotated[float | None, Option(metavar="SECONDS", help="Default: the study's, or 0.1.")] = None,
    max_rt: Annotated[float | None, Option(metavar="SECONDS", help="Default: the study's, or 120.")] = None,
    max_response: Annotated[int | None, Option(help="The highest count that your own task accepted (9).")] = None,
) -> None:
    """Analyse sessions of people and machines: tables, figures and one report."""
    from pareidolab.roster.judge import read_roster
    from pareidolab.roster.reading.layouts import LAYOUTS
    from pareidolab.roster.reading.options import ReadingOptions
    from pareidolab.roster.reading.sources import find_inputs
    from pareidolab.settings.counting import CountingSettings
    from pareidolab.settings.reading import with_options
    from pareidolab.study import Study

    options = ReadingOptions.parse(column or [], value or [], only or [], between or [], rt_unit, session)
    inputs = find_inputs(files or [Study.open(study or HERE).sessions])
    paths = [source.path for source in inputs.tables]
    opened = Study.open(study) if study else Study.holding(paths) or Study.find(HERE)
    settings = opened.settings if opened else CountingSettings()
    limits = with_options(settings.analysis, min_rt_s=min_rt, max_rt_s=max_rt, max_response=max_response)
    roster = read_roster(inputs, options, LAYOUTS[settings.paradigm])
    if roster.problems:
        # Before the slow imports, so that a bad file is answered at once.
        roster.require_clear()

    from pareidolab.analysis.pipeline import analyse
    from pareidolab.analysis.report.folder import default_folder, origin_of
    from pareidolab.analysis.report.writing import write_results

    results = analyse(roster, settings.model_copy(update={"analysis": limits}), options.between, pool or [])
    home = opened.folder if opened else HERE
    report = write_results(results, roster, out or default_folder(roster, home), origin_of(roster, home))
    print(*results.cautions, *results.answer, sep="\n")
    for row in results.tables["exclusions"].itertuples() if "exclusions" in results.tables else ():
        print(f"Excluded, {row.reason}: {row.trials:,} of {len(results.tables['trials']):,} trials.")
    for note in results.notes:
        print(note)
    for analysis, reason in results.left_out:
        print(f"Left out. {analysis}: {reason}")
    print(f"Report: {report.resolve()}")


def main() -> None:
    launch(app)
