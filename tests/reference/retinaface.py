"""Images and weights from a seed, and what facexlib's RetinaFace, a port of the published one, finds with them.

To make retinaface.csv again, in an environment with facexlib 0.3.0: python retinaface.py PUBLISHED_WEIGHTS.pth
"""

import csv
import sys
import zlib
from pathlib import Path

import numpy as np
import torch

THRESHOLD = 0.1
BACKGROUND_LOGIT = 4


def clouds(height, width, cycles, seed):
    """Smooth noise from 0 to 1. RandomState's stream never changes."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(width) * width, np.fft.fftfreq(height) * height))
    white = np.random.RandomState(seed).standard_normal((height, width))
    field = np.fft.ifft2(np.fft.fft2(white) * np.exp(-(frequency**2) / (2 * cycles**2))).real
    return (field - field.min()) / np.ptp(field)


def drawn_face():
    """In colour, on a cloudy ground whose sides are no multiple of the network's stride."""
    pixels = np.stack([255 * clouds(203, 277, 3, seed) for seed in range(3)], axis=-1)
    rows, columns = np.indices(pixels.shape[:2])
    hair, skin, dark, lips = (50, 35, 25), (225, 175, 145), (45, 30, 30), (165, 75, 75)
    ellipses = [(90, 140, 70, 56, hair), (104, 140, 62, 46, skin), (114, 140, 4, 8, (170, 120, 100))]
    ellipses += [(90, 121, 5, 9, dark), (90, 159, 5, 9, dark), (136, 140, 5, 17, lips)]
    for row, column, half_height, half_width, colour in ellipses:
        pixels[np.hypot((rows - row) / half_height, (columns - column) / half_width) < 1] = colour
    return pixels


def images():
    made = {"clouds": 255 * clouds(768, 768, 16, 0), "wide_clouds": 255 * clouds(437, 601, 9, 1), "face": drawn_face()}
    return {name: np.rint(pixels).astype(np.uint8) for name, pixels in made.items()}


def seeded_weights(like):
    """For a test that needs no download: an untrained network in which every layer has an effect."""
    weights = {}
    for name, tensor in like.items():
        draw = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(tuple(tensor.shape))
        if tensor.ndim == 4:
            values = draw * np.sqrt(2 / tensor[0].numel()) * (0.04 if name == "body.stage1.0.0.weight" else 1)
        elif name.startswith("ClassHead"):
            values = np.resize([BACKGROUND_LOGIT, -BACKGROUND_LOGIT], tensor.shape)
        else:
            values = 0.1 * draw + name.endswith((".weight", ".running_var"))
        weights[name] = torch.tensor(np.asarray(values)).to(tensor.dtype)
    return weights


def main():
    from facexlib.detection import retinaface

    # The published suppression counts both edge pixels of a box. facexlib's does not, unless boxes are one larger.
    suppress = retinaface.py_cpu_nms
    retinaface.py_cpu_nms = lambda boxes, overlap: suppress(boxes + np.float32([0, 0, 1, 1, 0]), overlap)
    network = retinaface.RetinaFace("mobile0.25", device="cpu")
    published = {name.removeprefix("module."): value for name, value in torch.load(sys.argv[1], "cpu").items()}
    with Path(__file__).with_suffix(".csv").open("w", newline="") as file, torch.no_grad():
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["weights", "image", "x1", "y1", "x2", "y2", "score"])
        for kind, weights in {"published": published, "seeded": seeded_weights(network.state_dict())}.items():
            network.load_state_dict(weights)
            for name, pixels in images().items():
                blue_green_red = np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))[..., ::-1]
                for *box, score in network.detect_faces(blue_green_red, THRESHOLD)[:, :5]:
                    table.writerow([kind, name, *(f"{edge:.2f}" for edge in box), f"{score:.5f}"])


if __name__ == "__main__":
    main()
