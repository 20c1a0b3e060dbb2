"""Exports a study as a BIDS behavioural data set."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import tomlkit

from pareidolab._version import __version__
from pareidolab.console import listing
from pareidolab.design import Design
from pareidolab.errors import UserError
from pareidolab.experiment.export.descriptions import IMAGE_FILE, described, trial_columns
from pareidolab.experiment.export.images import copy_images, shown_images
from pareidolab.experiment.export.participants import ExportedColumn, not_exported, participant_columns
from pareidolab.experiment.export.private_answers import Private
from pareidolab.files import read_text
from pareidolab.folders import require_empty, staged_folder
from pareidolab.formats.bids import DESIGN, as_cell, exported_name
from pareidolab.formats.columns import ONLINE, PICTURE
from pareidolab.formats.manifest import Stimulus
from pareidolab.formats.privacy import public_settings, without_folders
from pareidolab.formats.tables.writing import format_column
from pareidolab.sessions.differences import Difference, differences_among
from pareidolab.sessions.reading.table import is_filled, text_column
from pareidolab.sessions.roster import Roster
from pareidolab.sessions.session import Session
from pareidolab.study import SETTINGS_FILE, StudyFolder
from pareidolab.work.progress import progress

BIDS_VERSION = "1.10.0"
# These sections of study.toml say nothing about how a session ran.
NOT_ABOUT_A_SESSION = ("format_version", "machine", "analysis", "figures", "export")
README = """{name}

Behavioural data of {people} {kind} in the {task} task, exported by pareidolab {version}.

Every recorded trial with an image is here, and none has been excluded. task-{task}_beh.json describes the
columns, and participants.json the participants. stimuli/ holds the images that were shown, and
code/study.toml the study's settings. Each participant's JSON file has their own settings and apparatus.
"""


def export_bids(study: StudyFolder, roster: Roster, folder: Path) -> list[str]:
    """Writes the roster's participants, and returns what the user should know about that."""
    require_empty(folder, "Delete it, or name a new folder with --out.")
    roster.require_clear()
    people = roster.people
    if not people:
        raise UserError(
            " ".join([f"There are no participants' sessions in {study.sessions} to export.", *roster.notes])
        )
    differences = differences_among(people, roster.schema.design)
    with staged_folder(folder) as staged:
        _write_dataset(study, roster, differences, staged)
    remarks = [*roster.choices, *roster.notes, *not_exported(roster, study.settings.export)]
    remarks += Private.of(roster.schema.design, study.settings.export).remarks()
    if others := [name for name in roster.other_columns if name != ONLINE]:
        remarks.append(f"These columns are not exported, because the design does not have them: {listing(others)}.")
    exported, left_out = set(people), defaultdict[str, list[str]](list)
    for session in roster.sessions:
        if session not in exported:
            left_out[_kind_that_is_left_out(session)].append(session.participant)
    remarks += [f"The export leaves out {kind}: {listing(names)}." for kind, names in left_out.items()]
    return remarks + [
        f"The participants' settings differed, as participants.tsv records: {each}." for each in differences
    ]


def _kind_that_is_left_out(session: Session) -> str:
    if session.pilot:
        return "pilots"
    if not session.done:
        return "sessions without trials"
    return "models" if session.kind == "machine" else f"{session.kind} participants"


def subject_labels(participants: Sequence[str]) -> list[str]:
    """Returns a BIDS label for each ID. BIDS allows only ASCII letters and digits, so duplicates get x2, x3, ..."""
    labels: dict[str, str] = {}
    for participant in participants:
        label = base = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", participant)) or "p"
        copy = 1
        while label.lower() in labels:
            copy += 1
            label = f"{base}x{copy}"
        labels[label.lower()] = f"sub-{label}"
    return list(labels.values())


def _write_dataset(study: StudyFolder, roster: Roster, differences: Sequence[Difference], root: Path) -> None:
    people, design, task = roster.people, roster.schema.design, study.settings.paradigm
    subjects = subject_labels([session.participant for session in people])
    about = participant_columns(roster, study.settings.export, differences)
    shown = shown_images(study, people, design)
    copy_images(study, shown.values(), root)
    stems = [root / subject / "beh" / f"{subject}_task-{task}_beh" for subject in subjects]
    of_trials = _write_trials(people, stems, design, shown, Private.of(design, study.settings.export))
    _write_session_details(people, stems)
    _write_tsv(
        root / "participants.tsv",
        {"participant_id": subjects} | {column.name: list(map(as_cell, column.cells)) for column in about},
    )
    _write_json(root / "participants.json", described((column.name, column.column) for column in about))
    _write_json(root / f"task-{task}_beh.json", {"TaskName": task} | of_trials | _design_record(design, about))
    # Comments are left behind, since they may hold anything, such as an earlier completion code.
    settings = public_settings(tomlkit.parse(read_text(study.folder / SETTINGS_FILE)).unwrap())
    _write_text(root / "code" / SETTINGS_FILE, tomlkit.dumps(settings))

    is_simulated = people[0].kind == "simulated"
    name = study.folder.resolve().name + (" (SIMULATED data)" if is_simulated else "")
    generated = [{"Name": "pareidolab", "Version": __version__}]
    description = {"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw", "GeneratedBy": generated}
    _write_json(root / "dataset_description.json", description)
    kind = "SIMULATED participants" if is_simulated else "participants"
    readme = README.format(name=name, people=len(people), kind=kind, task=task, version=__version__)
    _write_text(
        root / "README", readme + "".join(f"\nThe participants' settings differed: {d}.\n" for d in differences)
    )


def _write_trials(
    people: Sequence[Session], stems: Sequence[Path], design: Design, shown: Mapping[str, Stimulus], private: Private
) -> dict[str, dict[str, object]]:
    """Writes each participant's table, and returns the descriptions of its columns. Empty columns are left out."""
    parts = [part for session in people for part in session.parts]
    # The manifest says these of each image. The other columns are in the sessions.
    of_images = {IMAGE_FILE.name: {name: image.file for name, image in shown.items()}} if shown else {}
    if any(image.picture for image in shown.values()):
        of_images[PICTURE.name] = {name: image.picture or name for name, image in shown.items()}
    columns = {
        column.name if column is IMAGE_FILE else exported_name(column.name): column
        for column in trial_columns(design)
        if column.name in of_images or any(is_filled(part[column.name]).any() for part in parts)
        if column.name not in private.columns
    }
    # Participants share most of their values, such as the names of images.
    cached_cell = cache(as_cell)
    for session, stem in progress(zip(people, stems, strict=True), "Writing the sessions", len(people)):
        trials = private.public_rows(session.trials())
        shown_names = trials["stimulus"].tolist()
        values = {
            name: text_column(shown_names, defaultdict(str, of_images[column.name]).__getitem__)
            if column is IMAGE_FILE or (column is PICTURE and PICTURE.name in of_images)
            else trials[column.name]
            for name, column in columns.items()
        }
        _write_tsv(
            stem.with_suffix(".tsv"), {name: format_column(cells, cached_cell) for name, cells in values.items()}
        )
    return described(columns.items())


def _write_session_details(people: Sequence[Session], stems: Sequence[Path]) -> None:
    """Writes each participant's JSON file. Dates and times are left out, because they can identify a person."""
    texts: dict[str, str] = {}
    for session, stem in zip(people, stems, strict=True):
        if (sidecar := session.sidecar) is None:
            continue
        apparatus = sidecar.apparatus.record() if sidecar.apparatus else {}
        # Equal settings are one object, so most participants' files are alike.
        key = repr((id(sidecar.settings), session.venue, apparatus, sidecar.versions))
        if key not in texts:
            left_out = (*NOT_ABOUT_A_SESSION, *([] if session.is_online else [ONLINE]))
            settings = public_settings(
                {name: value for name, value in sidecar.settings.items() if name not in left_out}
            )
            details = {"Instructions": settings.get("text", {}).get("instructions", ""), "Settings": settings}
            texts[key] = _as_json(details | {"Apparatus": apparatus, "SoftwareVersionsUsed": sidecar.versions})
        _write_text(stem.with_suffix(".json"), texts[key])


def _design_record(design: Design, about: Sequence[ExportedColumn]) -> dict[str, object]:
    """Returns the design without its private fields, so that `analyze` can read the export without guessing."""
    if type(design) is not Design:
        return {}
    exported = {column.column.name for column in about}
    asked = tuple(field for field in design.asked if field.name in exported)
    return {DESIGN: without_folders(design.model_copy(update={"asked": asked}).model_dump(mode="json"))}


def _write_tsv(path: Path, columns: Mapping[str, Sequence[str]]) -> None:
    rows = [columns, *zip(*columns.values(), strict=True)]
    _write_text(path, "\n".join(map("\t".join, rows)) + "\n")


def _as_json(content: Mapping[str, object]) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _write_json(path: Path, content: Mapping[str, object]) -> None:
    _write_text(path, _as_json(content))


def _write_text(path: Path, text: str) -> None:
    """Writes a file directly. That is safe, because the data set is built in a temporary folder and then renamed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
