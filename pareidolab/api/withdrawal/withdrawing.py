"""Withdraws a participant: finds all that is theirs, asks for a confirmation, and removes it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pareidolab.api.withdrawal.derived_folders import plan_derived_folders
from pareidolab.api.withdrawal.person import Person, identify
from pareidolab.api.withdrawal.plan import Plan
from pareidolab.api.withdrawal.recruitment_files import marks_of, plan_recruitment_files
from pareidolab.api.withdrawal.rows import Rows, mentions
from pareidolab.api.withdrawal.session_files import plan_session_files
from pareidolab.errors import UserError
from pareidolab.experiment.browser.recruitment.withdrawals import Withdrawals
from pareidolab.formats.sessions import checked_id
from pareidolab.sessions.locks import exclusive, lock_file
from pareidolab.sessions.names import id_key
from pareidolab.study import StudyFolder
from pareidolab.work.progress import working

PARTICIPANT_LISTS = ("participants.csv", "participants.tsv", "participants.xlsx")


def withdraw(study: StudyFolder, typed_id: str, confirm: Callable[[str], bool] | None = None) -> list[str]:
    """Removes a participant, and returns lines that say what was removed and what is left to the user."""
    person = identify(study, typed_id)
    plan = _plan(study, person)
    if not plan.steps and not person.sessions:
        return _nothing_to_remove(study, person, plan)
    with _not_being_run(study, person):
        question = "\n".join([f"Withdrawing {person} permanently removes these:", *_bullets(plan), *_left(plan)])
        if confirm and not confirm(question):
            raise UserError("The withdrawal was not confirmed, so nothing was removed.")
        # From here on, a running server writes nothing for this participant. It may have done so since the first look.
        Withdrawals(study).add(marks_of(person))
        plan = _plan(study, person)
        for step in plan.steps:
            try:
                step.take()
            except OSError as error:
                raise UserError(
                    f"The withdrawal of {person.participant} is not finished, because this could not be removed: "
                    f"{step.what} ({error.strerror}). If the file is open in another program, close it there. Then "
                    "run the same command again."
                ) from None
    removed = [f"Withdrew {person}, and removed:", *_bullets(plan)] if plan.steps else ["Nothing was removed."]
    return [*removed, *_left(plan)]


@working("Looking for the participant's data")
def _plan(study: StudyFolder, person: Person) -> Plan:
    plan = Plan(study.folder)
    plan_derived_folders(plan, study, person)
    _plan_lists(plan, study, person)
    plan_session_files(plan, study, person)
    plan_recruitment_files(plan, study, person)
    return plan


def _plan_lists(plan: Plan, study: StudyFolder, person: Person) -> None:
    """Plans the removal of their row from the list of participants, and names the lab's other tables that hold them."""
    for path in sorted(path for path in study.folder.iterdir() if path.is_file()):
        rows = Rows.of(path) if path.name.lower() in PARTICIPANT_LISTS else None
        if rows and (lines := rows.lines_of(person.is_named_by)):
            rows.plan_removal(plan, lines)
        elif mentions(path, person):
            plan.leave(path, "names this participant. Remove their part by hand.")


def _nothing_to_remove(study: StudyFolder, person: Person, plan: Plan) -> list[str]:
    if Withdrawals(study).has_name(id_key(person.participant)):
        return [f"{person.participant} has been withdrawn already.", *_left(plan)]
    unknown = (
        f"The study in {study.folder.resolve()} has no participant '{person.participant}', so nothing was removed. "
        "`pareidolab status` lists the participants, and online/recruitment.csv has any Prolific or SONA IDs."
    )
    raise UserError("\n".join([unknown, *_left(plan)]))


@contextmanager
def _not_being_run(study: StudyFolder, person: Person) -> Iterator[None]:
    """Holds the participant's ID, so that no station can start or resume it meanwhile."""
    folders = [folder for folder in (study.sessions, study.pilots) if folder.is_dir() and _can_be_run(person)]
    with ExitStack() as held:
        try:
            for folder in folders:
                held.enter_context(exclusive(folder, person.participant))
        except UserError:
            raise UserError(
                f"{person.participant} is being run right now, so nothing was removed. Stop that session, and then "
                "run this command again."
            ) from None
        yield
    for folder in folders:
        # The lock's file is named after the participant.
        with suppress(OSError):
            lock_file(folder, person.participant).unlink()


def _can_be_run(person: Person) -> bool:
    """Returns False for an ID from another program's file that cannot be a file name."""
    try:
        return bool(checked_id(person.participant))
    except UserError:
        return False


def _bullets(plan: Plan) -> list[str]:
    return [f"  {step.what}" for step in plan.steps]


def _left(plan: Plan) -> list[str]:
    sentences = [f"  {sentence}" for sentence in plan.left_to_the_user]
    return ["These are left for you to do:", *sentences] if sentences else []
