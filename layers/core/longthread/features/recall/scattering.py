"""Keeping the resources of one namespace out of each other's way.

Past a budget, Upstash filters only after it has searched. Other users say much the same things, so
their vectors would fill the search, and the filter would leave few. So each owner's vectors get an
order of dimensions, and signs, of their own. That keeps every cosine among one owner's vectors, and
makes those between two owners' nearly zero.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache


def scattered(owner: str, vector: Sequence[float]) -> list[float]:
    return [sign * vector[at] for at, sign in _shuffle(owner, len(vector))]


@lru_cache(maxsize=64)
def _shuffle(owner: str, dimension: int) -> list[tuple[int, int]]:
    """From a digest, since stored vectors must outlast any change to `random`."""
    stream = hashlib.shake_128(owner.encode()).digest(4 * dimension)
    order = sorted(range(dimension), key=lambda at: stream[4 * at : 4 * at + 3])
    return [(at, 1 if stream[4 * at + 3] & 1 else -1) for at in order]
