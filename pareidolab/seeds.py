"""Random numbers that depend on a name and on nothing else. Stored studies rely on these values."""

import hashlib

import numpy as np


def seed_of(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest(), "big")


def seeded_by(*identity: object) -> np.random.Generator:
    """Returns a random generator that gives the same numbers whenever it is given the same values."""
    return np.random.default_rng(seed_of(repr(identity)))


def lot(name: str) -> float:
    """Returns a number from 0 to 1 that depends only on the name, so it stays the same when other names are added."""
    return (seed_of(name) >> 224) / 2**32
