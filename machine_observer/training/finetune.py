"""Fine-tunes RetinaFace on a mix of labelled data sets, and writes the model with its loss curve."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pareidolab.errors import UserError
from pareidolab.machine_observer.datasets.reading import read_dataset, read_labels, split_of
from pareidolab.machine_observer.device import choose_device
from pareidolab.machine_observer.distributed import process_group, rank, wait_for_all, world_size
from pareidolab.machine_observer.evaluation.average_precision import average_precision
from pareidolab.machine_observer.evaluation.evaluate import evaluate
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace
from pareidolab.machine_observer.observers.retinaface.published import BASES, base_path
from pareidolab.machine_observer.observers.retinaface.weights import load_network, save_model
from pareidolab.machine_observer.training import runs
from pareidolab.machine_observer.training.batches import Batches
from pareidolab.machine_observer.training.loop import train
from pareidolab.machine_observer.training.recipes import Recipe
from pareidolab.provenance import file_sha256


@dataclass(frozen=True)
class DatasetMix:
    """Target sets with their relative shares (equal if none), and human faces to keep rehearsing."""

    datasets: Sequence[Path]
    shares: Sequence[float] = field(default_factory=tuple)
    rehearsal: Path | None = None


@dataclass(frozen=True)
class TrainedModel:
    losses: list[float]
    weights_sha256: str
    loss_plot: Path


def finetune(
    mix: DatasetMix, recipe: Recipe, out: Path, start: Path | None = None, device: str = "auto"
) -> TrainedModel:
    """Train from `start`, or the published MobileNet. After a kill, the same call goes on from its checkpoint."""
    runs.checked_run_paths(out, 1)
    batches, start = _batches(mix, recipe), start or base_path()
    network, chosen, identity = load_network(start), choose_device(device), _identity(mix, batches, start)
    checkpoint = out.with_suffix(".resume")
    with process_group("nccl" if chosen.type == "cuda" else "gloo"):
        losses = train(network, batches, chosen, checkpoint, identity)
        _move_toward(network, load_network(start), 1 - recipe.kept_change)
        if rank() == 0:
            runs.write_losses(out, losses)
            _save(network, out, identity)
            checkpoint.unlink(missing_ok=True)
        wait_for_all()
    return TrainedModel(losses, _fingerprint(network), runs.loss_plot_of(out))


def finetune_runs(
    mix: DatasetMix, recipe: Recipe, out: Path, count: int, start: Path | None = None, device: str = "auto"
) -> list[Path]:
    """Returns each run's file, and writes the mean of their weights to `out`. Finished runs are not trained again."""
    paths, start = runs.checked_run_paths(out, count), start or base_path()
    with process_group("nccl" if choose_device(device).type == "cuda" else "gloo"):
        for number, path in enumerate(paths):
            own = recipe.model_copy(update={"seed": recipe.seed + number})
            if not runs.is_done(path, _identity(mix, _batches(mix, own), start)):
                finetune(mix, own, path, start, device)
        if rank() == 0:
            mean = load_network(paths[0])
            for so_far, path in enumerate(paths[1:], start=2):
                _move_toward(mean, load_network(path), 1 / so_far)
            _save(mean, out, _identity(mix, _batches(mix, recipe), start) | {"runs": count})
        wait_for_all()
    return paths


def _identity(mix: DatasetMix, batches: Batches, start: Path) -> dict[str, object]:
    targets = zip(mix.datasets, batches.shares, batches.targets, strict=True)
    return {
        "recipe": batches.recipe.model_dump(),
        "start_sha256": file_sha256(start),
        "datasets": [{"name": path.resolve().name, "share": p, "images": len(photos)} for path, p, photos in targets],
        "rehearsal": mix.rehearsal and {"name": mix.rehearsal.resolve().name, "images": len(batches.rehearsal)},
    }


def _save(network: RetinaFace, out: Path, identity: dict[str, object]) -> None:
    save_model(network, out, identity["start_sha256"] == BASES[network.backbone].sha256, identity)


def validation_ap(model: Path, datasets: Sequence[Path], device: str = "auto") -> dict[str, float]:
    """AP on the part of each data set that was held out. A set too small to have one is skipped."""
    held_out = [
        folder for folder in datasets if any(split_of(p) == "validation" and len(p.boxes) for p in read_labels(folder))
    ]
    results = [evaluate(str(model), folder, "validation", device) for folder in held_out]
    return {result.dataset: average_precision(result.ranking) for result in results}


def _batches(mix: DatasetMix, recipe: Recipe) -> Batches:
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


def _move_toward(network: RetinaFace, other: RetinaFace, share: float) -> None:
    for own, others in zip(network.state_dict().values(), other.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(others.to(own.device), share)


def _fingerprint(network: RetinaFace) -> str:
    return hashlib.sha256(
        b"".join(value.cpu().numpy().tobytes() for value in network.state_dict().values())
    ).hexdigest()
