"""How time and memory grow with the input: `analyze` on simulated sessions, and a sweep.

python benchmarks/scale.py analyze|widths|sweep
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pareidolab

from support.virtual_lab import BIN


def run(folder, name, *arguments):
    """Seconds and peak resident megabytes of one command (on Linux)."""
    start = time.perf_counter()
    process = subprocess.Popen([BIN / name, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def analyze(folder):
    run(folder, "pareidolab", "init", ".")
    run(folder, "pareidolab", "stimuli")
    for total, added in ((16, 14), (160, 142)):
        run(folder, "pareidolab", "simulate", "--participants", added, "--half-field", 2)
        print(f"analyze, {total} simulated sessions, all figures: {run(folder, 'analyze')}")


def widths(folder):
    for count in (25, 50, 100):
        levels = np.geomspace(0.5, 128, count).round(4)
        study = pareidolab.Study.create(
            folder / str(count), stimuli={"size_px": 64, "images_per_cell": 3}, factors={"filter_width": levels}
        )
        study.make_stimuli()
        study.simulate()
        print(f"analyze, 16 simulated sessions with {count} widths: {run(study.folder, 'analyze')}")


def sweep(folder):
    # The first run builds the model's graph, which imports torch.
    for count in (1, 500, 5000):
        cost = run(folder, "machine-observer", "sweep", "--model", "pretrained", "--count", count, "--out", count)
        print(f"sweep, {count} images: {cost}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"analyze": analyze, "widths": widths, "sweep": sweep}[sys.argv[1]](Path(scratch))
