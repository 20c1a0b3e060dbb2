"""Runs the quick tests on Python 3.10, with the lowest version of each dependency that pyproject.toml allows."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / "build/lowest"
UV = Path(sys.executable).with_name("uv")
TEST_TOOLS = [
    "bids-validator-deno",
    "build",
    "faster-coco-eval",
    "hatchling",
    "hypothesis",
    "jedi",
    "openpyxl",
    "playwright",
    "pytest",
]


def run(*command):
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def main():
    run(UV, "venv", "--clear", "--python", "3.10", VENV)
    floors = VENV / "floors.txt"
    resolve = [UV, "pip", "compile", "--quiet", "--python", VENV, "--resolution", "lowest-direct", "--extra", "all"]
    run(*resolve, "--no-annotate", "--output-file", floors, "pyproject.toml")
    install = [UV, "pip", "install", "--quiet", "--python", VENV, "--requirements", floors]
    run(*install, "--reinstall-package", "pareidolab", ".", *TEST_TOOLS)
    # Old libraries warn about each other, which is not ours to mend.
    run(VENV / "bin/pytest", "-m", "not slow", "-W", "default", "--disable-warnings", *sys.argv[1:])


if __name__ == "__main__":
    main()
