"""Makes the backward mask that follows a brief image, so that the participant cannot inspect its afterimage."""

import numpy as np

from pareidolab.formats.images import Pixels


def scrambled(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the image with random phases. Its amplitude spectrum, mean and colours stay the same.

    The result is IFFT(FFT(image) × exp(iφ)), where φ is the phase spectrum of white noise and is the same for every
    colour channel. Values outside 0 to 255 are clipped.
    """
    import scipy.fft

    phase_shift = scipy.fft.rfft2(rng.standard_normal(pixels.shape[:2], dtype=np.float32))
    phase_shift /= np.maximum(np.abs(phase_shift), 1e-12)
    phase_shift[0, 0] = 1
    if pixels.ndim == 3:
        phase_shift = phase_shift[..., None]
    spectrum = scipy.fft.rfft2(pixels.astype(np.float32), axes=(0, 1)) * phase_shift
    luminance = scipy.fft.irfft2(spectrum, s=pixels.shape[:2], axes=(0, 1))
    return np.asarray(np.clip(np.rint(luminance), 0, 255), dtype=np.uint8)
