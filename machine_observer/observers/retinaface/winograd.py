"""Winograd's fast 3 × 3 convolution, F(6 × 6, 3 × 3), which needs five times fewer multiplications.

For an 8 × 8 input patch d and a kernel g, the 6 × 6 output tile is Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A (Lavin and Gray, 2016).
Aᵀ, G and Bᵀ are OUTPUT_TRANSFORM, KERNEL_TRANSFORM and INPUT_TRANSFORM.

A feature map is stored as a table with one row for each pixel. Gathering rows by index cuts it into overlapping
patches. The result is again a table, whose rows are in the order of the tiles.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

TILE = 6
PATCH = TILE + 2
STRIDES = (8, 16, 32)
# Toom-Cook: polynomials are multiplied by their values at these points and at infinity.
POINTS = np.array([0, 1, -1, 2, -2, 0.5, -0.5])


def _values_at_points(coefficients: int) -> NDArray[np.float64]:
    return np.vstack([np.vander(POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]]).astype(float)


INPUT_TRANSFORM = np.linalg.inv(_values_at_points(PATCH)).T
KERNEL_TRANSFORM = _values_at_points(3)
OUTPUT_TRANSFORM = _values_at_points(TILE).T


def transformed_kernels(kernels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Returns G g Gᵀ for kernels g of shape (outputs, inputs, 3, 3), as an array (PATCH², inputs, outputs)."""
    spread = np.einsum("ay,oiyx,bx->abio", KERNEL_TRANSFORM, kernels, KERNEL_TRANSFORM)
    return np.array(spread.reshape(PATCH**2, *spread.shape[2:]), dtype=np.float32)


@lru_cache(maxsize=4)
def row_indices(height_px: int, width_px: int) -> dict[str, Indices]:
    """Returns the indices of the rows that the graph gathers at each stride s. Row −1 is the zero padding.

    - `patches{s}` cuts a map into patches if its rows are in reading order (left to right, then top to bottom).
    - `repatches{s}` does the same for a map whose rows are in tile order.
    - `pixels{s}` puts rows in tile order back into reading order.
    - `coarser{s}` enlarges the next coarser map to this stride, by repeating its nearest pixel.

    Tile order is how a Winograd convolution gives its output. The first pixel of every tile comes first, then the
    second pixel of every tile, and so on.
    """
    indices: dict[str, Indices] = {}
    coarser = None
    for stride in reversed(STRIDES):
        height, width = math.ceil(height_px / stride), math.ceil(width_px / stride)
        down, across = math.ceil(height / TILE), math.ceil(width / TILE)
        y, x = np.indices((height, width))
        reading = y * width + x
        tiled = ((y % TILE * TILE + x % TILE) * down + y // TILE) * across + x // TILE
        for name, rows in (("patches", reading), ("repatches", tiled)):
            padded = np.pad(rows, [(1, down * TILE + 1 - height), (1, across * TILE + 1 - width)], constant_values=-1)
            patches = np.lib.stride_tricks.sliding_window_view(padded, (PATCH, PATCH))[::TILE, ::TILE]
            indices[f"{name}{stride}"] = patches.transpose(2, 3, 0, 1).astype(np.int64).ravel()
        indices[f"pixels{stride}"] = tiled[None].astype(np.int64)
        if coarser is not None:
            nearest = coarser[y * coarser.shape[0] // height, x * coarser.shape[1] // width]
            indices[f"coarser{stride}"] = nearest.astype(np.int64).ravel()
        # The coarsest map is not merged, and so is still in reading order.
        coarser = reading if coarser is None else tiled
    return indices
