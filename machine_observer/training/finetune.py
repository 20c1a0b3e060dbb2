"""Fine-tunes RetinaFace on a mix of labelled data sets, and writes the model with its loss curve."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pareidolab.errors import UserError
from pareidolab.formats.tables import check_replaceable, write_table
from pareidolab.machine_observer.datasets.reading import read_dataset, read_labels, split_of
from pareidolab.machine_observer.device import choose_device
from pareidolab.machine_observer.distributed import process_group, rank, wait_for_all, world_size
from pareidolab.machine_observer.evaluation.average_precision import average_precision
from pareidolab.machine_observer.evaluation.evaluate import evaluate
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace
from pareidolab.machine_observer.observers.retinaface.published import BASES, base_path
from pareidolab.machine_observer.observers.retinaface.weights import load_network, save_model
from pareidolab.machine_observer.training.batches import Batches
from pareidolab.machine_observer.training.loop import train
from pareidolab.machine_observer.training.recipes import Recipe
from pareidolab.plotting import BLUE, GREY, figure_files, panels, save_figure
from pareidolab.provenance import file_sha256


@dataclass(frozen=True)
class Mix:
    """Target sets with their relative shares (equal if none), and human faces to keep rehearsing."""

    datasets: Sequence[Path]
    shares: Sequence[float] = field(default_factory=tuple)
    rehearsal: Path | None = None


@dataclass(frozen=True)
class Trained:
    losses: list[float]
    weights_sha256: str
    loss_plot: Path


def finetune(mix: Mix, recipe: Recipe, out: Path, start: Path | None = None, device: str = "auto") -> Trained:
    """Train from `start`, or the published MobileNet. After a kill, the same call goes on from its checkpoint."""
    if out.suffix != ".safetensors":
        raise UserError(f"--out must end in .safetensors, not '{out.name}'.")
    if out.exists():
        raise UserError(f"{out} already exists. Delete it, or choose another --out.")
    batches = _batches(mix, recipe)
    start = start or base_path()
    network, chosen = load_network(start), choose_device(device)
    targets = zip(mix.datasets, batches.shares, batches.targets, strict=True)
    identity = {
        "recipe": recipe.model_dump(),
        "start_sha256": file_sha256(start),
        "datasets": [{"name": path.resolve().name, "share": p, "images": len(photos)} for path, p, photos in targets],
        "rehearsal": mix.rehearsal and {"name": mix.rehearsal.resolve().name, "images": len(batches.rehearsal)},
    }
    checkpoint, loss_name = out.with_suffix(".resume"), f"{out.stem}_loss"
    check_replaceable(out.with_name(f"{loss_name}.csv"), "step,loss\n", figure_files(out.parent, loss_name))
    with process_group("nccl" if chosen.type == "cuda" else "gloo"):
        losses = train(network, batches, chosen, checkpoint, identity)
        _step_back(network, load_network(start), 1 - recipe.kept_change)
        if rank() == 0:
            save_model(network, out, identity["start_sha256"] == BASES[network.backbone].sha256, identity)
            rows = [{"step": step, "loss": loss} for step, loss in enumerate(losses, start=1)]
            write_table(out.with_name(f"{loss_name}.csv"), ["step", "loss"], rows)
            save_figure(out.parent, loss_name, lambda: _loss_plot(losses))
            checkpoint.unlink(missing_ok=True)
        wait_for_all()
    return Trained(losses, _fingerprint(network), out.with_name(f"{loss_name}.png"))


def validation_ap(model: Path, datasets: Sequence[Path], device: str = "auto") -> dict[str, float]:
    """AP on the part of each data set that was held out. A set too small to have one is skipped."""
    held_out = [
        folder for folder in datasets if any(split_of(p) == "validation" and len(p.boxes) for p in read_labels(folder))
    ]
    results = [evaluate(str(model), folder, "validation", device) for folder in held_out]
    return {result.dataset: average_precision(result.ranking) for result in results}


def _batches(mix: Mix, recipe: Recipe) -> Batches:
    shares = mix.shares or [1.0] * len(mix.datasets)
    if len(shares) != len(mix.datasets) or not all(0 < share < math.inf for share in shares):
        raise UserError("Give one positive --share for each --dataset, or none for equal shares.")
    if recipe.epochs_of == "rehearsal" and not (recipe.steps or mix.rehearsal):
        raise UserError("The paper's recipe counts epochs of WIDER FACE. Name its folder with --rehearse.")
    if recipe.batch_size < world_size():
        raise UserError(
            f"A batch of {recipe.batch_size} cannot be shared by {world_size()} processes. Raise --batch-size."
        )
    split = "train" if recipe.hold_out_validation else "train+validation"
    return Batches(
        [read_dataset(folder, split) for folder in mix.datasets],
        [share / sum(shares) for share in shares],
        read_dataset(mix.rehearsal, split) if mix.rehearsal else [],
        recipe,
        rank(),
        world_size(),
    )


def _step_back(network: RetinaFace, start: RetinaFace, share: float) -> None:
    for trained, before in zip(network.state_dict().values(), start.state_dict().values(), strict=True):
        if trained.is_floating_point():
            trained.lerp_(before.to(trained.device), share)


def _fingerprint(network: RetinaFace) -> str:
    return hashlib.sha256(
        b"".join(value.cpu().numpy().tobytes() for value in network.state_dict().values())
    ).hexdigest()


def _loss_plot(losses: Sequence[float]) -> Figure:
    figure, (axes,) = panels(1)
    window = max(1, len(losses) // 25)
    axes.plot(np.arange(1, len(losses) + 1), losses, color=GREY, alpha=0.35, linewidth=0.4, label="Each step")
    smooth = np.convolve(losses, np.ones(window) / window, "valid")
    axes.plot(np.arange(len(smooth)) + (window + 1) / 2, smooth, color=BLUE, label=f"Mean of {window}")
    axes.set(xlabel="Step", ylabel="Training loss", ylim=(0, None))
    axes.legend()
    return figure
