"""From data frames, files or a study to results."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pareidolab.analysis.importers import importing
from pareidolab.analysis.importers.design import design_of_files
from pareidolab.analysis.importers.finding import find_inputs, list_among
from pareidolab.errors import UserError
from pareidolab.sessions.participants import find_list
from pareidolab.sessions.reading.options import ReadingOptions, as_list
from pareidolab.sessions.reading.sources import Inputs
from pareidolab.sessions.roster import read_roster
from pareidolab.settings.reading import default_settings, with_options
from pareidolab.study import SETTINGS_FILE, PathLike, StudyFolder
from pareidolab.work.progress import working

if TYPE_CHECKING:
    from pareidolab.analysis.report.report import Report

Names = str | Sequence[str]
Pairs = Names | Mapping[str, object]


@working("Analysing")
def analyze(
    *data: Any,
    study: PathLike | None = None,
    column: Pairs = (),
    value: Names = (),
    only: Pairs = (),
    rt_unit: str | None = None,
    within: Names = (),
    between: Names = (),
    covariate: Names = (),
    participants: PathLike | None = None,
    response: str | None = None,
    guess_rate: float | None = None,
    exclude: Names = (),
    keep: Names = (),
    pool: Names = (),
    session: str | None = None,
    min_rt: float | None = None,
    max_rt: float | None = None,
    max_response: int | None = None,
    out: PathLike | None = None,
) -> "Report":
    """Analyses the answers of participants and models, and returns a report with tables, figures and text.

    The arguments are the options of the `analyze` command. Nothing is written, unless you give `out` or call the
    report's `save`.

    Args:
        *data: Any number of data frames, observations, files, folders, patterns or studies. By default, the study in
            the current folder is analysed.
        study: The study whose settings and images apply. By default, it is the study that the files are in.
        column: The names of your columns, as in {"response": "key", "participant": "@file"}.
        value: The meanings of your values, as in ["response:yes=j", "response:no=f"].
        only: The rows that are trials, as in {"task": "count"}. A list allows several values.
        rt_unit: "s" or "ms", the unit of the response times in the files.
        within: The columns with conditions that vary within each participant.
        between: The columns, or the settings, that divide the participants into groups.
        covariate: The columns with a number for each participant, such as a questionnaire's score.
        participants: A table with a row for each participant. By default, it is the study's participants.csv.
        response: The kind of response in other programs' files, such as "count", "yes-no", "rating", "click", "pick" or
            "correct".
        guess_rate: The accuracy of guessing in another program's forced choice, such as 0.25 with four alternatives.
        exclude: The IDs of participants to leave out. The report says that they were left out.
        keep: The private columns that are to be in trials.csv nevertheless.
        pool: The settings in which sessions may differ and still be analysed together, or "all".
        session: Which of a participant's repeated sessions to use, such as "first" or "last".
        min_rt: A trial is excluded if its response time is shorter than this, in seconds.
        max_rt: A trial is excluded if its response time is longer than this, in seconds.
        max_response: The highest count that your own task accepted.
        out: A folder to save the report, tables and figures in.

    Example:
        >>> import pandas as pd
        >>> trials = pd.DataFrame({"participant": [1, 1, 2, 2], "pose": ["up", "down"] * 2, "response": [6, 2, 7, 4]})
        >>> analyze(trials, response="rating", within="pose").tables["curve"]["mean"].tolist()
        [3.0, 6.5]
    """
    arguments = dict(locals())
    inputs, opened, is_in_a_study = _find_data(data, study)

    settings = opened.settings if opened else default_settings()
    limits = with_options(settings.analysis, min_rt_s=min_rt, max_rt_s=max_rt, max_response=max_response)
    settings = settings.model_copy(update={"analysis": limits})
    options = ReadingOptions.parse(settings.design, arguments).with_settings(limits, settings.design)
    listed = Path(participants) if participants else list_among(inputs.tables)
    if opened and not listed and (is_in_a_study or limits.groups or limits.covariates):
        listed = find_list(opened.folder)
    is_described = within or response or guess_rate is not None
    design = design_of_files(inputs.tables, options, settings.design, response, guess_rate) if is_described else None
    options = replace(options, participants=listed, design=design)
    roster = read_roster(inputs, options, settings.design, importing)
    if roster.problems:
        # Before the slow imports, so that a bad file is answered at once.
        roster.require_clear()

    from pareidolab.analysis.pipeline import analyse
    from pareidolab.analysis.report.report import Report

    home = opened.folder if opened else Path()
    results = analyse(roster, settings, as_list(pool), home)
    used = limits.model_dump() | asdict(replace(options, design=None))
    used |= {"pool": as_list(pool), "response": response, "guess_rate": guess_rate}
    report = Report(**vars(results), settings=used, roster=roster, home=home)
    if out:
        report.save(Path(out))
    return report


def _find_data(data: Sequence[Any], study: PathLike | None) -> tuple[Inputs, StudyFolder | None, bool]:
    """Returns the tables to read, the study whose settings apply, and whether the files lie in a study's sessions/."""
    items = [item for given in data for item in (given if _is_several(given) else [given])]
    if data and not items:
        raise UserError("There are no data to analyse: the list is empty.")
    named = [Path(item) for item in items or [study or Path()] if isinstance(item, str | os.PathLike)]
    paths = [StudyFolder.open(path).sessions if not items or _has_sessions(path) else path for path in named]
    inputs = find_inputs(paths) if paths else Inputs()
    one_in_each_folder = {source.folder: source.path for source in inputs.tables}
    holding = StudyFolder.holding(list(one_in_each_folder.values())) if paths else None
    opened = StudyFolder.open(Path(study)) if study else holding or StudyFolder.find(Path())
    if in_memory := [item for item in items if not isinstance(item, str | os.PathLike)]:
        from pareidolab.analysis.importers.frames import source_in_memory

        inputs.tables += [source_in_memory(item, number) for number, item in enumerate(in_memory, start=1)]
    return inputs, opened, holding is not None


def _has_sessions(path: Path) -> bool:
    """Says whether this is a study with sessions. If it has none, the lab's files beside study.toml are analysed."""
    return (path / SETTINGS_FILE).is_file() and any(path.glob("sessions/*.csv"))


def _is_several(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | Mapping) and not hasattr(given, "to_csv")
