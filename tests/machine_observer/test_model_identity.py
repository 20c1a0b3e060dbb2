"""A user's model is identified by all of the user's files that it imports."""

import hashlib
import importlib
import json
import linecache
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pareidolab
from pareidolab import UserError
from pareidolab.formats.sessions import read_sidecar

from support.helpers import command

PIXELS = np.zeros((8, 8), np.uint8)
MODEL = "import helper\n\ndef level(pixels):\n    return helper.LEVEL\n"
# It stops the sweep at its fifth image for as long as a file named stop exists.
STOPPING = """
import os
{imports}
calls = []

def level(pixels):
    calls.append(1)
    if len(calls) > 4 and os.path.exists("stop"):
        raise KeyboardInterrupt
    return {answer}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test has a folder, a search path and modules of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in ("mine", "helper", "deep", "lab", "lab.net", "lab.levels"):
        sys.modules.pop(name, None)


@pytest.fixture
def study():
    stimuli, factors = {"size_px": 32}, {"filter_width": [2, 4]}
    return pareidolab.Study.create("study", stimuli=stimuli, factors=factors, machine={"view_px": "native"})


def write(files, home="."):
    for name, text in files.items():
        Path(home, name).parent.mkdir(parents=True, exist_ok=True)
        Path(home, name).write_bytes(text.encode())
    importlib.invalidate_caches()


def seen(model):
    observation = pareidolab.observe(model, PIXELS)
    return observation.trials["response"].item(), observation.settings["code_sha256"]


def imported(name):
    sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def stopped_sweep(study):
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        study.sweep("mine.py:level", 8)
    Path("stop").unlink()
    return study.folder / "sweep/.level.parts"


def body(statement, answer="LEVEL"):
    return f"def level(pixels):\n    {statement}\n    return {answer}\n"


@pytest.mark.parametrize(
    ("reference", "files", "edited"),
    [
        ("mine.py", {"mine.py": MODEL}, "helper.py"),
        ("mine", {"mine.py": MODEL}, "helper.py"),
        ("mine.py", {"mine.py": MODEL, "helper.py": "from deep import *\nimport mine"}, "deep.py"),
        ("mine.py", {"mine.py": body("from helper import LEVEL")}, "helper.py"),
        ("mine.py", {"mine.py": body("from lab.a.b import LEVEL")}, "lab/a/b.py"),
        ("mine.py", {"mine.py": body("from lab import LEVEL"), "lab/__init__.py": "from .b import *"}, "lab/b.py"),
        ("lab.a.net", {"lab/a/net.py": body("from ..b import LEVEL"), "lab/__init__.py": ""}, "lab/b.py"),
        ("lab.net", {"lab/net.py": body("from . import LEVEL")}, "lab/__init__.py"),
        ("mine.py", {"mine.py": body("import importlib", "importlib.import_module('helper').LEVEL")}, "helper.py"),
        ("mine.py", {"mine.py": MODEL.replace("import helper", "helper = __import__('repleh'[::-1])")}, "helper.py"),
        ("a/mine.py", {"a/mine.py": f"import sys\nsys.path.append('shared')\n{MODEL}"}, "shared/helper.py"),
        ("mine.py", {"mine.py": "from helper import *", "helper.py": body("from deep import LEVEL")}, "deep.py"),
    ],
)
def test_an_edit_to_any_imported_file_changes_the_checksum_and_the_answer_together(reference, files, edited):
    write(files | {edited: "LEVEL = 1"})
    first = seen(f"{reference}:level")
    write({"unrelated.py": "LEVEL = 9"})
    assert seen(f"{reference}:level") == first
    write({edited: "LEVEL = 2"})
    second = seen(f"{reference}:level")
    assert (first[0], second[0]) == (1, 2)
    assert first[1] != second[1]


def test_a_file_that_only_sets_up_a_model_from_another_file_counts():
    write({"helper.py": "def make(level):\n    return lambda pixels: level\n"})
    checksums = set()
    # Python would reload its cached bytecode for a file with the same length that was written in the same second.
    for level in (1, 22):
        write({"mine.py": f"from helper import make\nlevel = make({level})\n"})
        checksums.add(seen("mine.py:level")[1])
        assert seen(importlib.reload(imported("mine")).level) == seen("mine.py:level")
    assert len(checksums) == 2


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("decorator", ["", "@np.errstate(all='ignore')\n"])
def test_a_model_in_one_file_has_that_files_checksum(line_end, decorator):
    source = f"import json, pareidolab, numpy as np\n{decorator}{body('import os.path', '3')}".replace("\n", line_end)
    write({"mine.py": source})
    assert seen("mine.py:level") == seen(imported("mine").level) == (3, hashlib.sha256(source.encode()).hexdigest())


def test_the_checksum_is_the_same_however_the_model_is_named_and_wherever_it_lies(study):
    files = {"mine.py": MODEL, "helper.py": "from lab.levels import LEVEL\n", "lab/levels.py": "LEVEL = 4\n"}
    write(files)
    write({name: text.replace("\n", "\r\n") for name, text in files.items()}, "moved")
    done = command(
        "machine-observer", "sweep", "--model", "moved/mine.py:level", "--count", 2, "--study", "study", cwd="."
    )
    assert done.returncode == 0, done.stderr
    checksum = json.loads(Path("study/sweep/level.json").read_text())["model"]["code_sha256"]
    assert checksum != hashlib.sha256(Path("moved/mine.py").read_bytes()).hexdigest()
    assert seen("mine.py:level") == seen("mine:level") == seen(imported("mine").level) == (4, checksum)


def test_two_models_each_run_their_own_helper(study):
    for level, name in enumerate(["first", "second"], start=1):
        write(
            {"mine.py": body("from helper import LEVEL").replace("level", name), "helper.py": f"LEVEL = {level}"}, name
        )
    write({"helper.py": "LEVEL = 9"})
    notebooks_helper = imported("helper")
    from pareidolab.api.observing import sweep

    paths = sweep(["first/mine.py:first", "second/mine.py:second"], 2, "study")
    assert [pd.read_csv(path)["response"].tolist() for path in paths] == [[1, 1], [2, 2]]
    assert sys.modules["helper"] is notebooks_helper


@pytest.mark.parametrize("writes_bytecode", [False, True])
@pytest.mark.parametrize("was_used", [False, True])
@pytest.mark.parametrize("helper", ["def get():\n    return {}\n", "LEVEL = {}\nget = lambda: LEVEL\n"])
def test_code_that_python_loaded_before_an_edit_never_gets_the_new_checksum(
    helper, was_used, writes_bytecode, monkeypatch
):
    monkeypatch.setattr(sys, "dont_write_bytecode", not writes_bytecode)
    write({"mine.py": "from helper import get\n" + body("pass", "get()"), "helper.py": helper.format(1)})
    model = imported("mine").level
    before = seen(model) if was_used else None
    write({"helper.py": helper.format(22)})
    after = seen("mine.py:level")
    assert after[0] == 22
    if was_used or writes_bytecode or helper.startswith("def"):
        with pytest.raises(UserError, match=r"helper\.py was edited after Python loaded it"):
            seen(model)
    else:
        assert seen(model)[0] == 1
        assert seen(model)[1] != after[1]
    importlib.reload(sys.modules["helper"])
    assert seen(importlib.reload(sys.modules["mine"]).level) == after != before


def test_a_notebooks_function_is_identified_with_its_helpers_and_constants(monkeypatch):
    def run_cell(source):
        name = f"<cell {len(namespace)} {source}>"
        monkeypatch.setitem(linecache.cache, name, (len(source), None, source.splitlines(keepends=True), name))
        exec(compile(source, name, "exec"), namespace)

    namespace = {"__name__": "__main__"}
    write({"helper.py": "LEVEL = 1"})
    imported("helper")
    run_cell("import helper\nGAIN = 1\ndef inner():\n    return helper.LEVEL * GAIN\n" + body("pass", "inner()"))
    results = [seen(namespace["level"])]
    run_cell("GAIN = 3")
    results.append(seen(namespace["level"]))
    write({"helper.py": "LEVEL = 20"})
    importlib.reload(sys.modules["helper"])
    results.append(seen(namespace["level"]))
    assert [answer for answer, _ in results] == [1, 3, 60]
    assert len({checksum for _, checksum in results}) == 3


def test_a_sweep_neither_goes_on_nor_is_returned_after_its_helper_was_edited(study):
    write({"mine.py": STOPPING.format(imports="import helper", answer="helper.LEVEL"), "helper.py": "LEVEL = 1"})
    stopped_sweep(study)
    for _ in ("unfinished", "finished"):
        write({"helper.py": "LEVEL = 2"})
        with pytest.raises(UserError, match="a file that it imports, has changed"):
            study.sweep("mine.py:level", 8)
        write({"helper.py": "LEVEL = 1"})
        assert pd.read_csv(study.sweep("mine.py:level", 8))["response"].tolist() == [1] * 8


def test_a_sweep_neither_goes_on_nor_is_returned_after_its_weights_were_replaced(study):
    imports = "from pathlib import Path\nWEIGHT = int(Path('weights.txt').read_text())"
    write({"mine.py": STOPPING.format(imports=imports, answer="WEIGHT"), "weights.txt": "1"})
    stopped_sweep(study)
    for _ in ("unfinished", "finished"):
        write({"weights.txt": "2"})
        with pytest.raises(UserError, match="answers trial 1 differently"):
            study.sweep("mine.py:level", 8)
        write({"weights.txt": "1"})
        assert pd.read_csv(study.sweep("mine.py:level", 8))["response"].tolist() == [1] * 8


def test_a_model_that_answers_at_random_can_go_on(study):
    write({"mine.py": STOPPING.format(imports="import random", answer="random.random()")})
    first_row = (stopped_sweep(study) / "0.rows").read_text().splitlines()[0].partition(" ")[2]
    assert study.sweep("mine.py:level", 8).read_text().splitlines()[1] == first_row


def test_a_sweep_that_knows_only_the_main_file_goes_on_if_every_saved_answer_is_given_again(study):
    """Release 0.2.0 recorded the main file's checksum, and a threshold even where the model gives no boxes."""
    write({"mine.py": STOPPING.format(imports="import helper", answer="helper.LEVEL"), "helper.py": "LEVEL = 1"})
    parts = stopped_sweep(study)
    plan = json.loads((parts / "plan.json").read_text())
    main_file = hashlib.sha256(Path("mine.py").read_bytes()).hexdigest()
    plan["model"] |= {"code_sha256": main_file, "threshold": 0.3, "lowest_kept_score": 0.3}
    (parts / "plan.json").write_text(json.dumps(plan))
    stored = shutil.copytree(parts, Path("stored"))

    write({"helper.py": "LEVEL = 2"})
    with pytest.raises(UserError, match="saved answers have been kept"):
        study.sweep("mine.py:level", 8)
    assert all(path.read_bytes() == (parts / path.name).read_bytes() for path in stored.iterdir())
    write({"helper.py": "LEVEL = 1"})
    finished = study.sweep("mine.py:level", 8)
    assert pd.read_csv(finished)["response"].tolist() == [1] * 8
    sidecar = finished.with_suffix(".json").read_text()
    checksum = json.loads(sidecar)["model"]["code_sha256"]
    assert checksum == seen("mine.py:level")[1] != main_file

    recorded = read_sidecar(finished)
    finished.with_suffix(".json").write_text(sidecar.replace(checksum, main_file))
    assert study.sweep("mine.py:level", 8) == finished
    assert read_sidecar(finished) == recorded


def test_an_error_in_the_users_function_names_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("def see(pixels):\n    return divide()\n\ndef divide():\n    return 1 / 0\n")
    with pytest.raises(pareidolab.UserError, match=r"mine\.py, line 5: see raised ZeroDivisionError"):
        pareidolab.observe(f"{tmp_path / 'mine.py'}:see", [pareidolab.noise(4, size_px=32)])
