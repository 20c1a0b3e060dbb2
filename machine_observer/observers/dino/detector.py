"""The encoder and its heads as an observer."""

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
    weights, chosen = MODELS / f"{DINO}.safetensors" if name == DINO else Path(name), choose_device(device)
    encoder = Encoder(chosen)
    detector = Dino(encoder, [head.to(chosen) for head in load_heads(weights)], settings.lowest_kept_score)
    run = {"device": str(chosen), "precision": str(encoder.dtype).removeprefix("torch."), "input_px": INPUT_PX}
    description = {"architecture": "DINOv2 with a detection head"} | describe_weights(weights) | run | settings.scores
    return Model(weights.stem, detector, description, settings.threshold, is_thread_safe=chosen.type == "cpu")


@dataclass(frozen=True)
class Dino:
    encoder: Encoder
    heads: Sequence[DetectionHead]
    threshold: float

    def __call__(self, pixels: Pixels) -> Detections:
        if self.encoder.device.type == "cpu":
            # Each core has an image of its own. The setting holds for this worker thread.
            torch.set_num_threads(1)
        return detections(self.heads, self.encoder(stretch_to_input(pixels)), pixels.shape, self.threshold)


@torch.inference_mode()
def detections(
    heads: Sequence[DetectionHead], features: Tensor, shape: tuple[int, ...], threshold: float
) -> Detections:
    batch = features[None].float()
    logits, boxes = (
        torch.cat(outputs).mean(dim=0).cpu() for outputs in zip(*(head(batch) for head in heads), strict=True)
    )
    scores, size = logits.sigmoid().numpy(), np.array([shape[1], shape[0]] * 2, dtype=np.float32)
    return suppress_overlaps(boxes.clamp(0, 1).numpy()[scores > threshold] * size, scores[scores > threshold])
