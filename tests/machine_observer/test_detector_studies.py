import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import pareidolab
from pareidolab.analysis.stats.noise_faces import MARGIN, PATCH_PX, ClassificationImage
from pareidolab.errors import UserError
from pareidolab.formats.images import read_image
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.datasets.reading import read_dataset, read_labels
from pareidolab.machine_observer.observers.retinaface.network import network_input
from pareidolab.machine_observer.observers.retinaface.weights import load_network
from pareidolab.machine_observer.registry import load_model
from pareidolab.machine_observer.studies import interventions
from pareidolab.machine_observer.studies.attributes import attribute_shares
from pareidolab.machine_observer.studies.averages import average_face, split_by_attribute, write_averages
from pareidolab.machine_observer.studies.near_duplicates import report_leaks
from pareidolab.machine_observer.studies.overlay import write_overlay
from pareidolab.machine_observer.studies.representations import neighbour_shares, pooled_features, study_representations
from pareidolab.machine_observer.studies.via_import import import_via
from pareidolab.machine_observer.studies.via_labels import read_via
from pareidolab.machine_observer.training.corruptions import CORRUPTIONS, GEOMETRIC, corrupted
from pareidolab.machine_observer.training.recipes import Recipe
from pareidolab.plotting import render

from support.helpers import analysed, make_study


def noise(index, width=24):
    return pareidolab.noise(width, size_px=256, index=index).pixels


def random_boxes(rng, count):
    starts, sides = rng.uniform(10, 180, (count, 2)), rng.uniform(30, 60, (count, 1))
    return np.hstack([starts, starts + sides])


def face_template(u, v):
    """Two dark eyes and a mouth, over a box's coordinates from 0 to 1."""
    spots = ((0.3, 0.35, 0.1), (0.7, 0.35, 0.1), (0.5, 0.75, 0.22))
    return -sum(np.exp(-(((u - x) / wide) ** 2) - ((v - y) / 0.1) ** 2) for x, y, wide in spots)


def test_a_planted_template_is_recovered():
    rng, average = np.random.default_rng(0), ClassificationImage()
    y, x = np.indices((256, 256)) + 0.5
    for index in range(150):
        boxes = random_boxes(rng, 2)
        planted = sum(face_template((x - a) / (c - a), (y - b) / (d - b)) for a, b, c, d in boxes)
        average.add(np.clip(noise(index) + 25 * planted, 0, 255).astype(np.uint8), boxes, rng)
    steps = np.linspace(-MARGIN, 1 + MARGIN, 2 * PATCH_PX + 1)[1::2]
    template = face_template(*np.meshgrid(steps, steps))
    assert np.corrcoef(average.mean.ravel(), template.ravel())[0, 1] > 0.9
    assert average.z[template < -0.7].max() < -5


@pytest.mark.parametrize(("width", "spread"), [(24, 1), (8, 0.1)])
def test_random_boxes_give_no_more_than_chance_even_when_they_overlap(width, spread):
    rng, scores = np.random.default_rng(0), []
    for study in range(25):
        average = ClassificationImage()
        for index in range(8):
            boxes = random_boxes(rng, 6)
            average.add(noise(8 * study + index, width), boxes[0] + spread * (boxes - boxes[0]), rng)
        scores.append(average.z)
    assert np.mean(np.abs(scores) > 1.96) == pytest.approx(0.05, abs=0.02)


def test_the_face_in_the_noise_reaches_the_report(weights, tmp_path):
    study = make_study(tmp_path, stimuli={"size_px": 512, "filter_widths": [4, 8, 64], "images_per_cell": 6})
    seen = pareidolab.Study(tmp_path).observe("pretrained")
    results = analysed(study.sessions)
    assert results.tables["face_sizes"]["boxes"].sum() == len(seen.boxes)
    boxes = seen.boxes[seen.boxes["stimulus"].str.contains("_w8_")].eval("((x2 - x1) * (y2 - y1)) ** 0.5")
    sizes = results.tables["face_sizes"].set_index("filter_width").loc[8]
    assert sizes[["face_px_median", "cycles_per_face_median"]].tolist() == pytest.approx(
        boxes.median() * np.array([1, 8 / 512])
    )
    assert results.tables["noise_faces"]["z"].std() > 1.2
    plots = {plot.name: plot for plot in results.plots}
    assert all(render(plots[name].draw)["png"] for name in ("noise_faces", "face_sizes", "thresholds"))


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_is_seeded_and_leaves_the_box_on_the_face(name):
    pixels = np.full((320, 320, 3), 30, np.uint8)
    pixels[200:280, 40:110] = 230
    pixels[10, 10] = 90
    face = np.float32([[40, 200, 110, 280, *[np.nan] * 10]])
    image, (moved,) = corrupted(pixels, face, name, np.random.default_rng(1))
    np.testing.assert_array_equal(image, corrupted(pixels, face, name, np.random.default_rng(1))[0])
    assert image.shape == pixels.shape
    assert (image != pixels).any()
    if name in GEOMETRIC:
        bright = image[..., 0] > 130
        columns, rows = (np.flatnonzero(bright.sum(axis) > 35) for axis in (0, 1))
        np.testing.assert_allclose(moved[:4], [columns[0], rows[0], columns[-1] + 1, rows[-1] + 1], atol=2)
    else:
        np.testing.assert_array_equal(moved, face[0])


def test_the_grid_goes_on_where_it_stopped(weights, few_faces, tmp_path, monkeypatch):
    recipe, trained = Recipe(steps=2, batch_size=2, crop_px=64), []

    def recording(mix, recipe, *rest, finetune=interventions.finetune):
        trained.append((mix.datasets[0], recipe.corruption, recipe.seed))
        return finetune(mix, recipe, *rest)

    monkeypatch.setattr(interventions, "finetune", recording)
    interventions.run_grid(few_faces, recipe, ["sobel"], 1, tmp_path)
    rows = interventions.run_grid(few_faces, recipe, ["sobel", "animal"], 2, tmp_path)
    human, animal = few_faces.human, few_faces.animal
    assert trained == [(human, None, 0), (human, "sobel", 0), (human, None, 1), (animal, None, 0)]
    table = pd.DataFrame(rows).set_index("intervention")
    assert table.loc["sobel", "animal_change"] == pytest.approx(
        table.loc["sobel", "animal_ap"] - table.loc["control", "animal_ap"].mean()
    )
    with pytest.raises(UserError, match=r"recipe\.steps"):
        interventions.run_grid(few_faces, Recipe(steps=3), ["fog"], 1, tmp_path)


def test_every_cell_trains_equally_long_by_default(few_faces, tmp_path, monkeypatch):
    lengths = []

    def recording(name, sets, recipe, *rest):
        lengths.append(recipe.steps)
        return {"pareidolic_ap": 10.0, "animal_ap": 10.0}

    monkeypatch.setattr(interventions, "_run_cell", recording)
    interventions.run_grid(few_faces, Recipe(), ["animal", "pareidolia"], 1, tmp_path)
    assert lengths == [250] * 3


def test_features_are_pooled_over_the_box(weights):
    network = load_network(weights)
    with torch.inference_mode():
        fine, _, coarse = network.features(network_input(torch.tensor(noise(0))[None]))
    (pooled,) = pooled_features(network, noise(0), np.float32([[32, 64, 96, 80]]))
    np.testing.assert_allclose(pooled[:64], fine[0, :, 8:10, 4:12].mean(dim=(1, 2)), rtol=1e-5)
    np.testing.assert_allclose(pooled[128:], coarse[0, :, 2, 1:3].mean(dim=1), rtol=1e-5)


def test_neighbours_show_which_kinds_mix_and_ignore_their_own_photograph():
    rng, kind = np.random.default_rng(0), np.repeat(np.arange(3), 200)
    photo = np.arange(600) // 2
    features = rng.normal(size=(300, 4))[photo] + 20 * (kind == 0)[:, None]
    expected = [[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]
    np.testing.assert_allclose(neighbour_shares(features, kind, photo), expected, atol=0.06)


def test_the_representation_and_overlay_studies_run_on_photographs(weights, few_faces, tmp_path):
    table = pd.DataFrame(study_representations(load_network(weights), few_faces, 14, tmp_path)).set_index(
        ["measure", "scale"]
    )
    whole_faces = 14 * table.query("measure == 'confusion'")[["human", "animal", "pareidolic"]]
    np.testing.assert_allclose(whole_faces, whole_faces.round())
    assert np.trace(table.sort_index(kind="stable").loc[("confusion", "native"), "human":].to_numpy()) > 1.8
    write_overlay(few_faces.animal, [load_model("animal")], 3, 0, tmp_path)
    assert pd.read_csv(tmp_path / "overlay.csv").groupby("source")["file"].nunique().to_dict() == {
        "animal": 3,
        "labelled face": 3,
    }


def test_the_average_of_boxes_of_any_shape_is_their_common_pattern(tmp_path):
    photos = []
    for index, (left, top, width, height) in enumerate([(10, 20, 40, 80), (50, 5, 100, 30), (0, 0, 60, 60)]):
        pixels = np.full((120, 160), 255, np.uint8)
        pixels[top : top + height, left : left + width] = 100 + 10 * index
        pixels[top : top + height // 2, left : left + width // 2] = 60
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
        photos.append(Photo(tmp_path / f"{index}.png", np.float32([[left, top, left + width, top + height]]), "train"))
    raw, equalised, count = average_face(photos)
    assert (count, raw[30, 30, 0], raw[30, 100, 0], raw[100, 30, 0]) == (3, 60, 110, 110)
    assert equalised.min() == 0
    assert equalised.max() > 250
    with pytest.raises(UserError, match="is not a data set"):
        write_averages([tmp_path], None, tmp_path)


def test_attribute_shares_are_those_of_the_released_labels(shared):
    photos = read_labels(shared / "data/faces_in_things")
    shares = {row["value"]: row["percent"] for row in attribute_shares(photos)}
    assert [shares[name] for name in ("Hard", "Happy", "Accident", "Male", "Female")] == pytest.approx(
        [18, 27, 56, 17, 3], abs=0.6
    )
    assert len(split_by_attribute(photos, "happy")["Happy"]) == round(shares["Happy"] * len(photos) / 100)
    with pytest.raises(UserError, match="emotion=Neutral, gender=Neutral"):
        split_by_attribute(photos, "neutral")


RECT = {"name": "rect", "x": 10, "y": 20, "width": 30, "height": 40}


def via_entry(name, *shapes, **attributes):
    regions = [{"shape_attributes": shape, "region_attributes": {}} for shape in shapes]
    return {"filename": name, "size": 1, "regions": regions, "file_attributes": attributes}


def test_every_form_of_via_label_gives_the_same_box(tmp_path):
    ellipse = {"name": "ellipse", "cx": 25, "cy": 40, "rx": 20, "ry": 15, "theta": np.pi / 2}
    polygon = {"name": "polygon", "all_points_x": [10, 40, 20], "all_points_y": [20, 30, 60]}
    entry = via_entry("a.jpg", RECT, ellipse, polygon, Emotion="Happy")
    forms = {"export": {"a": entry}, "project": {"_via_img_metadata": {"a": entry}}}
    forms["via1"] = {"a": entry | {"regions": dict(enumerate(entry["regions"]))}}
    for name, document in forms.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    rows = [["a.jpg", '{"Emotion":"Happy"}', json.dumps(shape), "{}"] for shape in (RECT, ellipse, polygon)]
    columns = ["filename", "file_attributes", "region_shape_attributes", "region_attributes"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "export.csv", index=False)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_via(path)["a.jpg"].boxes, [[10, 20, 30, 40]] * 3)
        assert read_via(path)["a.jpg"].attributes == {"emotion": "Happy"}
    (tmp_path / "other.json").write_text('{"images": []}')
    with pytest.raises(UserError, match="not a whole VIA"):
        read_via(tmp_path / "other.json")


def test_a_point_beside_a_face_is_skipped_and_named(tmp_path):
    (tmp_path / "via.json").write_text(json.dumps({"a": via_entry("a.jpg", RECT, {"name": "point", "cx": 1, "cy": 2})}))
    labelled = read_via(tmp_path / "via.json")["a.jpg"]
    assert (labelled.boxes, labelled.other_shapes) == ([[10, 20, 30, 40]], ["point"])


def test_a_labs_own_set_is_padded_deduplicated_and_split(shared, from_hub, tmp_path):
    encoder = str(from_hub("facebook/dinov2-small", "config.json", "model.safetensors"))
    (tmp_path / "photos").mkdir()
    labels = {"empty": via_entry("no face.png")}
    for index, photo in enumerate(read_dataset(shared / "data/faces_in_things", "train")[:10]):
        pixels = read_image(photo.path)[128:384:2, ::2].copy()
        pixels[20:60, 10:40] = (255, 0, 255)
        Image.fromarray(pixels).save(tmp_path / f"photos/{index}.png")
        labels[str(index)] = via_entry(f"/home/jane/{index}.png", RECT, emotion="Sad")
    Image.fromarray(pixels).resize((384, 192)).save(tmp_path / "photos/again.jpg", quality=60)
    labels["again"] = via_entry("C:\\Users\\jane\\again.jpg", RECT)
    (tmp_path / "via.json").write_text(json.dumps(labels))

    made = import_via(tmp_path / "via.json", tmp_path / "photos", tmp_path / "set", 0.85, 0, encoder, "cpu")
    assert (made.train, made.test, made.duplicates, made.without_faces) == (7, 3, 1, 1)
    assert pd.read_csv(tmp_path / "set/near_duplicates.csv").iloc[0, :2].tolist() == ["again.jpg", "9.png"]
    for photo in read_dataset(tmp_path / "set", "all"):
        pixels = read_image(photo.path)
        assert (pixels.shape, photo.boxes.tolist(), photo.attributes) == (
            (512, 512, 3),
            [[20, 168, 80, 248]],
            {"emotion": "Sad"},
        )
        assert pixels[172:244, 24:76].mean(axis=(0, 1)) == pytest.approx([255, 0, 255], abs=4)
        assert pixels[:120].min() == 255

    leaked, source = (read_dataset(tmp_path / "set", split)[0].path for split in ("test", "train"))
    leaked.write_bytes(source.read_bytes())
    pairs, tested = report_leaks(tmp_path / "set", 0.85, tmp_path / "report", encoder, "cpu")
    assert ([(pair["test_file"], pair["train_file"]) for pair in pairs], tested) == ([(leaked.name, source.name)], 3)
