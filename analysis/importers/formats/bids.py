"""BIDS behavioural data sets. Our own export states its design, so it is read like our own sessions."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pareidolab.analysis.importers.columns import ImportedColumns
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.files import read_text
from pareidolab.formats import bids
from pareidolab.formats.columns import ONLINE
from pareidolab.formats.tables.reading import read_table
from pareidolab.formats.tables.table import Table, column_key
from pareidolab.sessions.reading.outline import facts_of
from pareidolab.sessions.reading.sources import Source
from pareidolab.settings.family import DEFAULT_FAMILY, FAMILIES
from pareidolab.settings.reading import settings_of
from pareidolab.study import SETTINGS_FILE

KNOWN_COLUMNS = ("onset", "duration", "trial_type", "stim_file")
DESCRIPTION = "dataset_description.json"
FILE_NAME = re.compile(r"(sub-[^\W_]+)(_\w+-[^\W_]+)*_(beh|events)\.tsv")


def wrote(table: Table) -> bool:
    return bool(FILE_NAME.fullmatch(table.path.name))


def interpret(columns: ImportedColumns, condition: str) -> None:
    """Takes the participant, session, task and run from the file's name."""
    table = columns.table
    entities = dict(re.findall(r"([a-z]+)-([^\W_]+)", table.path.stem))
    stated = {"participant": f"sub-{entities['sub']}", "session": entities.get("ses"), "block": entities.get("run")}
    for name, value in stated.items():
        if value and name not in columns:
            columns.derived[name] = [value] * table.length
    if "task" in entities:
        columns.name_questions([entities["task"]] * table.length)


def root_of(path: Path) -> Path | None:
    """Returns the folder of the data set that this file or folder belongs to, if there is one."""
    return next((folder for folder in [path, *path.parents][:4] if (folder / DESCRIPTION).is_file()), None)


def tables_in(folder: Path) -> list[Path]:
    """Returns the behavioural tables of a data set, or of one of its participants' folders."""
    pattern = "sub-*/**/*.tsv" if (folder / DESCRIPTION).is_file() else "**/*.tsv"
    return sorted(path for path in folder.glob(pattern) if FILE_NAME.fullmatch(path.name))


@dataclass(frozen=True, eq=False)
class ExportedSource(Source):
    """One participant's table in our own export. `observer` is their row of participants.tsv, under our names."""

    observer: Mapping[str, str] = field(default_factory=dict)

    def table(self, known_columns: Collection[str]) -> Table:
        table = read_table(self.path, {*known_columns, *bids.RENAMED.values()})
        design = self.sidecar.design if self.sidecar else None
        ours = bids.our_names([column.name for column in design.columns if not column.per_person] if design else [])
        header = [ours.get(name, name) for name in table.header]
        columns = [list(map(bids.from_cell, table.cells_at(position))) for position in range(len(header))]
        kept = {name: cells for name, cells in zip(header, columns, strict=True) if name != bids.STIM_FILE}
        shared = {name: [value] * table.length for name, value in self.observer.items()}
        # An export leaves out a column that is empty for everyone.
        empty = {column_key(column.name): [""] * table.length for column in (design.columns if design else ())}
        whole = empty | shared | kept
        return Table(self.path, list(whole), list(whole.values()), table.lines)


def as_our_sessions(root: Path, sources: Sequence[Source]) -> list[Source]:
    """Returns the sources with what our export says about them. Another program's data set is returned as it is."""
    generators = _read_json(root / DESCRIPTION).get("GeneratedBy")
    if not isinstance(generators, list) or not any("pareidolab" in str(generator) for generator in generators):
        return list(sources)
    task = next((_read_json(path) for path in root.glob("task-*_beh.json")), {})
    task[bids.DESIGN] = task.get(bids.DESIGN) or _design_in(root / "code" / SETTINGS_FILE)
    listed = read_table(root / "participants.tsv", ["participant_id", "original_id", "observer_kind"])
    listed.require("participant_id", "original_id")
    rows = {subject: row for row, subject in enumerate(listed.text("participant_id"))}
    exported: list[Source] = []
    for source in sources:
        subject = source.path.name.partition("_")[0]
        if subject not in rows:
            raise UserError(f"{listed.path} has no row for {subject}. Restore it, or remove {source.path}.")
        person = {name: bids.from_cell(listed.text(name)[rows[subject]]) for name in listed.header if name}
        exported.append(_exported(source, person, task))
    return exported


def _design_in(settings: Path) -> dict[str, Any] | None:
    """Returns the design of the study that an export came from, if it can be found.

    An export of release 0.2.0 has its design only in study.toml. Code that this file names is never imported.
    """
    with suppress(UserError, OSError, TOMLKitError):
        values = tomlkit.parse(read_text(settings)).unwrap()
        if values.get("stimuli", {}).get("kind", DEFAULT_FAMILY) in FAMILIES:
            design = settings_of(values).design
            return design.model_dump(mode="json") if type(design) is Design else None
    return None


def _exported(source: Source, person: Mapping[str, str], task: Mapping[str, Any]) -> ExportedSource:
    details_path = source.path.with_suffix(".json")
    details = _read_json(details_path) if details_path.is_file() else {}
    record = {
        "paradigm": task.get("TaskName", ""),
        "participant": person["original_id"],
        "observer_kind": person.get("observer_kind") or "human",
        "status": "complete",
        "design": task.get(bids.DESIGN),
        "settings": details.get("Settings", {}),
        "apparatus": details.get("Apparatus"),
        "versions": details.get("SoftwareVersionsUsed", {}),
    }
    facts = facts_of(record, source.path)
    names = [column.name for column in facts.design.columns if column.per_person] if facts.design else []
    ours = bids.our_names(names) | {"original_id": "participant"}
    observer = {ours.get(name, name): value for name, value in person.items() if name not in bids.ABOUT_THE_SESSION}
    if person.get("venue") == ONLINE:
        observer[ONLINE] = "true"
    facts.observer = {name: observer[column_key(name)] for name in names if column_key(name) in observer}
    return ExportedSource(source.name, source.path, source.folder, facts, observer=observer)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError):
        raise UserError(f"{path} is not a whole JSON file. Restore it from a backup.") from None
