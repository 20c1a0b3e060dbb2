"""What a plan says comes next, whether it is fixed or adapts to the answers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pareidolab.experiment.plan import Text, planner_of
from pareidolab.experiment.record.balance import groups_in_turn, next_group

from support.helpers import change, enrolled
from support.whole_studies import ADAPTIVE_PICKS, whole_study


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


def test_an_adaptive_plan_stops_at_the_next_trial(tmp_path):
    session = '[session]\npractice_trials = 1\nbreak_every = 4\n[text]\npause = "rest"\n'
    study = whole_study(tmp_path, ADAPTIVE_PICKS + session)
    plan = planner_of(study.settings).plan(enrolled(study, "p1").sidecar.trial_order, "p1", study.current_stimuli())
    answers = [trial.planned | {"response": 1} for trial in plan.trials]
    assert sketch(plan.next_steps([]))[1::2] == ["practice", 1]
    assert sketch(plan.next_steps(answers[:4])) == ["rest", 5]
    assert sketch(plan.opening_steps(answers[:4], "back")) == ["back", 5]
    assert plan.next_steps(answers) == plan.next_trials(answers) == []


def test_power_fills_groups_as_enrolment_does():
    groups, assigned = [{"seed_group": name} for name in "ABC"], []
    for _ in range(8):
        assigned.append(next_group(groups, assigned, {}))
    assert groups_in_turn(groups, 8) == assigned


LEVELS = st.sampled_from(["a", "A", "b", "c"])


@given(
    st.lists(
        st.fixed_dictionaries({}, optional={"set": LEVELS, "site": LEVELS, "fov": st.sampled_from(["full", "half"])})
    ),
    st.fixed_dictionaries({}, optional={"site": LEVELS, "fov": st.sampled_from(["full", "half"])}),
)
def test_the_next_group_is_the_one_that_counting_each_participant_gives(peers, characteristics):
    def matches(person, wanted):
        return all(person.get(name, "").lower() == level.lower() for name, level in wanted.items())

    def sizes(group):
        members = [{"fov": "full"} | peer for peer in peers if matches(peer, group)]
        return sum(matches(member, characteristics) for member in members), len(members)

    groups = [{"set": level} for level in "abc"]
    assert next_group(groups, peers, characteristics) == min(groups, key=sizes)
