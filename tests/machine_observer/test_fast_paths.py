"""The fast paths against the plain one, the sweep, and the shipped models."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pareidolab import noise
from pareidolab.data import MODELS
from pareidolab.errors import UserError
from pareidolab.machine_observer.boxes import suppress_overlaps
from pareidolab.machine_observer.machine_session import blank_counts
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observers.model_files import read_description
from pareidolab.machine_observer.observers.names import FINE_TUNED
from pareidolab.machine_observer.observers.retinaface import gpu as retinaface_torch
from pareidolab.machine_observer.observers.retinaface.gpu import TorchRetinaFace, batched_suppression
from pareidolab.machine_observer.observers.retinaface.loading import weights_of
from pareidolab.machine_observer.observers.retinaface.weights import load_network
from pareidolab.machine_observer.registry import load_model
from pareidolab.machine_observer.sweep import sweep
from pareidolab.machine_observer.training.recipes import Recipe
from pareidolab.machine_observer.viewing import view
from pareidolab.settings.reading import settings_of
from pareidolab.stimuli.families.gaussian import GaussianNoise

from support.helpers import analysed, command, make_study, needs_device
from support.plain import plain_detections, plain_suppression

DEVICES = ["cpu", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "mps"))]
SMALL = settings_of({"stimuli": {"size_px": 256}, "factors": {"filter_width": [1, 4, 16]}})


def mixed_images():
    grey = [noise(width, size_px=384, index=index).pixels for width in (4, 6) for index in range(3)]
    return [*grey, grey[3][:201, :143], np.dstack(grey[3:]), np.dstack(grey[3:])[:90], np.zeros((64, 64), np.uint8)]


def assert_same(found, expected):
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.05)


def test_the_cpu_path_equals_the_plain_one(weights):
    network, images = load_network(weights_of("animal")), mixed_images()
    model = load_model("animal", {"threshold": 0.02}, "cpu")
    seen = list(view(model, (image.copy for image in images)))
    assert sum(len(found) for _, found in seen) > 20
    for image, (_, found) in zip(images, seen, strict=True):
        assert_same(model.counted(found), plain_detections(network, image, 0.02))


@pytest.mark.parametrize("device", DEVICES)
def test_the_batched_path_equals_the_plain_one_even_when_memory_runs_out(weights, device):
    needs_device(device)
    network, images = load_network(weights_of("animal")), mixed_images()
    detector, batches = TorchRetinaFace(network, 0.02, torch.device(device)), []

    def with_room_for_two(module, inputs):
        batches.append(len(inputs[0]))
        if batches[-1] > 2:
            raise torch.OutOfMemoryError("out of memory")

    detector.network.register_forward_pre_hook(with_room_for_two)
    for image, (_, found) in zip(
        images, view(Model("batched", detector, {}), (image.copy for image in images)), strict=True
    ):
        assert_same(found, plain_detections(network, image, 0.02))
    assert batches[:3] == [6, 3, 1]


@given(st.integers(0, 10_000), st.integers(0, 200), st.sampled_from([500, 2**25]))
def test_both_suppressions_are_the_greedy_one(seed, count, overlaps_at_once):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 100, (2, count, 2))
    boxes = np.float32(np.concatenate([starts, starts + rng.uniform(5, 40, starts.shape)], axis=-1))
    scores, lengths = np.linspace(1, 0, count, dtype=np.float32), [count, count // 2]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retinaface_torch, "OVERLAPS_AT_ONCE", overlaps_at_once)
        kept = batched_suppression(torch.tensor(boxes), torch.arange(count) < torch.tensor(lengths)[:, None])
    for image_boxes, length, keep in zip(boxes, lengths, kept.numpy(), strict=True):
        expected = plain_suppression(image_boxes[:length], scores[:length]).boxes
        np.testing.assert_array_equal(image_boxes[keep], expected)
        np.testing.assert_array_equal(suppress_overlaps(image_boxes[:length], scores[:length]).boxes, expected)


@pytest.mark.parametrize("device", DEVICES[:2])
@pytest.mark.parametrize("scaling", ["minmax", "rms"])
def test_noise_filtered_by_torch_has_the_same_pixels(device, scaling):
    needs_device(device)
    for size, width in ((256, 0.5), (255, 16), (256, 128)):
        picture = partial(GaussianNoise(size_px=size, scaling=scaling).picture, {"filter_width": width}, "A", 3)
        np.testing.assert_array_equal(picture(device).pixels, picture().pixels)


@pytest.mark.slow
def test_a_sweep_resumes_and_two_ranks_give_the_same(weights, tmp_path, monkeypatch):
    stimuli = {"size_px": 256, "filter_widths": [1, 4, 16], "images_per_cell": 1}
    study = make_study(tmp_path / "study", stimuli=stimuli, machine={})
    model = load_model("pretrained", device="cpu")
    whole = sweep(model, SMALL, 30, tmp_path / "whole")
    counts = pd.read_csv(whole)
    assert counts["filter_width"].value_counts().to_dict() == {1: 10, 4: 10, 16: 10}
    assert counts["response"].sum() > 0

    viewed = []

    def view_and_die_once(model, images):
        for seen in view(model, images):
            viewed.append(seen)
            if len(viewed) == 12:
                raise KeyboardInterrupt
            yield seen

    monkeypatch.setattr("pareidolab.machine_observer.sweep.view", view_and_die_once)
    with pytest.raises(KeyboardInterrupt):
        sweep(model, SMALL, 30, tmp_path / "killed")
    with next((tmp_path / "killed").glob(".*/0.rows")).open("a") as file:
        file.write("12 pretrained,mach")
    with pytest.raises(UserError, match=r"images \(was 30, now 31\)"):
        sweep(model, SMALL, 31, tmp_path / "killed")
    assert sweep(model, SMALL, 30, tmp_path / "killed").read_bytes() == whole.read_bytes()
    before_the_kill, after_it = 12, 19
    assert len(viewed) == before_the_kill + after_it

    run = ["--standalone", "--nproc-per-node", 2, "-m", "pareidolab.commands.machine"]
    command("torchrun", *run, "sweep", "--model", "pretrained", "--count", 30, "--device", "cpu", cwd=study.folder)
    assert (study.folder / "sweep/pretrained.csv").read_bytes() == whole.read_bytes()

    strict = pd.read_csv(sweep(load_model("pretrained", {"threshold": 0.3}, "cpu"), SMALL, 30, tmp_path / "strict"))
    recounted = analysed(whole).tables["threshold_curves"].query("threshold == 0.3")
    np.testing.assert_allclose(recounted["mean"], strict.groupby("filter_width")["response"].mean())


def test_viola_jones_settings_are_used_and_recorded(tmp_path):
    Image.fromarray(noise(24, size_px=768, index=0).pixels).save(tmp_path / "noise.png")
    seen = {}
    for name, neighbours in (("viola-jones", 1), ("viola-jones", 40), ("viola-jones-cat", 1)):
        out = tmp_path / ".out" / f"{name}{neighbours}.csv"
        command(
            "machine-observer",
            "--model",
            name,
            "--images",
            ".",
            "--min-neighbors",
            neighbours,
            "--out",
            out,
            cwd=tmp_path,
        )
        recorded = json.loads(out.with_suffix(".json").read_text())["model"]
        assert (recorded["min_neighbors"], "catface" in recorded["cascade"]) == (neighbours, name.endswith("cat"))
        seen[name, neighbours] = pd.read_csv(out)["response"].sum()
    assert seen["viola-jones", 1] > seen["viola-jones", 40] == 0


@pytest.mark.parametrize("name", FINE_TUNED)
def test_a_shipped_model_is_what_its_card_says(weights, name):
    card, training = (MODELS / f"{name}.md").read_text(encoding="utf-8"), read_description(weights_of(name))["training"]
    (line,) = [line.split() for line in card.splitlines() if "machine-observer finetune" in line]
    options = {option[2:].replace("-", "_"): value for option, value in zip(line[2::2], line[3::2], strict=True)}
    recipe = Recipe(**{key: json.loads(options[key]) for key in options.keys() & Recipe.model_fields.keys()})
    assert (training["recipe"], training["runs"]) == (recipe.model_dump(), int(options["runs"]))
    assert ("faces_in_things" in json.dumps(training)) == ("pareidolia" in name)
    blank = blank_counts(load_model(name, device="cpu"), SMALL.design, (1024, 1024))
    assert f"{blank['black']} on black, {blank['grey']} on grey and {blank['white']} on white" in card
