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
from pareidolab.sessions.reading.options import ReadingOptions
from pareidolab.sessions.reading.sources import Inputs
from pareidolab.sessions.roster import read_roster
from pareidolab.settings.reading import default_settings, with_options
from pareidolab.study import SETTINGS_FILE, PathLike, StudyFolder

if TYPE_CHECKING:
    from pareidolab.analysis.report.report import Report

Names = str | Sequence[str]
Pairs = Names | Mapping[str, object]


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
    exclude: Names = (),
    keep: Names = (),
    pool: Names = (),
    session: str | None = None,
    min_rt: float | None = None,
    max_rt: float | None = None,
    max_response: int | None = None,
    out: PathLike | None = None,
) -> "Report":
    """Analyse data frames, observations, files, folders or a Study, with the options of the `analyze` command.

    With no data it takes the study in this folder. Only `out`, or the report's `save`, writes files.
    """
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

    settings = opened.settings if opened else default_settings()
    limits = with_options(settings.analysis, min_rt_s=min_rt, max_rt_s=max_rt, max_response=max_response)
    settings = settings.model_copy(update={"analysis": limits})
    options = ReadingOptions.parse(
        _typed(column),
        _typed(value),
        _typed(only),
        _typed(between),
        rt_unit,
        session,
        settings.design,
        _typed(within),
        _typed(covariate),
        _typed(exclude),
        _typed(keep),
    )
    options = options.with_settings(limits, settings.design)
    listed = Path(participants) if participants else list_among(inputs.tables)
    if opened and not listed and (holding or limits.groups or limits.covariates):
        listed = find_list(opened.folder)
    design = design_of_files(inputs.tables, options, settings.design, response) if within or response else None
    options = replace(options, participants=listed, design=design)
    roster = read_roster(inputs, options, settings.design, importing)
    if roster.problems:
        # Before the slow imports, so that a bad file is answered at once.
        roster.require_clear()

    from pareidolab.analysis.pipeline import analyse
    from pareidolab.analysis.report.report import Report

    results = analyse(roster, settings, _typed(pool))
    used = limits.model_dump() | asdict(replace(options, design=None)) | {"pool": _typed(pool), "response": response}
    report = Report(**vars(results), settings=used, roster=roster, home=opened.folder if opened else Path())
    if out:
        report.save(Path(out))
    return report


def _has_sessions(path: Path) -> bool:
    """In a study without sessions, the lab's own files beside study.toml are what is meant."""
    return (path / SETTINGS_FILE).is_file() and any(path.glob("sessions/*.csv"))


def _is_several(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | Mapping) and not hasattr(given, "to_csv")


def _typed(option: Pairs) -> list[str]:
    """As it would be typed on the command line."""
    if isinstance(option, Mapping):
        return [f"{name}={value}" for name, value in option.items()]
    return [option] if isinstance(option, str) else list(map(str, option))
