"""What Windows, macOS and a new Linux do differently, with the system's part played by a mock."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from pareidolab import errors, files
from pareidolab.experiment.psychopy.scaling import NATIVE_MODE_FLAG, mac_rescales
from pareidolab.machine_observer.registry import load_model

from support.helpers import ROOT, enrolled, make_study, sit
from support.in_process import succeeds

ANSWER = {"response": 4, "rt": 1.5, "interruptions": 0}


@pytest.fixture
def held(monkeypatch):
    """A set of file names that cannot be replaced or written, as on Windows while another program has them open."""
    names, replace, open_path = set(), Path.replace, Path.open

    def refusing_replace(source, target):
        if Path(target).name in names:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    def refusing_open(path, mode="r", *arguments, **options):
        if path.name in names and mode[0] != "r":
            raise PermissionError(13, "Access is denied")
        return open_path(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "replace", refusing_replace)
    monkeypatch.setattr(Path, "open", refusing_open)
    return names


def test_a_write_waits_for_a_scanner(held, tmp_path, monkeypatch):
    held.add("a.txt")
    monkeypatch.setattr(files.time, "sleep", lambda seconds: held.clear())
    files.write_atomically(tmp_path / "a.txt", "saved")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "saved")]


@pytest.mark.parametrize("name", ["p1.csv", "p1.json"])
@pytest.mark.parametrize("is_let_go", [True, False])
def test_a_session_outlasts_a_program_that_holds_its_file(held, small_study, analyze, name, is_let_go):
    recorder = sit(small_study, "p1", trials=2)
    held.add(name)
    recorder.log("pause")
    for trial in range(4):
        if is_let_go and trial == 2:
            held.clear()
        recorder.save_trial(ANSWER)
    recorder.verify()
    recorder.log("completed", "complete")
    held.clear()
    assert bool(list(small_study.sessions.glob("*(latest)*"))) != is_let_go
    assert list(analyze(small_study.sessions).kept["response"]) == [0, 1, 4, 4, 4, 4]
    with pytest.raises(errors.UserError, match="finished"):
        enrolled(small_study, "p1")


def test_what_we_write_is_open_to_the_labs_other_accounts(tmp_path):
    mask = os.umask(0o002)
    try:
        study = make_study(tmp_path / "study", stimuli={"size_px": 64, "filter_widths": [2, 8], "images_per_cell": 1})
        succeeds("simulate", "--study", study.folder)
        succeeds("export", "--study", study.folder)
    finally:
        os.umask(mask)
    group = stat.S_IRGRP | stat.S_IWGRP
    written = [path for path in study.folder.rglob("*") if path.name not in ("study.toml", "run_session.py")]
    assert len(written) > 20
    assert [path for path in written if path.stat().st_mode & group != group] == []


def test_a_mac_is_told_to_flush_the_drive(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda file, request: calls.append((os.fstat(file).st_size, request)))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    files.write_atomically(tmp_path / "a.txt", "saved")
    assert calls == [(5, 51)]


@pytest.mark.parametrize(("native", "drawn", "rescales"), [(2560, 2560, False), (2560, 2880, True), (None, 2560, None)])
def test_a_macs_scaled_mode_is_noticed(native, drawn, rescales):
    quartz = SimpleNamespace(
        CGGetActiveDisplayList=lambda *_: (0, [7], 1),
        CGDisplayCopyAllDisplayModes=lambda display, _: [2560, 2880, 3360],
        CGDisplayModeGetIOFlags=lambda width: 3 | NATIVE_MODE_FLAG * (width == native),
        CGDisplayModeGetPixelWidth=lambda width: width,
    )
    assert mac_rescales(quartz, 0, (drawn, 1600)) is rescales


def test_opencv_5_is_named(monkeypatch):
    monkeypatch.setattr(cv2, "__version__", "5.0.0")
    with pytest.raises(errors.UserError, match=r'(?s)OpenCV 5\.0\.0 has taken.*install.* "opencv-python<5"'):
        load_model("viola-jones", device="cpu")


@pytest.mark.parametrize(
    ("system", "machine", "extra", "message"),
    [("win32", "AMD64", "experiment", "only in Python 3.10 or 3.11"), ("darwin", "x86_64", "machine", "Intel Macs")],
)
def test_an_extra_that_cannot_be_installed_is_not_advised(monkeypatch, system, machine, extra, message):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    monkeypatch.setattr(errors, "sys", SimpleNamespace(platform=system, version_info=(3, 12)))
    monkeypatch.setattr(errors.platform, "machine", lambda: machine)
    with pytest.raises(errors.UserError, match=message):
        errors.require_extra(extra)


@pytest.mark.parametrize(
    ("home", "environment", "step"),
    [
        ("psychopy4/.python/2026.2", {}, '.uv/uv" pip install --python'),
        ("elsewhere", {"PYTHONUSERBASE": "/lab/.psychopy3/packages"}, "Install from file"),
        ("elsewhere", {}, "\nuv pip install --python"),
    ],
)
def test_the_script_says_how_to_add_the_package_to_that_python(small_study, tmp_path, home, environment, step):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / home], check=True)
    (tmp_path / "psychopy4/.uv").mkdir(parents=True)
    (tmp_path / "psychopy4/.uv/uv").touch()
    script = [tmp_path / home / "bin/python", "run_session.py"]
    done = subprocess.run(script, cwd=small_study.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert step in done.stderr


@pytest.fixture
def new_computer(tmp_path):
    """A clone, and a PATH on which python3 is 3.13 and uv can fetch nothing."""
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    for folder in ("bin", "pareidolab", "stimuli", "experiment", "machine_observer", "analysis", "data"):
        (tmp_path / folder).mkdir()
    for name in ("make", "find", "id", "mkdir", "cat"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name, script in {"python3": '[ "$1" = --version ] && echo Python 3.13.5', "uv": "exit 1"}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    return lambda target: subprocess.run(
        ["make", target], cwd=tmp_path, env={"PATH": str(tmp_path / "bin")}, capture_output=True, text=True
    )


@pytest.mark.parametrize("target", ["demo", "test"])
def test_make_says_first_that_python_is_too_new(new_computer, target):
    done = new_computer(target)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("pareidolab needs Python 3.10 to 3.12, but found Python 3.13.5")


def test_make_passes_over_an_unsuitable_venv_for_a_python_that_suits(new_computer, tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(tmp_path / "bin/python3")
    (tmp_path / "bin/python3.10").symlink_to(Path(sys.executable).resolve())
    assert new_computer("python").returncode == 0
    assert (tmp_path / "build/python").read_text().strip() == str(Path(sys.executable).resolve())
