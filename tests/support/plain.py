"""Each computation done the plain way: what the fast paths are timed against and must agree with."""

import numpy as np
import torch
from scipy.fft import fft2, fftshift, ifft2

from pareidolab.formats.boxes import Detections
from pareidolab.machine_observer.boxes import iou
from pareidolab.machine_observer.observers.retinaface.anchors import anchors, decode
from pareidolab.machine_observer.observers.retinaface.network import network_input


def plain_noise(width, size, rng):
    """The paper's formula, with two full FFTs."""
    x, y = np.meshgrid(*[np.arange(size) - size // 2] * 2)
    envelope = fftshift(np.exp(-(x**2 + y**2) / (2 * width**2)))
    return ifft2(fft2(rng.standard_normal((size, size))) * envelope).real


def plain_suppression(boxes, scores):
    kept = []
    for index in np.argsort(-scores, kind="stable"):
        if (iou(boxes[[index]], boxes[kept], inclusive=True) <= 0.4).all():
            kept.append(index)
    return Detections(boxes[kept], scores[kept])


@torch.inference_mode()
def plain_detections(network, pixels, threshold):
    """The unfused network in eager torch on the CPU, with every anchor decoded."""
    offsets, logits, _ = network(network_input(torch.tensor(pixels)[None]).contiguous())
    boxes, scores = decode(offsets[0].numpy(), anchors(*pixels.shape[:2])), logits[0].softmax(dim=1)[:, 1].numpy()
    return plain_suppression(boxes[scores > threshold], scores[scores > threshold])
