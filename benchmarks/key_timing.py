"""Injects 270 key presses at known times into a real session, and compares the record with them.

python benchmarks/key_timing.py
"""

import ctypes
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pareidolab.stimuli.build import build_stimuli
from pareidolab.study import StudyFolder

from support.virtual_lab import virtual_screen

# The ordinary command, which also prints the wall-clock time of each image's flip.
SESSION = """
import time
from pareidolab.commands.main import main
from pareidolab.experiment.psychopy import session

session.trigger_of = lambda study: lambda trial: print("flip", time.time(), flush=True)
main()
"""
KEY_CODES = [19, *range(10, 19)]


def keyboard(display):
    """A function that taps a digit through XTest, and returns when it did."""
    x11, xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(x11.XOpenDisplay(display.encode()))

    def tap(digit):
        for down in (True, False):
            xtest.XTestFakeKeyEvent(connection, KEY_CODES[digit], down, ctypes.c_ulong(0))
        pressed = time.time()
        x11.XFlush(connection)
        return pressed

    return tap


def resident_mb(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


if __name__ == "__main__":
    rng = random.Random(0)
    digits = [rng.randrange(10) for _ in range(270)]
    flips, presses, memory = [], [], []
    with tempfile.TemporaryDirectory() as scratch, virtual_screen(scratch, 1280, 1024) as lab:
        study = StudyFolder.create(Path(scratch) / "study")
        build_stimuli(study)
        tap = keyboard(lab.display)
        with lab.session(
            study.folder, "p1", command=[sys.executable, "-c", SESSION, "run", "--participant", "p1"]
        ) as sitting:
            sitting.start()
            for digit in digits:
                flips.append(float(next(line for line in sitting.process.stdout if line.startswith("flip")).split()[1]))
                time.sleep(rng.uniform(0.1, 0.25))
                memory.append(resident_mb(sitting.process))
                presses.append(tap(digit))
            sitting.finish()
            rows = sitting.rows()
    right = sum(int(row["response"]) == digit for row, digit in zip(rows, digits, strict=True))
    error = 1000 * (np.array([float(row["rt"]) for row in rows]) - np.subtract(presses, flips))
    delay = 1000 * np.subtract(flips[1:], presses[:-1])
    print(f"Recorded correctly: {right} of {len(digits)}")
    print(f"RT error: mean {error.mean():.2f} ms, SD {error.std(ddof=1):.2f} ms, largest {abs(error).max():.2f} ms")
    print(f"Key to next image: median {np.median(delay):.0f} ms, longest {delay.max():.0f} ms")
    print(f"Memory: {np.median(memory[10:30]):.0f} MB near the start, {np.median(memory[-20:]):.0f} MB near the end")
