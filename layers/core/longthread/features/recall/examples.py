"""Judging a text by where its vector lies among those of example sentences.

Every measure is scaled by the examples' own cosines, so that one threshold serves any embedder.
"""

import base64
import math
import struct
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple

from longthread.features.recall.edition import EXAMPLES
from longthread.providers.embedders import Embedder
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values.address import digest
from longthread.values.batching import batches

_FILE = Path(__file__).with_suffix(".toml")
_BATCH = 24

Vector = Sequence[float]
Embed = Callable[[Sequence[str]], Sequence[Vector]]


class Resemblance(NamedTuple):
    """How like a constraint a text is."""

    # The nearest kind of constraint, from 1.
    kind: int
    # How near that is, and how much nearer than any ordinary remark. Unrelated texts have about 0.
    nearness: float
    lead: float


class Examples:
    """The sentences of examples.toml, as one embedder sees them."""

    def __init__(self, means: Sequence[Vector]) -> None:
        """`means` has one vector for each group of sentences, in the order of `_groups`."""
        self._unrelated, telling, self._empty, *rest = means
        kinds = len(_listed()["constraints"])
        self._towards_telling = [a - b for a, b in zip(telling, self._empty, strict=True)]
        self._start, self._end = (
            _dot(self._towards_telling, end) for end in (self._empty, telling)
        )
        self._kinds = [unit(mean) for mean in rest[:kinds]]
        self._ordinary = [unit(mean) for mean in rest[kinds:]]
        self._between = _dot(_mean(self._kinds), _mean(self._ordinary))

    @classmethod
    def embedded(cls, embed: Embed) -> "Examples":
        return cls(_means(embed))

    @classmethod
    def stored(cls, redis: Redis, embedder: Embedder) -> "Examples":
        """The first process to need them embeds them, and leaves them in Redis for all others."""
        groups = _groups()
        version = digest(embedder.name, *chain.from_iterable(groups))
        found, _, text = (redis.read("HGET", keys.INDEX, EXAMPLES) or "").partition(" ")
        if found != version:
            values = list(chain.from_iterable(_means(embedder.embed)))
            text = base64.b64encode(struct.pack(f"<{len(values)}e", *values)).decode()
            writes = Writes()
            writes.add("HSET", keys.INDEX, EXAMPLES, f"{version} {text}")
            redis.apply(writes)
        values = [value for (value,) in struct.iter_unpack("<e", base64.b64decode(text))]
        return cls(list(batches(values, len(values) // len(groups))))

    def telling(self, vector: Vector) -> float:
        """About 0 for a pleasantry, and 1 for a plain fact about the speaker."""
        return (_dot(self._towards_telling, vector) - self._start) / (self._end - self._start or 1)

    def usual(self, vector: Vector) -> float:
        """Its cosine with a query about something else: 0 for some embedders, 0.7 for others."""
        return _dot(self._unrelated, vector)

    def resemblance(self, vector: Vector) -> Resemblance:
        cosines = [_dot(kind, vector) for kind in self._kinds]
        best, rival = max(cosines), max(_dot(remark, vector) for remark in self._ordinary)
        scale = max(1 - self._between, 0.01)
        return Resemblance(
            cosines.index(best) + 1, (best - self._between) / scale, (best - rival) / scale
        )


@cache
def _listed() -> dict[str, Any]:
    return tomllib.loads(_FILE.read_text(encoding="utf-8"))


def _groups() -> list[list[str]]:
    listed = _listed()
    kinds, ordinary = listed["constraints"].values(), listed["ordinary"].values()
    said = [listed["telling"], listed["empty"], *kinds, *ordinary]
    return [listed["unrelated"], *([as_said(text) for text in group] for group in said)]


def _means(embed: Embed) -> list[Vector]:
    groups = _groups()
    # In small batches, which a slow embedder can manage.
    texts = batches(chain.from_iterable(groups), _BATCH)
    vectors = (vector for batch in texts for vector in embed(batch))
    return [_mean([unit(next(vectors)) for _ in group]) for group in groups]


def as_said(text: str) -> str:
    """As a card of the user's is embedded."""
    return f"user: {text}"


def unit(vector: Vector) -> Vector:
    length = math.hypot(*vector) or 1
    return [value / length for value in vector]


def _mean(vectors: Sequence[Vector]) -> Vector:
    return [sum(values) / len(vectors) for values in zip(*vectors, strict=True)]


def _dot(first: Iterable[float], second: Iterable[float]) -> float:
    total: float = sum(map(mul, first, second))
    return total
