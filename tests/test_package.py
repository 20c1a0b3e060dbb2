"""What gets installed, and which part may import which."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from pareidolab import errors

from support.helpers import ROOT

STAGES = ["stimuli", "experiment", "machine_observer", "analysis"]
FOLDERS = ["pareidolab", *STAGES, "data"]


def test_the_wheel_holds_every_source_file_under_one_name(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {
        "pareidolab/" + path.relative_to(source).as_posix().removeprefix("pareidolab/")
        for path in source.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == expected
    assert "pareidolab/data/models/animal.safetensors" in packed
    assert not any(name.endswith((".pth", ".jpg")) for name in packed)


@pytest.mark.parametrize("folder", ["pareidolab", *STAGES])
def test_stages_meet_only_through_files_and_stimuli(folder):
    files = [path for path in (ROOT / folder).rglob("*.py") if path.parent.name not in ("commands", "api")]
    imported = {name for path in files for name in re.findall(r"from pareidolab\.(\w+)", path.read_text("utf-8"))}
    assert imported & set(STAGES) <= ({folder, "stimuli"} if folder in STAGES else set())


def test_commands_load_no_numerical_library_before_they_run(tmp_path):
    script = "import sys; from pareidolab.commands import analyze, machine, main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"numpy", "pandas", "torch", "pydantic"} & set(loaded.stdout.split())


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: module == "pip")
    with pytest.raises(errors.UserError, match=r'pip install ".\[machine\]"'):
        errors.require_extra("machine")
