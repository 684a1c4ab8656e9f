"""Some vectors of one namespace, held in memory and searched exactly."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from longthread.local.vector_filter import Test
from longthread.values.jsontext import JsonObject

Floats = NDArray[np.float32]
# Few searches look past so many, so the rest are sorted only when one does.
_SORTED_AT_FIRST = 2_000


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    metadata: JsonObject
    data: str | None


class Space:
    """Its arrays only grow. A removed row leaves a gap, until the space is loaded again."""

    def __init__(self) -> None:
        self._positions: dict[str, int] = {}
        self._rows: list[Row] = []
        self._is_live = array("b")
        self._dense, self._lengths = array("f"), array("f")
        # Of every sparse entry: its index, its value, and its row's position.
        self._terms, self._weights, self._holders = array("i"), array("f"), array("i")

    @property
    def bytes(self) -> int:
        """Roughly. A row's metadata, as Python objects, takes about a kilobyte."""
        return 4 * len(self._dense) + 12 * len(self._terms) + 1_000 * len(self._rows)

    @property
    def is_mostly_gaps(self) -> bool:
        return len(self._rows) > 2 * len(self._positions)

    def put(self, fields: JsonObject, dense: Floats) -> None:
        """`fields` are those of an upsert."""
        self.remove(fields["id"])
        at = self._positions[fields["id"]] = len(self._rows)
        self._rows.append(Row(fields["id"], fields.get("metadata") or {}, fields.get("data")))
        self._is_live.append(True)
        self._dense.frombytes(dense.tobytes())
        self._lengths.append(math.sqrt(dense.dot(dense)) or 1)
        sparse = fields["sparseVector"]
        self._terms.fromlist(sparse["indices"])
        self._weights.fromlist(sparse["values"])
        self._holders.fromlist([at] * len(sparse["indices"]))

    def remove(self, id: str) -> None:
        if (at := self._positions.pop(id, None)) is not None:
            self._is_live[at] = False

    def by_meaning(
        self, query: Floats, test: Test, top: int, budget: int | None
    ) -> list[tuple[Row, float]]:
        """With a budget, only so many of the nearest meet the filter."""
        products = np.asarray(self._dense).reshape(-1, len(query)) @ query
        cosines = products / np.asarray(self._lengths) / (np.linalg.norm(query) or 1)
        ranked = self._ranked((1 + cosines) / 2, np.flatnonzero(self._is_live))
        return _first(islice(ranked, budget and max(budget, top)), test, top)

    def by_terms(
        self, query: dict[int, float], test: Test, top: int, *, idf_among: int | None
    ) -> list[tuple[Row, float]]:
        """With `idf_among`, a term counts by its rarity among so many vectors."""
        entries = np.flatnonzero(np.isin(self._terms, list(query)))
        entries = entries[np.asarray(self._is_live)[np.asarray(self._holders)[entries]] > 0]
        terms, weights, holders = (
            np.asarray(column)[entries] for column in (self._terms, self._weights, self._holders)
        )
        distinct, which, counts = np.unique(terms, return_inverse=True, return_counts=True)
        asked = np.array([query[term] for term in distinct.tolist()])
        if idf_among:
            asked = asked * np.log((idf_among - counts + 0.5) / (counts + 0.5))
        scores = np.bincount(holders, weights * asked[which], len(self._rows))
        return _first(self._ranked(scores, np.unique(holders)), test, top)

    def _ranked(
        self, scores: NDArray[np.number], among: NDArray[np.integer]
    ) -> Iterator[tuple[Row, float]]:
        is_near = np.full(len(among), True)
        if len(among) > _SORTED_AT_FIRST:
            least = np.partition(scores[among], -_SORTED_AT_FIRST)[-_SORTED_AT_FIRST]
            is_near = scores[among] >= least
        for group in (among[is_near], among[~is_near]):
            order = group[np.argsort(-scores[group], kind="stable")]
            yield from ((self._rows[at], float(scores[at])) for at in order.tolist())


def _first(ranked: Iterator[tuple[Row, float]], test: Test, top: int) -> list[tuple[Row, float]]:
    return list(islice(((row, score) for row, score in ranked if test(row.metadata)), top))
