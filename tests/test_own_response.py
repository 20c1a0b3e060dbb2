"""A one-key response from outside the package, made by the recipe in docs/development.md."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

import pareidolab

from support.browser import visiting
from support.helpers import ROOT, sit, validate_bids
from support.in_process import refusal
from support.online import rows_of, served
from support.own_studies import Person
from support.virtual_lab import BIN

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/development.md").read_text("utf-8"), re.DOTALL)
RECIPE = next(block for block in BLOCKS if "class Mood" in block)
ANSWERS = ["-1", "0", "1"] * 2


def mood_study(folder, code=RECIPE, images_per_cell=2):
    folder.mkdir()
    (folder / "mood.py").write_text(code, "utf-8")
    study = pareidolab.Study.create(
        folder,
        stimuli={"size_px": 128, "images_per_cell": images_per_cell},
        factors={"filter_width": [2, 8, 32]},
        trial={"response": "mood.py:Mood"},
        session={"repetitions": 1},
    )
    study.make_stimuli()
    return study


@pytest.mark.slow
def test_it_runs_in_a_window_and_resumes(lab, tmp_path):
    study = mood_study(tmp_path / "study")
    person = Person(lab, study, lambda sitting, index, place: sitting.lab.press("fgh"[index % 3]))
    assert [row["response"] for row in person.sit_with_a_kill().rows()] == ANSWERS


@pytest.mark.slow
def test_it_runs_in_a_browser(chromium, tmp_path):
    study = mood_study(tmp_path / "study")
    with served(study) as server, visiting(chromium, server.link) as visitor:
        visitor.join()
        visitor.start()
        visitor.answer(range(1, 7), lambda trial: "fgh"[(trial - 1) % 3])
        visitor.wait_for("end")
    assert rows_of(study)["response"].tolist() == ANSWERS


def test_it_is_simulated_answered_by_a_model_reported_and_exported(tmp_path):
    study = mood_study(tmp_path / "study", images_per_cell=8)
    study.simulate(8)
    study.observe(lambda pixels: pixels.mean() / 128 - 1, name="brightness")
    report = study.analyze()
    trials = report.tables["trials"].query("observer_kind == 'simulated'")
    assert set(trials["response"]) == {-1, 0, 1}
    curve = report.tables["curve"].query("observer == 'simulated'")
    kept = trials.query("excluded == ''").groupby(["filter_width", "participant"])["response"].mean()
    assert curve["mean"].tolist() == pytest.approx(kept.groupby("filter_width").mean().tolist())
    assert "brightness" in set(report.tables["curve"]["observer"])
    lowest_shown = report.figure("curves").axes[0].get_ylim()[0]
    assert lowest_shown <= curve["ci_low"].min() < 0
    text = report.save().read_text("utf-8")
    assert "said whether each face looked sad" in text
    assert "Moods of faces" in text
    study.export()
    validate_bids(study.folder / "bids")
    exported = pd.concat(pd.read_csv(path, sep="\t") for path in study.folder.glob("bids/sub-*/beh/*.tsv"))
    assert exported["response"].sum() == trials["response"].sum()


def test_its_sessions_are_analysed_elsewhere_without_running_its_file(tmp_path):
    study = mood_study(tmp_path / "study")
    study.simulate(4)
    elsewhere = shutil.copytree(study.folder / "sessions", tmp_path / "elsewhere")
    (elsewhere / "mood.py").write_text("open('ran', 'w').close()")
    subprocess.run([BIN / "analyze", "."], cwd=elsewhere, check=True, capture_output=True)
    assert not (elsewhere / "ran").exists()
    curve = pd.read_csv(elsewhere / "results/tables/curve.csv")
    assert curve["mean"].tolist() == pytest.approx(study.analyze().tables["curve"]["mean"].tolist(), abs=1e-4)


@pytest.mark.parametrize("returned", ["min(len(detections), 1)", "100", "None"])
def test_a_detectors_answer_must_lie_on_its_scale(tmp_path, returned):
    study = mood_study(
        tmp_path / "study", f"{RECIPE}\n    def from_boxes(self, detections):\n        return {returned}\n"
    )
    assert set(study.observe(lambda pixels: 0.5, name="number").trials["response"]) == {0.5}
    if "detections" in returned:
        assert set(study.observe(lambda pixels: [[1, 1, 9, 9]] * 2, name="boxes").trials["response"]) == {1}
    else:
        with pytest.raises(pareidolab.UserError, match=f"from -1 to 1, but returned {returned}"):
            study.observe(lambda pixels: [[1, 1, 9, 9]], name="boxes")


def test_swapping_its_keys_in_mid_study_is_noticed(tmp_path):
    study = mood_study(tmp_path / "study")
    sit(study._opened, "P1")
    (study.folder / "mood.py").write_text(RECIPE.replace('"f": -1, "g": 0, "h": 1', '"f": 1, "g": 0, "h": -1'), "utf-8")
    with pytest.raises(pareidolab.UserError, match=r"trial\.keys was"):
        sit(study._opened, "P2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"g": 0', '"p": 0', "uses the key 'p'"),
        ('"g": 0', '"g": "neutral"', "Give a whole number"),
        ("def task", "def other", "has no method task"),
        ("Mood(Response)", "Mood", "not a subclass"),
    ],
)
def test_a_fault_in_it_is_named_before_anyone_takes_part(tmp_path, old, new, message):
    study = mood_study(tmp_path / "study")
    (study.folder / "mood.py").write_text(RECIPE.replace(old, new), "utf-8")
    assert message in refusal("status", "--study", study.folder)


def test_no_code_outside_the_responses_branches_on_their_type():
    branch = re.compile(r"""response\.kind (==|!=|in|not in) [("']|isinstance\([\w.]*response, (?!dict|Response)""")
    folders = ["pareidolab", "stimuli", "experiment", "machine_observer", "analysis"]
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.py") if "responses" not in path.parts]
    assert [path.name for path in files if branch.search(path.read_text("utf-8"))] == []
