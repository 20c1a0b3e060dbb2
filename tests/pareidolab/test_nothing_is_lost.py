"""No command replaces what it did not write, drops an input unsaid, or leaves its litter behind."""

import os
import shutil
import signal
import subprocess
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from PIL import Image, features

from pareidolab.errors import UserError
from pareidolab.formats.tables.reading import read_table
from pareidolab.stimuli import build as noise_set

from support.helpers import ROOT, change, sit
from support.in_process import outcome, refusal, succeeds
from support.virtual_lab import BIN, wait_for
from workbooks import NAMES, QUICK, ROW, write_workbook

REFERENCE = ROOT / "tests/cases/reference.csv"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/releases/0.1.0/counting", tmp_path / "study")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["tables/anova.csv", "figures/peaks.pdf", "report.html"])
@pytest.mark.parametrize("analysed_before", [False, True])
def test_the_users_own_file_is_not_replaced(tmp_path, name, analysed_before):
    if analysed_before:
        succeeds("analyze", REFERENCE, "--out", tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("my own work")
    before = snapshot(tmp_path)
    assert name in refusal("analyze", REFERENCE, "--out", tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("inputs", "folder"),
    [
        ("sweep-finished", "results-sweep-finished"),
        ("sessions/trained.csv", "results-machines"),
        (None, "results-cases"),
    ],
)
def test_other_data_leave_the_peoples_report_alone(stored, inputs, folder):
    for _ in ("as 0.1.0 left the results", "as we leave them"):
        before = snapshot(stored / "results")
        succeeds("analyze", stored / inputs if inputs else REFERENCE, "--study", stored)
        assert snapshot(stored / "results") == before
        assert (stored / folder / "report.html").is_file()
        assert succeeds("analyze", "--study", stored).endswith(f"{stored / 'results' / 'report.html'}\n")


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        (["evaluate", "--model", "viola-jones", "--dataset", "none", "--out", "ap.csv"], "ap_precision_recall.png"),
        (["table1", "--dataset", "none"], "table1_by_attribute.csv"),
        (["attributes", "--dataset", "none", "--out", "."], "attributes.csv"),
        (["average-faces", "--dataset", "none", "--out", "."], "average_faces.pdf"),
        (["overlay", "--model", "viola-jones", "--dataset", "none", "--out", "."], "overlay.png"),
        (["--model", "viola-jones", "--images", "study/stimuli", "--out", "seen.csv"], "boxes/seen.csv"),
        (["sweep", "--model", "viola-jones", "--count", 1, "--out", "."], "viola-jones.json"),
    ],
)
def test_no_other_command_replaces_the_users_file(stored, monkeypatch, command, taken):
    monkeypatch.chdir(stored.parent)
    (stored.parent / taken).parent.mkdir(exist_ok=True)
    (stored.parent / taken).write_text('{"my": "own work"}')
    assert taken.split("/")[-1].split(".")[0] in refusal("machine-observer", *command)
    assert (stored.parent / taken).read_text() == '{"my": "own work"}'


@pytest.mark.parametrize("replacement", ["older", "deleted", "foreign"])
def test_a_table_that_is_replaced_during_a_session_is_restored(small_study, replacement):
    recorder = sit(small_study, "p1", trials=1)
    older = recorder.path.read_bytes()
    for response in range(1, 6):
        if response == 4:
            recorder.path.unlink()
            if replacement != "deleted":
                recorder.path.write_bytes(older if replacement == "older" else b"someone,else\n1,2\n")
        recorder.save_trial({"response": response, "rt": 1.5, "interruptions": 0})
    assert pd.read_csv(recorder.path)["response"].tolist() == list(range(6))
    assert "rows_restored" in recorder.path.with_suffix(".json").read_text()
    if replacement == "foreign":
        assert recorder.path.with_stem("p1 (as found 1)").read_bytes() == b"someone,else\n1,2\n"


def test_saved_means_on_the_disk_when_the_window_closes(lab, small_study):
    with lab.session(small_study.folder, "p1") as sitting:
        sitting.start()
        sitting.answer(1, 2)
        older = sitting.path.read_bytes()
        sitting.answer(3, 4, 5, 6)
        sitting.path.write_bytes(older)
        assert "Saved 6 of 6" in sitting.finish()
    assert [row["response"] for row in sitting.rows()] == list("123456")


def test_every_image_is_viewed_or_named(tmp_path):
    folder, picture = tmp_path / "images", Image.fromarray(np.full((64, 64), 90, np.uint8))
    folder.mkdir()
    kinds = {"a.png": "PNG", "b.jfif": "JPEG"} | ({"c.avif": "AVIF"} if "avif" in features.get_supported() else {})
    for name, kind in kinds.items():
        picture.save(folder / name, kind)
    for name in ("d.HEIC", "a.heic", "e.xyz"):
        (folder / name).write_bytes(b"\0\0\0\x18ftypheic")
    command = ("machine-observer", "--model", "viola-jones", "--images", folder, "--out", tmp_path / "seen.csv")
    assert "1 image in a format that cannot be read (HEIC): d.HEIC" in refusal(*command)
    (folder / "d.HEIC").unlink()
    assert "Skipped 2 files that cannot be viewed: a.heic, e.xyz" in succeeds(*command)
    assert pd.read_csv(tmp_path / "seen.csv")["stimulus"].tolist() == list(kinds)


@pytest.mark.parametrize("content", ["", "\n# nothing here\n"])
def test_an_empty_settings_file_is_not_all_defaults(small_study, content):
    (small_study.folder / "study.toml").write_text(content)
    assert "has no settings" in refusal("status", "--study", small_study.folder)


def test_the_next_run_removes_what_a_kill_left(small_study):
    study = change(small_study, stimuli={"size_px": 1024, "images_per_cell": 500})
    with subprocess.Popen([BIN / "pareidolab", "stimuli"], cwd=study.folder, stderr=subprocess.DEVNULL) as killed:
        wait_for(lambda: list(study.folder.glob(".*/A/*.png")), "the first image")
        killed.kill()
    (study.folder / ".stimuli-ab_3xk9z").mkdir()
    abandoned = study.stimuli / ".manifest.csv.123.part"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    change(study, stimuli={"size_px": 32, "images_per_cell": 1})
    subprocess.run([BIN / "pareidolab", "stimuli"], cwd=study.folder, check=True)
    assert not list(study.folder.rglob(".*"))


def test_a_running_job_keeps_its_staging_folder(tmp_path):
    from pareidolab.folders import scratch_folder

    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path):
        assert first.is_dir()


def test_ctrl_c_ends_the_demo(tmp_path, monkeypatch):
    monkeypatch.setattr(noise_set, "build_stimuli", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    worked, printed = outcome("demo", tmp_path / "demo")
    assert not worked
    assert "simulate" not in printed


def test_the_report_holds_no_path(analyze, stored):
    for image in stored.glob("stimuli/*/*.png"):
        image.unlink()
    (stored / "sessions/empty.csv").touch()
    (stored / "sessions/P02.json").write_text("{")
    result = analyze(stored / "sessions", REFERENCE)
    assert "is missing" in result.report
    for text in (result.report, (result.folder / "tables/trials.csv").read_text()):
        assert stored.parent.name not in text
        assert ROOT.as_posix().strip("/") not in text


def test_stimuli_that_would_fill_the_disk_are_refused(small_study, monkeypatch):
    study = change(small_study, stimuli={"size_px": 4096, "images_per_cell": 1000, "filter_widths": [2, 8, 32]})
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(2e9))
    monkeypatch.setattr(noise_set, "_write_image", lambda *_: pytest.fail("it began to write"))
    assert "6,000 images of 4096 px would need about" in refusal("stimuli", "--study", study.folder)


@pytest.mark.parametrize("case", QUICK)
def test_an_oversized_or_damaged_workbook_gets_a_plain_error(tmp_path, case):
    write, words = QUICK[case]
    write(tmp_path / "data.xlsx")
    with pytest.raises(UserError, match=rf"data\.xlsx .*{words}"):
        read_table(tmp_path / "data.xlsx", NAMES)


def test_a_workbooks_false_counts_do_no_harm(tmp_path):
    lies = {"start": '<dimension ref="A1:XFD1048576"/>', "counts": 'uniqueCount="4000000000"'}
    assert read_table(write_workbook(tmp_path / "data.xlsx", ROW, **lies), NAMES).columns == [
        ["7"],
        ["2"],
        ["3"],
        ["1.5"],
    ]
