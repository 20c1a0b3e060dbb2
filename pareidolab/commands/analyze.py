"""The `analyze` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pareidolab.commands.common import HERE, launch, new_app

app = new_app()


@app.command(no_args_is_help=False)
def analyze(
    files: Annotated[list[str] | None, Argument(help="Files, folders or patterns. Default: sessions/.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: the study's results/, or ./results.")] = None,
    study: Annotated[Path | None, Option(metavar="DIR", help="Default: the study that the files are in.")] = None,
    column: Annotated[list[str] | None, Option(metavar="OURS=YOURS", help="As in filter_width=width.")] = None,
    between: Annotated[list[str] | None, Option(metavar="COLUMN", help="A between-subject column. Repeatable.")] = None,
    min_rt: Annotated[float | None, Option(metavar="SECONDS", help="Default: the study's, or 0.1.")] = None,
    max_rt: Annotated[float | None, Option(metavar="SECONDS", help="Default: the study's, or 120.")] = None,
    max_response: Annotated[int | None, Option(help="The highest count that people could give (9).")] = None,
) -> None:
    """Analyse sessions of people and machines: tables, figures and one report."""
    from pareidolab.analysis.sources import find_files, open_sources
    from pareidolab.settings.counting import CountingSettings
    from pareidolab.settings.reading import with_options
    from pareidolab.study import Study

    paths = find_files(files or [str(Study.open(study or HERE).sessions)])
    opened = Study.open(study) if study else Study.holding(paths) or Study.find(HERE)
    settings = opened.settings if opened else CountingSettings()
    limits = with_options(settings.analysis, min_rt_s=min_rt, max_rt_s=max_rt, max_response=max_response)
    sources = open_sources(paths)

    from pareidolab.analysis.pipeline import analyse
    from pareidolab.analysis.report import write_results

    results = analyse(sources, settings.model_copy(update={"analysis": limits}), column or [], between or [])
    report = write_results(results, sources, out or (opened.results if opened else Path("results")))
    print(*results.answer, sep="\n")
    for row in results.tables["exclusions"].itertuples() if "exclusions" in results.tables else ():
        print(f"Excluded, {row.reason}: {row.trials:,} of {len(results.tables['trials']):,} trials.")
    for note in results.notes:
        print(note)
    for analysis, reason in results.left_out:
        print(f"Left out. {analysis}: {reason}")
    print(f"Report: {report.resolve()}")


def main() -> None:
    launch(app)
