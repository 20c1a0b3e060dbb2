"""Exports a study as a BIDS behavioural data set."""

import json
import re
import shutil
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from pareidolab import __version__
from pareidolab.errors import UserError
from pareidolab.experiment.bids_columns import PARTICIPANT_COLUMNS, TRIAL_COLUMNS
from pareidolab.experiment.roster import Entry, read_roster
from pareidolab.files import require_empty, staged_folder, write_atomically
from pareidolab.manifest import Stimulus, read_manifest
from pareidolab.sessions import Row
from pareidolab.study import SETTINGS_FILE, Study
from pareidolab.tables import format_cell, read_table

BIDS_VERSION = "1.10.0"
README = """{name}

Behavioural data of {people} {kind} in the {task} task, exported by pareidolab {version}.

Every recorded trial is here, and none has been excluded. task-{task}_beh.json describes the
columns, and participants.json the participants. stimuli/ holds the images that were shown, and
code/study.toml the study's settings. Each participant's JSON file describes their apparatus.
"""


def export_bids(study: Study, folder: Path) -> tuple[int, dict[str, str]]:
    """Returns the number of participants written, and the reason for each session that was left out."""
    require_empty(folder, "Delete it, or name a new folder with --out.")
    roster = read_roster(study.sessions)
    kind = "human" if any(e.sidecar.observer_kind == "human" and e.done for e in roster) else "simulated"
    left_out = {path.name: "it has no sidecar" for path in sorted(study.sessions.glob("*.csv"))}
    entries = []
    for entry in roster:
        left_out.pop(entry.path.name, None)
        if reason := _reason_to_leave_out(entry, kind):
            left_out[entry.path.name] = reason
        else:
            entries.append(entry)
    if not entries:
        raise UserError(f"There are no people's sessions in {study.sessions} to export.")

    with staged_folder(folder) as staged:
        _write_dataset(study, entries, staged, simulated=kind == "simulated")
    return len(entries), left_out


def _reason_to_leave_out(entry: Entry, kind: str) -> str:
    own_name = entry.path.with_name(f"{entry.sidecar.participant}.csv")
    reasons = {
        f"its observer is {entry.sidecar.observer_kind}": entry.sidecar.observer_kind != kind,
        "it is a pilot": entry.sidecar.pilot,
        "it has no trials": not entry.done,
        f"it is a copy of {own_name.name}": own_name.exists() and own_name != entry.path,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def subject_labels(participants: Sequence[str]) -> list[str]:
    """BIDS allows only ASCII letters and digits; IDs that become alike get x2, x3, ..."""
    labels: list[str] = []
    for participant in participants:
        label = base = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", participant)) or "p"
        copy = 1
        while label.lower() in map(str.lower, labels):
            copy += 1
            label = f"{base}x{copy}"
        labels.append(label)
    return [f"sub-{label}" for label in labels]


def _write_dataset(study: Study, entries: Sequence[Entry], root: Path, simulated: bool) -> None:
    task = study.settings.paradigm
    name = study.folder.resolve().name + (" (SIMULATED data)" if simulated else "")
    stimuli = {stimulus.name: stimulus for stimulus in read_manifest(study.manifest)}
    people: list[Row] = []
    shown: dict[str, Stimulus] = {}
    used_columns: set[str] = set()
    for subject, entry in zip(subject_labels([e.sidecar.participant for e in entries]), entries, strict=True):
        sidecar = entry.sidecar
        trials = _trials(entry, stimuli)
        shown |= {trial["stimulus"]: stimuli[trial["stimulus"]] for trial in trials}
        used_columns |= set(trials[0])
        stem = root / subject / "beh" / f"{subject}_task-{task}_beh"
        _write_tsv(stem.with_suffix(".tsv"), trials)
        # Dates and times stay behind: they can identify a person.
        details = {"Instructions": sidecar.settings["text"]["instructions"], "Apparatus": sidecar.apparatus}
        _write_json(stem.with_suffix(".json"), details | {"SoftwareVersionsUsed": sidecar.versions})
        who = {"participant_id": subject, "original_id": sidecar.participant, "observer_kind": sidecar.observer_kind}
        people.append(who | sidecar.observer | {"status": "complete" if entry.done == entry.total else "incomplete"})

    for stimulus in shown.values():
        stimulus.read(study.stimuli)
        (root / "stimuli" / stimulus.file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(study.stimuli / stimulus.file, root / "stimuli" / stimulus.file)
    write_atomically(root / "code" / SETTINGS_FILE, (study.folder / SETTINGS_FILE).read_bytes())
    _write_tsv(root / "participants.tsv", people)
    _write_json(root / "participants.json", {k: v for k, v in PARTICIPANT_COLUMNS.items() if k in people[0]})
    described = {column: text for column, text in TRIAL_COLUMNS.items() if column in used_columns}
    _write_json(root / f"task-{task}_beh.json", {"TaskName": task, **described})
    generated = [{"Name": "pareidolab", "Version": __version__}]
    description = {"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw", "GeneratedBy": generated}
    _write_json(root / "dataset_description.json", description)
    kind = "SIMULATED participants" if simulated else "participants"
    write_atomically(
        root / "README", README.format(name=name, people=len(people), kind=kind, task=task, version=__version__)
    )


def _trials(entry: Entry, stimuli: Mapping[str, Stimulus]) -> list[Row]:
    table = read_table(entry.path, TRIAL_COLUMNS)
    table.require("stimulus", "stimulus_sha256", "response", "rt")
    renamed = {"response_time": "rt"}
    cells: dict[str, Sequence[object]] = {}
    for column, description in TRIAL_COLUMNS.items():
        source = renamed.get(column, column)
        if source in table.header:
            cells[column] = table.numbers(source) if "Units" in description else table.text(source)
    # `done` leaves out a last line that a crash cut short.
    torn = entry.sidecar.status != "complete"
    trials = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)][
        : entry.done if torn else None
    ]
    for trial in trials:
        stimulus = stimuli.get(str(trial["stimulus"]))
        if stimulus is None or stimulus.sha256 != trial["stimulus_sha256"]:
            raise UserError(f"{entry.path} showed a {trial['stimulus']} that is not in stimuli/. Restore that folder.")
        trial["stim_file"] = stimulus.file
    return trials


def _write_tsv(path: Path, rows: Sequence[Row]) -> None:
    lines = [list(rows[0]), *([format_cell(row.get(name)) or "n/a" for name in rows[0]] for row in rows)]
    write_atomically(path, "".join("\t".join(line) + "\n" for line in lines))


def _write_json(path: Path, content: Mapping[str, object]) -> None:
    write_atomically(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
