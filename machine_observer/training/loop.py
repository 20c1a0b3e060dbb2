"""Runs RetinaFace's training loop in one process or several, and saves checkpoints from which it can resume."""

import io
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from pareidolab.errors import UserError
from pareidolab.files import write_atomically
from pareidolab.machine_observer.device import fastest_type
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace, move_to_device, network_input
from pareidolab.machine_observer.training.batches import Batches
from pareidolab.machine_observer.training.loss import multibox_loss
from pareidolab.machine_observer.training.memory import require_room_for_batch
from pareidolab.machine_observer.training.recipes import Recipe
from pareidolab.settings.changes import require_unchanged
from pareidolab.work.parallel import cores
from pareidolab.work.progress import progress

STEPS_PER_CHECKPOINT = 50
WARM_UP_SHARE = 0.05


def cosine_schedule(step: int, steps: int) -> float:
    """Returns the factor on the learning rate at this step.

    It rises linearly during the warm-up, and then follows (1 + cos(π step / steps)) / 2 (Loshchilov and Hutter, 2017).
    """
    warm_up = (step + 1) / (WARM_UP_SHARE * steps)
    return min(warm_up, (1 + math.cos(math.pi * step / steps)) / 2)


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    if recipe.schedule == "constant":
        return recipe.learning_rate
    return recipe.learning_rate * cosine_schedule(step, steps)


def train(
    network: RetinaFace, batches: Batches, device: torch.device, checkpoint: Path, identity: Mapping[str, object]
) -> list[float]:
    """Trains the network in place, and returns the loss at each step.

    `identity` describes the run's settings and data. An existing `checkpoint` is resumed if it has the same identity,
    and is refused otherwise.
    """
    recipe = batches.recipe
    move_to_device(network, device).train()
    for layer in network.body.early_layers():
        layer.requires_grad_(not recipe.freeze_early).train(not recipe.freeze_early)
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trainable, weight_decay=recipe.weight_decay, foreach=True)
    losses: list[float] = []
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        problem = f"{checkpoint} is from a run with other settings or data"
        require_unchanged(saved["identity"], identity, problem, "Delete it, or change --out.")
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        losses = saved["losses"]

    parallel_network: nn.Module = DistributedDataParallel(network) if batches.world_size > 1 else network
    on_gpu = device.type != "cpu"
    mixed_precision = device.type == "cuda" and fastest_type(device) == torch.bfloat16
    autocast = partial(torch.autocast, "cuda" if mixed_precision else "cpu", torch.bfloat16, enabled=mixed_precision)
    if device.type == "cuda":
        with autocast():
            require_room_for_batch(network, recipe, batches.world_size, device)
    steps = range(len(losses), len(batches))
    workers = min(cores() - 1, 12) if on_gpu else 0
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers)
    for batch in progress(loader, "Training", len(steps)):
        optimiser.param_groups[0]["lr"] = learning_rate(recipe, len(losses), len(batches))
        with autocast():
            outputs = parallel_network(network_input(batch["images"].to(device)))
        loss = multibox_loss(outputs, batch["positive"].to(device), batch["wanted"].to(device), recipe.fewest_negatives)
        if not loss.isfinite():
            raise UserError(f"Training diverged at step {len(losses) + 1}. Lower --learning-rate.")
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(loss.item())
        if len(losses) % STEPS_PER_CHECKPOINT == 0 and batches.rank == 0:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            buffer = io.BytesIO()
            torch.save(state | {"identity": identity, "losses": losses}, buffer)
            write_atomically(checkpoint, buffer.getvalue())
    if batches.world_size > 1:
        # After the last step, each process has different batch-norm statistics. All take those of rank 0.
        for statistics in network.buffers():
            distributed.broadcast(statistics, src=0)
    network.eval()
    return losses
