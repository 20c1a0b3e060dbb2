"""What follows a brief image, so that it cannot be looked at in memory."""

import numpy as np

from pareidolab.formats.images import Pixels


def scrambled(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Noise with the image's amplitude spectrum and colours, and new phases."""
    import scipy.fft

    turn = scipy.fft.rfft2(rng.standard_normal(pixels.shape[:2], dtype=np.float32))
    turn /= np.maximum(np.abs(turn), 1e-12)
    turn[0, 0] = 1
    spectrum = scipy.fft.rfft2(pixels.astype(np.float32), axes=(0, 1)) * (turn if pixels.ndim == 2 else turn[..., None])
    levels = scipy.fft.irfft2(spectrum, s=pixels.shape[:2], axes=(0, 1))
    return np.asarray(np.clip(np.rint(levels), 0, 255), dtype=np.uint8)
