"""Filters white Gaussian noise in the Fourier domain.

Frequencies are in cycles per image, and a "mode" is the Fourier coefficient at one frequency.

A seed must give the same pixels in every release. Any change to the values that this module returns needs a new
generator name in each family that uses it, and the old generator must stay available to the studies made with it.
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
    """Returns the vertical and horizontal frequencies (fy, fx) up to `highest` or the Nyquist frequency.

    Negative fx are left out, because the spectrum of a real image is symmetric.
    """
    fy = np.arange(-min(highest, size_px // 2), min(highest, (size_px - 1) // 2) + 1)
    return fy, np.arange(min(highest, size_px // 2) + 1)


def white_modes(rows: int, columns: int, rng: np.random.Generator) -> tuple[Luminance, Modes]:
    """Returns the amplitudes and phases of complex Gaussian numbers of unit power.

    This is the Box-Muller method: the amplitude is √(−ln u) for a uniform u, and the phase is uniform. Both come from
    the generator's raw bits, because NumPy keeps those the same in every version but may change its Gaussian sampler.
    """
    bits = rng.bit_generator.random_raw((rows, columns))
    uniform = ((bits >> np.uint64(PHASE_BITS)).view(np.int64) + 0.5) * 2.0 ** (PHASE_BITS - 64)
    return np.sqrt(-np.log(uniform)), PHASES[(bits & np.uint64(2**PHASE_BITS - 1)).view(np.int64)]


def mirror_gain(fx: Frequencies, size_px: int) -> Luminance:
    """Returns the gain for each column of the spectrum: √2 at fx = 0 and at the Nyquist frequency, and 1 elsewhere.

    A real image keeps only the Hermitian part of those two columns. That halves their power, which the gain restores.
    """
    return np.where((fx == 0) | (2 * fx == size_px), math.sqrt(2), 1)


def field_of(fy: Frequencies, modes: Modes, size_px: int) -> Luminance:
    """Returns the real image that has the Fourier coefficients `modes` at the vertical frequencies `fy`."""
    # SciPy is slow to import. Every command imports this module, but few of them draw images.
    import scipy.fft

    spectrum = np.zeros((size_px, modes.shape[1]), dtype=np.complex128)
    spectrum[fy] = modes
    columns = scipy.fft.ifft(spectrum, axis=0, norm="ortho", overwrite_x=True)
    field: Luminance = scipy.fft.irfft(columns, n=size_px, axis=1, norm="ortho")
    return field


def isotropic_field(envelope: Callable[[Luminance], Luminance], size_px: int, rng: np.random.Generator) -> Luminance:
    """Returns noise whose amplitude at the frequency f is envelope(f) in every direction, and 0 at f = 0."""
    fy, fx = frequencies(size_px, size_px)
    amplitude, phases = white_modes(len(fy), len(fx), rng)
    radius = np.hypot(fy[:, None], fx)
    amplitude *= np.where(radius > 0, envelope(np.maximum(radius, 1)), 0) * mirror_gain(fx, size_px)
    return field_of(fy, amplitude * phases, size_px)
