"""Orders and groups that stay as even as they can be, however many people come."""

import math
from collections.abc import Sequence
from functools import reduce

from pareidolab.formats.columns import Row


def williams_orders(blocks: int) -> list[list[int]]:
    """Each block has each place, and follows each other block, equally often (Williams 1949)."""
    first = [(position + 1) // 2 if position % 2 else -(position // 2) % blocks for position in range(blocks)]
    orders = [[(block + shift) % blocks for block in first] for shift in range(blocks)]
    if blocks % 2 and blocks > 1:
        # With an odd number of blocks, the design is balanced only together with its mirror image.
        orders += [order[::-1] for order in orders]
    return orders


def evenly_crossed(*choices: Sequence[Row]) -> list[Row]:
    """Every combination once, in an order that goes through each list in turn, and not through one list first."""
    return reduce(_crossed, choices, [{}])


def _crossed(first: list[Row], second: Sequence[Row]) -> list[Row]:
    repeats_after = math.lcm(len(first), len(second))
    return [
        first[turn % len(first)] | second[(turn + turn // repeats_after) % len(second)]
        for turn in range(len(first) * len(second))
    ]
