"""What gets installed, and how a clone is imported."""

import os
import shutil
import subprocess
import sys
import zipfile

import jedi
import pytest

from support.helpers import ROOT

TOP_LEVEL_FOLDERS = ["stimuli", "experiment", "machine_observer", "analysis", "data"]
RUN_A_STUDY = """
import pareidolab
stimuli = {"size_px": 32, "images_per_cell": 2}
study = pareidolab.Study.create("study", stimuli=stimuli, factors={"filter_width": [2, 4, 8]})
study.make_stimuli()
study.simulate(4)
print(pareidolab.analyze(study).tables["trials"].participant.nunique(), pareidolab.__file__)
"""


def clone(folder, has_links):
    """Copies the source as Git checks it out. On Windows, each link is a text file that names its target."""
    for name in ["pareidolab", *TOP_LEVEL_FOLDERS]:
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "CHANGELOG.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    if not has_links:
        for name in TOP_LEVEL_FOLDERS:
            (folder / "pareidolab" / name).unlink()
            (folder / "pareidolab" / name).write_text(f"../{name}")
    return folder


def wheel_of(source, out, through_sdist):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", out, source]
    subprocess.run(command if through_sdist else [*command, "--wheel"], check=True, capture_output=True)
    return zipfile.ZipFile(next(out.glob("*.whl")))


def run_python(script, folder, package_folder):
    environment = os.environ | {"PYTHONPATH": str(package_folder)}
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("through_sdist", [False, True])
@pytest.mark.parametrize("has_links", [False, True])
def test_the_wheel_holds_every_source_file_under_one_name(tmp_path, has_links, through_sdist):
    source = clone(tmp_path / "source", has_links)
    files = [path for name in ["pareidolab", *TOP_LEVEL_FOLDERS] for path in (source / name).rglob("*")]
    names = {path.relative_to(source).as_posix().removeprefix("pareidolab/") for path in files if path.is_file()}
    with wheel_of(source, tmp_path, through_sdist) as wheel:
        packed = [name for name in wheel.namelist() if ".dist-info/" not in name]
    assert sorted(packed) == sorted(f"pareidolab/{name}" for name in names - set(TOP_LEVEL_FOLDERS))
    assert "pareidolab/data/models/animal.safetensors" in packed
    assert not any(name.endswith((".pth", ".jpg")) for name in packed)


def test_the_wheel_runs_a_study_outside_the_clone(tmp_path):
    with wheel_of(clone(tmp_path / "source", has_links=True), tmp_path, through_sdist=True) as wheel:
        wheel.extractall(tmp_path / "installed")
    shutil.rmtree(tmp_path / "source")
    printed = run_python(RUN_A_STUDY, tmp_path, tmp_path / "installed")
    assert printed.splitlines()[-1] == f"4 {tmp_path / 'installed/pareidolab/__init__.py'}"


@pytest.mark.parametrize("has_links", [False, True])
def test_a_new_subpackage_imports_without_reinstalling(tmp_path, has_links):
    source = clone(tmp_path / "source", has_links)
    (source / "analysis/fresh").mkdir()
    (source / "analysis/fresh/__init__.py").write_text("ANSWER = 7\n")
    assert run_python("from pareidolab.analysis.fresh import ANSWER; print(ANSWER)", tmp_path, source) == "7"


def test_go_to_definition_lands_in_the_source(tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    line = "from pareidolab.experiment.plan import planner_of"
    script = jedi.Script(line, project=jedi.Project(ROOT), environment=jedi.InterpreterEnvironment())
    [definition] = script.goto(1, len(line), follow_imports=True)
    assert definition.module_path.resolve() == (ROOT / "experiment/plan.py").resolve()
