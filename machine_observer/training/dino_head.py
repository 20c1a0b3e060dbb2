"""Trains dino's head on cached features, with quality focal loss (Li et al. 2020) and generalised IoU."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Floats
from pareidolab.machine_observer.device import area_of, fastest_type
from pareidolab.machine_observer.observers.dino.head import DetectionHead, token_centres
from pareidolab.machine_observer.training.dino_features import Features
from pareidolab.machine_observer.training.loop import cosine_schedule
from pareidolab.machine_observer.training.recipes import DinoRecipe
from pareidolab.work.progress import progress

# The tokens in this central fraction of a box are trained to find it, and so is the token nearest to its centre.
MIDDLE = 0.4
BOX_WEIGHT = 2.0


def assign(faces: Floats) -> Tensor:
    """Returns the box that each token should predict, or NaN for none, as an array (tokens, 4).

    If a token lies in several faces, it gets the smallest.
    """
    centres = token_centres()
    wanted = torch.full((len(centres), 4), math.nan)
    for box in sorted(torch.from_numpy(faces), key=lambda box: -float((box[2:] - box[:2]).prod())):
        distance = (centres - (box[:2] + box[2:]) / 2).abs()
        wanted[(distance <= MIDDLE / 2 * (box[2:] - box[:2])).all(dim=1)] = box
        wanted[distance.norm(dim=1).argmin()] = box
    return wanted


def overlaps(found: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the IoU and the generalised IoU of each pair of boxes in two arrays (n, 4).

    GIoU = IoU − (hull − union) / hull, where the hull is the smallest box around both (Rezatofighi et al., 2019).
    """
    starts, ends = torch.stack([found, wanted]).chunk(2, dim=2)
    shared = area_of((ends.amin(0) - starts.amax(0)).clamp(min=0))
    union = area_of(ends - starts).sum(0) - shared
    hull = area_of(ends.amax(0) - starts.amin(0))
    return shared / union, shared / union - (hull - union) / hull


def head_loss(logits: Tensor, boxes: Tensor, wanted: Tensor) -> Tensor:
    """Returns [Σ (p − q)² BCE(p, q) + BOX_WEIGHT Σ (1 − GIoU)] / the number of tokens on faces.

    The first term is the quality focal loss (Li et al., 2020), where BCE is the binary cross-entropy. p is a token's
    score. Its target q is the IoU of the token's box with its face, or 0 for a token that is not on a face.
    """
    is_face, quality = ~wanted[..., 0].isnan(), torch.zeros_like(logits)
    plain, generalised = overlaps(boxes[is_face], wanted[is_face])
    quality[is_face] = plain.detach()
    error = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    total = (error * (logits.sigmoid() - quality) ** 2).sum() + BOX_WEIGHT * (1 - generalised).sum()
    return total / is_face.sum().clamp(min=1)


def train_head(features: Features, recipe: DinoRecipe, device: torch.device) -> tuple[DetectionHead, list[float]]:
    """Trains a new head, and returns it with the loss at each step."""
    torch.manual_seed(recipe.seed)
    head = DetectionHead().to(device)
    rng = np.random.default_rng(recipe.seed)
    views = len(features.boxes)
    steps = recipe.steps or recipe.epochs * math.ceil(views / recipe.batch_size)
    order = np.concatenate([rng.permutation(views) for _ in range(math.ceil(steps * recipe.batch_size / views))])
    wanted = torch.stack([assign(faces) for faces in features.boxes])
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=recipe.weight_decay, foreach=True)
    dtype, losses = fastest_type(device), []
    for step in progress(range(steps), "Training", steps):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * cosine_schedule(step, steps)
        batch = order[step * recipe.batch_size : (step + 1) * recipe.batch_size]
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            logits, boxes = head(torch.from_numpy(features.tokens[batch]).to(device, dtype))
        loss = head_loss(logits, boxes, wanted[batch].to(device))
        if not loss.isfinite():
            raise UserError(f"Training diverged at step {step + 1}. Lower --learning-rate.")
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(loss.item())
    return head.eval(), losses
