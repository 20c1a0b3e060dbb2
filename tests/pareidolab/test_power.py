"""How `power` runs its simulations. The tests of what it finds stand beside each analysis."""

import re
import subprocess
import sys

import pandas as pd
import pytest
from scipy.stats import binomtest

import pareidolab
from pareidolab.api import simulated_tests
from pareidolab.api.power import WORTH_PROCESSES

from support.helpers import ROOT

# A script without `if __name__ == "__main__"`, which new processes must not run again.
SCRIPT = f"""
import pareidolab
from pareidolab.api import simulated_tests

simulated_tests.cores = lambda: 2
print("started")
pareidolab.Study(".").power(effect={{"face_transform": 1.5}}, people=4,
    simulations={WORTH_PROCESSES + 2}, out="two.csv")
"""
OWN_RESPONSE = """format_version = 2
paradigm = "rating"
[stimuli]
images_per_cell = 20
[factors]
symmetric = [false, true]
[trial]
response = "mood.py:Mood"
"""


def test_several_processes_give_the_result_of_one(tmp_path, monkeypatch):
    study = pareidolab.Study.create(tmp_path, example="threshold", adaptive={"trials": 20})
    (tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
    monkeypatch.setattr(simulated_tests, "cores", lambda: 1)
    study.power(effect={"face_transform": 1.5}, people=4, simulations=WORTH_PROCESSES + 2, out=tmp_path / "one.csv")
    one, two = (pd.read_csv(tmp_path / name) for name in ("one.csv", "two.csv"))
    pd.testing.assert_frame_equal(one, two)
    assert one["simulated_studies"][0] == WORTH_PROCESSES + 2


@pytest.mark.parametrize("shift", [0, 0.7, 4])
def test_the_interval_is_wilsons(shift):
    (row,) = pareidolab.power(shift=shift, people=4, simulations=10).table.itertuples()
    expected = binomtest(round(10 * row.power), 10).proportion_ci(method="wilson")
    assert (row.ci_low, row.ci_high) == pytest.approx(expected, abs=1e-12)


def test_inside_a_recognition_study_it_does_not_give_the_power_of_a_counting_study(tmp_path, monkeypatch):
    monkeypatch.chdir(pareidolab.Study.create(tmp_path, "recognition").folder)
    with pytest.raises(pareidolab.UserError, match="is a recognition study"):
        pareidolab.power(people=4, simulations=10)


def test_a_response_from_the_labs_own_file_can_be_simulated_many_times(tmp_path, monkeypatch):
    page = (ROOT / "docs/development.md").read_text("utf-8")
    (tmp_path / "mood.py").write_text(re.search(r"# mood.py\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    (tmp_path / "study.toml").write_text(OWN_RESPONSE, encoding="utf-8")
    monkeypatch.setattr(simulated_tests, "cores", lambda: 2)
    found = pareidolab.power(tmp_path, effect={"symmetric": 3}, people=8, simulations=WORTH_PROCESSES)
    assert found.table["power"][0] > 0.3


def test_a_factor_that_varies_only_in_the_training_is_refused(tmp_path):
    with pytest.raises(pareidolab.UserError, match="face_contrast has only one level in the trials that are analysed"):
        pareidolab.Study.create(tmp_path, example="training").power(effect={"face_contrast": 1.3}, simulations=10)
