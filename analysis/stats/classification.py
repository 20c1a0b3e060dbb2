"""Computes classification images, which show what the pixels held when an observer said yes or clicked.

The image is the unit of each test, because all participants see the same images. The largest |z| of all pixels is
compared with the largest |z| in permuted data. This corrects for the number of pixels (Nichols and Holmes 2002).
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from pareidolab.analysis.results import Unsupported
from pareidolab.analysis.stats.agreement import centre_within
from pareidolab.analysis.stats.contrasts import ALPHA
from pareidolab.analysis.stats.score_matrix import Indices, Values, ratio
from pareidolab.formats.images import Pixels

SIDE_PX = 48
# The side of the square patch that is cut out around a click, as a share of the image's longer side.
AROUND_A_CLICK = 0.3
SMOOTHING_PX = 0.8
SHUFFLES = 999
FEWEST_IMAGES = 10


@dataclass(frozen=True)
class Classification:
    """A classification image and its permutation test.

    `mean` and `z` are (SIDE_PX, SIDE_PX), and `mean` is in SDs of an image's pixels. A pixel is significant if its |z|
    exceeds `reliable_z`. `p` is the corrected p value of the largest |z|, and `images` is the number of images used.
    """

    mean: Values
    z: Values
    reliable_z: float
    p: float
    images: int

    @classmethod
    def of(cls, mean: Values, z: Values, shuffled_z: Values, images: int) -> "Classification":
        """Tests the map `z` (pixels,) against the maps of permuted data, `shuffled_z` (permutations, pixels)."""
        z = np.nan_to_num(z)
        chance_maxima = np.abs(np.nan_to_num(shuffled_z)).max(axis=1)
        p = (1 + np.sum(chance_maxima >= np.abs(z).max() - 1e-9)) / (1 + len(chance_maxima))
        rank_from_top = round(ALPHA * (1 + len(chance_maxima)))
        critical_z = np.sort(chance_maxima)[-rank_from_top] + 1e-9
        return cls(mean.reshape(SIDE_PX, SIDE_PX), z.reshape(SIDE_PX, SIDE_PX), float(critical_z), float(p), images)


def reduced(pixels: Pixels, longer_side_px: int, square: bool = False) -> Values:
    """Returns a resized, grey and lightly smoothed copy of an image, with a mean of 0 and an SD of 1.

    The copy keeps the image's aspect ratio unless `square` is True.
    """
    if square:
        height = width = longer_side_px
    else:
        height, width = (max(1, round(longer_side_px * side / max(pixels.shape[:2]))) for side in pixels.shape[:2])
    grey = Image.fromarray(pixels).convert("F")
    small = np.asarray(grey.resize((width, height), Image.Resampling.BOX), dtype=float)
    smooth = ndimage.gaussian_filter(small, SMOOTHING_PX)
    return np.asarray((smooth - smooth.mean()) / max(smooth.std(), 1e-9))


def from_answers(images: Values, yes_shares: Values, cells: Indices, rng: np.random.Generator) -> Classification:
    """Returns the mean image that was answered with yes minus the mean image that was answered with no, within cells.

    `images` is (images, pixels). For each image, `yes_shares` gives its share of yes answers and `cells` its cell.
    Let w be an image's share minus its cell's mean share r, and x its pixels minus its cell's mean image. Then the
    classification image is sum(w x) / sum(r (1 − r)). The test permutes w within each cell.
    """
    pixels = centre_within(images.T, cells).T
    weights = centre_within(yes_shares[None], cells)[0]
    if min(np.sum(weights > 1e-9), np.sum(weights < -1e-9)) < FEWEST_IMAGES:
        raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with each kind of answer.")
    weight_variance_by_cell = np.bincount(cells, weights**2) / np.maximum(np.bincount(cells) - 1, 1)
    chance_sd = np.sqrt(weight_variance_by_cell[cells] @ pixels**2)
    shuffled_weights = np.tile(weights, (SHUFFLES, 1))
    for cell in np.unique(cells):
        shuffled_weights[:, cells == cell] = rng.permuted(shuffled_weights[:, cells == cell], axis=1)
    cell_rates = np.clip(yes_shares - weights, 0, 1)
    weighted_sum = weights @ pixels
    mean = weighted_sum / np.sum(cell_rates * (1 - cell_rates))
    z = ratio(weighted_sum, chance_sd)
    shuffled_z = ratio(shuffled_weights @ pixels, chance_sd)
    return Classification.of(mean, z, shuffled_z, len(images))


def around(image: Values, clicks: Values) -> Values:
    """Returns the sum (pixels,) of the patches centred on the `clicks` (n, 2), given as shares of width and height."""
    # After padding by half a patch, a click's coordinates are those of its patch's top left corner.
    padded = np.pad(image, SIDE_PX // 2)
    corners = np.rint(np.clip(clicks, 0, 1) * image.shape[::-1]).astype(int)
    patches = [padded[top : top + SIDE_PX, left : left + SIDE_PX] for left, top in corners]
    return np.asarray(sum(patches)).ravel()


def from_clicks(patch_sums: Values, click_counts: Values, rng: np.random.Generator) -> Classification:
    """Returns the mean patch around a click, from each image's summed patches (images, pixels) and number of clicks.

    Noise is as often light as dark, so the test gives each image's sum a random sign.
    """
    images = len(patch_sums)
    if images < FEWEST_IMAGES:
        raise Unsupported(f"it needs {FEWEST_IMAGES} or more images with clicks.")
    weighted = patch_sums / np.sqrt(click_counts)[:, None]
    chance_sd = np.sqrt(np.sum(weighted**2, axis=0))
    signs = rng.choice([-1.0, 1.0], (SHUFFLES, images))
    mean = patch_sums.sum(axis=0) / click_counts.sum()
    z = ratio(weighted.sum(axis=0), chance_sd)
    shuffled_z = ratio(signs @ weighted, chance_sd)
    return Classification.of(mean, z, shuffled_z, images)
