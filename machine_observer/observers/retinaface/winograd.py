"""Winograd's 3 × 3 convolution, F(6 × 6, 3 × 3): five times fewer multiplications for the same result.

A map is a table with one row for each pixel. Gathering rows by index cuts it into overlapping 8 × 8 tiles,
three small matrices do the rest, and the result is a table again, in the order of the tiles.
"""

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
    """(outputs, inputs, 3, 3) to (PATCH², inputs, outputs)."""
    spread = np.einsum("ay,oiyx,bx->abio", KERNEL_TRANSFORM, kernels, KERNEL_TRANSFORM)
    return np.array(spread.reshape(PATCH**2, *spread.shape[2:]), dtype=np.float32)


@lru_cache(maxsize=4)
def row_indices(height_px: int, width_px: int) -> dict[str, Indices]:
    """For each stride s, the rows to gather. Row −1 is the zero padding.

    `patches{s}` cuts a map in reading order into patches, and `repatches{s}` one in tile order. `pixels{s}`
    puts tile order back into reading order. `coarser{s}` enlarges the next coarser map, as its head sees it.
    """
    indices: dict[str, Indices] = {}
    coarser = None
    for stride in reversed(STRIDES):
        height, width = -(-height_px // stride), -(-width_px // stride)
        down, across = -(-height // TILE), -(-width // TILE)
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
