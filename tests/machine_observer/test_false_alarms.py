import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import roc_auc_score

from pareidolab.machine_observer.boxes import iou
from pareidolab.machine_observer.evaluation.bootstrap import percentile_interval
from pareidolab.machine_observer.evaluation.false_alarms import matched_regions, roc_area

from support.in_process import succeeds

SCORES = st.lists(st.integers(0, 5), min_size=1, max_size=20)
MODELS = """
import numpy as np

def bright(pixels):
    rows, columns = np.nonzero(pixels > 200)
    return [[columns.min(), rows.min(), columns.max(), rows.max()]] if len(rows) else []

def always(pixels):
    return bright(pixels) or [[0, 0, 9, 9]]

def number(pixels):
    return pixels.max() / 255
"""


@given(SCORES, SCORES)
def test_the_roc_area_is_scikit_learns(first, second):
    expected = roc_auc_score([1] * len(first) + [0] * len(second), first + second)
    assert roc_area(np.array(first), np.array(second)) == pytest.approx(100 * expected)


@given(st.integers(0, 10**6))
def test_a_pair_of_regions_is_of_one_size_and_only_the_first_holds_a_face(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 300, (rng.integers(1, 4), 2))
    boxes = np.hstack([corners, corners + rng.uniform(25, 70, corners.shape)]).astype(np.float32)
    pair = np.array(matched_regions(boxes, (500, 380), rng), dtype=np.float32)
    assert len(set((pair[:, 2:] - pair[:, :2]).ravel())) == 1
    assert (pair >= 0).all()
    assert (pair[:, 2:] <= [500, 380]).all()
    assert ((pair[0, :2] <= boxes[:, :2]) & (pair[0, 2:] >= boxes[:, 2:])).all(axis=1).any()
    assert not iou(pair[1:], boxes).any()


@pytest.mark.parametrize(
    ("model", "ap", "auc", "false_alarms"),
    [("bright", 100, 100, 0), ("always", 100, 50, 100), ("number", np.nan, 100, 0)],
)
def test_false_alarms_show_what_ap_hides(tmp_path, model, ap, auc, false_alarms):
    (tmp_path / "empty").mkdir()
    for index in range(6):
        image = Image.new("L", (200, 160), 60 + index)
        image.save(tmp_path / f"empty/{index}.png")
        image.paste(255, (10, 20, 50, 60))
        image.save(tmp_path / f"{index}.png")
    (tmp_path / "boxes.csv").write_text(
        "file,x,y,w,h,split\n" + "".join(f"{n}.png,10,20,40,40,test\n" for n in range(6))
    )
    (tmp_path / "models.py").write_text(MODELS)
    options = ["--dataset", tmp_path, "--face-free", tmp_path / "empty", "--out", tmp_path / "out/ap.csv"]
    assert "Against 6 face-free photographs" in succeeds(
        "machine-observer", "evaluate", "--model", f"{tmp_path / 'models.py'}:{model}", *options
    )
    row = pd.read_csv(tmp_path / "out/ap.csv").iloc[0]
    found = row[["ap", "region_auc", "face_free_auc", "region_false_alarms", "face_free_false_alarms", "region_hits"]]
    assert found.tolist() == pytest.approx([ap, auc, auc, false_alarms, false_alarms, 100], nan_ok=True)


@pytest.mark.parametrize(
    ("faces", "others", "paired"), [(1, 1, False), (1, 7, False), (7, 1, False), (9, 9, True), (33, 8, False)]
)
def test_the_bootstrap_makes_the_draws_behind_the_published_intervals(faces, others, paired):
    first, second = np.split(np.random.default_rng(1).random(faces + others), [faces])
    rng = np.random.default_rng(0)
    differences = []
    for _ in range(1000):
        chosen = rng.integers(faces, size=faces)
        chosen_others = chosen if paired else rng.integers(others, size=others)
        differences.append(first[chosen].mean() - second[chosen_others].mean())
    interval = percentile_interval(lambda a, b: a.mean() - b.mean(), [first, second], np.random.default_rng(0), paired)
    assert interval == pytest.approx(np.percentile(differences, [2.5, 97.5]), abs=1e-12)
