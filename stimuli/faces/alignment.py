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
# WEIGHT is high in the centre, where the head is. Shoulders and hair would otherwise decide the match.
_OFFSETS = np.linspace(-0.5, 0.5, WORK_PX)
WEIGHT = np.exp(-((np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS)) / 0.33) ** 4))


@dataclass(frozen=True)
class Placement:
    """The square of a photograph that is aligned with the set's mean image.

    `x` and `y` are the square's centre, and `side` is its width. All are fractions of the photograph's side.
    """

    x: float = 0.5
    y: float = 0.5
    side: float = 1.0

    def cut(self, square: Image.Image, size_px: int, share: float = 1.0) -> Image.Image:
        """Returns the central fraction `share` of the aligned square, resized to `size_px`.

        Where the square reaches beyond the photograph, the photograph's edge pixels are repeated.
        """
        margin = square.width // 3
        pixels = np.asarray(square)
        padding = [(margin, margin), (margin, margin)]
        if pixels.ndim == 3:
            padding.append((0, 0))
        padded = Image.fromarray(np.pad(pixels, padding, "edge"))
        half = self.side * share / 2
        left, top, right, bottom = margin + square.width * np.array(
            [self.x - half, self.y - half, self.x + half, self.y + half]
        )
        return padded.resize((size_px, size_px), Image.Resampling.LANCZOS, (left, top, right, bottom))


def _edges(image: Image.Image) -> NDArray[np.float64]:
    """Returns the edge strength at each pixel, as the square root of the smoothed gradient's magnitude."""
    edges: NDArray[np.float64] = np.sqrt(ndimage.gaussian_gradient_magnitude(np.asarray(image, dtype=float), 1.0))
    return edges


def align(squares: Sequence[Image.Image]) -> list[Placement]:
    """Returns the shift and scale that best align each square grey image with the mean of all of them.

    It maximises the weighted normalised cross-correlation between an image's edges e and the mean edges m:
    Σ w e (m − mean(m)) / SD(e), where w is WEIGHT and the mean and SD are weighted too. One FFT gives this for every
    shift. The mean image is then computed again from the aligned images, for ROUNDS rounds.
    """
    edges_by_image = []
    for square in squares:
        edges_by_image.append([_edges(Placement(side=scale).cut(square, WORK_PX)) for scale in SCALES])
    edges = np.array(edges_by_image)
    spectra = scipy.fft.rfft2(edges.astype(np.float32))
    spectra_of_squares = scipy.fft.rfft2((edges**2).astype(np.float32))
    weight = np.conj(scipy.fft.rfft2(WEIGHT / WEIGHT.sum())).astype(np.complex64)
    variance = scipy.fft.irfft2(spectra_of_squares * weight) - scipy.fft.irfft2(spectra * weight) ** 2
    deviation = np.sqrt(np.maximum(variance, 1e-9))
    shifts = np.fft.fftfreq(WORK_PX)
    too_far = np.maximum.outer(abs(shifts), abs(shifts)) > LARGEST_SHIFT

    placements = [Placement()] * len(squares)
    for _ in range(ROUNDS):
        aligned = [placement.cut(square, WORK_PX) for placement, square in zip(placements, squares, strict=True)]
        mean = np.mean([_edges(image) for image in aligned], axis=0)
        template = np.conj(scipy.fft.rfft2(WEIGHT * (mean - np.average(mean, weights=WEIGHT)))).astype(np.complex64)
        scores = np.where(too_far, -np.inf, scipy.fft.irfft2(spectra * template) / deviation)
        best = scores.reshape(len(squares), -1).argmax(axis=1)
        scale, down, right = np.unravel_index(best, scores.shape[1:])
        placements = [
            Placement(0.5 + side * dx, 0.5 + side * dy, side)
            for side, dy, dx in zip(SCALES[scale], shifts[down], shifts[right], strict=True)
        ]
    return placements


def centred_on_face(squares: Sequence[Image.Image], placements: Sequence[Placement]) -> list[Placement]:
    """Returns the placements moved sideways to centre the face, so that a crop keeps the nose of a profile.

    After alignment the faces coincide but the hair does not. So the face is where the mean image has sharp edges.
    """
    cuts = [np.asarray(placed.cut(square, WORK_PX)) for placed, square in zip(placements, squares, strict=True)]
    sharpness = ndimage.gaussian_gradient_magnitude(np.mean(cuts, axis=0), 1.0) ** 2
    across = float(np.average(_OFFSETS, weights=sharpness[np.abs(_OFFSETS) < 0.2].sum(axis=0)))
    return [replace(placed, x=placed.x + placed.side * across) for placed in placements]


def typical_shift(placements: Sequence[Placement]) -> float:
    """Returns the median distance that the images were moved, as a fraction of their side."""
    return float(np.median([np.hypot(placed.x - 0.5, placed.y - 0.5) for placed in placements]))
