"""Aligns photographs of one view without landmarks, by matching each one's edges to the set's mean edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pareidolab.work.parallel import in_parallel

WORK_PX = 96
SCALES = np.linspace(0.88, 1.12, 9)
LARGEST_SHIFT = 0.15
ROUNDS = 3
# These are distances from the centre of an aligned photograph, as fractions of its side.
MIDDLE_OF_FACE, EYES_TO_MOUTH, WIDEST_HEAD = 0.08, 0.15, 0.35
# Shading changes the grey level of skin by about this fraction.
SKIN_TOLERANCE = 0.2
# WEIGHT is high in the centre, where the head is. Shoulders and hair would otherwise decide the match.
_OFFSETS = np.linspace(-0.5, 0.5, WORK_PX)
WEIGHT = np.exp(-((np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS)) / 0.33) ** 4))
WEIGHT_SPECTRUM = np.conj(scipy.fft.rfft2(WEIGHT / WEIGHT.sum())).astype(np.complex64)
# These are the shifts that an FFT gives, as fractions of the side, and the indices of those that are allowed.
SHIFTS = np.fft.fftfreq(WORK_PX)
ALLOWED = np.flatnonzero(abs(SHIFTS) <= LARGEST_SHIFT)


class Padded(NamedTuple):
    """A square photograph whose edge pixels are repeated for `margin` pixels on each side."""

    image: Image.Image
    margin: int


def padded(square: Image.Image) -> Padded:
    side, margin = square.width, square.width // 3
    image = Image.new(square.mode, (side + 2 * margin,) * 2)
    # These are the photograph's first line, all its lines and its last line, with where they go and how wide they get.
    spans = [(0, 1, 0, margin), (0, side, margin, side), (side - 1, side, margin + side, margin)]
    for (left, right, x, width), (top, bottom, y, height) in product(spans, spans):
        image.paste(square.resize((width, height), Image.Resampling.NEAREST, (left, top, right, bottom)), (x, y))
    return Padded(image, margin)


@dataclass(frozen=True)
class Placement:
    """The square of a photograph that is aligned with the set's mean image.

    `x` and `y` are the square's centre, and `side` is its width. All are fractions of the photograph's side.
    """

    x: float = 0.5
    y: float = 0.5
    side: float = 1.0

    def cut(self, square: Padded, size_px: int, share: float = 1.0) -> Image.Image:
        """Returns the central fraction `share` of the aligned square, resized to `size_px`."""
        half, width = self.side * share / 2, square.image.width - 2 * square.margin
        left, top, right, bottom = square.margin + width * np.array(
            [self.x - half, self.y - half, self.x + half, self.y + half]
        )
        return square.image.resize((size_px, size_px), Image.Resampling.LANCZOS, (left, top, right, bottom))


class Photograph:
    """A square grey photograph that can be matched to a set's mean edges, at each of the SCALES and each shift."""

    def __init__(self, square: Image.Image) -> None:
        self._square = padded(square)
        self._cuts: dict[Placement, NDArray[np.uint8]] = {}
        edges = _edges(np.array([self.cut(Placement(side=scale)) for scale in SCALES]))
        self._spectra = scipy.fft.rfft2(edges.astype(np.float32))
        mean_square = _at_allowed_shifts(scipy.fft.rfft2((edges**2).astype(np.float32)) * WEIGHT_SPECTRUM)
        variance = mean_square - _at_allowed_shifts(self._spectra * WEIGHT_SPECTRUM) ** 2
        self._deviation = np.sqrt(np.maximum(variance, 1e-9))

    def cut(self, placement: Placement) -> NDArray[np.uint8]:
        if placement not in self._cuts:
            self._cuts[placement] = np.asarray(placement.cut(self._square, WORK_PX))
        return self._cuts[placement]

    def best_match(self, template: NDArray[np.complex64]) -> Placement:
        scores = _at_allowed_shifts(self._spectra * template) / self._deviation
        scale, down, right = np.unravel_index(scores.argmax(), scores.shape)
        side, shifts = SCALES[int(scale)], SHIFTS[ALLOWED]
        return Placement(0.5 + side * shifts[int(right)], 0.5 + side * shifts[int(down)], side)


def _at_allowed_shifts(spectra: NDArray[np.complex64]) -> NDArray[np.float32]:
    correlations: NDArray[np.float32] = scipy.fft.irfft2(spectra)[:, ALLOWED][:, :, ALLOWED]
    return correlations


def _edges(images: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Returns the edge strength in each of the images, as the square root of the smoothed gradient's magnitude."""
    down, across = (ndimage.gaussian_filter(images, (0, 1, 1), order, float) for order in [(0, 1, 0), (0, 0, 1)])
    edges: NDArray[np.float64] = np.sqrt(np.sqrt(down**2 + across**2))
    return edges


def align(photographs: Sequence[Photograph]) -> list[Placement]:
    """Returns the shift and scale that best align each photograph with the mean of all of them.

    It maximises the weighted normalised cross-correlation between an image's edges e and the mean edges m:
    Σ w e (m − mean(m)) / SD(e), where w is WEIGHT and the mean and SD are weighted too. One FFT gives this for every
    shift. The mean image is then computed again from the aligned images, for ROUNDS rounds.
    """
    placements = [Placement()] * len(photographs)
    for _ in range(ROUNDS):
        edges = in_parallel(
            lambda pair: _edges(pair[0].cut(pair[1])[None])[0], zip(photographs, placements, strict=True)
        )
        mean = np.mean(list(edges), axis=0)
        template = np.conj(scipy.fft.rfft2(WEIGHT * (mean - np.average(mean, weights=WEIGHT)))).astype(np.complex64)
        placements = list(in_parallel(methodcaller("best_match", template), photographs))
    return placements


def skin_levels(frontal: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Returns the grey level in the middle of each of the aligned frontal views (faces, WORK_PX, WORK_PX)."""
    middle = np.abs(_OFFSETS) < MIDDLE_OF_FACE
    return np.asarray(np.maximum(np.median(frontal[:, middle][:, :, middle], axis=(1, 2)), 1))


def offset_of_face(aligned: NDArray[np.uint8], skin: NDArray[np.float64]) -> float:
    """Returns how far the faces of one view lie to the right of the centre, as a fraction of the side.

    The face is where most photographs are about as light as that person's `skin`. Hair and background mostly are not.
    """
    relative = aligned[:, np.abs(_OFFSETS) < EYES_TO_MOUTH] / skin[:, None, None]
    likeness = np.exp(-(((relative - 1) / SKIN_TOLERANCE) ** 2)).mean(axis=0)
    weights = (likeness**2).sum(axis=0) * (np.abs(_OFFSETS) < WIDEST_HEAD)
    return float(np.average(_OFFSETS, weights=weights + 1e-12))


def offset_of_edges(aligned: NDArray[np.uint8]) -> float:
    """Returns the offset of the mean image's sharp edges. In a profile, those are mostly behind the face."""
    sharpness = ndimage.gaussian_gradient_magnitude(np.mean(aligned, axis=0), 1.0) ** 2
    return float(np.average(_OFFSETS, weights=sharpness[np.abs(_OFFSETS) < 0.2].sum(axis=0)))


def typical_shift(placements: Sequence[Placement]) -> float:
    """Returns the median distance that the images were moved, as a fraction of their side."""
    return float(np.median([np.hypot(placed.x - 0.5, placed.y - 0.5) for placed in placements]))
