"""Fourier-Gaussian noise (Hamilton et al. 2024, appendix A.1).

A seed's pixels are a promise. Any change to the values that this module gives needs a new
generator name, and the old generator must stay available to the studies that were made with it.
"""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pareidolab.design import Level, Varies
from pareidolab.formats.images import Pixels
from pareidolab.settings.family import Family, Picture

Luminance = NDArray[np.float64]
Modes = NDArray[np.complex128]

# Beyond five widths the envelope is under 4e-6, a thousandth of a grey level.
CUTOFF_WIDTHS = 5
PHASE_BITS = 12
PHASES = np.exp(2j * np.pi * (np.arange(2**PHASE_BITS) + 0.5) / 2**PHASE_BITS)


class GaussianNoise(Family):
    generator = "fourier-gaussian-1"
    default_factors: ClassVar[dict[str, list[Level]]] = {"filter_width": [2.0**level for level in range(-1, 8)]}

    kind: str = "gaussian"
    filter_width: Annotated[
        float, Varies("log", "cycles per image", "SD of the noise's Gaussian envelope in frequency.", tag="w")
    ] = Field(default=16.0, ge=0.25, le=4096)
    scaling: Literal["minmax", "rms"] = "minmax"
    mean: float = Field(default=128.0, gt=0, lt=255)
    rms_contrast: float = Field(default=0.2, gt=0, le=1)

    def draw(self, rng: np.random.Generator) -> Picture:
        field = noise_field(self.filter_width, self.size_px, rng)
        return scale_minmax(field) if self.scaling == "minmax" else scale_rms(field, self.mean, self.rms_contrast)

    def draw_on(self, device: str, rng: np.random.Generator) -> Pixels:
        from pareidolab.stimuli.families.gaussian_torch import filtered_on_device

        moments = None if self.scaling == "minmax" else (self.mean, self.mean * self.rms_contrast)
        return filtered_on_device(*passed_modes(self.filter_width, self.size_px, rng), self.size_px, moments, device)

    def describe(self) -> str:
        scaling = (
            "from its minimum to its maximum"
            if self.scaling == "minmax"
            else f"to a mean of {self.mean:g} and an RMS contrast of {self.rms_contrast:g}"
        )
        return (
            f"Each image was white Gaussian noise of {self.size_px} × {self.size_px} pixels under a Gaussian "
            "envelope in "
            f"the Fourier domain (Hamilton et al., 2024), scaled to 8 bits {scaling}."
        )


def passed_modes(filter_width: float, size_px: int, rng: np.random.Generator) -> tuple[NDArray[np.intp], Modes]:
    """The frequencies fy (rows,) and the filtered modes (rows, columns) for fx = 0, 1, 2, ...

    Before filtering, each is a complex Gaussian of unit power. They are made from the generator's
    raw bits, because NumPy may change its Gaussian sampler but promises to keep those.
    """
    highest = math.ceil(CUTOFF_WIDTHS * filter_width)
    fy = np.arange(-min(highest, size_px // 2), min(highest, (size_px - 1) // 2) + 1)
    fx = np.arange(min(highest, size_px // 2) + 1)
    bits = rng.bit_generator.random_raw((len(fy), len(fx)))
    uniform = ((bits >> np.uint64(PHASE_BITS)).view(np.int64) + 0.5) * 2.0 ** (PHASE_BITS - 64)
    amplitude = np.sqrt(-np.log(uniform))
    # A real image keeps only the Hermitian half of these columns, and so half of their power.
    own_mirror = (fx == 0) | (2 * fx == size_px)
    amplitude *= np.exp(-(fx**2) / (2 * filter_width**2)) * np.where(own_mirror, math.sqrt(2), 1)
    amplitude *= np.exp(-(fy**2) / (2 * filter_width**2))[:, None]
    return fy, amplitude * PHASES[(bits & np.uint64(2**PHASE_BITS - 1)).view(np.int64)]


def noise_field(filter_width: float, size_px: int, rng: np.random.Generator) -> Luminance:
    """Unit white Gaussian noise filtered by exp(-(fx² + fy²) / (2 w²)); shape (size_px, size_px).

    `filter_width` (w) and the frequencies are in cycles per image. The distribution is that of the
    paper's two full FFTs, but only the modes that the envelope passes are drawn.
    """
    # Every command opens the study, and few of them draw.
    import scipy.fft

    fy, modes = passed_modes(filter_width, size_px, rng)
    spectrum = np.zeros((size_px, modes.shape[1]), dtype=np.complex128)
    spectrum[fy] = modes
    columns = scipy.fft.ifft(spectrum, axis=0, norm="ortho", overwrite_x=True)
    field: Luminance = scipy.fft.irfft(columns, n=size_px, axis=1, norm="ortho")
    return field


def scale_minmax(field: Luminance) -> Picture:
    """The field's minimum becomes 0 and its maximum 255."""
    levels = field - field.min()
    levels *= 255 / levels.max()
    return Picture(np.rint(levels, out=levels).astype(np.uint8), {"clipped_share": 0.0})


def scale_rms(field: Luminance, mean: float, rms_contrast: float) -> Picture:
    """Give the field this mean (grey levels) and SD / mean, then clip it to 0..255."""
    levels = np.rint(mean + (field - field.mean()) * (mean * rms_contrast / field.std()))
    clipped_share = float(np.mean((levels < 0) | (levels > 255)))
    return Picture(np.clip(levels, 0, 255).astype(np.uint8), {"clipped_share": clipped_share})
