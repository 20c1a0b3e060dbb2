"""RetinaFace as a detector: pixels in, boxes out."""

import torch

from pareidolab.images import Pixels
from pareidolab.machine_observer.boxes import Detections, anchors, decode, suppress
from pareidolab.machine_observer.network import RetinaFace, fused, network_input


class RetinaFaceDetector:
    """Views each image at its native size and keeps the boxes that score above `threshold`."""

    def __init__(self, network: RetinaFace, threshold: float, device: torch.device) -> None:
        self.threshold = threshold
        self.device = device
        self.network = fused(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, pixels: Pixels) -> Detections:
        offsets, logits = self.network(network_input(torch.tensor(pixels, device=self.device)[None]))
        scores = torch.sigmoid(logits[0, :, 1] - logits[0, :, 0])
        above = torch.nonzero(scores > self.threshold)[:, 0]
        priors = anchors(*pixels.shape[:2])[above.cpu().numpy()]
        return suppress(decode(offsets[0, above].cpu().numpy(), priors), scores[above].cpu().numpy())
