"""Plans as data, with no window."""

import pytest

from pareidolab.experiment.plan import Text, planner_of

from support.helpers import change, enrolled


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
    assert sketch(plan.after(done, "back")) == expected
