"""The steps that a note and a search share: Vector proposes, Redis confirms, and ranking orders."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.card_reader import Read, read_cards
from longthread.features.recall.catching_up import CatchUp
from longthread.features.recall.filters import Filters
from longthread.features.recall.hits import Hit
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.prober import Prober
from longthread.features.recall.query import Query
from longthread.features.recall.ranking import Ranking
from longthread.features.redaction import secrets
from longthread.providers import rerankers
from longthread.providers.rerankers import Reranker
from longthread.runtime import deadline
from longthread.storage.redis import Redis
from longthread.values import jsontext
from longthread.values.address import Place
from longthread.values.errors import Caveat, Problem
from longthread.values.wire import Notice

_RERANKED = 60

log = logging.getLogger(__name__)


class Pool(NamedTuple):
    """One resource's candidates, and the cards that were read for them."""

    candidates: Candidates
    cards: list[Card]
    due_soon: Sequence[str] = ()


class Searcher:
    """Makes the requests of a note or a search: to Vector, to Redis, and to the reranker."""

    def __init__(
        self, redis: Redis, index: SearchIndex, reranker: Reranker | None, catch_up: CatchUp
    ) -> None:
        self.catch_up = catch_up
        self.redis = redis
        self.index = index
        self.prober = Prober(index)
        self._reranker = reranker

    def read(
        self, place: Place, points: Sequence[str], filters: Filters, long_bytes: int | None = None
    ) -> Read:
        read = read_cards(self.redis, place, points, long_bytes)
        self.index.heed(read.stamp)
        admitted = (card.as_of(filters.as_of) for card in read.cards if filters.admits(card))
        return read._replace(cards=list(map(filters.unmasked, admitted)))

    def reranked(self, query: Query, hits: list[Hit]) -> tuple[list[Hit], list[Notice]]:
        leaders = hits[:_RERANKED]
        if not self._reranker or len(leaders) < 2:
            return hits, []
        texts = [jsontext.well_formed(f"{hit.card.speaker}: {hit.card.text}") for hit in leaders]
        asked, *texts = map(secrets.masked, (query.text, *texts))
        try:
            with deadline.within(rerankers.TIMEOUT_SECONDS + 0.1):
                scores = self._reranker.score(asked, texts)
        except Problem as problem:
            log.warning("Reranking failed: %s", problem.detail)
            return hits, [Notice.of(Caveat.RERANK_UNAVAILABLE, problem.detail)]
        order = sorted(range(len(leaders)), key=lambda at: -scores[at])
        # Each place keeps its score, so that scores still fall down the list.
        placed = zip(order, leaders, strict=True)
        reordered = [replace(leaders[at], score=place.score) for at, place in placed]
        return reordered + hits[_RERANKED:], []


def rank(query: Query, pools: Sequence[Pool], *, alone: bool = False) -> Ranking:
    """Several resources' cards as one. No two resources have a point in common."""
    candidates, cards = pools[0].candidates, [card for pool in pools for card in pool.cards]
    if pools[1:]:
        proposals = reduce(or_, (pool.candidates.proposals for pool in pools))
        candidates = Candidates(query, proposals, [card.point for card in cards])
    # A card may have been read only for the constraint that it states.
    cards = [card for card in cards if card.point in candidates.at]
    return Ranking(query, cards, candidates, alone=alone)
