"""A participant's files and rows in sessions/, including its pilots, its clicks and any subfolder."""

import json
import re
from pathlib import Path

from pareidolab.api.withdrawal.person import Person
from pareidolab.api.withdrawal.plan import Plan, files_in
from pareidolab.api.withdrawal.rows import PARTICIPANT_COLUMNS, Rows, may_hold, mentions
from pareidolab.formats.clicks import clicks_path
from pareidolab.formats.sessions import sidecar_path
from pareidolab.sessions.names import id_key
from pareidolab.sessions.withdrawn import MARKS_FOLDER
from pareidolab.study import StudyFolder

NOT_ABOUT_PARTICIPANTS = {".locks", MARKS_FOLDER, "boxes", "roc"}
# The names that a session writes, including that of a file which a crash left half written.
OUR_FILE_NAME = re.compile(r"\.?(?P<id>.+?)( \(latest\)| \(as found \d+\))*\.(csv|json)(\.\d+\.part)?")


def plan_session_files(plan: Plan, study: StudyFolder, person: Person) -> None:
    only_theirs = _with_companions(person.files - person.files_of_others)
    only_others = _with_companions(person.files_of_others - person.files)
    to_delete = []
    for path in files_in(study.sessions):
        if NOT_ABOUT_PARTICIPANTS.intersection(path.relative_to(study.sessions).parts):
            continue
        is_claimed = path in only_others or path in person.files_of_others
        seems_theirs = path in only_theirs or (_has_their_name(path, person) and not is_claimed)
        rows = Rows.of(path, PARTICIPANT_COLUMNS) if seems_theirs or may_hold(path, person) else None
        if rows and (ids := set(rows.ids) - {""}):
            # A copy that is known to be theirs may carry another spelling of the ID.
            if all(map(person.is_named_by, ids)) or (path in only_theirs and len(ids) == 1):
                to_delete.append(path)
            elif lines := rows.lines_of(person.is_named_by):
                rows.plan_removal(plan, lines)
        elif path in only_others:
            continue
        elif seems_theirs or _is_their_sidecar(path, person):
            to_delete.append(path)
        elif path in person.files or mentions(path, person) or person.is_mentioned_in(path.stem.replace("_", " ")):
            plan.leave(path, "seems to hold data of this participant, in a form that pareidolab cannot edit. Check it.")
    # Copies are recognised by their original, and sidecars by their table, so the original table goes last.
    homes = {session.home for session in person.sessions}
    for path in sorted(to_delete, key=lambda path: (path in homes, path.with_suffix(".csv") in homes)):
        plan.delete(path)


def _has_their_name(path: Path, person: Person) -> bool:
    name = OUR_FILE_NAME.fullmatch(path.name)
    return bool(name and id_key(name["id"]) in map(id_key, person.session_ids))


def _with_companions(tables: set[Path]) -> set[Path]:
    return {path for table in tables for path in (table, sidecar_path(table), clicks_path(table))}


def _is_their_sidecar(path: Path, person: Person) -> bool:
    try:
        stored = json.loads(path.read_bytes()) if path.suffix.lower() == ".json" else {}
        return "format_version" in stored and id_key(stored["participant"]) == id_key(person.participant)
    except (ValueError, TypeError, KeyError):
        return False
