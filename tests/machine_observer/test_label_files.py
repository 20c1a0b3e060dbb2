"""YOLO labels, and the layouts and classes of Pascal VOC and COCO."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from pareidolab.errors import UserError
from pareidolab.machine_observer.datasets.reading import read_dataset

from support.helpers import ROOT
from support.in_process import refusal, succeeds

CASES = ROOT / "tests/cases"
# In an image of 200 × 100 px.
LINE, BOX = "0 0.25 0.6 0.1 0.4\n", [40, 40, 60, 80]
OTHER_LINE, OTHER_BOX = "1 0.5 0.5 1 1\n", [0, 0, 200, 100]


def voc(*names, root="annotation"):
    box = "<bndbox><xmin>41</xmin><ymin>41</ymin><xmax>60</xmax><ymax>80</ymax></bndbox>"
    objects = "".join(f"<object><name>{name}</name>{box}</object>" for name in names)
    return f"<{root}>{objects}</{root.split()[0]}>"


def folder_of(root, files, size=(200, 100)):
    """A file whose content is None is an image."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("L", size).save(root / name)
        else:
            (root / name).write_bytes(text.encode())
    return root


def boxes_in(folder, split="all"):
    return {photo.path.stem: photo.boxes.astype(float).round(2).tolist() for photo in read_dataset(folder, split)}


@pytest.mark.parametrize("case", ["voc_labels", "yolo"])
def test_the_stored_cases_are_scored_whole(case, tmp_path):
    options = ["--model", "viola-jones", "--split", "all", "--out", tmp_path / "ap.csv"]
    succeeds("machine-observer", "evaluate", *options, "--dataset", CASES / case)
    assert pd.read_csv(tmp_path / "ap.csv")[["images", "faces"]].to_numpy().tolist() == [[4, 4]]


def test_a_set_without_a_test_split_says_where_its_images_are():
    message = refusal("machine-observer", "evaluate", "--model", "viola-jones", "--dataset", CASES / "train_only")
    assert "all 10 images are in train" in message
    assert "--split all" in message


@pytest.mark.parametrize(
    ("image", "label", "extra"),
    [
        (
            "images/{split}/{name}.jpg",
            "labels/{split}/{name}.txt",
            {"data.yaml": "names:\n  0: face", "plot.png": None},
        ),
        ("{split}/images/{name}.png", "{split}/labels/{name}.txt", {"README.roboflow.txt": "2 images"}),
        ("{split}/{name}.JPG", "{split}/{name}.txt", {"train/classes.txt": "face\n", "val/classes.txt": "face\n"}),
        (
            "obj/{name}.jpg",
            "obj/{name}.txt",
            {"obj.names": "face", "train.txt": "data\\obj\\a.jpg", "test.txt": "b.jpg\nc.jpg\nd.jpg"},
        ),
        (
            "images/{split}_1/{name}.jpg",
            "labels/{split}_1/{name}.txt",
            {"set.yml": "train: images/train_1\nval: [../images/val_1]"},
        ),
    ],
)
def test_each_yolo_layout_gives_its_splits_and_its_images_without_faces(tmp_path, image, label, extra):
    images = {"a": ("train", LINE), "b": ("val", LINE * 2), "c": ("val", ""), "d": ("val", None)}
    files = {image.format(split=split, name=name): None for name, (split, _) in images.items()}
    files |= {label.format(split=s, name=name): text for name, (s, text) in images.items() if text is not None}
    folder_of(tmp_path, files | extra)
    assert boxes_in(tmp_path, "train+validation") == {"a": [BOX]}
    assert boxes_in(tmp_path, "test") == {"b": [BOX], "c": [], "d": []}


@pytest.mark.parametrize("part", ["", "images", "images/val"])
def test_a_part_of_a_yolo_set_is_read_with_the_sets_classes(tmp_path, monkeypatch, part):
    files = {"images/val/a.jpg": None, "labels/val/a.txt": LINE + OTHER_LINE, "data.yaml": "names: [face, cup]"}
    monkeypatch.chdir(folder_of(tmp_path, files) / part)
    assert boxes_in(Path()) == boxes_in(tmp_path / part) == {"a": [BOX]}


@pytest.mark.parametrize(
    ("labels", "description", "boxes"),
    [
        (LINE + OTHER_LINE, "names: [Human Face, person]", [BOX]),
        (LINE + OTHER_LINE, "names: [non-face, face]", [OTHER_BOX]),
        (LINE + OTHER_LINE, "names: [cat, dog]", [BOX, OTHER_BOX]),
        ("0 0.2 0.4 0.3 0.5 0.25 0.8\n", "", [BOX]),
        ("0 0.2 0.4 0.3 0.4 0.3 0.8 0.2 0.8\n", "", [BOX]),
        ("0 0.25 0.6 0.1 0.4 0.22 0.5 2 0.28 0.5 2\n", "kpt_shape: [2, 3]", [BOX]),
        ("0 0.25 0.6 0.1 0.4 0.22 0.5 0.28 0.5 0.25 0.7\n", "kpt_shape: [3, 2]", [BOX]),
        ("0 0.25 0.6 0.1 0.4 0.22 0.5 0.28 0.5 0.25 0.7\n", "task: segment", [[20, 40, 56, 70]]),
    ],
)
def test_yolo_classes_outlines_and_keypoints(tmp_path, labels, description, boxes):
    assert boxes_in(folder_of(tmp_path, {"a.jpg": None, "a.txt": labels, "data.yaml": description})) == {"a": boxes}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": LINE + OTHER_LINE}, "classes 0, 1, but no file says which are faces"),
        ({"a.txt": LINE + OTHER_LINE, "classes.txt": "face"}, "line 2: class 1 is not among"),
        ({"a.txt": "0 50 60 20 40"}, "line 1: 50 is not a share"),
        ({"a.txt": "0 0,25 0,6 0,1 0,4"}, "line 1: .* is not a YOLO label"),
        ({"a.txt": "0 0.25 0.6 0 0.4"}, "no width or no height"),
        ({"a.txt": "0 0.25 0.6 0.1 0.4 0.93"}, "confidence score"),
        ({"a.txt": "0 0.25 0.6 0.1 0.4 0.22 0.5 0.28 0.5 0.25 0.7"}, "an outline, or a box with keypoints"),
        ({"a.txt": LINE, "b.txt": LINE}, r"1 missing image: .*b\.jpg"),
        ({"a.txt": LINE, "a.png": None}, "labels of several images"),
        ({"a.txt": LINE, "data.yaml": "names: [face"}, "not valid YAML"),
        ({"a.txt": LINE, "classes.txt": "face", "obj.names": "cup"}, "name the classes differently"),
        ({"a.xml": voc("face", root="annotations")}, "begins with <annotations>"),
        ({"a.xml": voc("face").replace("bndbox", "polygon")}, "an object has no <bndbox>"),
    ],
)
def test_labels_that_could_be_misread_are_refused_with_the_cause(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read_dataset(folder_of(tmp_path, {"a.jpg": None} | files), "all")


def test_yolo_shares_are_of_the_image_as_it_is_shown(tmp_path):
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.new("L", (100, 200)).save(tmp_path / "a.jpg", exif=turned)
    assert boxes_in(folder_of(tmp_path, {"a.txt": LINE})) == {"a": [BOX]}


@st.composite
def images_with_boxes(draw):
    size = draw(st.tuples(st.integers(8, 300), st.integers(8, 300)))
    spans = [st.lists(st.integers(0, side), min_size=2, max_size=2, unique=True).map(sorted) for side in size]
    boxes = st.tuples(*spans).map(lambda box: (box[0][0], box[1][0], box[0][1], box[1][1]))
    return size, draw(st.lists(boxes, min_size=1, max_size=4, unique=True))


@given(images_with_boxes(), st.sampled_from(["\n", "\r\n", " \n\n"]), st.sampled_from(["", "\ufeff"]), st.booleans())
def test_the_same_boxes_come_back_from_every_format(drawn, line_end, start, has_tabs):
    (width, height), boxes = drawn
    shares = [[(a + c) / 2 / width, (b + d) / 2 / height, (c - a) / width, (d - b) / height] for a, b, c, d in boxes]
    sizes = [[a, b, c - a, d - b] for a, b, c, d in boxes]
    edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = [f"<object><bndbox>{edges.format(a + 1, b + 1, c, d)}</bndbox></object>" for a, b, c, d in boxes]
    annotations = [{"image_id": 1, "bbox": box} for box in sizes]
    formats = {
        "labels/a.txt": [("\t" if has_tabs else " ").join(map(str, [0, *line])) for line in shares],
        "labels/a.xml": ["<annotation>", *objects, "</annotation>"],
        "a.json": [json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": annotations})],
        "boxes.csv": ["file,x,y,w,h,split", *("images/a.png,{},{},{},{},test".format(*box) for box in sizes)],
    }
    for name, lines in formats.items():
        with tempfile.TemporaryDirectory() as folder:
            folder_of(Path(folder), {"images/a.png": None, name: start + line_end.join(lines)}, (width, height))
            np.testing.assert_allclose(boxes_in(Path(folder))["a"], boxes, atol=0.01, err_msg=name)


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("{split}/images/{name}.jpg", "{split}/labels/{name}.xml"),
        ("{split}/{name}.jpg", "{split}/label/{name}.xml"),
        ("images/{split}/{name}.jpg", "labels/{split}/{name}.xml"),
    ],
)
def test_voc_labels_are_found_under_each_split(tmp_path, image, label):
    for split, name in (("train", "a"), ("valid", "b")):
        folder_of(
            tmp_path, {image.format(split=split, name=name): None, label.format(split=split, name=name): voc("x")}
        )
    assert (boxes_in(tmp_path, "train+validation"), boxes_in(tmp_path, "test")) == ({"a": [BOX]}, {"b": [BOX]})


@pytest.mark.parametrize(("on_disk", "in_labels"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
@pytest.mark.parametrize("labels", ["boxes.csv", "coco.json"])
def test_accents_match_in_either_form_and_numbers_may_be_text(tmp_path, on_disk, in_labels, labels):
    box = {"image_id": "1", "iscrowd": "0", "bbox": ["40", "40", "20", "40"]}
    texts = {
        "boxes.csv": f"file,x,y,w,h,split\n{in_labels}.jpg,40,40,20,40,test\n",
        "coco.json": json.dumps({"images": [{"id": "1", "file_name": f"{in_labels}.jpg"}], "annotations": [box]}),
    }
    folder_of(tmp_path, {f"{on_disk}.jpg": None, labels: texts[labels]})
    assert list(boxes_in(tmp_path).values()) == [[BOX]]


def test_voc_objects_of_other_classes_are_no_faces(tmp_path):
    files = {"a.xml": voc("face", "person", root='annotation xmlns="urn:voc"'), "b.xml": voc("person")}
    assert boxes_in(folder_of(tmp_path, files | {"a.jpg": None, "b.jpg": None})) == {"a": [BOX], "b": []}


@pytest.mark.parametrize(
    ("categories", "boxes"),
    [
        ([("faces", "none"), ("cat", "faces"), ("dog", "faces")], [BOX, OTHER_BOX]),
        ([("cup", ""), ("face", ""), ("no_face", "")], [BOX]),
        ([("face", ""), ("cup", ""), ("pot", "")], None),
    ],
)
def test_coco_categories_that_are_faces(tmp_path, categories, boxes):
    document = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": n, "name": name, "supercategory": above} for n, (name, above) in enumerate(categories)],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [40, 40, 20, 40]},
            {"image_id": 1, "category_id": 2, "bbox": [0, 0, 200, 100]},
        ],
    }
    folder_of(tmp_path, {"a.json": json.dumps(document), "a.jpg": None})
    if boxes:
        assert boxes_in(tmp_path) == {"a": boxes}
    else:
        with pytest.raises(UserError, match="mark no face"):
            boxes_in(tmp_path)
