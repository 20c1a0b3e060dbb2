"""White Gaussian noise under an envelope in frequency. Frequencies are in cycles per image.

A seed's pixels are a promise. Any change to the values that this module gives needs a new generator name in each
family that uses it, and the old generator must stay available to the studies that were made with it.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Luminance = NDArray[np.float64]
Modes = NDArray[np.complex128]
Frequencies = NDArray[np.intp]

PHASE_BITS = 12
PHASES = np.exp(2j * np.pi * (np.arange(2**PHASE_BITS) + 0.5) / 2**PHASE_BITS)


def frequencies(highest: int, size_px: int) -> tuple[Frequencies, Frequencies]:
    """fy and fx, as far as `highest` or the image allows. A real image needs no negative fx."""
    fy = np.arange(-min(highest, size_px // 2), min(highest, (size_px - 1) // 2) + 1)
    return fy, np.arange(min(highest, size_px // 2) + 1)


def white_modes(rows: int, columns: int, rng: np.random.Generator) -> tuple[Luminance, Modes]:
    """The amplitudes and phases of complex Gaussians of unit power.

    They come from the generator's raw bits: NumPy may change its Gaussian sampler, but promises to keep those.
    """
    bits = rng.bit_generator.random_raw((rows, columns))
    uniform = ((bits >> np.uint64(PHASE_BITS)).view(np.int64) + 0.5) * 2.0 ** (PHASE_BITS - 64)
    return np.sqrt(-np.log(uniform)), PHASES[(bits & np.uint64(2**PHASE_BITS - 1)).view(np.int64)]


def mirror_gain(fx: Frequencies, size_px: int) -> Luminance:
    """A real image keeps only the Hermitian half of two columns, and so half of their power."""
    return np.where((fx == 0) | (2 * fx == size_px), math.sqrt(2), 1)


def field_of(fy: Frequencies, modes: Modes, size_px: int) -> Luminance:
    # Every command opens the study, and few of them draw.
    import scipy.fft

    spectrum = np.zeros((size_px, modes.shape[1]), dtype=np.complex128)
    spectrum[fy] = modes
    columns = scipy.fft.ifft(spectrum, axis=0, norm="ortho", overwrite_x=True)
    field: Luminance = scipy.fft.irfft(columns, n=size_px, axis=1, norm="ortho")
    return field


def isotropic_field(envelope: Callable[[Luminance], Luminance], size_px: int, rng: np.random.Generator) -> Luminance:
    """With this amplitude at each frequency above zero, in every direction."""
    fy, fx = frequencies(size_px, size_px)
    amplitude, phases = white_modes(len(fy), len(fx), rng)
    radius = np.hypot(fy[:, None], fx)
    amplitude *= np.where(radius > 0, envelope(np.maximum(radius, 1)), 0) * mirror_gain(fx, size_px)
    return field_of(fy, amplitude * phases, size_px)
