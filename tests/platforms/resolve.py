"""Resolves each system, Python and extra in the README's table, to wheels alone. Nothing is installed."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SYSTEMS = {
    "Windows": "x86_64-pc-windows-msvc",
    "macOS, Apple Silicon": "aarch64-apple-darwin",
    "macOS, Intel": "x86_64-apple-darwin",
    "Linux": "x86_64-manylinux_2_28",
}
OLDEST_MACOS = "13.0"
# PsychoPy needs it. It has no wheel, but is pure Python and so needs no compiler.
PURE_PYTHON = "esprima"


def promised():
    """(system, Python, extra) for each cell of the table, with `all` wherever the plain package installs."""
    rows = [line.strip("|").split("|") for line in (ROOT / "README.md").read_text("utf-8").splitlines()]
    header = next(row for row in rows if row[0].strip() == "Python on")
    extras = [re.findall(r"`(\w+)`", cell) or ["", "all"] for cell in header[1:]]
    cells = []
    for system, *pythons in (row for row in rows if row[0].strip() in SYSTEMS):
        for names, text in zip(extras, pythons, strict=True):
            minors = [int(minor) for minor in re.findall(r"3\.(\d+)", text)]
            versions = [f"3.{minor}" for minor in range(minors[0], minors[-1] + 1)] if minors else []
            cells += [(system.strip(), version, extra) for version in versions for extra in names]
    return cells


def complaint(system, python, extra):
    command = [Path(sys.executable).with_name("uv"), "pip", "compile", "--quiet", ROOT / "pyproject.toml"]
    command += ["--python-platform", SYSTEMS[system], "--python-version", python, *(["--extra", extra] * bool(extra))]
    command += ["--only-binary", ":all:", "--no-binary", PURE_PYTHON]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def main():
    cells = promised()
    with ThreadPoolExecutor(4) as pool:
        complaints = list(pool.map(lambda cell: complaint(*cell), cells))
    for (system, python, extra), text in zip(cells, complaints, strict=True):
        print(f"{'FAILED' if text else 'ok':7}{system}, Python {python}, {extra or 'no extra'}\n{text}".rstrip())
    sys.exit(any(complaints))


if __name__ == "__main__":
    main()
