"""Times `status`, `analyze` and `export` on a large study, beside pandas or beside release 0.2.0.

python benchmarks/large_study.py [SESSIONS] [--release]

Each command is a process of its own, so its time includes its imports. It needs Linux. With --release, it also
needs a clone with its history.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import median

import pareidolab

RELEASE = "67c0fd0"
ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 3
PAREIDOLAB = "from pareidolab.commands.main import main; main()"
ANALYZE = "from pareidolab.commands.analyze import main; main()"
PANDAS = "import glob, pandas; [pandas.read_csv(path) for path in glob.glob('sessions/*.csv')]"
COMMANDS = {
    "status": [PAREIDOLAB, "status"],
    "analyze": [ANALYZE, "--out", "out"],
    "export": [PAREIDOLAB, "export", "--out", "out"],
}


def install_release(scratch, revision=RELEASE):
    subprocess.run(["git", "archive", "--output", scratch / "release.tar", revision], cwd=ROOT, check=True)
    with tarfile.open(scratch / "release.tar") as archive:
        archive.extractall(scratch / "source", filter="data")
    install = ["install", "--quiet", "--no-deps", "--target", scratch / "release"]
    subprocess.run([sys.executable, "-m", "pip", *install, scratch / "source"], check=True)
    return {"PYTHONPATH": str(scratch / "release")}


def cost_of(folder, arguments, environment):
    """Returns the seconds and the peak resident megabytes of one command."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", *arguments], cwd=folder, env=os.environ | environment, **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def study_made_by(release, scratch, sessions, size_px):
    """The earlier release makes the study, because it would refuse the settings that were added since."""
    create = f"import pareidolab; study = pareidolab.Study.create('study', stimuli=dict(size_px={size_px}))"
    cost_of(scratch, [f"{create}; study.make_stimuli(); study.simulate({sessions})"], release)
    return pareidolab.Study(scratch / "study")


def compare(title, folder, ours, theirs, environment):
    """The two take turns, so that a busy moment of the computer falls on both."""
    rounds = [(*cost_of(folder, ours, {}), *cost_of(folder, theirs, environment)) for _ in range(ROUNDS)]
    our_s, our_mb, their_s, their_mb = map(median, zip(*rounds, strict=True))
    print(
        f"{title}: {our_s:.1f} s and {our_mb:,.0f} MB, against {their_s:.1f} s and {their_mb:,.0f} MB "
        f"({our_s / their_s:.2f} of the time, {our_mb / their_mb:.2f} of the memory)",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sessions", type=int, nargs="?", default=2000)
    parser.add_argument("--release", action="store_true", help="Compare with release 0.2.0 instead of with pandas.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        release = install_release(Path(temporary)) if options.release else {}
        study = study_made_by(release, Path(temporary), options.sessions, size_px=64)
        print(f"{options.sessions:,} simulated sessions of 270 trials. Each figure is the median of {ROUNDS} runs.")
        for name, arguments in COMMANDS.items():
            rival, theirs = ("0.2.0", arguments) if release else ("pandas.read_csv", [PANDAS])
            compare(f"{name}, against {rival}", study.folder, arguments, theirs, release)
