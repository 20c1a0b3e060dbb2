"""Runs RetinaFace in batches on a GPU, where it also decodes and suppresses the boxes. Any torch device works."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from pareidolab.errors import UserError
from pareidolab.formats.boxes import Detections
from pareidolab.formats.images import Pixels
from pareidolab.machine_observer.boxes import MAX_OVERLAP
from pareidolab.machine_observer.observers.retinaface.anchors import CENTRE_VARIANCE, SIZE_VARIANCE, anchors
from pareidolab.machine_observer.observers.retinaface.network import RetinaFace, fused, move_to_device, network_input

BATCH_PIXELS = 32 * 1024**2
# The most elements in one array of overlaps, whose shape is (images, boxes, block).
OVERLAPS_AT_ONCE = 2**25


class TorchRetinaFace:
    """RetinaFace as a batch observer. It uses full float32 precision, so that its counts equal the CPU's."""

    def __init__(self, network: RetinaFace, threshold: float, device: torch.device) -> None:
        self.threshold = threshold
        self.device = device
        self.network = move_to_device(fused(network), device)
        self.batch_pixels = BATCH_PIXELS
        self.anchors = lru_cache(maxsize=8)(lambda *shape: torch.from_numpy(anchors(*shape)).to(device))
        self.copies = torch.cuda.Stream(device) if device.type == "cuda" else None  # type: ignore[no-untyped-call]

    def __call__(self, pixels: Pixels) -> Detections:
        return self.detect(torch.tensor(pixels, device=self.device)[None])[0]

    def room_for(self, pixels: Pixels) -> int:
        return int(self.batch_pixels // (pixels.shape[0] * pixels.shape[1]))

    def start(self, batch: Sequence[Pixels]) -> Callable[[], list[Detections]]:
        stacked = torch.from_numpy(np.stack(batch))
        if self.copies is None:
            return partial(self.detect, stacked.to(self.device))
        with torch.cuda.stream(self.copies):
            on_device, copied = stacked.pin_memory().to(self.device, non_blocking=True), self.copies.record_event()

        def finish() -> list[Detections]:
            copied.synchronize()
            return self.detect(on_device)

        return finish

    def detect(self, batch: Tensor) -> list[Detections]:
        """Returns the detections in 8-bit images (batch, height, width[, RGB]) that are on the device.

        If the device runs out of memory, the batch is halved until it fits.
        """
        pixels_each = batch.shape[1] * batch.shape[2]
        found: list[Detections] = []
        while len(found) < len(batch):
            chunk_size = max(1, self.batch_pixels // pixels_each)
            chunk = batch[len(found) : len(found) + chunk_size]
            try:
                found += self._detect(chunk)
            except RuntimeError as error:
                # Apple's MPS has no exception class for running out of memory, so the message is checked.
                if "out of memory" not in str(error):
                    raise
                if len(chunk) == 1:
                    raise UserError(
                        f"One image does not fit in the memory of {self.device}. Use --device cpu."
                    ) from None
                self.batch_pixels = len(chunk) // 2 * pixels_each
        return found

    @torch.inference_mode()
    def _detect(self, batch: Tensor) -> list[Detections]:
        offsets, logits = self.network(network_input(batch), with_landmarks=False)
        scores = torch.sigmoid(logits[..., 1] - logits[..., 0])
        most_candidates = int((scores > self.threshold).sum(dim=1).max())
        scores, best = scores.topk(most_candidates, dim=1)
        offsets = offsets.take_along_dim(best[..., None], dim=1)
        priors = self.anchors(*batch.shape[1:3])[best]
        centres = priors[..., :2] + CENTRE_VARIANCE * offsets[..., :2] * priors[..., 2:]
        half = priors[..., 2:] * torch.exp(SIZE_VARIANCE * offsets[..., 2:]) / 2
        boxes = torch.cat([centres - half, centres + half], dim=-1)
        kept = batched_suppression(boxes, scores > self.threshold)
        on_host = zip(boxes.cpu().numpy(), scores.cpu().numpy(), kept.cpu().numpy(), strict=True)
        return [Detections(box[keep], score[keep]) for box, score, keep in on_host]


def batched_suppression(boxes: Tensor, valid: Tensor) -> Tensor:
    """Returns which boxes greedy non-maximum suppression keeps, as an array (images, n) of booleans.

    `boxes` is (images, n, 4), sorted from the highest score down. Only the `valid` boxes take part.

    A box is kept if no better box that is kept overlaps it. Applying this rule to all boxes at once until nothing
    changes gives exactly the greedy result, in a few passes instead of n.
    """
    images, total = valid.shape
    kept = valid.clone()
    block = max(1, OVERLAPS_AT_ONCE // max(1, images * total))
    for start in range(0, total, block):
        end = min(start + block, total)
        better, worse = boxes[:, :end, None], boxes[:, None, start:end]
        sides = torch.minimum(better[..., 2:], worse[..., 2:]) - torch.maximum(better[..., :2], worse[..., :2]) + 1
        shared = sides.clamp(min=0).prod(dim=-1)
        areas = sum((group[..., 2:] - group[..., :2] + 1).prod(dim=-1) for group in (better, worse))
        suppresses = (shared / (areas - shared) > MAX_OVERLAP).triu(1 - start)
        while True:
            is_suppressed = (suppresses & kept[:, :end, None]).any(dim=1)
            updated = valid[:, start:end] & ~is_suppressed
            if updated.equal(kept[:, start:end]):
                break
            kept[:, start:end] = updated
    return kept
