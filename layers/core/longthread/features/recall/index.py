"""The vector index as recall uses it: namespaces, salted terms, and its embedder."""

import heapq
import zlib
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from longthread.features.recall import chunks, terms
from longthread.features.recall.card import Card, point_of, split_point
from longthread.features.recall.filters import Filters, vector_metadata, within_any
from longthread.features.recall.query import Query
from longthread.features.redaction import secrets
from longthread.providers.embedders import Embedder
from longthread.runtime import parallel
from longthread.storage.vector import Matches, Point, Vectors
from longthread.values.address import Place, digest, document_ref
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

# A document of the store, as the index takes it: its namespace, and the texts to embed.
Passages: TypeAlias = tuple[Sequence[str], Sequence[str]]

_NAMESPACE_PREFIX = "longthread-"
_MOST_SPARSE_TERMS = 1_000
_MOST_LINKS = 8
_MOST_MATCHES = 1_000


class SearchIndex:
    def __init__(self, vectors: Vectors, embedder: Embedder) -> None:
        self._vectors = vectors
        self._embedder = embedder
        self.embedder_name = embedder.name
        # Each embedder has its own namespaces, so two kinds of vector are never compared.
        self._prefix = f"{_NAMESPACE_PREFIX}{digest(embedder.name, length=6)}-"

    def add(self, place: Place, cards: Sequence[Card]) -> None:
        if not cards:
            return
        texts = [card.embedded for card in cards]
        points = [
            Point(
                card.point,
                dense,
                # A hybrid index needs both halves, even for a text with no terms.
                _sparse(place, terms.weights(card.terms) or {"": 1.0}),
                vector_metadata(card, place),
                [it.item for it in card.memory.sources[:_MOST_LINKS]] if card.memory else (),
            )
            for card, dense in zip(cards, self._embed(texts), strict=True)
        ]
        self._vectors.upsert(self._namespace(place), points)

    def add_documents(self, place: Place, documents: Mapping[str, Passages], at_once: int) -> None:
        """By item. With no `resource` in their metadata, recall never meets them."""
        pieces = [
            (point_of(item, at), text, namespace)
            for item, (namespace, passages) in documents.items()
            for at, text in enumerate(passages)
        ]
        texts = batches((text for _, text, _ in pieces), at_once)
        vectors = [vector for batch in texts for vector in self._embed(batch)]
        points = [
            Point(point, dense, _sparse(place, {"": 1.0}), _document_metadata(place, namespace))
            for (point, _, namespace), dense in zip(pieces, vectors, strict=True)
        ]
        self._vectors.upsert(self._namespace(place), points)

    def embedder_answers(self) -> bool:
        """Tells an outage from a text that the embedder will not take."""
        try:
            self._embed(["Hello"])
        except Problem:
            return False
        return True

    def nearest_documents(self, place: Place, prefix: Sequence[str], text: str) -> dict[str, float]:
        """The score of each one's best piece, by ref, best first."""
        [dense] = self._embed([text[: chunks.SIZE * 2]])
        where = f"store = '{place.resource}' AND under CONTAINS '{_prefix_tag(place, prefix)}'"
        found = self._vectors.query(self._namespace(place), dense, {}, where, _MOST_MATCHES).dense
        scores: dict[str, float] = {}
        for point in sorted(found, key=lambda point: (-found[point], point)):
            scores.setdefault(document_ref(split_point(point)[0]), round(found[point], 6))
        return scores

    def remove(self, place: Place, item_or_generation: str) -> None:
        self._vectors.delete_prefix(self._namespace(place), f"{item_or_generation}:")

    def query(
        self, places: Sequence[Place], query: Query, filters: Filters, top: int
    ) -> list[Matches]:
        """The best of each resource, from one embedding."""
        [dense] = self._embed([query.topic])
        spans = [span for period in query.periods for span in period.spans()]

        def matches(place: Place) -> Matches:
            sparse = _sparse(place, dict.fromkeys(query.terms, 1.0))
            where = filters.for_vector(place)
            dated = f"{where} AND {within_any(spans)}" if spans else None
            return self._vectors.query(self._namespace(place), dense, sparse, where, top, dated)

        return parallel.each(matches, places)

    def nearest(
        self, place: Place, texts: Sequence[str], filters: Filters, top: int
    ) -> list[list[str]]:
        """For each text, the points closest to it in meaning."""
        namespace, where = self._namespace(place), filters.for_vector(place)
        vectors = self._embed(texts) if texts else []
        return [list(self._vectors.query(namespace, it, {}, where, top).dense) for it in vectors]

    def drop_other_embedders(self) -> None:
        for namespace in self._vectors.namespaces():
            if namespace.startswith(_NAMESPACE_PREFIX) and not namespace.startswith(self._prefix):
                self._vectors.delete_namespace(namespace)

    def require_built_by_ours(self, recorded: str | None) -> None:
        if recorded not in (None, self.embedder_name):
            detail = (
                f"The index was built by {recorded}, but LONGTHREAD_EMBEDDER is "
                f"{self.embedder_name}. Run `longthread reindex`, or set it back."
            )
            raise Problem(Fault.EMBEDDER_MISMATCH, detail)

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        return self._embedder.embed([secrets.masked(text) for text in texts])

    def _namespace(self, place: Place) -> str:
        # Upstash allows too few namespaces for one each, so resources share sixteen.
        return self._prefix + place.resource[0]


def _document_metadata(place: Place, namespace: Sequence[str]) -> JsonObject:
    under = [_prefix_tag(place, namespace[:depth]) for depth in range(len(namespace) + 1)]
    return {"store": place.resource, "under": under}


def _prefix_tag(place: Place, prefix: Sequence[str]) -> str:
    return digest(place.resource, *prefix)


def _sparse(place: Place, weights: dict[str, float]) -> dict[int, float]:
    """Salted with the resource, so that no other resource's text competes for a term."""
    salt = zlib.crc32(place.resource.encode())
    # Long terms are the rare ones, and so the last to give up.
    kept = heapq.nlargest(_MOST_SPARSE_TERMS, weights, key=len)
    return {zlib.crc32(term.encode(), salt) >> 1: round(weights[term], 3) for term in kept}
