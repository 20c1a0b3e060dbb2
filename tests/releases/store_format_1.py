"""Stores what release 0.1.0 writes, for the tests that every later version must open it.

Run it once, with that release installed:  python tests/releases/store_format_1.py tests/releases/0.1.0
The sessions marked "human" are scripted key presses in a real window, and the faces are drawn blotches.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tomlkit
from PIL import Image, ImageDraw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.virtual_lab import BIN, running, virtual_screen, wait_for

SWEEP = ["machine-observer", "sweep", "--model", "viola-jones", "--count", "60"]


def call(folder, program, *arguments):
    subprocess.run([BIN / program, *map(str, arguments)], cwd=folder, check=True)


def new_study(folder, paradigm, **sections):
    call(folder.parent, "pareidolab", "init", folder.name, "--paradigm", paradigm)
    settings = tomlkit.parse((folder / "study.toml").read_text())
    for name, values in sections.items():
        settings[name].update(values)
    (folder / "study.toml").write_text(tomlkit.dumps(settings))
    return folder


def answer_slowly(sitting, keys):
    for key in keys:
        time.sleep(0.15)
        sitting.answer(key)


def store_model(root, scratch):
    rng, lines = np.random.default_rng(0), ["file,x,y,w,h,split"]
    for index in range(6):
        x, y = rng.integers(8, 56, 2).tolist()
        image = Image.fromarray(rng.integers(100, 140, (96, 96, 3), dtype=np.uint8))
        ImageDraw.Draw(image).rectangle([x, y, x + 31, y + 31], "white", "black", 6)
        image.save(scratch / f"{index}.png")
        lines.append(f"{index}.png,{x},{y},32,32,train")
    (scratch / "boxes.csv").write_text("\n".join(lines))
    recipe = ["--steps", 4, "--batch-size", 2, "--crop-px", 96]
    call(scratch, "machine-observer", "finetune", "--dataset", ".", "--out", "trained.safetensors", *recipe)
    shutil.copy(scratch / "trained.safetensors", root)


def store_counting(root, lab):
    stimuli = {"size_px": 256, "filter_widths": [2, 8, 32], "images_per_width": 2}
    study = new_study(root / "counting", "counting", stimuli=stimuli, session={"repetitions": 2})
    call(study, "pareidolab", "stimuli")
    rng = np.random.default_rng(1)
    for participant, gender, trials in (("007", "F", 12), ("P02", "male", 12), ("P03", "male", 12), ("P04", "f", 5)):
        with lab.session(study, participant, "--gender", gender) as sitting:
            sitting.start()
            widths = [trial["filter_width"] for trial in sitting.sidecar()["trial_order"][:trials]]
            answer_slowly(sitting, [int(rng.integers(3)) + 4 * (width == 8) for width in widths])
            if trials == 12:
                sitting.finish()
    call(study, "pareidolab", "simulate", "--participants", 4)
    for model in ("viola-jones", "../trained.safetensors"):
        call(study, "machine-observer", "--model", model)
    with running([BIN / SWEEP[0], *SWEEP[1:]], cwd=study):
        rows = study / "sweep/.viola-jones.parts/0.rows"
        wait_for(lambda: rows.exists() and rows.read_bytes().count(b"\n") >= 12, "part of the sweep")
    call(study, *SWEEP, "--out", "sweep-finished")
    return study


def store_recognition(root, scratch, lab):
    rng = np.random.default_rng(2)
    for view in ("full", "three_quarter", "profile"):
        (scratch / "faces" / view).mkdir(parents=True)
        for identity in range(1, 13):
            blotches = Image.fromarray(rng.integers(0, 220, (8, 8), dtype=np.uint8))
            blotches.resize((128, 128), Image.Resampling.NEAREST).save(scratch / f"faces/{view}/{identity:02d}.png")
    settings = {
        "stimuli": {"identities": 12, "size_px": 128, "framing": "keep"},
        "session": {"exposure_s": 0.2, "blank_s": 0.05},
        "machine": {"draws": 2},
    }
    study = new_study(root / "recognition", "recognition", **settings)
    call(study, "pareidolab", "stimuli", "--from", scratch / "faces")
    for participant, trials in (("R01", 12), ("R02", 4)):
        with lab.session(study, participant) as sitting:
            sitting.start()
            wait_for(lambda: len(sitting.rows()) == 6, "the end of learning")
            time.sleep(0.3)
            sitting.start()
            answer_slowly(sitting, rng.choice(["f", "j"], trials))
            if trials == 12:
                time.sleep(0.3)
                sitting.start()
                answer_slowly(sitting, rng.integers(1, 4, 12))
                sitting.finish()
    call(study, "pareidolab", "simulate", "--participants", 6)
    call(study, "machine-observer", "--model", "view-rbf")
    return study


def store_results(study):
    """Of people and of simulated people. Figures, reports and contact sheets are large, and nothing reads them."""
    call(study, "analyze")
    call(study, "analyze", "sessions/sim*.csv", "--out", "results-simulated")
    for folder in study.glob("results*"):
        shutil.rmtree(folder / "figures")
        (folder / "report.html").unlink()
    for sheet in [study / "stimuli/contact_sheet.png", *study.glob("sessions/boxes/*.png")]:
        sheet.unlink()
    shutil.rmtree(study / "sessions/.locks")


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    root.mkdir()
    with tempfile.TemporaryDirectory() as scratch, virtual_screen(Path(scratch)) as lab:
        os.environ["XDG_CACHE_HOME"] = scratch
        store_model(root, Path(scratch))
        store_results(store_counting(root, lab))
        store_results(store_recognition(root, Path(scratch), lab))
