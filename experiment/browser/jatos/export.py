"""`pareidolab export --jatos` writes the page, its plans and its images as one .jzip file."""

import json
import math
import secrets
import uuid
import zipfile
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.experiment.browser.completion import end_texts, require_safe_codes
from pareidolab.experiment.browser.jatos.pack import Pack, named_files_of
from pareidolab.experiment.browser.page_files import page_files
from pareidolab.experiment.browser.page_texts import advice_for, with_html
from pareidolab.experiment.browser.script import Json, welcome_of
from pareidolab.experiment.browser.store import SessionStore
from pareidolab.experiment.plan import planner_of
from pareidolab.experiment.record.balance import place_in_group
from pareidolab.files import replacing
from pareidolab.formats.columns import Row
from pareidolab.settings.online import EARLY_ENDINGS, ID_PLACEHOLDER, OnlineSettings
from pareidolab.study import StudyFolder
from pareidolab.work.progress import progress

# Past about this many places, orders are used again.
ENOUGH_ORDERS = 240
MAIN_SCRIPT = b'<script type="module"'


def export_jatos(study: StudyFolder, out: Path) -> list[str]:
    """Writes the JATOS study to `out`, and returns the lines to show to the user."""
    _require_exportable(study, out)
    settings, online, stimuli = study.settings, study.settings.online, study.current_stimuli()
    remarks = list[str]()
    store = SessionStore(study, stimuli, [], remarks.append)
    names = secrets.token_hex(8), store.private.keep_settings(), secrets.token_hex(16)
    pack = Pack(*names, _groups(study), stimuli, named_files_of(settings))
    images = store.images(settings)
    images.add_stimuli(stimuli, study.stimuli)
    image_px = images.longest_side(stimuli)
    pack.keep(store.private)
    folder, files = f"pareidolab_{pack.name}", dict[str, Path]()
    hosting = {"plans": len(pack.groups), "places": online.max_participants, "holdMinutes": online.hold_minutes}
    # JATOS keeps a redirect to itself until the end. A code has to be in the files.
    end = {**with_html(end_texts(settings)), "code": "" if online.urls else online.completion("")["code"]}
    with replacing(out) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{folder}.jas", json.dumps(_properties(study, folder), indent=2))
        for name, content in page_files().items():
            with_jatos = content.replace(MAIN_SCRIPT, b'<script src="jatos.js"></script>\n    ' + MAIN_SCRIPT)
            archive.writestr(f"{folder}/{name}", with_jatos if name == "index.html" else content)
        welcome = welcome_of(settings, image_px, pack.name) | {"hosting": hosting}
        archive.writestr(f"{folder}/welcome.json", json.dumps(welcome))
        archive.writestr(f"{folder}/end.json", json.dumps(end))
        for reason in EARLY_ENDINGS:
            archive.writestr(f"{folder}/endings/{reason}.json", json.dumps(online.early_ending(reason)))
        plans = [None, *range(len(pack.groups))]
        for plan in progress(plans, "Writing the orders of the trials", len(plans)):
            script_writer = store.script_writer(
                settings, pack.schedule(settings, plan), pack.salt, settings.display.fov
            )
            name = "preview" if plan is None else str(plan)
            archive.writestr(f"{folder}/plans/{name}.json", json.dumps(script_writer.script(0, image_px)))
            files |= script_writer.names.files
        # Sorted, so that neither their order nor their dates say which is which.
        compression = zipfile.ZIP_DEFLATED if images.have_right_answers else zipfile.ZIP_STORED
        for name, path in progress(sorted(files.items()), "Packing the images", len(files)):
            archive.writestr(f"{folder}/images/{name}.dat", path.read_bytes(), compression, compresslevel=1)
    remarks += advice_for(settings)
    return [
        f"Wrote {out} ({out.stat().st_size / 1e6:.0f} MB). Import it in JATOS.",
        "In JATOS, make a study link of the type “General Multiple”, and give that link to the participants.",
        f"Do not delete the folder {store.private.path}, because `pareidolab import` needs it to read the results.",
        *remarks,
    ]


def _require_exportable(study: StudyFolder, out: Path) -> None:
    online = study.settings.online
    if study.design.varies("session"):
        raise UserError("A study with several sessions cannot run in JATOS. Use `pareidolab serve`.")
    if study.design.adaptive:
        raise UserError(
            "An adaptive study cannot run in JATOS, because each of its trials is chosen by our server. Use "
            "`pareidolab serve`."
        )
    if with_feedback := [phase.name for phase in study.design.phases if phase.has_feedback and phase.is_analysed]:
        raise UserError(
            f"study.toml, [[phases]]: {with_feedback[0]} is analysed and has feedback. In JATOS, participants could "
            "read its right answers in advance. Give it feedback = false or analyze = false, or use `pareidolab serve`."
        )
    if online.needs_id and not online.id_parameter:
        raise UserError(
            f'JATOS must be told what {ID_PLACEHOLDER} is. Add id_parameter = "survey_code" under [online].'
        )
    require_safe_codes(study.settings, end_is_public=bool(online.urls))
    if out.suffix.lower() != ".jzip":
        raise UserError(f"--out must end in .jzip, not '{out.name}'.")
    if out.exists():
        raise UserError(f"{out} already exists. Delete it, or choose another --out.")


def _groups(study: StudyFolder) -> list[Row]:
    """Returns the group of each plan to export. Every group occurs equally often, in the order of filling."""
    planner, assigned = planner_of(study.settings), list[Row]()
    groups = planner.groups()
    places = study.settings.online.max_participants or 1
    # Subsets must not recur like orders, or some images would never be seen.
    wanted = places if study.design.images_per_person else min(ENOUGH_ORDERS, places)
    rounds = math.ceil(wanted / len(groups))
    for _ in range(rounds * len(groups)):
        assigned.append(place_in_group(planner, groups, assigned, {}))
    return assigned


def _properties(study: StudyFolder, folder: str) -> Json:
    """Returns the study's description for JATOS.

    JATOS lets a participant reload or return only if the component is reloadable and the link is General Multiple.
    """
    component = {"title": "Study", "htmlFilePath": "index.html", "reloadable": True, "active": True}
    batch = {"title": "Default", "active": True, "allowedWorkerTypes": ["Jatos", "GeneralMultiple"]}
    data = {
        "uuid": str(uuid.uuid4()),
        "title": study.folder.resolve().name.translate(str.maketrans("<>&", "___")),
        "dirName": folder,
        "active": True,
        "groupStudy": False,
        "linearStudy": False,
        "allowPreview": False,
        "endRedirectUrl": _redirect(study.settings.online),
        "componentList": [{"uuid": str(uuid.uuid4())} | component],
        "batchList": [{"uuid": str(uuid.uuid4())} | batch],
    }
    return {"version": "3", "data": data}


def _redirect(online: OnlineSettings) -> str | None:
    """Returns the completion link for JATOS, which replaces [NAME] with the value of the link parameter NAME."""
    return online.urls[0].replace(ID_PLACEHOLDER, f"[{online.id_parameter}]") if online.urls else None
