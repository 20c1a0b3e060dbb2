"""Puts a Windows Python with the Windows wheels and this source into build/windows, for Wine to run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / "build/windows"
PYTHON = HOME / "python"
PACKAGES = PYTHON / "Lib/site-packages"
# Later builds of these two call a system library that Wine 8 does not have.
FOR_WINE = "pydantic==2.6.4\npython-bidi==0.4.2\n"
ENVIRONMENT = {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;ucrtbase=n,b",
    "WINEPATH": f"Z:{PYTHON};Z:{PYTHON}/Library/bin".replace("/", "\\"),
}


def run(*command, **options):
    subprocess.run(command, cwd=ROOT, check=True, **options)


def main():
    if not (PYTHON / "python.exe").exists():
        if not shutil.which("micromamba"):
            sys.exit("The Windows Python comes from conda-forge. Install micromamba, and run this again.")
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", PYTHON, "--channel", "conda-forge"]
        run(*create, "--platform", "win-64", "python=3.10")
    # Linux keeps lib/ apart from Lib/, and Wine would look in the wrong one.
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)
    (HOME / "pins.txt").write_text(FOR_WINE)
    install = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet", "--target", PACKAGES]
    install += ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.10"]
    run(*install, "--constraints", HOME / "pins.txt", "--reinstall-package", "pareidolab", ".[experiment]")
    # PsychoPy lists the serial ports on import, which Wine cannot do.
    (PACKAGES / "serial/tools/list_ports.py").unlink()
    (PACKAGES / "serial/tools/list_ports.py").write_text("def comports(include_links=False):\n    return []\n")
    run(
        "xvfb-run", "--auto-servernum", "sh", "-c", "wineboot --init && wineserver --wait", env=os.environ | ENVIRONMENT
    )


if __name__ == "__main__":
    main()
