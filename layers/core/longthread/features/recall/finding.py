"""A search: the ranked hits, and then the newest of whatever else passes its filters."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from itertools import compress, islice

from longthread.features.agents import privacy
from longthread.features.recall import listed, offer, rendering
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card, point_of, speaker_tag, split_point
from longthread.features.recall.card_reader import reading
from longthread.features.recall.catching_up import waiting
from longthread.features.recall.corrections import FETCHED_FOR, Corrections
from longthread.features.recall.filters import Filters
from longthread.features.recall.hits import Hit, leading_entities, with_linked, with_own_share
from longthread.features.recall.packing import Packed, by_value, pack
from longthread.features.recall.proposals import Proposals
from longthread.features.recall.query import Query
from longthread.features.recall.ranking import Ranking
from longthread.features.recall.searcher import Pool, Searcher, rank
from longthread.runtime import parallel
from longthread.storage import keys, listing
from longthread.storage.scripts import Script
from longthread.values import limits
from longthread.values.address import Place
from longthread.values.errors import Caveat
from longthread.values.wire import Notice

_SURVEY = Script(__file__, "survey.lua")
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 150, 1_000
_SHORT_LINE_TOKENS = 10
# So many cards are read beyond those that are wanted, since their text changes their order.
_SPARE_CARDS = 60
_LINKED_PER_ENTITY = 20
_MOST_PAGES = 40
_JUST_SAID = 16


@dataclass(frozen=True)
class Findings:
    """What a search found."""

    packed: Packed
    warnings: list[Notice]
    # For each hit's score beside the best, the one to report. What only fills the page has none.
    scores: dict[float, float]
    corrections: Corrections


@dataclass(frozen=True)
class _Survey:
    """What a search knows of one resource before it reads any card."""

    place: Place
    # Of the newest records under the filters' first tags.
    positions: list[str]
    # The query's terms that name a speaker.
    speakers: set[str]
    is_unknown: bool
    # Its newest messages were indexed a moment ago, and Vector may not show them yet.
    is_caught_up: bool


@dataclass(frozen=True)
class Finder:
    """Carries out one search."""

    searcher: Searcher
    filters: Filters
    max_tokens: int | None
    limit: int | None
    min_score: float = 0

    @property
    def _wanted(self) -> int:
        lines = math.ceil((self.max_tokens or 1) / _SHORT_LINE_TOKENS)
        return self.limit or min(lines, _MOST_CANDIDATES)

    @property
    def _read_count(self) -> int:
        return self.limit * 3 // 2 + _SPARE_CARDS if self.limit else max(self._wanted, _SPARE_CARDS)

    def find(self, place: Place, query: Query | None) -> Findings:
        surveys = parallel.each(lambda one: self._survey(one, query), place.with_shared)
        place, each = surveys[0].place, [Proposals()] * len(surveys)
        warnings = rendering.unknown_shared(
            one.place.shared_as for one in surveys if one.is_unknown
        )
        if query:
            query = replace(query, speakers=frozenset().union(*(one.speakers for one in surveys)))
            top = min(max(_FEWEST_CANDIDATES, self._read_count), _MOST_CANDIDATES)
            each = self.searcher.prober.probe(place, query, self.filters, top).each
        asked = query or Query.of("", date.min)
        pools = parallel.each(lambda at: self._pool(asked, surveys[at], each[at]), range(len(each)))
        warnings += self.searcher.index.warnings

        hits: list[Hit] = []
        rarity: dict[str, float] = {}
        scores: dict[float, float] = {}
        if query:
            ranking = rank(query, pools)
            linked = parallel.each(lambda one: self._linked(one, ranking.hits), place.with_shared)
            hits = with_linked(ranking.hits, [card for cards in linked for card in cards])
            hits, unranked = self.searcher.reranked(query, hits)
            # Without a number of results, the aim is the most for the tokens.
            hits = _uncopied(hits) if self.limit else by_value(_uncopied(hits))
            if place.shared:
                hits = with_own_share(hits, offer.for_note(rank(query, pools[:1])).hits)
            rarity, scores, warnings = ranking.rarity, _scores(hits, ranking), warnings + unranked
            hits = [hit for hit in hits if scores[hit.score] >= self.min_score]
        if not self.min_score:
            rests = parallel.each(
                lambda at: self._rest(surveys[at], pools[at], hits, warnings), range(len(pools))
            )
            rest = heapq.merge(*rests, key=lambda card: card.at, reverse=True)
            hits += [Hit(card, 0) for card in rest]
        at_hand = [*(card for pool in pools for card in pool.cards), *(hit.card for hit in hits)]
        leaders = hits[: max(FETCHED_FOR, self._wanted)]
        corrections = Corrections(self.searcher.redis, place, self.filters, leaders, at_hand)
        hits = _uncopied(list(corrections.for_search(hits)))
        packed = pack(hits, rarity, self.max_tokens, self.limit)
        return Findings(packed, warnings, scores, corrections)

    def _survey(self, place: Place, query: Query | None, *, is_caught_up: bool = False) -> _Survey:
        filters, terms = self.filters, query.terms if query else []
        tags = filters.listed_under(place)
        newest = listing.Range(place, tags, self._wanted, filters.since, filters.latest)
        args = {
            **newest.args,
            **privacy.reader_args(filters.agent),
            "words": [speaker_tag(place, term) for term in terms],
            "wait_ms": limits.INDEX_WAIT_MS,
            "is_shared": bool(place.shared_as),
        }
        named = {**keys.of(place), **newest.keys}
        reply = reading(self.searcher.redis, place).run(_SURVEY, named, args)
        if not is_caught_up and (jobs := waiting(reply["due_soon"])):
            self.searcher.catch_up.run(jobs)
            return self._survey(place, query, is_caught_up=True)
        return _Survey(
            place=replace(place, hidden=privacy.hidden_in(reply)),
            positions=newest.positions(reply["entries"]),
            speakers=set(compress(terms, reply["is_speaker"])),
            is_unknown="is_unknown" in reply,
            is_caught_up=is_caught_up,
        )

    def _pool(self, query: Query, survey: _Survey, proposals: Proposals) -> Pool:
        # Vector can return too few under a selective filter. Redis's listing cannot.
        is_short = len({split_point(point)[0] for point in proposals.dense}) < self._wanted
        is_short |= len(survey.positions) < self._wanted
        newest = survey.positions[: None if is_short else _JUST_SAID * survey.is_caught_up]
        among = Candidates(query, proposals, _points(newest))
        tokens = math.inf if self.limit else max(self.max_tokens or 0, 1_000) * 5
        points = among.worth_reading(self._read_count, tokens)
        return Pool(among, self.searcher.read(survey.place, points, self.filters).cards)

    def _linked(self, place: Place, hits: list[Hit]) -> list[Card]:
        """The newest memories that share an entity with a leading one."""
        tags = [listing.tag(place, "entity", name) for name in leading_entities(hits)]
        if not tags:
            return []
        newest = listing.Range(place, tags, _LINKED_PER_ENTITY + 1)
        found = newest.read_each(reading(self.searcher.redis, place))
        # An entity in very many memories, such as the user, says nothing about any of them.
        few = [positions for positions in found.values() if len(positions) <= _LINKED_PER_ENTITY]
        return self._read(place, sorted({position for positions in few for position in positions}))

    def _rest(
        self, survey: _Survey, pool: Pool, hits: list[Hit], warnings: list[Notice]
    ) -> list[Card]:
        """What the resource has beside the hits, newest first."""
        place, wanted = survey.place, self._wanted
        rest = {card.item: card for card in pool.cards if not card.chunk}
        ranked = {hit.card.item: hit.card for hit in hits if hit.card.shared == place.shared_as}
        in_hand = (ranked | rest).values()
        fills_the_budget = sum(card.tokens for card in in_hand) >= (self.max_tokens or math.inf)
        if _distinct(in_hand) < wanted <= len(survey.positions) and not fills_the_budget:
            rest |= {card.item: card for card in self._scan(place, warnings)}
        if len(ranked) < wanted:
            later = listed.foretold(
                reading(self.searcher.redis, place), place, self.filters, wanted
            )
            rest |= {card.item: card for card in self._read(place, later)}
        unranked = (card for item, card in rest.items() if item not in ranked)
        return sorted(unranked, key=lambda card: (card.at, card.item), reverse=True)

    def _scan(self, place: Place, warnings: list[Notice]) -> list[Card]:
        """Go down the listings. A record there may still be hidden, or deleted."""
        cards: list[Card] = []
        redis = reading(self.searcher.redis, place)
        pages = listed.pages(redis, place, self.filters, self._wanted)
        for number, positions in enumerate(islice(pages, _MOST_PAGES), 1):
            cards += self._read(place, positions)
            if _distinct(cards) >= self._wanted:
                break
            if number == _MOST_PAGES:
                warnings.append(Notice.of(Caveat.SCAN_INCOMPLETE))
        return cards

    def _read(self, place: Place, positions: list[str]) -> list[Card]:
        return (
            self.searcher.read(place, _points(positions), self.filters).cards if positions else []
        )


def _scores(hits: list[Hit], ranking: Ranking) -> dict[float, float]:
    """For each hit's score, one that means the same for every query and still falls down the list.

    Where a hit outranks one that matches better by itself, both get their mean.
    """
    ordered = sorted(hits, key=lambda hit: -hit.score)
    runs: list[tuple[float, int]] = []
    for hit in ordered:
        total, count = ranking.relevance(hit.card), 1
        while runs and runs[-1][0] / runs[-1][1] < total / count:
            earlier_total, earlier_count = runs.pop()
            total, count = total + earlier_total, count + earlier_count
        runs.append((total, count))
    means = [total / count for total, count in runs for _ in range(count)]
    # Hits that tie get the score of the first of them.
    return dict(zip((hit.score for hit in reversed(ordered)), reversed(means), strict=True))


def _points(positions: Iterable[str]) -> list[str]:
    return [point_of(listing.item_at(position)) for position in positions]


def _uncopied(hits: list[Hit]) -> list[Hit]:
    """Where a thread and its clone have the same hit, only the one that ranks higher."""
    first: dict[object, str | None] = {}
    return [
        hit
        for hit in hits
        if first.setdefault(hit.card.original, hit.card.thread) == hit.card.thread
    ]


def _distinct(cards: Iterable[Card]) -> int:
    return len({(card.id, card.at) for card in cards})
