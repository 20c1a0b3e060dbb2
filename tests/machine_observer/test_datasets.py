"""Data sets in their official layouts, and average precision."""

import json
import shutil
import threading
from contextlib import nullcontext
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster
from PIL import ExifTags, Image
from scipy import stats

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Detections
from pareidolab.machine_observer.datasets.download import download_faces_in_things
from pareidolab.machine_observer.datasets.reading import read_dataset, read_labels
from pareidolab.machine_observer.evaluation.average_precision import (
    average_precision,
    bootstrap_interval,
    precision_recall,
    rank_detections,
)

EDGES = "<xmin>11</xmin><ymin>21</ymin><xmax>40</xmax><ymax>60</ymax>"
VOC = f"<annotation><object><bndbox>{EDGES}</bndbox></object></annotation>"
POINTS = "version: 1\nn_points: 9\n{\n" + "20 30\n" * 8 + "40 70\n}\n"
THINGS = "file,boxes,Flags,train,split\na.jpg,\"[[10, 20, 30, 40]]\",,False,0\nb.jpg,[],['NSFW'],True,3\n"
WIDER = "0--x/a.jpg\n2\n10 20 30 40 0 0 0 0 0 0 \n1 1 9 9 0 0 0 1 0 0\n0--x/b.jpg\n0\n0 0 0 0 0 0 0 0 0 0\n"


def coco(file="a.jpg", size=80):
    boxes = [
        {"image_id": 7, "category_id": 1, "bbox": [10, 20, 30, 40]},
        {"image_id": 7, "category_id": 1, "bbox": [0, 0, 80, 80], "iscrowd": 1},
        {"image_id": 7, "category_id": 2, "bbox": [0, 0, 70, 70]},
    ]
    images = [{"id": 7, "file_name": file, "width": size, "height": size}]
    categories = [{"id": 1, "name": "Face"}, {"id": 2, "name": "teapot"}]
    return json.dumps({"images": images, "annotations": boxes, "categories": categories})


def folder_of(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text) if text else Image.new("RGB", (80, 80)).save(root / name)
    return root


@pytest.mark.parametrize(
    ("files", "box"),
    [
        ({"boxes.csv": "File;X;Y;W;H;Split\nin\\a.jpg;10;20;30,0;40;Test\n", "in/a.jpg": ""}, [10, 20, 40, 60]),
        ({"FacesInThings/metadata.csv": THINGS, "FacesInThings/images/a.jpg": ""}, [10, 20, 40, 60]),
        (
            {
                "wider_face_split/wider_face_val_bbx_gt.txt": WIDER,
                "WIDER_val/images/0--x/a.jpg": "",
                "WIDER_val/images/0--x/b.jpg": "",
            },
            [10, 20, 40, 60],
        ),
        ({"val/label.txt": "# x/a.jpg\n10 20 30 40\n", "val/images/x/a.jpg": ""}, [10, 20, 40, 60]),
        ({"annotations/xmls/cat_1.xml": VOC, "images/cat_1.jpg": ""}, [10, 20, 40, 60]),
        ({"Annotations/1.xml": VOC, "JPEGImages/1.jpg": "", "ImageSets/Main/val.txt": "1"}, [10, 20, 40, 60]),
        ({"annotations/instances_val2017.json": coco(), "val2017/a.jpg": ""}, [10, 20, 40, 60]),
        ({"test/_annotations.coco.json": coco(), "test/a.jpg": ""}, [10, 20, 40, 60]),
        ({"result.json": coco("images\\a.jpg"), "images/a.jpg": "", "notes.json": "{}"}, [10, 20, 40, 60]),
        ({"fox_1.pts": POINTS, "fox_1.jpg": ""}, [18.5, 27, 41.5, 73]),
    ],
)
def test_each_layout_is_recognised(tmp_path, files, box):
    photos = read_dataset(folder_of(tmp_path, files), "all")
    assert np.concatenate([photo.boxes for photo in photos]).tolist() == [box]
    photos[0].path.unlink()
    with pytest.raises(UserError, match=f"missing image.*{photos[0].path.name}"):
        read_dataset(tmp_path, "all")


def test_landmarks_are_read_where_a_face_has_them(tmp_path):
    text = (
        "# a.jpg\n1 2 30 40 " + "".join(f"{n} {n + 10} 0 " for n in range(5)) + "0.9\n5 5 9 9 " + "-1 " * 15 + "0.3\n"
    )
    (photo,) = read_labels(folder_of(tmp_path, {"train/label.txt": text}))
    assert photo.landmarks[0].tolist() == [[n, n + 10] for n in range(5)]
    assert np.isnan(photo.landmarks[1]).all()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": "hello"}, "is not a data set"),
        ({"boxes.csv": "file,x,y,w,h,split\na.jpg,1,2,-3,4,test\n"}, "line 2: a box needs"),
        ({"boxes.csv": "file,x,y,w,h,split\na.jpg,1,2,3,4,test\na.jpg,1,2,3,4,train\n"}, "in both test and train"),
        ({"metadata.csv": THINGS.replace("40]]", "]]")}, "line 2: boxes must be"),
        ({"wider_face_val_bbx_gt.txt": WIDER.replace("\n2\n", "\n3\n")}, "line 5: expected 10"),
        ({"a.xml": VOC[:40]}, "a.xml is not a whole Pascal VOC label"),
        ({"train/a.tfrecord": "records"}, "TFRecord format, which cannot be read"),
        ({"a.json": coco()[:-30]}, "a.json is not a whole COCO file"),
        ({"a.json": coco(), "b.json": coco()}, "two sets of labels for a.jpg"),
        ({"a.pts": POINTS.replace("40 70", "40")}, "line 12: expected 2"),
    ],
)
def test_a_broken_label_is_named(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read_labels(folder_of(tmp_path, files))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": coco(size=160)}, "160 × 160 px, but a.jpg is 80 × 80"),
        ({"boxes.csv": "file,x,y,w,h,split\na.jpg,0.1,0.2,0.3,0.4,test\n"}, r"\(0.1, 0.2\).*in its pixels"),
        ({"boxes.csv": "file,x,y,w,h,split\na.jpg,100,200,30,40,test\n"}, r"\(100, 200\).*80 × 80"),
    ],
)
def test_labels_that_cannot_be_this_images_are_refused(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read_dataset(folder_of(tmp_path, files | {"a.jpg": ""}), "all")


def test_labels_that_ignore_the_cameras_rotation_are_refused(tmp_path):
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (120, 80)).save(tmp_path / "a.jpg", exif=turned)
    for size, is_upright in (((120, 80), False), ((80, 120), True)):
        stated = "<size><width>{}</width><height>{}</height></size><object>".format(*size)
        (tmp_path / "a.xml").write_text(VOC.replace("<object>", stated))
        with nullcontext() if is_upright else pytest.raises(UserError, match=r"120 × 80 px, but a.jpg is 80 × 120"):
            assert len(read_dataset(tmp_path, "all")) == 1


@pytest.mark.parametrize("held_out", ["test", "Validation"])
def test_folders_name_the_split(tmp_path, held_out):
    names = [f"{held_out}/t{number}" for number in range(10)] + [f"train/r{number}" for number in range(3)]
    folder_of(tmp_path, {f"{name}.xml": VOC for name in names} | {f"{name}.jpg": "" for name in names})
    assert len(read_dataset(tmp_path, "test")) == len(read_dataset(tmp_path / held_out, "test")) == 10
    assert len(read_dataset(tmp_path, "train+validation")) == 3


def test_the_real_label_files(shared, tmp_path):
    things = {split: read_dataset(shared / "data/faces_in_things", split) for split in ("train", "validation", "test")}
    assert (len(things["train"]) + len(things["validation"]), len(things["test"])) == (3204, 1317)
    assert len({photo.path for photos in things.values() for photo in photos}) == 4521
    assert len(read_labels(shared / "data/label_formats")) == 3226
    shutil.copy(shared / "data/label_formats/Abyssinian_1.xml", tmp_path)
    assert read_labels(tmp_path)[0].boxes.tolist() == [[332, 71, 425, 158]]


def test_faces_in_things_downloads_and_unpacks(tmp_path):
    folder_of(tmp_path / "set", {"FacesInThings/metadata.csv": THINGS, "FacesInThings/images/a.jpg": ""})
    shutil.make_archive(tmp_path / "faces", "zip", tmp_path / "set")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        assert download_faces_in_things(tmp_path / "fetched", f"{address}/faces.zip") == 1
        with pytest.raises(UserError, match="in a browser"):
            download_faces_in_things(tmp_path / "other", f"{address}/set/FacesInThings/metadata.csv")
        server.shutdown()


A, B, MISS = [0, 0, 99, 99], [200, 0, 299, 99], [500, 500, 599, 599]


def ranked(*images):
    found = [
        Detections(np.float32([b for b, _ in hits]).reshape(-1, 4), np.float32([s for _, s in hits]))
        for _, hits in images
    ]
    return rank_detections(found, [np.float32(truth).reshape(-1, 4) for truth, _ in images])


@pytest.mark.parametrize(
    ("images", "by_hand"),
    [
        ([([A, B], [(A, 0.9), (B, 0.8)])], 1),
        ([([A], [])], 0),
        ([([A, B], [(A, 0.9), (MISS, 0.8), (B, 0.7)])], 1 / 2 + 1 / 2 * 2 / 3),
        ([([A, B], [(A, 0.9), (A, 0.8), (B, 0.7)])], 1 / 2 + 1 / 2 * 2 / 3),  # a duplicate is false
        ([([A, B], [(MISS, 0.9), (A, 0.8), (B, 0.7)])], 2 / 3),  # the envelope lifts the first step
        ([([A], [(A, 0.5)]), ([], [(A, 0.9)]), ([B], [])], 1 / 2 * 1 / 2),
        ([([A], [(A, 3)]), ([], [(A, 3)])], 1 / 2),  # a tie is one step
        ([([A], [([0, 0, 99, 49], 0.9)])], 1),  # IoU of exactly 0.5
        ([([A], [([0, 0, 99, 48], 0.9)])], 0),
    ],
)
def test_ap_on_cases_worked_out_by_hand(images, by_hand):
    assert average_precision(ranked(*images)) == pytest.approx(100 * by_hand)


def test_the_ap_interval_is_the_binomials_when_each_image_has_one_face_and_no_false_alarm():
    found = ranked(*[([A], [(A, 0.9)])] * 120, *[([A], [])] * 280)
    expected = stats.binom.ppf([0.025, 0.975], 400, 0.3) / 4
    assert bootstrap_interval(found, np.random.default_rng(0)) == pytest.approx(expected, abs=0.6)


def test_the_curve_and_ap_match_the_coco_evaluator():
    rng, images = np.random.default_rng(0), []
    for _ in range(60):
        truth = [np.add(A, 300 * place) for place in range(rng.integers(1, 4))]
        hits = [(box + rng.normal(0, 17, 4).round(), rng.random()) for box in truth for _ in range(rng.integers(3))]
        images.append((truth, sorted(hits, key=lambda hit: -hit[1])))

    def entry(image, box):
        left, top, right, bottom = map(float, box)
        return {"image_id": image, "category_id": 1, "bbox": [left, top, right - left + 1, bottom - top + 1]}

    labels = [entry(i, box) for i, (truth, _) in enumerate(images) for box in truth]
    labels = [label | {"id": n, "area": 1e4, "iscrowd": 0} for n, label in enumerate(labels, start=1)]
    truths = COCO({"images": [{"id": i} for i in range(60)], "annotations": labels, "categories": [{"id": 1}]})
    found = truths.loadRes([entry(i, box) | {"score": s} for i, (_, hits) in enumerate(images) for box, s in hits])
    theirs = COCOeval_faster(truths, found, "bbox")
    theirs.params.iouThrs, theirs.params.recThrs = np.array([0.5]), (np.arange(len(labels)) + 0.5) / len(labels)
    theirs.evaluate()
    theirs.accumulate()
    precision = theirs.eval["precision"][0, :, 0, 0, -1]
    assert 20 < average_precision(ranked(*images)) == pytest.approx(100 * precision.mean())
    assert set(precision_recall(ranked(*images))[1].round(9)) >= set(precision[precision > 0].round(9))
