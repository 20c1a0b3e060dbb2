"""Makes Fourier-Gaussian noise on a GPU. The random numbers still come from the CPU, so the pixels are the same."""

import numpy as np
import torch
from numpy.typing import NDArray

from pareidolab.formats.images import Pixels


def filtered_on_device(
    fy: NDArray[np.intp], modes: NDArray[np.complex128], size: int, moments: tuple[float, float] | None, device: str
) -> Pixels:
    """Returns the 8-bit image that has the Fourier coefficients `modes` at the vertical frequencies `fy`.

    The image is scaled to the mean and SD in `moments`, or to the range 0 to 255 if that is None. The device must
    support double precision, which Apple's MPS does not.
    """
    spectrum = torch.zeros((size, size // 2 + 1), dtype=torch.complex128, device=device)
    spectrum[torch.from_numpy(fy).to(device), : modes.shape[1]] = torch.from_numpy(modes).to(device)
    columns = torch.fft.ifft(spectrum, dim=0, norm="ortho")
    # cuFFT, unlike the CPU's FFT, does not promise to ignore these imaginary parts.
    columns.imag[:, [0, -1] if size % 2 == 0 else [0]] = 0
    field = torch.fft.irfft(columns, n=size, dim=1, norm="ortho")
    if moments is None:
        luminance = (field - field.min()) * (255 / (field.max() - field.min()))
    else:
        mean, deviation = moments
        luminance = mean + (field - field.mean()) * (deviation / field.std(correction=0))
    return np.asarray(luminance.round().clamp(0, 255).byte().cpu().numpy(), dtype=np.uint8)
