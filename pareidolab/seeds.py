"""Random numbers that depend on a name and on nothing else. Stored studies rely on these values."""

import hashlib

import numpy as np


def seed_of(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest(), "big")


def seeded_by(*identity: object) -> np.random.Generator:
    return np.random.default_rng(seed_of(repr(identity)))


def lot(name: str) -> float:
    """A draw from 0 to 1, so that a thing keeps its lot when others are added."""
    return (seed_of(name) >> 224) / 2**32
