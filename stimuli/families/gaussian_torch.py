"""The same noise, filtered on a GPU. The random numbers still come from the CPU, so the pixels are the same."""

import numpy as np
import torch
from numpy.typing import NDArray

from pareidolab.formats.images import Pixels


def filtered_on_device(
    fy: NDArray[np.intp], modes: NDArray[np.complex128], size: int, moments: tuple[float, float] | None, device: str
) -> Pixels:
    """Scaled to `moments` (mean and SD), or else to the full range. The device needs double precision, unlike MPS."""
    spectrum = torch.zeros((size, size // 2 + 1), dtype=torch.complex128, device=device)
    spectrum[torch.from_numpy(fy).to(device), : modes.shape[1]] = torch.from_numpy(modes).to(device)
    columns = torch.fft.ifft(spectrum, dim=0, norm="ortho")
    # cuFFT, unlike the CPU's FFT, does not promise to ignore these imaginary parts.
    columns.imag[:, [0, -1] if size % 2 == 0 else [0]] = 0
    field = torch.fft.irfft(columns, n=size, dim=1, norm="ortho")
    if moments is None:
        levels = (field - field.min()) * (255 / (field.max() - field.min()))
    else:
        mean, deviation = moments
        levels = mean + (field - field.mean()) * (deviation / field.std(correction=0))
    return np.asarray(levels.round().clamp(0, 255).byte().cpu().numpy(), dtype=np.uint8)
