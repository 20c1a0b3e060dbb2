"""Fourier-Gaussian noise (Hamilton et al. 2024, appendix A.1).

A seed's pixels are a promise. Any change to the values that this module gives needs a new
GENERATOR name, and the old generator must stay available to the studies that were made with it.
"""

import hashlib
import math
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from pareidolab.formats.images import Pixels
from pareidolab.settings.counting import StimulusSettings

Field = NDArray[np.float64]
Modes = NDArray[np.complex128]

GENERATOR = "fourier-gaussian-1"
# Beyond five widths the envelope is under 4e-6, a thousandth of a grey level.
CUTOFF_WIDTHS = 5
PHASE_BITS = 12
PHASES = np.exp(2j * np.pi * (np.arange(2**PHASE_BITS) + 0.5) / 2**PHASE_BITS)


@dataclass(frozen=True)
class NoiseImage:
    pixels: Pixels
    clipped_share: float


def image_name(seed_group: str, filter_width: float, index: int) -> str:
    return f"{seed_group}_w{filter_width:g}_{index:02d}"


def image_rng(seed: int, seed_group: str, filter_width: float, index: int) -> np.random.PCG64:
    """The random numbers of one image, which no other image and no other setting can disturb."""
    identity = f"{seed}/{seed_group}/{float(filter_width).hex()}/{index}"
    return np.random.PCG64(int.from_bytes(hashlib.sha256(identity.encode()).digest(), "big"))


def passed_modes(filter_width: float, size_px: int, rng: np.random.PCG64) -> tuple[NDArray[np.intp], Modes]:
    """The frequencies fy (rows,) and the filtered modes (rows, columns) for fx = 0, 1, 2, ...

    Before filtering, each is a complex Gaussian of unit power. They are made from the generator's
    raw bits, because NumPy may change its Gaussian sampler but promises to keep those.
    """
    highest = math.ceil(CUTOFF_WIDTHS * filter_width)
    fy = np.arange(-min(highest, size_px // 2), min(highest, (size_px - 1) // 2) + 1)
    fx = np.arange(min(highest, size_px // 2) + 1)
    bits = rng.random_raw((len(fy), len(fx)))
    uniform = ((bits >> np.uint64(PHASE_BITS)).view(np.int64) + 0.5) * 2.0 ** (PHASE_BITS - 64)
    amplitude = np.sqrt(-np.log(uniform))
    # A real image keeps only the Hermitian half of these columns, and so half of their power.
    own_mirror = (fx == 0) | (2 * fx == size_px)
    amplitude *= np.exp(-(fx**2) / (2 * filter_width**2)) * np.where(own_mirror, math.sqrt(2), 1)
    amplitude *= np.exp(-(fy**2) / (2 * filter_width**2))[:, None]
    return fy, amplitude * PHASES[(bits & np.uint64(2**PHASE_BITS - 1)).view(np.int64)]


def noise_field(filter_width: float, size_px: int, rng: np.random.PCG64) -> Field:
    """Unit white Gaussian noise filtered by exp(-(fx² + fy²) / (2 w²)); shape (size_px, size_px).

    `filter_width` (w) and the frequencies are in cycles per image. The distribution is that of the
    paper's two full FFTs, but only the modes that the envelope passes are drawn.
    """
    fy, modes = passed_modes(filter_width, size_px, rng)
    spectrum = np.zeros((size_px, modes.shape[1]), dtype=np.complex128)
    spectrum[fy] = modes
    columns = scipy.fft.ifft(spectrum, axis=0, norm="ortho", overwrite_x=True)
    field: Field = scipy.fft.irfft(columns, n=size_px, axis=1, norm="ortho")
    return field


def scale_minmax(field: Field) -> NoiseImage:
    """The field's minimum becomes 0 and its maximum 255."""
    levels = field - field.min()
    levels *= 255 / levels.max()
    return NoiseImage(np.rint(levels, out=levels).astype(np.uint8), 0.0)


def scale_rms(field: Field, mean: float, rms_contrast: float) -> NoiseImage:
    """Give the field this mean (grey levels) and SD / mean, then clip it to 0..255."""
    levels = np.rint(mean + (field - field.mean()) * (mean * rms_contrast / field.std()))
    clipped_share = float(np.mean((levels < 0) | (levels > 255)))
    return NoiseImage(np.clip(levels, 0, 255).astype(np.uint8), clipped_share)


def noise_image(settings: StimulusSettings, seed_group: str, filter_width: float, index: int) -> NoiseImage:
    field = noise_field(filter_width, settings.size_px, image_rng(settings.seed, seed_group, filter_width, index))
    if settings.scaling == "minmax":
        return scale_minmax(field)
    return scale_rms(field, settings.mean, settings.rms_contrast)
