"""Aligns photographs of one view without landmarks, by matching each one's edges to the set's mean edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

WORK_PX = 96
SCALES = np.linspace(0.88, 1.12, 9)
LARGEST_SHIFT = 0.15
ROUNDS = 3
# The head lies here; shoulders and hair would otherwise decide the match.
_OFFSETS = np.linspace(-0.5, 0.5, WORK_PX)
WEIGHT = np.exp(-((np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS)) / 0.33) ** 4))


@dataclass(frozen=True)
class Placement:
    """The centre and side of the square that matches the mean's whole frame, as shares of the image's side."""

    x: float = 0.5
    y: float = 0.5
    side: float = 1.0

    def cut(self, square: Image.Image, size_px: int, share: float = 1.0) -> Image.Image:
        """The central `share` of that square. Beyond the photograph, its edge pixels repeat."""
        margin = square.width // 3
        pixels = np.asarray(square)
        padded = Image.fromarray(np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)] * (pixels.ndim - 2), "edge"))
        half = self.side * share / 2
        left, top, right, bottom = margin + square.width * np.array(
            [self.x - half, self.y - half, self.x + half, self.y + half]
        )
        return padded.resize((size_px, size_px), Image.Resampling.LANCZOS, (left, top, right, bottom))


def _edges(image: Image.Image) -> NDArray[np.float64]:
    edges: NDArray[np.float64] = np.sqrt(ndimage.gaussian_gradient_magnitude(np.asarray(image, dtype=float), 1.0))
    return edges


def align(squares: Sequence[Image.Image]) -> list[Placement]:
    """For square grey images of one view: the shift and scale with the highest weighted correlation."""
    scaled = np.array([[_edges(Placement(side=scale).cut(square, WORK_PX)) for scale in SCALES] for square in squares])
    spectra, squared = scipy.fft.rfft2(scaled.astype(np.float32)), scipy.fft.rfft2((scaled**2).astype(np.float32))
    weight = np.conj(scipy.fft.rfft2(WEIGHT / WEIGHT.sum())).astype(np.complex64)
    spread = np.sqrt(np.maximum(scipy.fft.irfft2(squared * weight) - scipy.fft.irfft2(spectra * weight) ** 2, 1e-9))
    shifts = np.fft.fftfreq(WORK_PX)
    too_far = np.maximum.outer(abs(shifts), abs(shifts)) > LARGEST_SHIFT
    placements = [Placement()] * len(squares)
    for _ in range(ROUNDS):
        mean = np.mean(
            [_edges(placed.cut(square, WORK_PX)) for placed, square in zip(placements, squares, strict=True)], axis=0
        )
        template = np.conj(scipy.fft.rfft2(WEIGHT * (mean - np.average(mean, weights=WEIGHT)))).astype(np.complex64)
        scores = np.where(too_far, -np.inf, scipy.fft.irfft2(spectra * template) / spread)
        scale, down, right = np.unravel_index(scores.reshape(len(squares), -1).argmax(axis=1), scores.shape[1:])
        placements = [
            Placement(0.5 + side * dx, 0.5 + side * dy, side)
            for side, dy, dx in zip(SCALES[scale], shifts[down], shifts[right], strict=True)
        ]
    return placements


def centred_on_face(squares: Sequence[Image.Image], placements: Sequence[Placement]) -> list[Placement]:
    """Moved sideways to where the aligned images agree most, so that a crop keeps the nose of a profile.

    Faces coincide and hair does not, so the mean image has its sharp edges in the face.
    """
    cuts = [np.asarray(placed.cut(square, WORK_PX)) for placed, square in zip(placements, squares, strict=True)]
    sharpness = ndimage.gaussian_gradient_magnitude(np.mean(cuts, axis=0), 1.0) ** 2
    across = float(np.average(_OFFSETS, weights=sharpness[np.abs(_OFFSETS) < 0.2].sum(axis=0)))
    return [replace(placed, x=placed.x + placed.side * across) for placed in placements]


def typical_shift(placements: Sequence[Placement]) -> float:
    """The median distance that the images were moved, as a share of their side."""
    return float(np.median([np.hypot(placed.x - 0.5, placed.y - 0.5) for placed in placements]))
