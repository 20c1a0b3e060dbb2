"""Makes block orders and groups that stay as balanced as possible for any number of participants."""

import math
from collections.abc import Sequence
from functools import reduce

from pareidolab.formats.columns import Row


def williams_orders(blocks: int) -> list[list[int]]:
    """Returns the orders of a balanced Latin square (Williams, 1949), as lists of block indices.

    Each block is at each position equally often, and follows each other block equally often.
    """
    first = [(position + 1) // 2 if position % 2 else -(position // 2) % blocks for position in range(blocks)]
    orders = [[(block + shift) % blocks for block in first] for shift in range(blocks)]
    if blocks % 2 and blocks > 1:
        # With an odd number of blocks, the design is balanced only together with its mirror image.
        orders += [order[::-1] for order in orders]
    return orders


def evenly_crossed(*choices: Sequence[Row]) -> list[Row]:
    """Returns every combination of one row from each list.

    All the lists advance together, so the first few combinations are already balanced for each list. Ordinary nested
    loops would hold the first list's level constant for many participants.
    """
    return reduce(_crossed, choices, [{}])


def _crossed(first: list[Row], second: Sequence[Row]) -> list[Row]:
    repeats_after = math.lcm(len(first), len(second))
    return [
        first[turn % len(first)] | second[(turn + turn // repeats_after) % len(second)]
        for turn in range(len(first) * len(second))
    ]
