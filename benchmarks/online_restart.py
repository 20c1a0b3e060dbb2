"""How long joining takes just after a restart, in a study that already has many sessions of the paper's 270 trials.

python benchmarks/online_restart.py [--sessions 2000]
"""

import argparse
import os
import secrets
import statistics
import tempfile
import time
from pathlib import Path

from support.helpers import make_study
from support.online import Caller, served

JOINS = 21


def multiply_the_first_session(study, sessions):
    """One copy in twenty is a drop-out of long ago, so that the study still has places."""
    with served(study) as server:
        Caller(server, "finished").begin().finish()
        Caller(server, "dropped-out").begin()
    with (study.folder / "online/recruitment.csv").open("a") as listed:
        for number in range(3, sessions + 1):
            original, name = "web0002" if number % 20 == 0 else "web0001", f"web{number:04d}"
            for suffix in (".csv", ".json"):
                copy = study.sessions / (name + suffix)
                copy.write_text((study.sessions / (original + suffix)).read_text().replace(original, name))
                os.utime(copy, (0, 0))
            listed.write(f"{name},{secrets.token_hex(12)},k{secrets.token_hex(16)}\n")


def seconds_for(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def join(server):
    status, reply = Caller(server, secrets.token_hex(12)).join()
    assert status == 200, reply


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    sessions = parser.parse_args().sessions
    with tempfile.TemporaryDirectory() as scratch:
        study = make_study(
            Path(scratch), stimuli={"size_px": 64}, online={"joins_per_address": 2 * JOINS, "max_participants": 2000}
        )
        multiply_the_first_session(study, sessions)
        started = time.perf_counter()
        with served(study) as server:
            print(f"Start-up with {sessions:,} sessions: {time.perf_counter() - started:.1f} s")
            first, *later = (seconds_for(lambda: join(server)) for _ in range(JOINS))
    print(f"First join: {1000 * first:.0f} ms")
    print(f"The next {len(later)} joins: median {1000 * statistics.median(later):.0f} ms")
