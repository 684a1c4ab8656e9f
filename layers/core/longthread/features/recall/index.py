"""The vector index as recall uses it: namespaces, salted terms, its embedder, and its marks."""

import heapq
import logging
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TypeAlias

from longthread.features.recall import assessment, chunks, constraints, edition, traits
from longthread.features.recall.card import Card, point_of, split_point
from longthread.features.recall.edition import IndexState, Stamp
from longthread.features.recall.examples import Examples
from longthread.features.recall.filters import (
    IS_NO_REPLY,
    IS_REPLY,
    Filters,
    by_speaker,
    by_wording,
    vector_metadata,
    within_any,
)
from longthread.features.recall.proposals import KEYWORD_SHARE, REPLIES, Proposals
from longthread.features.recall.query import Query
from longthread.features.recall.scattering import scattered
from longthread.features.redaction import secrets
from longthread.providers.embedders import Embedder
from longthread.runtime import parallel
from longthread.runtime.shelf import Shelf
from longthread.storage import keys, listing
from longthread.storage.redis import Redis
from longthread.storage.vector import Answer, Point, Search, Vectors
from longthread.values.address import Place, digest, document_ref
from longthread.values.batching import batches
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Notice

# A document of the store, as the index takes it: its namespace, and the texts to embed.
Passages: TypeAlias = tuple[Sequence[str], Sequence[str]]

_NAMESPACE_PREFIX = "longthread-"
_MOST_SPARSE_TERMS = 1_000
_MOST_MATCHES = 1_000
_FEW = 15
# Vectors of an edition before this one are not scattered, and lack the field.
_SCATTERED_SINCE, _SCATTERED = 3, "scattered"
# A mark stands in each namespace. No other write makes the last anew, and so hides a loss.
_MARKED = (*"0123456789abcdef", "mark")
_INCOMPLETE = "The index is being built again, so recall may miss things until that is done."

log = logging.getLogger(__name__)


class SearchIndex:
    """Embeds cards, documents and queries, and keeps their vectors apart by resource."""

    def __init__(self, redis: Redis, vectors: Vectors, embedder: Embedder) -> None:
        self._redis = redis
        # The latest that this process has read. Until then it allows for any edition.
        self._stamp = Stamp()
        self._dimension = 0
        self._vectors = vectors
        self._embedder = embedder
        self.embedder_name = embedder.name
        # Each embedder has its own namespaces, so two kinds of vector are never compared.
        self._prefix = f"{_NAMESPACE_PREFIX}{digest(embedder.name, length=6)}-"
        # A search of the store across users comes as one request for each, with the same query.
        self._embed_query = lru_cache(maxsize=1)(lambda text: self._embed([text])[0])

    def add(self, place: Place, cards: Sequence[Card], owners: Sequence[str] = ()) -> None:
        """`owners` are those of a thread's messages. A memory names its own."""
        if not cards:
            return
        points = [
            Point(
                one.card.point,
                scattered(place.resource, list(one.dense)),
                _sparse(place, one.sparse),
                {**vector_metadata(one.card, place, owners, one.traits), _SCATTERED: 1},
                traits.dump(one.card, one.traits),
            )
            for one in assessment.assess(cards, place.resource, self._examples, self._embed)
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
            Point(
                point,
                scattered(_store_of(place), dense),
                _sparse(place, {"": 1.0}),
                _document_metadata(place, namespace),
            )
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
        self.heed(self._redis.read("GET", keys.of(place)["embedder"]))
        dense = self._embed_query(text[: chunks.SIZE * 2])
        where = f"store = '{place.resource}' AND under CONTAINS '{_prefix_tag(place, prefix)}'"
        found = self._nearest(place, self._near(_store_of(place), dense, where, _MOST_MATCHES))
        scores: dict[str, float] = {}
        for point in sorted(found, key=lambda point: (-found[point], point)):
            scores.setdefault(document_ref(split_point(point)[0]), round(found[point], 6))
        return scores

    def remove(self, place: Place, item_or_generation: str) -> None:
        self._vectors.delete_prefix(self._namespace(place), f"{item_or_generation}:")

    def query(
        self,
        places: Sequence[Place],
        query: Query,
        filters: Filters,
        top: int,
        routines: Shelf[frozenset[int]],
    ) -> list[Proposals]:
        """The best of each resource, from one embedding. A query with no text needs none.

        `routines` are the wordings that are known to recur, by resource. They are searched for
        apart, so that they take no other text's place.
        """

        def ask(place: Place) -> Proposals:
            known = routines.get(place.resource, frozenset())
            searches = self._searches(place, query, dense, filters.for_vector(place), top, known)
            return _proposals(place, query, self._search(place, searches), known)

        try:
            dense = self._embed([query.topic])[0] if query.text else []
            return parallel.each(ask, places)
        except Problem:
            # A change of embedder shows here first, as vectors of the wrong length.
            self.heed(self._redis.read("GET", keys.of(places[0])["embedder"]))
            raise

    def nearest(
        self, place: Place, texts: Sequence[str], filters: Filters, top: int
    ) -> list[list[str]]:
        """For each text, the points closest to it in meaning."""
        where, vectors = filters.for_vector(place), self._embed(texts) if texts else []
        each = (self._near(place.resource, vector, where, top) for vector in vectors)
        found = (self._nearest(place, searches) for searches in each)
        return [heapq.nlargest(top, scores, key=scores.__getitem__) for scores in found]

    def messages_with(
        self, place: Place, term: str, threads: Collection[str] | None, top: int
    ) -> list[str]:
        """The points of messages that have a term: in any thread, or in one of these."""
        where = Filters(kinds=("message",)).for_vector(place)
        if threads is not None:
            tags = (listing.tag(place, "thread", thread) for thread in sorted(threads))
            where += " AND (" + " OR ".join(f"tags CONTAINS '{tag}'" for tag in tags) + ")"
        return list(self._nearest(place, [Search(_sparse(place, {term: 1.0}), where, top)]))

    def drop_other_embedders(self) -> None:
        for namespace in self._vectors.namespaces():
            if namespace.startswith(_NAMESPACE_PREFIX) and not namespace.startswith(self._prefix):
                self._vectors.delete_namespace(namespace)

    def heed(self, stamp: str | None) -> Stamp:
        """Take note of a shard's stamp, and refuse an index that another embedder built."""
        self._stamp = heeded = Stamp.load(stamp)
        if heeded.embedder not in ("", self.embedder_name):
            detail = (
                f"The index was built by {heeded.embedder}, but LONGTHREAD_EMBEDDER is "
                f"{self.embedder_name}. Run `longthread reindex`, or set it back."
            )
            raise Problem(Fault.EMBEDDER_MISMATCH, detail)
        return heeded

    @property
    def warnings(self) -> list[Notice]:
        is_incomplete = self._stamp.is_incomplete
        return [Notice.of(Caveat.RECALL_UNAVAILABLE, _INCOMPLETE)] if is_incomplete else []

    def mark(self) -> None:
        """Leave a point in each namespace that nothing deletes, so that its absence means loss."""
        if not self._dimension:
            return
        point = Point("mark", [1.0] + [0.0] * (self._dimension - 1), {0: 1.0}, {})
        missing = self.unmarked()
        for namespace in missing:
            self._vectors.upsert(namespace, [point])
        if not (missing and self.unmarked()):
            ours = self.embedder_name
            edition.update(
                self._redis, lambda now: replace(now, marked="1") if now.embedder == ours else now
            )

    def rebuild_if_lost(self) -> None:
        seen, ours = IndexState.read(self._redis), self.embedder_name
        if seen.marked and seen.embedder == ours and self.unmarked():
            log.warning("Vector has lost its data, which is being rebuilt from Redis.")
            edition.update(
                self._redis, lambda now: now.rebuilding(ours, is_lost=True) if now.marked else now
            )

    def unmarked(self) -> list[str]:
        """The namespaces that hold nothing, not even their mark."""
        info = self._vectors.info()
        counts = info.namespaces.items() if info else ()
        held = {name for name, count in counts if count.vector_count or count.pending_vector_count}
        return [name for suffix in _MARKED if (name := self._prefix + suffix) not in held]

    def _searches(
        self,
        place: Place,
        query: Query,
        dense: list[float],
        where: str,
        top: int,
        routines: frozenset[int],
    ) -> dict[str, list[Search]]:
        """What one resource is asked, by the name of the answer."""
        searches: dict[str, list[Search]] = defaultdict(list)
        keywords = _sparse(place, query.keywords)

        def ask(by_keyword: str, by_meaning: Mapping[str, int]) -> None:
            for part, most in by_meaning.items():
                searches["dense"] += self._near(place.resource, dense, part, most)
            if keywords:
                most = round(max(by_meaning.values()) * KEYWORD_SHARE)
                searches["sparse"].append(Search(keywords, by_keyword, most))

        if dense:
            rest = where
            if routines:
                recurring, rest = (f"{where} AND {clause}" for clause in by_wording(routines))
                is_one_enough = query.is_turn and not query.asks_how_many
                ask(recurring, {recurring: _FEW if is_one_enough else top})
            replies = top if query.asks_what_was_replied else REPLIES
            apart = {f"{rest} AND {IS_NO_REPLY}": top, f"{rest} AND {IS_REPLY}": replies}
            ask(rest, apart if query.is_turn else {rest: top})
        # The nearest from the time in question, and by the asker, however far they are.
        spans = [span for period in query.periods for span in period.spans()]
        narrower = [within_any(spans)] if spans else []
        narrower += [by_speaker(place, query.about)] if query.about else []
        if narrower:
            favoured = " AND ".join((where, *narrower))
            searches["favoured"] = self._near(place.resource, dense, favoured, top // 2)
        if query.is_turn and not place.shared_as:
            wanted = {assessment.CONSTRAINT: 1.0, assessment.constraint_of(query.asker): 10.0}
            stating = Search(_sparse(place, wanted), where, constraints.ASKED, by_rarity=False)
            searches["constraints"] = [stating]
        return searches

    def _near(self, owner: str, dense: list[float], where: str, top: int) -> list[Search]:
        """A rebuild replaces vectors in place, so meanwhile both kinds are searched."""
        own = scattered(owner, dense)
        if self._stamp.oldest >= _SCATTERED_SINCE:
            return [Search(own, where, top)]
        return [
            Search(own, f"{where} AND HAS FIELD {_SCATTERED}", top),
            Search(dense, f"{where} AND HAS NOT FIELD {_SCATTERED}", top),
        ]

    def _nearest(self, place: Place, searches: list[Search]) -> dict[str, float]:
        return _scores(self._search(place, {"": searches})[""])

    def _search(self, place: Place, searches: Mapping[str, list[Search]]) -> dict[str, Answer]:
        """In one request. Those under one name have one answer."""
        named = [(name, search) for name, each in searches.items() for search in each]
        asked = [search for _, search in named]
        each = self._vectors.query(self._namespace(place), asked) if asked else []
        if each is None:
            self.rebuild_if_lost()
        answers: dict[str, Answer] = defaultdict(dict)
        for (name, _), answer in zip(named, each or (), strict=False):
            answers[name].update(answer)
        return answers

    @cached_property
    def _examples(self) -> Examples:
        return Examples.stored(self._redis, self._embedder)

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = self._embedder.embed([secrets.masked(text) for text in texts])
        self._dimension = len(vectors[0])
        return vectors

    def _namespace(self, place: Place) -> str:
        # Upstash allows too few namespaces for one each, so resources share sixteen.
        return self._prefix + place.resource[0]


def _proposals(
    place: Place, query: Query, answers: Mapping[str, Answer], recurring: frozenset[int]
) -> Proposals:
    near = answers["dense"] | answers["favoured"]
    loaded = {point: traits.load(data) for point, (_, data) in (near | answers["sparse"]).items()}
    return Proposals(
        dense=_scores(near),
        sparse=_scores(answers["sparse"]),
        traits={point: own for point, (_, own) in loaded.items()},
        links={point: items for point, (items, _) in loaded.items() if items},
        favoured=frozenset(answers["favoured"]),
        names=frozenset(traits.checksum(place.resource, term) for term in query.speakers),
        constraints={
            point: traits.load(data)[1] for point, (_, data) in answers["constraints"].items()
        },
        recurring=recurring,
    )


def _scores(answer: Answer) -> dict[str, float]:
    return {point: score for point, (score, _) in answer.items()}


def _store_of(place: Place) -> str:
    """An owner of its own, so that documents and cards do not take each other's places."""
    return f"{place.resource} store"


def _document_metadata(place: Place, namespace: Sequence[str]) -> JsonObject:
    under = [_prefix_tag(place, namespace[:depth]) for depth in range(len(namespace) + 1)]
    return {"store": place.resource, "under": under, _SCATTERED: 1}


def _prefix_tag(place: Place, prefix: Sequence[str]) -> str:
    return digest(place.resource, *prefix)


def _sparse(place: Place, weights: dict[str, float]) -> dict[int, float]:
    """Salted with the resource, so that no other resource's text competes for a term."""
    salt = zlib.crc32(place.resource.encode())
    # Long terms are the rare ones, and so the last to give up.
    kept = heapq.nlargest(_MOST_SPARSE_TERMS, weights, key=len)
    return {zlib.crc32(term.encode(), salt) >> 1: round(weights[term], 3) for term in kept}
