"""The multibox loss on which RetinaFace is trained (Liu et al., 2016; Deng et al., 2020)."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pareidolab.formats.boxes import Floats
from pareidolab.machine_observer.boxes import iou
from pareidolab.machine_observer.observers.retinaface.anchors import CENTRE_VARIANCE, corners, encode

MATCH_OVERLAP = 0.35
FORCED_OVERLAP = 0.2
NEGATIVES_PER_POSITIVE = 7
BOX_WEIGHT = 2.0


def match_anchors(faces: Floats, priors: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Returns which anchors should detect a face (anchors,), and the offsets that those should predict (n, 14).

    An anchor is positive if its IoU with a face is at least MATCH_OVERLAP. Each face's best anchor is positive too, if
    their IoU is at least FORCED_OVERLAP. The offsets are 4 for the box and 10 for the landmarks.
    """
    if not len(faces):
        return np.zeros(len(priors), dtype=bool), np.zeros((0, 14), dtype=np.float32)
    overlap = iou(faces[:, :4], corners(priors))
    face_of_anchor = overlap.argmax(axis=0)
    positive = overlap.max(axis=0) >= MATCH_OVERLAP
    reachable = np.flatnonzero(overlap.max(axis=1) >= FORCED_OVERLAP)
    best_anchor = overlap.argmax(axis=1)[reachable]
    positive[best_anchor], face_of_anchor[best_anchor] = True, reachable
    matched, positive_priors = faces[face_of_anchor[positive]], priors[positive]
    landmarks = (matched[:, 4:] - np.tile(positive_priors[:, :2], 5)) / (
        CENTRE_VARIANCE * np.tile(positive_priors[:, 2:], 5)
    )
    return positive, np.hstack([encode(matched[:, :4], positive_priors), landmarks], dtype=np.float32)


def multibox_loss(outputs: Sequence[Tensor], positive: Tensor, wanted: Tensor, fewest_negatives: int = 0) -> Tensor:
    """Returns 2 × box loss + class loss + landmark loss.

    `positive` (batch, anchors) and `wanted` (n, 14) come from `match_anchors`. The box and class losses are divided by
    the number of positive anchors, and the landmark loss by the number of those that have landmarks.

    The class loss covers the positive anchors and each image's hardest negative anchors. It takes seven negatives for
    each positive, and at least `fewest_negatives`.
    """
    offsets, logits, landmarks = (output.float() for output in outputs)
    box_loss = functional.smooth_l1_loss(offsets[positive], wanted[:, :4], reduction="sum")
    has_landmarks = ~wanted[:, 4].isnan()
    landmark_loss = functional.smooth_l1_loss(
        landmarks[positive][has_landmarks], wanted[has_landmarks, 4:], reduction="sum"
    )
    error = functional.binary_cross_entropy_with_logits(
        logits[..., 1] - logits[..., 0], positive.float(), reduction="none"
    )
    hardest_first = error.masked_fill(positive, 0).sort(dim=1, descending=True).values
    quota = (NEGATIVES_PER_POSITIVE * positive.sum(dim=1, keepdim=True)).clamp(min=fewest_negatives)
    negatives = hardest_first[torch.arange(positive.shape[1], device=logits.device) < quota]
    detection_loss = BOX_WEIGHT * box_loss + error[positive].sum() + negatives.sum()
    return detection_loss / positive.sum().clamp(min=1) + landmark_loss / has_landmarks.sum().clamp(min=1)
