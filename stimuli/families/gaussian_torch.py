"""The same noise, filtered on a GPU. The random numbers still come from the CPU, so the pixels are the same."""

import numpy as np
import torch

from pareidolab.formats.images import Pixels
from pareidolab.settings.counting import StimulusSettings
from pareidolab.stimuli.families.gaussian import image_rng, passed_modes


def noise_on_device(
    settings: StimulusSettings, seed_group: str, filter_width: float, index: int, device: str
) -> Pixels:
    """As `noise.noise_image`. The device must have double precision, which MPS lacks."""
    size = settings.size_px
    fy, modes = passed_modes(filter_width, size, image_rng(settings.seed, seed_group, filter_width, index))
    spectrum = torch.zeros((size, size // 2 + 1), dtype=torch.complex128, device=device)
    spectrum[torch.from_numpy(fy).to(device), : modes.shape[1]] = torch.from_numpy(modes).to(device)
    columns = torch.fft.ifft(spectrum, dim=0, norm="ortho")
    # cuFFT, unlike the CPU's FFT, does not promise to ignore these imaginary parts.
    columns.imag[:, [0, -1] if size % 2 == 0 else [0]] = 0
    field = torch.fft.irfft(columns, n=size, dim=1, norm="ortho")
    if settings.scaling == "minmax":
        levels = (field - field.min()) * (255 / (field.max() - field.min()))
    else:
        levels = settings.mean + (field - field.mean()) * (
            settings.mean * settings.rms_contrast / field.std(correction=0)
        )
    return np.asarray(levels.round().clamp(0, 255).byte().cpu().numpy(), dtype=np.uint8)
