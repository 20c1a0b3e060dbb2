"""Exports a study as a BIDS behavioural data set."""

import json
import re
import shutil
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomlkit

from pareidolab._version import __version__
from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.experiment.record.bids_descriptions import free_text, participant_descriptions, trial_descriptions
from pareidolab.files import read_text, write_atomically
from pareidolab.folders import require_empty, require_room, staged_folder
from pareidolab.formats.columns import ONLINE, Row
from pareidolab.formats.manifest import Stimulus, read_manifest
from pareidolab.formats.sessions import Sidecar
from pareidolab.formats.tables import format_cell
from pareidolab.sessions.differences import FIXED_SECTIONS, VENUE, Difference, differences_among
from pareidolab.sessions.roster import Roster
from pareidolab.sessions.session import Session
from pareidolab.settings.online import SECRETS
from pareidolab.study import SETTINGS_FILE, StudyFolder

BIDS_VERSION = "1.10.0"
README = """{name}

Behavioural data of {people} {kind} in the {task} task, exported by pareidolab {version}.

Every recorded trial is here, and none has been excluded. task-{task}_beh.json describes the
columns, and participants.json the participants. stimuli/ holds the images that were shown, and
code/study.toml the study's settings. Each participant's JSON file has their own settings and apparatus.
"""


def export_bids(study: StudyFolder, roster: Roster, folder: Path) -> list[str]:
    """Writes the roster's people, and returns what the user should know about that."""
    require_empty(folder, "Delete it, or name a new folder with --out.")
    roster.require_clear()
    people = roster.people
    if not people:
        raise UserError(" ".join([f"There are no people's sessions in {study.sessions} to export.", *roster.notes]))
    differences, others = differences_among(people), [name for name in roster.other_columns if name != ONLINE]
    with staged_folder(folder) as staged:
        _write_dataset(study, roster, differences, staged)
    return [
        *roster.choices,
        *roster.notes,
        *(f"Not exported, since free text can identify a person: {name}." for name in free_text(study.design)),
        *([f"Not exported, since the design has no such column: {listing(others)}."] * bool(others)),
        *(f"Left out {s.participant}: {_reason_to_leave_out(s)}." for s in roster.sessions if s not in people),
        *(f"Not everyone was run alike, as participants.tsv records: {difference}." for difference in differences),
    ]


def _reason_to_leave_out(session: Session) -> str:
    return (
        "it is a pilot" if session.pilot else f"its observer is {session.kind}" if session.done else "it has no trials"
    )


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


def _write_dataset(study: StudyFolder, roster: Roster, differences: Sequence[Difference], root: Path) -> None:
    people = roster.people
    task, simulated = study.settings.paradigm, people[0].kind == "simulated"
    name = study.folder.resolve().name + (" (SIMULATED data)" if simulated else "")
    stimuli = {stimulus.name: stimulus for stimulus in read_manifest(study.manifest)}
    trials = {session: _trials(session, stimuli) for session in people}
    _copy_stimuli(
        study, {t["stimulus"]: stimuli[t["stimulus"]] for own in trials.values() for t in own if t["stim_file"]}, root
    )
    of_trials = trial_descriptions(study.design)
    columns = [c for c in of_trials if any(format_cell(t.get(c)) for own in trials.values() for t in own)]
    participants = []
    for subject, session in zip(subject_labels([session.participant for session in people]), people, strict=True):
        stem = root / subject / "beh" / f"{subject}_task-{task}_beh"
        _write_tsv(stem.with_suffix(".tsv"), columns, trials[session])
        if session.sidecar:
            _write_json(stem.with_suffix(".json"), _session_details(session.sidecar))
        participants.append({"participant_id": subject} | _participant(session, differences))

    from_list = {name: {"Description": "From the study's list of participants."} for name in people[0].listed}
    described = (
        from_list
        | participant_descriptions(study.design)
        | {
            _column_of(difference): {"Description": f"{difference.setting}, which was not the same for everyone."}
            for difference in differences
        }
    )
    if any(session.is_online for session in people):
        described[VENUE] = {"Description": "online: in the participant's own browser, on an uncalibrated screen."}
    described = {column: text for column, text in described.items() if column not in free_text(study.design)}
    described = {column: text for column, text in described.items() if any(column in row for row in participants)}
    _write_tsv(root / "participants.tsv", ["participant_id", *described], participants)
    _write_json(root / "participants.json", described)
    _write_json(root / f"task-{task}_beh.json", {"TaskName": task} | {c: of_trials[c] for c in columns})
    write_atomically(root / "code" / SETTINGS_FILE, _without_secrets(study.folder / SETTINGS_FILE))
    generated = [{"Name": "pareidolab", "Version": __version__}]
    description = {"Name": name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw", "GeneratedBy": generated}
    _write_json(root / "dataset_description.json", description)
    kind = "SIMULATED participants" if simulated else "participants"
    readme = README.format(name=name, people=len(people), kind=kind, task=task, version=__version__)
    write_atomically(root / "README", readme + "".join(f"\nNot everyone was run alike: {d}.\n" for d in differences))


def _without_secrets(settings: Path) -> bytes | str:
    """All of [online] goes, since a comment there may hold an earlier completion code."""
    document = tomlkit.parse(read_text(settings))
    if "online" not in document:
        return settings.read_bytes()
    public = {name: value for name, value in document.pop("online").unwrap().items() if name not in SECRETS}
    return tomlkit.dumps(document) + "\n" + tomlkit.dumps({"online": public})


def _trials(session: Session, stimuli: Mapping[str, Stimulus]) -> list[Row]:
    trials = []
    for row in sorted(session.rows, key=lambda row: row["trial"]):
        stimulus, sha256 = stimuli.get(row["stimulus"]), row["stimulus_sha256"].lower()
        if sha256 and (stimulus is None or stimulus.sha256 != sha256):
            raise UserError(f"{row['file']} showed a {row['stimulus']} that is not in stimuli/. Restore that folder.")
        answer = row["response"] if format_cell(row["response"]) else row["typed"]
        trials.append(row | {"response": answer, "response_time": row["rt"], "stim_file": stimulus and stimulus.file})
    return trials


def _copy_stimuli(study: StudyFolder, shown: Mapping[str, Stimulus], root: Path) -> None:
    for stimulus in shown.values():
        stimulus.read(study.stimuli)
    size = sum((study.stimuli / stimulus.file).stat().st_size for stimulus in shown.values())
    require_room(root.parents[1], size, "The export", "Make room, or name another drive with --out.")
    for stimulus in shown.values():
        (root / "stimuli" / stimulus.file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(study.stimuli / stimulus.file, root / "stimuli" / stimulus.file)


def _session_details(sidecar: Sidecar) -> dict[str, object]:
    """Dates and times stay behind: they can identify a person."""
    return {
        "Instructions": sidecar.settings.get("text", {}).get("instructions", ""),
        "Settings": {name: sidecar.settings[name] for name in FIXED_SECTIONS if name in sidecar.settings},
        "Apparatus": sidecar.apparatus.record() if sidecar.apparatus else {},
        "SoftwareVersionsUsed": sidecar.versions,
    }


def _participant(session: Session, differences: Sequence[Difference]) -> Row:
    status = "" if session.total is None else "complete" if session.done == session.total else "incomplete"
    settings = {
        _column_of(difference): value.strip("'\"")
        for difference in differences
        for value, holders in difference.holders.items()
        if session.participant in holders
    }
    who = {"original_id": session.participant, "observer_kind": session.kind, VENUE: session.venue}
    return who | session.observer | {"status": status} | settings


def _column_of(difference: Difference) -> str:
    return difference.setting.replace(".", "_")


def _write_tsv(path: Path, columns: Sequence[str], rows: Sequence[Row]) -> None:
    lines = [columns, *([" ".join(format_cell(row.get(name)).split()) or "n/a" for name in columns] for row in rows)]
    write_atomically(path, "".join("\t".join(line) + "\n" for line in lines))


def _write_json(path: Path, content: Mapping[str, object]) -> None:
    write_atomically(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
