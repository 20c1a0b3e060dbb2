"""Trains dino's head on cached features, with quality focal loss (Li et al. 2020) and generalised IoU."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pareidolab.console import progress
from pareidolab.errors import UserError
from pareidolab.formats.boxes import Floats
from pareidolab.machine_observer.observers.dino.encoder import fastest_type
from pareidolab.machine_observer.observers.dino.head import DetectionHead, token_centres
from pareidolab.machine_observer.training.dino_features import Features
from pareidolab.machine_observer.training.loop import WARM_UP_SHARE
from pareidolab.machine_observer.training.recipes import DinoRecipe

# Tokens in this middle share of a box are to find it, and so is always the nearest.
MIDDLE = 0.4
BOX_WEIGHT = 2.0


def assign(faces: Floats) -> Tensor:
    """(tokens, 4): the box that each token is to give, or NaN. Smaller faces come before larger ones."""
    centres = token_centres()
    wanted = torch.full((len(centres), 4), math.nan)
    for box in sorted(torch.from_numpy(faces), key=lambda box: -float((box[2:] - box[:2]).prod())):
        distance = (centres - (box[:2] + box[2:]) / 2).abs()
        wanted[(distance <= MIDDLE / 2 * (box[2:] - box[:2])).all(dim=1)] = box
        wanted[distance.norm(dim=1).argmin()] = box
    return wanted


def overlaps(found: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of pairs of boxes (n, 4)."""
    starts, ends = torch.stack([found, wanted]).chunk(2, dim=2)
    shared = (ends.amin(0) - starts.amax(0)).clamp(min=0).prod(1)
    union, hull = (ends - starts).prod(2).sum(0) - shared, (ends.amax(0) - starts.amin(0)).prod(1)
    return shared / union, shared / union - (hull - union) / hull


def head_loss(logits: Tensor, boxes: Tensor, wanted: Tensor) -> Tensor:
    """A token's score is to be the IoU of its box, and 0 away from faces."""
    is_face, quality = ~wanted[..., 0].isnan(), torch.zeros_like(logits)
    plain, generalised = overlaps(boxes[is_face], wanted[is_face])
    quality[is_face] = plain.detach()
    error = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    total = (error * (logits.sigmoid() - quality) ** 2).sum() + BOX_WEIGHT * (1 - generalised).sum()
    return total / is_face.sum().clamp(min=1)


def train_head(features: Features, recipe: DinoRecipe, device: torch.device) -> tuple[DetectionHead, list[float]]:
    """With each step's loss."""
    torch.manual_seed(recipe.seed)
    head, rng, views = DetectionHead().to(device), np.random.default_rng(recipe.seed), len(features.boxes)
    steps = recipe.steps or recipe.epochs * math.ceil(views / recipe.batch_size)
    order = np.concatenate([rng.permutation(views) for _ in range(math.ceil(steps * recipe.batch_size / views))])
    wanted = torch.stack([assign(faces) for faces in features.boxes])
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=recipe.weight_decay, foreach=True)
    dtype, losses = fastest_type(device), []
    for step in progress(range(steps), "Training", steps):
        share = min((step + 1) / (WARM_UP_SHARE * steps), (1 + math.cos(math.pi * step / steps)) / 2)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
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
