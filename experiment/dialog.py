"""Asks the experimenter who is taking part."""

import html
import textwrap
from dataclasses import replace

from pareidolab.console import listing
from pareidolab.errors import UserError
from pareidolab.experiment.enrol import Request, enrol
from pareidolab.experiment.paradigms import task_of
from pareidolab.experiment.roster import read_roster
from pareidolab.experiment.screen import list_screens
from pareidolab.geometry import SCREEN_SHARE
from pareidolab.sessions import checked_id, find_session
from pareidolab.study import Study

NOT_GIVEN = "not given"
GENDERS = [NOT_GIVEN, "female", "male", "non-binary", "other"]


def ask_participant(study: Study, request: Request) -> Request | None:
    """Asks again, with the reason, until the answer can be run. None means Cancel."""
    study.current_stimuli()
    list_screens()
    folder = request.folder(study)
    unfinished = [
        f"{entry.sidecar.participant} ({entry.done} of {entry.total})"
        for entry in read_roster(folder)
        if entry.sidecar.status != "complete"
    ]
    note = f"Unfinished: {listing(unfinished)}. Type an ID from these to go on with it." if unfinished else ""
    while answer := _show(request, study.settings.display.fov, note):
        request = answer
        try:
            answer = replace(answer, participant=checked_id(answer.participant))
            if find_session(folder, answer.participant) and answer.fov == study.settings.display.fov:
                # A field left as it was offered is no claim about the first sitting.
                answer = replace(answer, fov=None)
            enrol(study, task_of(study.settings), answer)
        except UserError as error:
            note = str(error)
        else:
            return answer
    return None


def _show(request: Request, default_fov: str, note: str) -> Request | None:
    from psychopy import gui

    dialog = gui.Dlg(title="pareidolab pilot" if request.pilot else "pareidolab session", alwaysOnTop=True)
    if note:
        lines = [html.escape(line) for line in textwrap.wrap(note, 60)]
        dialog.addText(f"<p>{'<br>'.join(lines)}</p>")
    genders = list(dict.fromkeys([*GENDERS, request.gender or NOT_GIVEN]))
    dialog.addField("participant", request.participant, label="Participant ID").setFocus()
    dialog.addField("gender", request.gender or NOT_GIVEN, choices=genders, label="Gender")
    dialog.addField("fov", request.fov or default_fov, choices=list(SCREEN_SHARE), label="Field of view")
    answers = dialog.show()
    if not dialog.OK:
        return None
    gender = None if answers["gender"] == NOT_GIVEN else answers["gender"]
    return replace(request, participant=answers["participant"], gender=gender, fov=answers["fov"])
