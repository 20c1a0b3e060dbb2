"""Joins the DINOv2 encoder and its detection heads into an observer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pareidolab.data import MODELS
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.boxes import suppress_overlaps
from pareidolab.machine_observer.device import choose_device
from pareidolab.machine_observer.model import Model
from pareidolab.machine_observer.observers.dino.encoder import INPUT_PX, Encoder, stretch_to_input
from pareidolab.machine_observer.observers.dino.head import DetectionHead, load_heads
from pareidolab.machine_observer.observers.model_files import describe_weights
from pareidolab.machine_observer.observers.names import DINO
from pareidolab.settings.models import DetectorSettings


def load(name: str, settings: DetectorSettings, device: str) -> Model:
    """Loads the shipped model dino, or the model file at the path `name`."""
    weights = MODELS / f"{DINO}.safetensors" if name == DINO else Path(name)
    torch_device = choose_device(device)
    encoder = Encoder(torch_device)
    detector = Dino(encoder, [head.to(torch_device) for head in load_heads(weights)], settings.lowest_kept_score)
    how_it_runs = {
        "device": str(torch_device),
        "precision": str(encoder.dtype).removeprefix("torch."),
        "input_px": INPUT_PX,
    }
    description = (
        {"architecture": "DINOv2 with a detection head"} | describe_weights(weights) | how_it_runs | settings.scores
    )
    return Model(weights.stem, detector, description, settings.threshold, is_thread_safe=torch_device.type == "cpu")


@dataclass(frozen=True)
class Dino:
    encoder: Encoder
    heads: Sequence[DetectionHead]
    threshold: float

    def __call__(self, pixels: Pixels) -> Detections:
        if self.encoder.device.type == "cpu":
            # Each core works on a different image. This setting applies only to the current worker thread.
            torch.set_num_threads(1)
        return detections(self.heads, self.encoder(stretch_to_input(pixels)), pixels.shape, self.threshold)


@torch.inference_mode()
def detections(
    heads: Sequence[DetectionHead], features: Tensor, shape: tuple[int, ...], threshold: float
) -> Detections:
    """Returns the boxes in an image of this `shape`, from the mean of the heads' logits and boxes."""
    batch = features[None].float()
    logits_by_head, boxes_by_head = zip(*(head(batch) for head in heads), strict=True)
    scores = torch.cat(logits_by_head).mean(dim=0).cpu().sigmoid().numpy()
    boxes = torch.cat(boxes_by_head).mean(dim=0).cpu().clamp(0, 1).numpy()
    height, width = shape[:2]
    to_pixels = np.array([width, height, width, height], dtype=np.float32)
    above = scores > threshold
    return suppress_overlaps(boxes[above] * to_pixels, scores[above])
