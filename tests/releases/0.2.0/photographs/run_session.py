"""Open this file in the PsychoPy Runner or in PsychoPy Studio, and press Run.

It asks who is taking part and runs the session. Every setting is in study.toml, beside this file.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def how_to_install() -> str:
    """Each kind of PsychoPy keeps its packages in another way."""
    studios_uv = [path for folder in Path(sys.prefix).parents for path in folder.glob(".uv/uv*") if path.stem == "uv"]
    in_a_terminal = "In a terminal (on Windows, the Command Prompt), run:\n"
    if studios_uv:
        return f'{in_a_terminal}"{studios_uv[0]}" pip install --python "{sys.executable}" PATH_TO_THE_WHEEL'
    is_standalone = sys.prefix == sys.base_prefix and "psychopy" in sys.prefix.lower()
    if is_standalone or "psychopy" in os.environ.get("PYTHONUSERBASE", "").lower():
        return "In PsychoPy's package manager (Tools menu, Packages tab), choose Install from file, and pick the wheel."
    if find_spec("pip"):
        return f'{in_a_terminal}"{sys.executable}" -m pip install PATH_TO_THE_WHEEL'
    return f'{in_a_terminal}uv pip install --python "{sys.executable}" PATH_TO_THE_WHEEL'


if __name__ == "__main__":
    if find_spec("pareidolab") is None:
        sys.exit(
            "pareidolab is not installed in the Python that runs this script. You need its wheel (.whl) file.\n"
            f"{how_to_install()}\nThen restart PsychoPy."
        )

    from pareidolab.commands.main import run_from_script

    run_from_script(Path(__file__).resolve().parent, sys.argv[1:])
