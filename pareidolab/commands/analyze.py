"""The `analyze` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import pareidolab
from pareidolab.commands.common import SessionOption, collect_garbage_rarely, examples, launch, new_app

app = new_app()
Repeatable = list[str] | None


@app.command(
    no_args_is_help=False,
    epilog=examples(
        "analyze",
        "analyze --between group --exclude P07",
        "analyze ratings.csv --response rating --within category --column participant=subject",
    ),
)
def analyze(
    context: Context,
    files: Annotated[
        Repeatable, Argument(help="The files, folders or patterns to analyse. The default is the study's sessions/.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder for the results. The default is results/ in the study, or else in the current folder.",
        ),
    ] = None,
    study: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The study whose settings and images apply. The default is the study that the files are in.",
        ),
    ] = None,
    column: Annotated[
        Repeatable,
        Option(
            metavar="OURS=YOURS",
            help="Says which of your columns has the role OURS, as in response=key. participant=@file takes the ID "
            "from each file's name, and participant=@folder takes it from the file's folder.",
        ),
    ] = None,
    value: Annotated[
        Repeatable,
        Option(
            metavar="COLUMN:OURS=YOURS",
            help="Says what a value in your files means, as in response:yes=j. With response:=99, the value 99 means a "
            "missing answer.",
        ),
    ] = None,
    only: Annotated[
        Repeatable, Option(metavar="COLUMN=VALUE", help="Uses only the rows that have this value, as in task=count.")
    ] = None,
    rt_unit: Annotated[str | None, Option(metavar="s|ms", help="The unit of the response times in your files.")] = None,
    response: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="The kind of answer in another program's files: count, yes-no, rating, click, pick or correct. The "
            "default is count.",
        ),
    ] = None,
    guess_rate: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help="The proportion correct that guessing gives in another program's forced choice. The default is 0.5.",
        ),
    ] = None,
    within: Annotated[
        Repeatable, Option(metavar="COLUMN", help="A column with a condition that varies within each participant.")
    ] = None,
    covariate: Annotated[
        Repeatable,
        Option(metavar="COLUMN", help="A column with one number for each participant, which is tested as a slope."),
    ] = None,
    participants: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A table with a row for each participant. The default is the study's participants.csv."
        ),
    ] = None,
    exclude: Annotated[
        Repeatable, Option(metavar="ID", help="Leaves this participant out. The report says that they were left out.")
    ] = None,
    keep: Annotated[Repeatable, Option(metavar="COLUMN", help="Puts this private column into trials.csv.")] = None,
    between: Annotated[
        Repeatable, Option(metavar="NAME", help="A column or a setting that divides the participants into groups.")
    ] = None,
    pool: Annotated[
        Repeatable,
        Option(metavar="SETTING|all", help="Analyses sessions together although they differ in this setting."),
    ] = None,
    session: SessionOption = None,
    min_rt: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Excludes trials with a shorter response time. The default is the study's min_rt_s, or 0.1.",
        ),
    ] = None,
    max_rt: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Excludes trials with a longer response time. The default is the study's max_rt_s, or 120.",
        ),
    ] = None,
    max_response: Annotated[
        int | None,
        Option(metavar="N", help="The highest count that the other program's task accepted. The default is 9."),
    ] = None,
) -> None:
    """Analyse the answers of participants and models, and write tables, figures and a report.

    It reads pareidolab's sessions, and also the files of other programs. To give several values to an option such as
    --column or --within, repeat the option.
    """
    # Each option has the name of the same argument of `pareidolab.analyze`.
    given = {name: typed for name, typed in context.params.items() if name not in ("files", "out")}
    report = pareidolab.analyze(*files or [], **given)
    path = report.save(out)
    print(*report.summary(), f"Report: {path.resolve()}", sep="\n")


def main() -> None:
    collect_garbage_rarely()
    launch(app)
