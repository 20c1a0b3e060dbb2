"""Stores what format 2 added, for the tests that every later version must open it.

Run it once, with release 0.2.0 installed:  python tests/releases/store_format_2.py tests/releases/0.2.0
The sessions marked "human" are scripted: key presses in a real window or in Chromium, or calls to the real server.
The photographs are drawn blotches, and JATOS is the stand-in of the tests.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import tomlkit
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from releases.store_format_1 import call, store_recognition
from support.browser import launch_options, visiting
from support.jatos import hosting
from support.online import Caller, answer, served
from support.own_studies import photographs
from support.stored import answer_in_window
from support.virtual_lab import BIN, running, virtual_screen, wait_for

SMALL = {"size_px": 32, "images_per_cell": 2}
THREE_WIDTHS = {"stimuli": SMALL, "factors": {"filter_width": [2, 4, 8]}, "session": {"repetitions": 1}}
OWN_MODEL = """import os
import time


def dark_share(pixels):
    time.sleep(float(os.environ.get("PAUSE_S", 0)))
    return (pixels < 100).mean()
"""
SWEEP = ["machine-observer", "sweep", "--model", "model.py:dark_share", "--count", "12", "--view-px", "native"]
CONDITIONS = "file,category,blur,face_present\n" + "".join(
    f"{category}/{category}{index}.jpg,{category},{index % 2 + 1},{'yes' if category == 'illusory' else 'no'}\n"
    for category in ("illusory", "object")
    for index in range(4)
)


def new_study(folder, paradigm, images=(), **sections):
    call(folder.parent, "pareidolab", "init", folder.name, "--paradigm", paradigm)
    settings = tomlkit.parse((folder / "study.toml").read_text())
    for name, values in sections.items():
        settings.setdefault(name, {}).update(values)
    (folder / "study.toml").write_text(tomlkit.dumps(settings))
    call(folder, "pareidolab", "stimuli", *images)
    return folder


def run_in_window(lab, study, participant, trials, *options):
    """A participant who stops before the end of the session is killed, as by a crash."""
    with lab.session(study, participant, *options) as sitting:
        sitting.start()
        answer_in_window(sitting, trials)
        plan, done = sitting.sidecar()["trial_order"], len(sitting.rows())
        if done == len(plan) or plan[done].get("session") != plan[done - 1].get("session"):
            sitting.finish()


def store_presets(root, lab):
    presets = {
        "counting": (THREE_WIDTHS, 6),
        "rating": ({"stimuli": SMALL, "factors": {"centre_frequency": [2, 4]}}, 8),
        "detection": ({"stimuli": SMALL | {"images_per_cell": 3}, "factors": {"face_contrast": [0, 0.2]}}, 6),
        "locating": ({"stimuli": SMALL, "factors": {"filter_width": [2, 4, 8]}}, 6),
    }
    for paradigm, (sections, trials) in presets.items():
        study = new_study(root / paradigm, paradigm, **sections)
        run_in_window(lab, study, "P01", trials, "--gender", "female")
        run_in_window(lab, study, "P02", 3)
        call(study, "pareidolab", "simulate", "--participants", 3)
        call(study, "machine-observer", "--model", "viola-jones", "--view-px", "native")


def store_own_model(study):
    (study / "model.py").write_text(OWN_MODEL)
    call(study, "machine-observer", "--model", "model.py:dark_share", "--view-px", "native")
    with running([BIN / SWEEP[0], *SWEEP[1:]], cwd=study, env=os.environ | {"PAUSE_S": "0.3"}):
        rows = study / "sweep/.dark_share.parts/0.rows"
        wait_for(lambda: rows.exists() and rows.read_bytes().count(b"\n") >= 4, "part of the sweep")
    call(study, *SWEEP, "--out", "sweep-finished")
    shutil.rmtree(study / "__pycache__", ignore_errors=True)


def store_photographs(root, scratch, lab):
    source = photographs(scratch / "photographs", each=4)
    (source / "conditions.csv").write_text(CONDITIONS)
    fields = {"age": "number", "handedness": "number", "group": ["patient", "control"], "remark": "text"}
    sections = {"stimuli": {"size_px": 64}, "participants": fields}
    study = new_study(root / "photographs", "rating", ["--from", source], **sections)
    for participant, trials, values in (("P01", 8, [24, 90, "patient", "tired"]), ("P02", 3, [31, -80, "control", ""])):
        options = [f"--field={name}={value}" for name, value in zip(fields, values, strict=True)]
        run_in_window(lab, study, participant, trials, *options)
    (study / "participants.csv").write_text("participant,age\nP01,25\nP02,31\n")
    call(study, "pareidolab", "simulate", "--participants", 4)


def store_two_sessions(root, lab):
    study = new_study(root / "retest", "counting", **THREE_WIDTHS, design={"sessions": 2})
    for participant in ("P01", "P01", "P02"):
        run_in_window(lab, study, participant, 6)
    call(study, "pareidolab", "simulate", "--participants", 3)


def store_online(root):
    online = {"id_parameter": "PROLIFIC_PID", "completion_code": "C0DE1234", "questions": {"age": "How old are you?"}}
    study = new_study(root / "online", "counting", **THREE_WIDTHS, online=online, participants={"age": "number"})
    with served(SimpleNamespace(folder=study)) as server:
        for number in (1, 2):
            Caller(server, f"recruit{number}").begin(fields={"age": str(20 + number), "gender": "male"}).finish()
        unfinished = Caller(server, "recruit3").begin(fields={"age": "40"})
        unfinished.send(*map(answer, unfinished.trials[:2]))
    listed = (study / "online/recruitment.csv").read_text().splitlines()
    with_payments = [f"{line},{paid}\n" for line, paid in zip(listed, ["paid", "yes", "", ""], strict=True)]
    (study / "online/recruitment.csv").write_text("".join(with_payments))


def store_jatos(root):
    """The early results have been imported, and the later ones have not."""
    online = {"id_parameter": "id", "completion_code": "C0DE5678", "max_participants": 2}
    study = new_study(root / "jatos", "counting", **THREE_WIDTHS, online=online)
    call(study, "pareidolab", "export", "--jatos")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(**launch_options()) as chromium,
        hosting(study / "jatos.jzip") as jatos,
    ):
        for name, results in (("first", "early.jrzip"), ("second", "all.jrzip")):
            with visiting(chromium, f"{jatos.link}?id={name}") as visitor:
                visitor.join()
                visitor.start()
                for trial in range(1, 7):
                    visitor.wait_for_trial(trial)
                    visitor.page.wait_for_timeout(150 + 20 * trial)
                    visitor.press(trial + len(name) - 5)
                visitor.wait_for("end")
            jatos.export_results(study / results)
    call(study, "pareidolab", "import", "early.jrzip")


def store_results(study):
    """Figures, reports and contact sheets are large, and nothing reads them."""
    call(study, "analyze")
    if any(study.glob("sessions/sim*.csv")):
        call(study, "analyze", "sessions/sim*.csv", "--out", "results-simulated")
    for folder in study.glob("results*"):
        shutil.rmtree(folder / "figures", ignore_errors=True)
        (folder / "report.html").unlink()
    for sheet in [study / "stimuli/contact_sheet.png", *study.glob("sessions/boxes/*.png")]:
        sheet.unlink()
    shutil.rmtree(study / "sessions/.locks")


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    root.mkdir()
    with tempfile.TemporaryDirectory() as scratch, virtual_screen(Path(scratch)) as lab:
        os.environ["XDG_CACHE_HOME"] = scratch
        store_online(root)
        store_jatos(root)
        store_photographs(root, Path(scratch), lab)
        store_presets(root, lab)
        store_own_model(root / "counting")
        store_two_sessions(root, lab)
        store_recognition(root, Path(scratch), lab)
        for study in sorted(root.iterdir()):
            store_results(study)
