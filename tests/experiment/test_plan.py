"""What a plan says comes next, whether it is fixed or adapts to the answers."""

import sys
import time

import pandas as pd
import pytest

from pareidolab.errors import UserError
from pareidolab.experiment.browser.page_records import JoinRequest
from pareidolab.experiment.browser.registration import Registration
from pareidolab.experiment.plan import Text, planner_of
from pareidolab.experiment.record.balance import groups_in_turn, next_group
from pareidolab.experiment.simulated.player import simulate
from pareidolab.formats.sessions import read_sidecar

from support import staircase as staircase_script
from support.helpers import change, enrolled
from support.staircase import StaircasePlanner, next_width
from support.virtual_lab import SETTLE_S


def sketch(steps):
    return [step.message if isinstance(step, Text) else step.planned.get("trial", "practice") for step in steps]


@pytest.mark.parametrize(
    ("done", "expected"),
    [
        (0, ["hello", "practice", "now", 1, 2, 3, 4, "rest", 5, 6]),
        (3, ["back", 4, "rest", 5, 6]),
        (4, ["back", 5, 6]),
        (6, []),
    ],
)
def test_what_is_left_of_a_plan(small_study, done, expected):
    text = {"instructions": "hello", "after_practice": "now", "pause": "rest"}
    study = change(small_study, session={"practice_trials": 1, "break_every": 4}, text=text)
    plan = planner_of(study.settings).plan(enrolled(study, "p1").sidecar.trial_order, "p1")
    assert sketch(plan.opening_steps([{}] * done, "back")) == expected


@pytest.fixture
def staircase(small_study, monkeypatch):
    monkeypatch.setattr("pareidolab.experiment.plan.load_ours", lambda reference: StaircasePlanner)
    return change(small_study, session={"practice_trials": 1, "break_every": 4}, text={"pause": "rest"})


def answer_in_a_sitting(study, participant, responses):
    recorder = enrolled(study, participant, seed_group="A")
    plan = planner_of(study.settings).plan(recorder.sidecar.trial_order, participant, study.current_stimuli())
    recorder.begin()
    for response in responses:
        recorder.take(plan.next_steps(recorder.answers)[-1], {"response": response, "rt": 1.0, "interruptions": 0})
    return plan, recorder


def test_an_adaptive_plan_stops_at_the_next_trial_and_is_resumed_by_replaying(staircase):
    plan, recorder = answer_in_a_sitting(staircase, "stopped", [0, 2, 1, 4])
    assert sketch(plan.next_steps([]))[1::2] == ["practice", 1]
    assert sketch(plan.next_steps(recorder.answers)) == ["rest", 5]
    assert sketch(plan.opening_steps(recorder.answers, "back")) == ["back", 5]
    assert plan.instructions_for(plan.next_trial(recorder.answers)).is_instructions

    plan, resumed = answer_in_a_sitting(staircase, "stopped", [6, 3])
    assert plan.next_steps(resumed.answers) == plan.next_trials(resumed.answers) == []
    _, uninterrupted = answer_in_a_sitting(staircase, "whole", [0, 2, 1, 4, 6, 3])
    for path in (resumed.path, uninterrupted.path):
        assert list(pd.read_csv(path)["filter_width"]) == [2, 8, 32, 8, 32, 2]


def test_the_simulation_follows_an_adaptive_plan(staircase):
    for path in simulate(staircase, participants=2):
        trials = pd.read_csv(path)
        expected = list(map(next_width, trials["filter_width"], trials["response"]))
        assert list(trials["filter_width"]) == [2, *expected[:5]]
        assert list(trials["stimulus"]) == [trial["stimulus"] for trial in read_sidecar(path).trial_order]


@pytest.mark.slow
def test_the_window_follows_an_adaptive_plan_and_resumes_it(lab, small_study):
    command = [sys.executable, staircase_script.__file__, "run", "--participant", "p1", "--seed-group", "A"]
    first_of_width = {}
    for stimulus in small_study.current_stimuli():
        if stimulus.conditions["seed_group"] == "A":
            width = int(float(stimulus.conditions["filter_width"]))
            first_of_width.setdefault(width, stimulus.read(small_study.stimuli))

    def answer(sitting, widths_and_keys):
        sitting.start()
        for width, key in widths_and_keys:
            done = len(sitting.rows())
            sitting.wait(lambda width=width: lab.shows(first_of_width[width]), f"an image of width {width}")
            time.sleep(SETTLE_S)
            lab.press(key)
            sitting.wait(lambda done=done: len(sitting.rows()) > done, "its row")

    # Leaving this block kills the process.
    with lab.session(small_study.folder, "p1", command=command) as sitting:
        answer(sitting, [(2, 0), (8, 2), (32, 1)])
    with lab.session(small_study.folder, "p1", command=command) as sitting:
        answer(sitting, [(8, 4), (32, 6), (2, 3)])
        sitting.finish()
    assert list(pd.read_csv(sitting.path)["filter_width"]) == [2, 8, 32, 8, 32, 2]
    assert [row["stimulus"] for row in sitting.rows()] == [t["stimulus"] for t in sitting.sidecar()["trial_order"]]


def test_the_server_refuses_an_adaptive_plan(staircase):
    with pytest.raises(UserError, match="cannot run in a browser"):
        Registration(staircase).join("k" + "0" * 32, JoinRequest())
    assert not list(staircase.sessions.glob("web*"))


def test_power_fills_groups_as_enrolment_does():
    groups, assigned = [{"seed_group": name} for name in "ABC"], []
    for _ in range(8):
        assigned.append(next_group(groups, assigned, {}))
    assert groups_in_turn(groups, 8) == assigned
