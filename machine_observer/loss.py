"""The multibox loss that RetinaFace trains on."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pareidolab.machine_observer.boxes import Floats, corners, encode, iou

MATCH_OVERLAP = 0.35
FORCED_OVERLAP = 0.2
NEGATIVES_PER_POSITIVE = 7
BOX_WEIGHT = 2.0


def assign(boxes: Floats, priors: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Which anchors should fire (anchors,), and the offsets that those should give (fired, 4)."""
    if not len(boxes):
        return np.zeros(len(priors), dtype=bool), np.zeros((0, 4), dtype=np.float32)
    overlap = iou(boxes, corners(priors))
    face_of_anchor = overlap.argmax(axis=0)
    positive = overlap.max(axis=0) >= MATCH_OVERLAP
    reachable = np.flatnonzero(overlap.max(axis=1) >= FORCED_OVERLAP)
    best_anchor = overlap.argmax(axis=1)[reachable]
    positive[best_anchor], face_of_anchor[best_anchor] = True, reachable
    return positive, encode(boxes[face_of_anchor[positive]], priors[positive])


def multibox_loss(offsets: Tensor, logits: Tensor, boxes: Sequence[Floats], priors: Floats) -> Tensor:
    """(2 × smooth L1 of the offsets + cross-entropy of positives and hard negatives) / positives."""
    masks, targets = zip(*(assign(faces, priors) for faces in boxes), strict=True)
    positive = torch.from_numpy(np.stack(masks)).to(logits.device)
    wanted = torch.from_numpy(np.concatenate(targets)).to(logits.device)
    box_loss = functional.smooth_l1_loss(offsets[positive].float(), wanted, reduction="sum")
    face_logit = (logits[..., 1] - logits[..., 0]).float()
    error = functional.binary_cross_entropy_with_logits(face_logit, positive.float(), reduction="none")
    hardest_first = error.masked_fill(positive, 0).sort(dim=1, descending=True).values
    quota = NEGATIVES_PER_POSITIVE * positive.sum(dim=1, keepdim=True)
    negatives = hardest_first[torch.arange(len(priors), device=logits.device) < quota]
    return (BOX_WEIGHT * box_loss + error[positive].sum() + negatives.sum()) / positive.sum().clamp(min=1)
