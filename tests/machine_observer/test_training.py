import re

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from pareidolab.errors import UserError
from pareidolab.formats.images import as_rgb, read_image
from pareidolab.machine_observer.datasets.photo import Photo
from pareidolab.machine_observer.datasets.reading import read_dataset
from pareidolab.machine_observer.evaluation.evaluate import evaluate
from pareidolab.machine_observer.observers.model_files import read_description
from pareidolab.machine_observer.observers.retinaface.anchors import anchors
from pareidolab.machine_observer.observers.retinaface.backbones import ResNet50
from pareidolab.machine_observer.observers.retinaface.cpu import CpuRetinaFace
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace, network_input
from pareidolab.machine_observer.observers.retinaface.weights import load_network
from pareidolab.machine_observer.training import loop as training
from pareidolab.machine_observer.training.augment import background_view, training_view, warped
from pareidolab.machine_observer.training.batches import Batches
from pareidolab.machine_observer.training.finetune import DatasetMix, finetune
from pareidolab.machine_observer.training.loss import match_anchors, multibox_loss
from pareidolab.machine_observer.training.recipes import Recipe, named_recipe

from support.helpers import command, needs_device

TINY = {"batch_size": 4, "crop_px": 96}
NO_LANDMARKS = [np.nan] * 10


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_loss_overfits_a_few_images(weights, targets, tmp_path, device):
    needs_device(device)
    assert evaluate("pretrained", targets, "all").summary["ap"] < 20
    recipe = Recipe(steps=150, learning_rate=3e-3, kept_change=1.0, warp=False, hold_out_validation=False, **TINY)
    trained = finetune(DatasetMix([targets]), recipe, tmp_path / "m.safetensors", device=device)
    assert np.mean(trained.losses[-20:]) < 0.3 * np.mean(trained.losses[:5])
    assert evaluate(str(tmp_path / "m.safetensors"), targets, "all").summary["ap"] > 95
    assert (tmp_path / "m.safetensors").stat().st_size < 1.1e6
    assert trained.loss_plot.is_file()


def test_a_killed_run_resumes_to_the_same_weights(weights, targets, tmp_path, monkeypatch):
    recipe = Recipe(steps=8, **TINY)
    whole = finetune(DatasetMix([targets]), recipe, tmp_path / "whole.safetensors", device="cpu")
    monkeypatch.setattr(training, "STEPS_PER_CHECKPOINT", 3)
    steps_run = []

    def dying_once(recipe, step, steps, rate=training.learning_rate):
        steps_run.append(step)
        if len(steps_run) == 6:
            raise KeyboardInterrupt
        return rate(recipe, step, steps)

    monkeypatch.setattr(training, "learning_rate", dying_once)
    with pytest.raises(KeyboardInterrupt):
        finetune(DatasetMix([targets]), recipe, tmp_path / "m.safetensors", device="cpu")
    with pytest.raises(UserError, match="other settings"):
        finetune(DatasetMix([targets]), Recipe(steps=9, **TINY), tmp_path / "m.safetensors", device="cpu")
    assert (
        finetune(DatasetMix([targets]), recipe, tmp_path / "m.safetensors", device="cpu").weights_sha256
        == whole.weights_sha256
    )
    assert steps_run == [0, 1, 2, 3, 4, 5, 3, 4, 5, 6, 7]


@pytest.mark.slow
def test_two_torchrun_ranks_end_with_identical_weights(weights, targets, tmp_path):
    run = ["--standalone", "--nproc-per-node", 2, "-m", "pareidolab.commands.machine", "finetune", "--device", "cpu"]
    options = ["--dataset", targets, "--steps", 4, "--batch-size", 4, "--crop-px", 96, "--out", "m.safetensors"]
    done = command("torchrun", *run, *options, cwd=tmp_path)
    first, second = re.findall(r"ended with weights (\w+)", done.stdout)
    assert first == second
    assert (
        not load_network(tmp_path / "m.safetensors")
        .ssh1.conv3X3[0]
        .weight.equal(load_network(weights).ssh1.conv3X3[0].weight)
    )


def test_the_papers_recipe_mixes_as_the_paper_does():
    recipe = named_recipe("paper")
    assert (recipe.learning_rate, recipe.weight_decay, recipe.batch_size, recipe.crop_px) == (1e-4, 5e-4, 32, 640)
    wider, animals, things = ([Photo(f"{name}{n}", None, name) for n in range(320)] for name in "wat")
    batches = Batches([animals, things], [0.3, 0.7], wider, recipe)
    assert len(batches) == 100
    drawn = [batches.draw(step, slot)[0] for step in range(100) for slot in range(32)]
    shares = pd.Series([photo.split for photo in drawn]).value_counts(normalize=True)
    assert [shares[name] for name in "wat"] == pytest.approx([0.1, 0.27, 0.63], abs=0.025)
    first_epoch = [photo.path for photo in drawn[:320] if photo.split == "w"]
    assert len(set(first_epoch)) == len(first_epoch)


def test_faces_without_landmarks_do_not_disturb_the_boxes():
    torch.manual_seed(0)
    priors = anchors(64, 64)
    outputs = [torch.randn(1, len(priors), values, requires_grad=True) for values in (4, 2, 10)]
    gradients = []
    for landmarks in (NO_LANDMARKS, [20.0] * 10):
        positive, wanted = match_anchors(np.float32([[10, 12, 40, 44, *landmarks]]), priors)
        loss = multibox_loss(outputs, torch.from_numpy(positive)[None], torch.from_numpy(wanted))
        gradients.append(torch.autograd.grad(loss, outputs))
    without, marked = gradients
    assert without[0].equal(marked[0])
    assert without[1].equal(marked[1])
    assert without[0].any()
    assert marked[2].any()
    assert not without[2].any()


@given(st.integers(0, 10_000))
def test_a_view_keeps_the_box_and_landmarks_on_the_face(seed):
    pixels = np.zeros((200, 260), np.uint8)
    pixels[60:110, 90:130] = 255
    face = np.float32([[90, 60, 130, 110, 100, 75, 120, 75, 110, 85, 102, 100, 118, 100]])
    view, (moved,) = training_view(pixels, face, 128, np.random.default_rng(seed))
    rows, columns = np.nonzero(view[..., 0] > view[..., 0].min() / 2 + view[..., 0].max() / 2)
    np.testing.assert_allclose(moved[:4], [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=2.5)
    assert moved[0] < moved[4] < moved[10] < moved[8] < moved[12] < moved[6] < moved[2]
    assert np.ptp(background_view(pixels, face[:, :4], 64, np.random.default_rng(seed))) == 0


@given(st.integers(0, 10_000))
def test_a_warp_keeps_the_box_on_an_oval_face(seed):
    image = Image.new("RGB", (200, 200))
    ImageDraw.Draw(image).ellipse([70, 60, 119, 129], "white")
    view, (moved,) = warped(
        np.array(image), np.float32([[70, 60, 120, 130, *NO_LANDMARKS]]), np.random.default_rng(seed)
    )
    rows, columns = np.nonzero(view[..., 0] > 160)
    np.testing.assert_allclose(moved[:4], [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1.5)


@pytest.fixture(scope="module")
def imagenet(from_hub):
    return safetensors.torch.load_file(from_hub("timm/resnet50.a1_in1k", "model.safetensors") / "model.safetensors")


def test_the_resnet_with_imagenet_weights_tells_cats_from_dogs(shared, imagenet):
    body = ResNet50().eval()
    body.load_state_dict({name: value for name, value in imagenet.items() if not name.startswith("fc.")})
    paths = [photo.path for photo in read_dataset(shared / "data/oxford_pets", "test")][::6]
    squares = np.array([ImageOps.fit(Image.fromarray(as_rgb(read_image(path))), (224, 224)) for path in paths])
    images = torch.tensor((squares / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)
    with torch.inference_mode():
        guesses = (body(images)[2].mean(dim=(2, 3)) @ imagenet["fc.weight"].T + imagenet["fc.bias"]).argmax(dim=1)
    # The set capitalises its cats. ImageNet's dogs are classes 151 to 268, and its cats 281 to 285.
    wanted = [range(281, 286) if path.name[0].isupper() else range(151, 269) for path in paths]
    assert np.mean([int(guess) in classes for guess, classes in zip(guesses, wanted, strict=True)]) >= 0.8


@pytest.mark.slow
def test_a_resnet_retinaface_trains_and_runs_on_the_fast_path(shared, imagenet, tmp_path):
    torch.manual_seed(0)
    network = RetinaFace("resnet50")
    network.body.load_state_dict(imagenet, strict=False)
    torch.save(network.state_dict(), tmp_path / "start.pth")
    recipe = named_recipe("paper", "resnet50").model_copy(update={"steps": 12, **TINY})
    out = tmp_path / "m.safetensors"
    losses = finetune(DatasetMix([shared / "data/oxford_pets"]), recipe, out, tmp_path / "start.pth", "cpu").losses
    assert np.mean(losses[-4:]) < np.mean(losses[:4])
    assert read_description(out)["base_sha256"] is None
    pixels = read_image(shared / "reference/retinaface/noise_width16.png")[:100, :75]
    with torch.inference_mode():
        offsets, logits, _ = load_network(out)(network_input(torch.tensor(pixels)[None]))
    fast_offsets, fast_logits = CpuRetinaFace(out, 0.5).outputs(pixels)
    np.testing.assert_allclose(fast_offsets, offsets[0], atol=2e-3)
    np.testing.assert_allclose(fast_logits, logits[0, :, 1] - logits[0, :, 0], atol=2e-3)
