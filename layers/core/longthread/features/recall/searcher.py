"""Recall for a note: Vector proposes, Redis confirms, and the ranking decides."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from longthread.features.recall import candidates, constraints, offer, ranking, sharing
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.card_reader import Read, read_cards
from longthread.features.recall.catching_up import CatchUp, waiting
from longthread.features.recall.corrected import Corrections
from longthread.features.recall.filters import Filters
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.matches import BY_MEANING
from longthread.features.recall.offer import Offer
from longthread.features.recall.packing import Packed, by_value, pack
from longthread.features.recall.prober import Probe, Prober
from longthread.features.recall.query import Query
from longthread.features.recall.ranking import Hit, Ranking
from longthread.features.redaction import secrets
from longthread.providers import rerankers
from longthread.providers.rerankers import Reranker
from longthread.runtime import deadline, parallel
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import jsontext
from longthread.values.address import Place
from longthread.values.errors import Caveat, Problem
from longthread.values.wire import Notice

# A note has room for a few long memories, so it reads some twenty times that and not hundreds.
_LONG_BYTES_PER_TOKEN = 100
_RERANKED = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Windows:
    """So many hits, each with a fixed number of messages around it."""

    top_k: int
    before: int
    after: int

    @property
    def reach(self) -> range:
        return range(-self.before, self.after + 1)


@dataclass(frozen=True)
class Wish:
    """What a note wants of recall."""

    room: int
    # Whether the prompt has a card already, and items that it is known to have before any is read.
    is_known: Callable[[Card], bool]
    held: Collection[str] = ()
    windows: Windows | None = None
    # The caller chose the query, and so wants what is found.
    is_asked: bool = False
    min_score: float = 0


@dataclass
class Found:
    """What a note recalls, with all that is needed to explain it."""

    packed: Packed
    warnings: list[Notice] = field(default_factory=list)
    ranking: Ranking | None = None
    offer: Offer = field(default_factory=Offer)
    # As they were read, before any was shortened.
    cards: list[Card] = field(default_factory=list)
    # The points of those that are there because they state a constraint.
    constraints: Collection[str] = ()


@dataclass(frozen=True)
class Pool:
    """The cards that were read for one resource's candidates."""

    among: Candidates
    cards: list[Card]
    due_soon: Sequence[str] = ()

    @classmethod
    def joined(cls, query: Query, pools: Sequence["Pool"]) -> "Pool":
        """No two resources have a point in common."""
        if len(pools) == 1:
            return pools[0]
        cards = [card for pool in pools for card in pool.cards]
        matches = reduce(or_, (pool.among.matches for pool in pools))
        return cls(Candidates(query, matches, [card.point for card in cards]), cards)

    def ranked(self, query: Query, *, alone: bool = False) -> Ranking:
        cards = [card for card in self.cards if card.point in self.among.at]
        return ranking.rank(query, cards, self.among, alone=alone)

    def worth_noting(self, query: Query, wish: Wish) -> list[Hit]:
        """What a note would take from this resource, if there were no other."""
        ranked = self.ranked(query)
        return offer.for_note(ranked, wish.is_known, is_asked=False, min_score=wish.min_score).hits


class Searcher:
    """Recalls for a note, and has the steps that a search shares with that."""

    def __init__(
        self, redis: Redis, index: SearchIndex, reranker: Reranker | None, catch_up: CatchUp
    ) -> None:
        self.catch_up = catch_up
        self.redis = redis
        self.index = index
        self._reranker = reranker
        self._prober = Prober(index)

    def probe(self, place: Place, query: Query, filters: Filters, top: int = BY_MEANING) -> Probe:
        """A query with no text finds only the constraints, and needs no embedding."""
        try:
            return self._prober.probe(place, query, filters, top)
        except Problem:
            # A change of embedder shows here first, as vectors of the wrong length.
            self.index.heed(self.redis.read("GET", keys.of(place)["embedder"]))
            raise

    def recall(self, probe: Probe, wish: Wish) -> Found:
        """What a note should add to its prompt."""
        stating = self._stating(probe, wish)
        if not (probe.query.text or stating):
            return Found(Packed([], "", 0), self.index.warnings)
        pools = self._pools(probe, wish, stating)
        jobs = waiting(name for pool in pools for name in pool.due_soon)
        if elsewhere := [job for job in jobs if job.place.thread != probe.place.thread]:
            self.catch_up.run(elsewhere)
            probe = self._prober.again(probe)
            stating = self._stating(probe, wish)
            pools = self._pools(probe, wish, stating)
        if (again := self._prober.without_preamble(probe, pools[0].cards)) is not probe:
            probe, pools = again, self._pools(again, wish, stating)
        query, windows, pool = probe.query, wish.windows, Pool.joined(probe.query, pools)
        ranked = pool.ranked(query, alone=bool(windows))
        is_asked = wish.is_asked or bool(windows)
        offered = offer.for_note(ranked, wish.is_known, is_asked=is_asked, min_score=wish.min_score)
        warnings = self.index.warnings
        hits = self.reranked(query, offered.hits, warnings)
        hits = hits if windows else by_value(hits, terse=True)
        if probe.place.shared:
            own = pools[0].worth_noting(query, wish)
            hits = sharing.with_own_share(hits or own, own)
        if windows:
            hits = [hit for hit in _windowed(hits, pool, windows) if not wish.is_known(hit.card)]
        corrections = Corrections(self.redis, probe.place, hits, pool.cards)
        hits = [*corrections.for_note(probe.filters.thread)]

        by_point = {card.point: card for card in pool.cards}
        unknown = offer.unknown(filter(None, map(by_point.get, stating)), pool.cards, wish.is_known)
        stated = constraints.hits(unknown, query.asker, wish.room)
        room = offered.room(wish.room, stated)
        packed = pack(hits, ranked.matched.rarity, room, terse=not windows, first=stated)
        stored = {card.point: card for hit in hits for card in hit.beside} | by_point
        offered, points = replace(offered, hits=hits), {hit.card.point for hit in stated}
        return Found(packed, warnings, ranked, offered, list(stored.values()), points)

    def read(
        self, place: Place, points: Sequence[str], filters: Filters, long_bytes: int | None = None
    ) -> Read:
        read = read_cards(self.redis, place, points, long_bytes)
        self.index.heed(read.stamp)
        admitted = (card.as_of(filters.as_of) for card in read.cards if filters.admits(card))
        return read._replace(
            cards=[card.revealed() if filters.reveals(card) else card for card in admitted]
        )

    def reranked(self, query: Query, hits: list[Hit], warnings: list[Notice]) -> list[Hit]:
        leaders = hits[:_RERANKED]
        if not self._reranker or len(leaders) < 2:
            return hits
        texts = [jsontext.well_formed(f"{hit.card.speaker}: {hit.card.text}") for hit in leaders]
        asked, *texts = map(secrets.masked, (query.text, *texts))
        try:
            with deadline.within(rerankers.TIMEOUT_SECONDS + 0.1):
                scores = self._reranker.score(asked, texts)
        except Problem as problem:
            log.warning("Reranking failed: %s", problem.detail)
            warnings.append(Notice.of(Caveat.RERANK_UNAVAILABLE, problem.detail))
            return hits
        order = sorted(range(len(leaders)), key=lambda at: -scores[at])
        # Each place keeps its score, so that scores still fall down the list.
        placed = zip(order, leaders, strict=True)
        return [replace(leaders[at], score=place.score) for at, place in placed] + hits[_RERANKED:]

    def _stating(self, probe: Probe, wish: Wish) -> list[str]:
        return [] if wish.min_score else constraints.to_read(probe.each[0].constraints)

    def _pools(self, probe: Probe, wish: Wish, stating: Sequence[str]) -> list[Pool]:
        long_bytes = max(wish.room, 1_000) * _LONG_BYTES_PER_TOKEN
        places = probe.place.with_shared

        def pool(at: int) -> Pool:
            reach = wish.windows.reach if wish.windows else ()
            among = Candidates(probe.query, probe.each[at], reach=reach)
            points = dict.fromkeys(
                (*among.for_note(wish.room, wish.held), *(() if at else stating))
            )
            read = self.read(places[at], list(points), probe.filters, long_bytes)
            return Pool(among, read.cards, read.due_soon)

        return parallel.each(pool, range(len(places) if probe.query.text else 1))


def _windowed(hits: list[Hit], pool: Pool, windows: Windows) -> Iterator[Hit]:
    leaders = hits[: windows.top_k]
    yield from leaders
    shown = {hit.card.item for hit in leaders}
    others = {card.point: card for card in pool.cards if card.item not in shown}
    for point in candidates.around([hit.card.point for hit in leaders], windows.reach):
        if card := others.pop(point, None):
            yield Hit(card, 0)
