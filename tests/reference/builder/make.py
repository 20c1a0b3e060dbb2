"""Builds a small experiment with PsychoPy Builder's own compiler, and plays it with scripted keys.

The CSV files beside this one are what it wrote. Run it with benchmarks/ on PYTHONPATH.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from psychopy import experiment
from psychopy.experiment.components.keyboard import KeyboardComponent
from psychopy.experiment.components.text import TextComponent

from support.virtual_lab import running, virtual_screen

CONDITIONS = "image_file,width\nw2.png,2\nw8.png,8\nw32.png,32\n"
KEYPAD_3, KEYPAD_0 = "89", "90"
WHOLE = ["space", "9", "9", "9", "3", KEYPAD_3, "0", "1", KEYPAD_0, "9"]
# A file's name, its delimiter, the script's arguments and the keys.
RUNS = [
    ("complete", "comma", [], WHOLE),
    ("semicolon", "semicolon", [], WHOLE),
    ("aborted", "comma", [], [*WHOLE[:6], "Escape"]),
    ("pilot", "comma", ["--pilot"], [*WHOLE[:5], "Escape"]),
]


def script(folder, delimiter):
    study = experiment.Experiment()
    study.filename = str(folder / "faces.psyexp")
    settings = {"Show info dlg": False, "Experiment info": "{'participant': '007', 'session': '001'}"}
    settings |= {"Data file delimiter": delimiter, "measureFrameRate": False, "frameRate": 60, "expName": "faces"}
    for name, value in settings.items():
        study.settings.params[name].val = value
    for position, (name, keyboard) in enumerate({"welcome": "key_start", "trial": "key_resp"}.items()):
        routine = study.addRoutine(name)
        routine.addComponent(TextComponent(study, name, f"{name}_text", text=name, stopVal=""))
        routine.addComponent(KeyboardComponent(study, name, keyboard, allowedKeys=""))
        study.flow.addRoutine(routine, position)
    study.flow.addRoutine(study.routines["trial"], 2)
    for name, repetitions, position in (("trials", 2, 2), ("practice", 1, 1)):
        loop = experiment.loops.TrialHandler(study, name, "sequential", repetitions, conditionsFile="conditions.csv")
        study.flow.addLoop(loop, position, position + 1)
    return study.writeScript(expPath=str(folder / "faces.py"))


def main():
    for name, delimiter, arguments, keys in RUNS:
        with tempfile.TemporaryDirectory() as scratch, virtual_screen(scratch) as lab:
            folder = Path(scratch)
            (folder / "conditions.csv").write_text(CONDITIONS)
            (folder / "faces.py").write_text(script(folder, delimiter), encoding="utf-8")
            command = [sys.executable, "faces.py", *arguments]
            quiet = {"cwd": folder, "env": lab.env, "stdout": subprocess.DEVNULL}
            with running(["openbox"], **quiet), running(command, **quiet) as process:
                time.sleep(12)
                for key in keys:
                    # Builder misses a tap that is over within one frame.
                    lab.call("xdotool", "keydown", key, "sleep", "0.1", "keyup", key)
                    time.sleep(0.5)
                process.wait(30)
            shutil.copy(next(folder.glob("data/*.csv")), Path(__file__).with_name(f"{name}.csv"))


if __name__ == "__main__":
    main()
