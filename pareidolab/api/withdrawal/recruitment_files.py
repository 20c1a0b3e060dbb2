"""An online participant in online/, and the marks that keep the server and `import` from bringing them back."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from pareidolab.api.withdrawal.person import Person
from pareidolab.api.withdrawal.plan import Plan, Step
from pareidolab.api.withdrawal.rows import exact_lines, mentions
from pareidolab.errors import UserError
from pareidolab.experiment.browser.jatos.results import read_results
from pareidolab.experiment.browser.private_folder import PrivateFolder
from pareidolab.experiment.browser.recruitment.lab_list import FILE_NAME
from pareidolab.experiment.browser.recruitment.recruits import ONLINE_NAME, key_digest, record_path
from pareidolab.experiment.browser.recruitment.registry import Recruitment
from pareidolab.experiment.browser.recruitment.withdrawals import event_mark
from pareidolab.files import PATIENCE_S, write_atomically
from pareidolab.sessions.withdrawn import name_mark
from pareidolab.study import StudyFolder


def marks_of(person: Person) -> list[str]:
    """Returns the marks that their withdrawal leaves. A participant in the lab needs none."""
    marks = [key_digest(person.recruit.key)] if person.recruit else []
    for session in person.sessions:
        if session.sidecar and session.sidecar.online:
            marks += session.sidecar.online.replaced_key_digests
            if session.sidecar.online.key_digest:
                marks.append(session.sidecar.online.key_digest)
            elif not person.recruit:
                marks += [event_mark(event["id"]) for event in session.sidecar.events if "id" in event][:1]
    marks += [name_mark(name.lower()) for name in person.session_ids if ONLINE_NAME.fullmatch(name.lower())]
    return list(dict.fromkeys(marks))


def plan_recruitment_files(plan: Plan, study: StudyFolder, person: Person) -> None:
    folder, recruit = PrivateFolder(study.folder).location, person.recruit
    _name_jatos_results(plan, study, person)
    if recruit is None:
        return
    for path in sorted(folder.glob("*")):
        if _is_our_copy_naming(path, person):
            plan.steps.append(Step(f"their row of {plan.name_of(path)}", partial(_drop_lines, path, person)))
        elif path.name != FILE_NAME and path.is_file() and mentions(path, person):
            plan.leave(path, "names this participant, but pareidolab did not write it. Remove their row by hand.")

    def update_list() -> None:
        Recruitment(study, lambda note: None).update_list(PATIENCE_S, recruit.recruited_id)
        # If the list was damaged, the update has just made another copy.
        for path in folder.glob("*"):
            if _is_our_copy_naming(path, person):
                _drop_lines(path, person)

    plan.steps.append(Step(f"their row of {plan.name_of(folder / FILE_NAME)}", update_list))
    record = record_path(folder, recruit.participant)
    for path in [*record.parent.glob(f".{record.name}.*.part"), record]:
        if path.exists():
            plan.delete(path)


def _is_our_copy_naming(path: Path, person: Person) -> bool:
    is_our_copy = path.name.startswith(("recruitment (as found", f".{FILE_NAME}."))
    return is_our_copy and any(_is_their_line(line, person) for line in exact_lines(path)[0])


def _is_their_line(line: str, person: Person) -> bool:
    readable = line.replace("\0", "")
    has_their_key = bool(person.recruit and person.recruit.key in readable)
    return has_their_key or person.is_mentioned_in(readable)


def _drop_lines(path: Path, person: Person) -> None:
    """Removes the person from a damaged list, which cannot be read as a table."""
    lines, encoding = exact_lines(path)
    write_atomically(path, "".join(line for line in lines if not _is_their_line(line, person)).encode(encoding))


def _name_jatos_results(plan: Plan, study: StudyFolder, person: Person) -> None:
    marks = set(marks_of(person))
    for path in sorted(study.folder.glob("*.jrzip")) if marks else ():
        with suppress(UserError):
            if marks.intersection(map(key_digest, read_results(path).people)):
                plan.leave(path, "is from JATOS and holds their results. Delete it, and delete their results in JATOS.")
