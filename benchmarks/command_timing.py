"""Runs one command in a pretend terminal, and measures its time and its longest silence. It needs Linux."""

import os
import pty
import re
import select
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from support.virtual_lab import BIN

CHECKED_EVERY_S = 0.2


class Timing(NamedTuple):
    seconds: float
    longest_silence_s: float
    refusal: str


def timed(line, folder, commands=BIN, environment=None, until=None):
    """Times a command. One that waits for its user is stopped when `until`, which gets its latest output, is true."""
    program, *arguments = shlex.split(line)
    terminal, its_end = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": its_end, "stderr": its_end}
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "300"} | (environment or {})
    # An installed package has its bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = last_output = time.perf_counter()
    process = subprocess.Popen([commands / program, *arguments], cwd=folder, env=environment, **streams)
    os.close(its_end)
    silence, output, is_ready = 0.0, b"", False
    # Linux raises an error when the other end of a terminal is closed.
    with suppress(OSError):
        while not (is_ready := bool(until and until(output))):
            if select.select([terminal], [], [], CHECKED_EVERY_S)[0]:
                output = output[-2000:] + (chunk := os.read(terminal, 65536))
                if _visible(chunk):
                    silence, last_output = max(silence, time.perf_counter() - last_output), time.perf_counter()
    if is_ready:
        process.kill()
    process.wait()
    end = time.perf_counter()
    os.close(terminal)
    has_failed = process.returncode and not is_ready
    refusal = (_visible(output).splitlines() or ["It failed."])[-1] if has_failed else ""
    return Timing(end - start, max(silence, end - last_output), refusal.replace(str(folder), "the study"))


def _visible(output):
    return re.sub(r"\x1b\[[\d;?]*\w", "", output.decode(errors="replace")).strip()


class Timings:
    """Collects the timings. A command's name leaves out its arguments, and all options but --model and --jatos."""

    def __init__(self):
        self.rows = []

    def run(self, line, folder, study, size, grows="", name=None, **options):
        name = name or re.sub(r" --(?!model|jatos)\S+( [^-]\S*)?", "", line)
        timing = timed(line, folder, **options)
        self.rows.append({"command": name, "grows": grows, "study": study, "size": size, **timing._asdict()})
        said = f"{timing.seconds:.1f} s, silent for {timing.longest_silence_s:.1f} s {timing.refusal}"
        print(f"{study}, ×{size}, {name}: {said}", file=sys.stderr, flush=True)
        return not timing.refusal
