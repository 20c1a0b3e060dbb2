"""Fine-tunes the published RetinaFace on a mix of labelled data sets."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pareidolab.console import progress
from pareidolab.errors import UserError
from pareidolab.files import write_atomically
from pareidolab.images import read_image
from pareidolab.machine_observer.augment import training_view
from pareidolab.machine_observer.boxes import Floats, anchors
from pareidolab.machine_observer.datasets import Photo, read_dataset
from pareidolab.machine_observer.device import choose_device
from pareidolab.machine_observer.loss import multibox_loss
from pareidolab.machine_observer.network import network_input
from pareidolab.machine_observer.weights import load_network, save_difference

STEPS_PER_CHECKPOINT = 50


@dataclass(frozen=True)
class Recipe:
    """The optimiser is the paper's; steps, batch and crop are what two cores can finish."""

    steps: int = 1500
    batch_size: int = 8
    crop_px: int = 320
    learning_rate: float = 1e-4
    weight_decay: float = 5e-4
    seed: int = 0


def finetune(
    datasets: Sequence[Path], shares: Sequence[float], out: Path, recipe: Recipe, device: str = "auto"
) -> list[float]:
    """Train, write the difference from the base to `out`, and return the loss at each step.

    Each image is drawn from a data set with probability proportional to its share. After a kill,
    the same call goes on from the last checkpoint.
    """
    _check_request(datasets, shares, out)
    photos = [read_dataset(folder, "train") for folder in datasets]
    chances = [share / sum(shares) for share in shares]
    mix = zip(datasets, chances, photos, strict=True)
    training = asdict(recipe) | {
        "datasets": [{"name": folder.resolve().name, "share": p, "images": len(x)} for folder, p, x in mix]
    }
    chosen = choose_device(device)
    network = load_network().to(chosen, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)
    losses: list[float] = []

    checkpoint = out.with_suffix(".resume")
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if saved["training"] != training:
            raise UserError(f"{checkpoint} is from a run with other settings. Delete it, or change --out.")
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        losses = saved["losses"]

    steps = range(len(losses), recipe.steps)
    for step in progress(steps, "Training", len(steps)):
        images, boxes = _batch(photos, chances, recipe, np.random.default_rng([recipe.seed, step]))
        offsets, logits = network(network_input(images.to(chosen)))
        loss = multibox_loss(offsets, logits, boxes, anchors(recipe.crop_px, recipe.crop_px))
        if not loss.isfinite():
            raise UserError(f"Training diverged at step {step + 1}. Lower --learning-rate.")
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(loss.item())
        if len(losses) % STEPS_PER_CHECKPOINT == 0:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"training": training, "losses": losses}, buffer := io.BytesIO())
            write_atomically(checkpoint, buffer.getvalue())

    save_difference(network, out, training)
    checkpoint.unlink(missing_ok=True)
    return losses


def _check_request(datasets: Sequence[Path], shares: Sequence[float], out: Path) -> None:
    if len(shares) != len(datasets) or not all(0 < share < np.inf for share in shares):
        raise UserError("Give one positive --share for each --dataset, or none for equal shares.")
    if out.suffix != ".safetensors":
        raise UserError(f"--out must end in .safetensors, not '{out.name}'.")
    if out.exists():
        raise UserError(f"{out} already exists. Delete it, or choose another --out.")


def _batch(
    photos: Sequence[Sequence[Photo]], chances: Sequence[float], recipe: Recipe, rng: np.random.Generator
) -> tuple[Tensor, Sequence[Floats]]:
    sources = [photos[index] for index in rng.choice(len(photos), size=recipe.batch_size, p=chances)]
    drawn = [source[rng.integers(len(source))] for source in sources]
    views = [training_view(read_image(photo.path), photo.boxes, recipe.crop_px, rng) for photo in drawn]
    images, boxes = zip(*views, strict=True)
    return torch.from_numpy(np.stack(images)), boxes
