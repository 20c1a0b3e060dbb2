"""Classification images: what was in the pixels when an observer said yes, or clicked.

The image is the unit of each test, since everyone sees the same ones. The largest |z| of all pixels is set against
that of reshuffled data, which corrects for their number (Nichols and Holmes 2002).
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.agreement import centre_within
from pareidolab.analysis.stats.panel import Indices, Values, ratio
from pareidolab.formats.images import Pixels

SIDE_PX = 48
# What is kept around a click, as a share of the image's longer side.
AROUND_A_CLICK = 0.3
SMOOTHING_PX = 0.8
SHUFFLES = 999
FEWEST_IMAGES = 10
ALPHA = 0.05


@dataclass(frozen=True)
class Classification:
    """Both maps are (SIDE_PX, SIDE_PX), and `mean` is in SDs of an image's pixels."""

    mean: Values
    z: Values
    reliable_z: float
    p: float
    images: int

    @classmethod
    def of(cls, mean: Values, z: Values, shuffled: Values, images: int) -> "Classification":
        z, highest = np.nan_to_num(z), np.abs(np.nan_to_num(shuffled)).max(axis=1)
        p = (1 + np.sum(highest >= np.abs(z).max() - 1e-9)) / (1 + len(highest))
        bound = np.sort(highest)[-round(ALPHA * (1 + len(highest)))] + 1e-9
        return cls(mean.reshape(SIDE_PX, SIDE_PX), z.reshape(SIDE_PX, SIDE_PX), float(bound), float(p), images)


def reduced(pixels: Pixels, longer_side_px: int, square: bool = False) -> Values:
    """Grey and lightly smoothed, with a mean of 0 and an SD of 1."""
    height, width = (max(1, round(longer_side_px * side / max(pixels.shape[:2]))) for side in pixels.shape[:2])
    size = (longer_side_px, longer_side_px) if square else (width, height)
    small = np.asarray(Image.fromarray(pixels).convert("F").resize(size, Image.Resampling.BOX), dtype=float)
    smooth = ndimage.gaussian_filter(small, SMOOTHING_PX)
    return np.asarray((smooth - smooth.mean()) / max(smooth.std(), 1e-9))


def from_answers(images: Values, yes_shares: Values, cells: Indices, rng: np.random.Generator) -> Classification:
    """The mean of `images` (images, pixels) that drew a yes less that of those that drew a no, within cells."""
    pixels, weights = centre_within(images.T, cells).T, centre_within(yes_shares[None], cells)[0]
    sizes = np.bincount(cells)
    if min(np.sum(weights > 1e-9), np.sum(weights < -1e-9)) < FEWEST_IMAGES:
        raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with each kind of answer.")
    spread = np.sqrt((np.bincount(cells, weights**2) / np.maximum(sizes - 1, 1))[cells] @ pixels**2)
    shuffled = np.tile(weights, (SHUFFLES, 1))
    for cell in np.unique(cells):
        shuffled[:, cells == cell] = rng.permuted(shuffled[:, cells == cell], axis=1)
    rates = np.clip(yes_shares - weights, 0, 1)
    mean = weights @ pixels / np.sum(rates * (1 - rates))
    return Classification.of(mean, ratio(weights @ pixels, spread), ratio(shuffled @ pixels, spread), len(images))


def around(image: Values, places: Values) -> Values:
    """The sum of the patches (pixels,) around these places (n, 2), which are shares of the width and height."""
    padded = np.pad(image, SIDE_PX // 2)
    corners = np.rint(np.clip(places, 0, 1) * image.shape[::-1]).astype(int)
    return np.asarray(sum(padded[top : top + SIDE_PX, left : left + SIDE_PX] for left, top in corners)).ravel()


def from_clicks(sums: Values, clicks: Values, rng: np.random.Generator) -> Classification:
    """From each image's summed patches (images, pixels) and its number of clicks. Noise is as often light as dark."""
    if len(sums) < FEWEST_IMAGES:
        raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with clicks.")
    weighted = sums / np.sqrt(clicks)[:, None]
    spread, signs = np.sqrt(np.sum(weighted**2, axis=0)), rng.choice([-1.0, 1.0], (SHUFFLES, len(sums)))
    z, shuffled = ratio(weighted.sum(axis=0), spread), ratio(signs @ weighted, spread)
    return Classification.of(sums.sum(axis=0) / clicks.sum(), z, shuffled, len(sums))
