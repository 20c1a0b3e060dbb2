"""A lab's own function as an observer."""

import re
import runpy

import numpy as np
import pytest
import torch

from pareidolab import UserError, observe
from pareidolab.formats.images import read_image

from support.helpers import ROOT

PIXELS = np.arange(32 * 32).reshape(32, 32) % 256
BOXES, SCORES = [[1, 2, 11, 12], [5, 5, 9, 9], [0, 0, 3, 3]], [0.5, 0.9, 0.05]


@pytest.mark.parametrize(
    "returned",
    [
        (BOXES, SCORES),
        {"boxes": torch.tensor(BOXES), "scores": torch.tensor(SCORES, requires_grad=True), "labels": None},
        np.column_stack([BOXES, SCORES]),
    ],
)
def test_boxes_in_any_usual_form_count_above_the_threshold(returned):
    seen = observe(lambda pixels: returned, PIXELS)
    assert seen.trials["response"].tolist() == [2]
    assert seen.boxes[["x1", "y2", "score"]].to_numpy().tolist() == [[5, 9, 0.9], [1, 12, 0.5]]
    assert observe(lambda pixels: returned, PIXELS, threshold=0.6).trials["response"].tolist() == [1]


@pytest.mark.parametrize(("returned", "answer"), [([], 0), (([], []), 0), (BOXES, 3), (True, 1), (torch.ones(1, 1), 1)])
def test_other_outputs(returned, answer):
    assert observe(lambda pixels: returned, PIXELS).trials["response"].tolist() == [answer]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda pixels: None, "returned None"),
        (lambda pixels: "3", "not made of numbers"),
        (lambda pixels: np.nan, "returned nan"),
        (lambda pixels: [0.2, 0.8], r"shape \(2,\)"),
        (lambda pixels: (BOXES, [0.5]), "for 1 scores"),
        (lambda pixels: (BOXES, [4, 2, 1]), "score 4"),
        (lambda pixels: ([[20, 20, 5, 5]], [1]), "not x, y and size"),
        (lambda pixels: ([[0.1, 0.1, 0.5, 0.5]], [1]), "in pixels"),
        (lambda pixels: pixels[:, :, 0], r"IndexError.*\n.*shape \(32, 32\)"),
        (lambda pixels: BOXES if pixels[0, 0] else 0, "boxes for one image and a number for another"),
    ],
)
def test_a_broken_model_is_told_what_it_broke(function, message):
    with pytest.raises(UserError, match=message):
        observe(function, [PIXELS, PIXELS[::-1]])


def test_a_model_that_changes_its_input_changes_no_hash():
    def scribble(pixels):
        pixels[:] = 0
        return 1

    hashes = [observe(model, PIXELS).trials["stimulus_sha256"][0] for model in (scribble, np.mean)]
    assert hashes[0] == hashes[1]


def test_the_guides_example_is_short_and_runs(tmp_path, shared, monkeypatch):
    code = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/detectors.md").read_text("utf-8"))[1]
    assert len(code.splitlines()) < 10
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(code)
    cats = sorted((shared / "data/oxford_pets").rglob("British_Shorthair*.jpg"))[:6]
    directly = [len(runpy.run_path("mine.py")["cats"](read_image(path))) for path in cats]
    assert observe("mine.py:cats", cats).trials["response"].tolist() == directly != [0] * 6
