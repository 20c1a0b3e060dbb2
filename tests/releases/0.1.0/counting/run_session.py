"""Open this file in the PsychoPy Runner or in PsychoPy Studio, and press Run.

It asks who is taking part and runs the session. Every setting is in study.toml, beside this file.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

MISSING = f"""pareidolab is not installed in the Python that runs this script.
In PsychoPy's package manager, install the pareidolab wheel (.whl) file, then restart PsychoPy.
Or, in a terminal: "{sys.executable}" -m pip install PATH_TO_THE_WHEEL"""

if __name__ == "__main__":
    if find_spec("pareidolab") is None:
        sys.exit(MISSING)

    from pareidolab.commands.main import run_from_script

    run_from_script(Path(__file__).resolve().parent, sys.argv[1:])
