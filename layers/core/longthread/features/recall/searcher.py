"""Search: Vector proposes, Redis confirms, and the ranking decides."""

import heapq
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

from longthread.features.agents import privacy
from longthread.features.recall import matching, offer, ranking, sharing
from longthread.features.recall.card import Card, point_of, speaker_tag, split_point
from longthread.features.recall.card_reader import read_cards, reading
from longthread.features.recall.corrected import Corrections
from longthread.features.recall.filters import Filters
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.matching import CANDIDATES
from longthread.features.recall.offer import Offer
from longthread.features.recall.packing import Packed, by_value, pack
from longthread.features.recall.query import Query
from longthread.features.recall.ranking import Hit, Ranking
from longthread.features.redaction import secrets
from longthread.providers import rerankers
from longthread.providers.rerankers import Reranker
from longthread.runtime import deadline, parallel
from longthread.storage import keys, listing
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.storage.vector import Matches
from longthread.values import jsontext
from longthread.values.address import Place
from longthread.values.errors import Caveat, Problem
from longthread.values.wire import Notice

_SURVEY = Script(__file__, "survey.lua")
_MOST_CANDIDATES = 1_000
# A note has room for a few long memories, so it reads some twenty times that and not hundreds.
_LONG_BYTES_PER_TOKEN = 100
_RERANKED = 60
_SHORT_LINE_TOKENS = 10
_LINKED_PER_ENTITY = 20
_LISTING_PAGE, _LISTING_PAGES = 500, 40
_MOST_SPEAKERS = 10_000
_SECOND_PROBE_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Windows:
    """So many hits, each with a fixed number of messages around it."""

    top_k: int
    before: int
    after: int


@dataclass(frozen=True)
class Probe:
    """Vector's answer, not yet checked against Redis."""

    place: Place
    query: Query
    filters: Filters
    # For each of `place.with_shared`.
    each: list[Matches]


@dataclass(frozen=True)
class _Survey:
    """What a search knows of one resource before it reads any card."""

    newest: listing.Range
    positions: list[str]
    # The query's terms that name a speaker.
    speakers: set[str]
    is_unknown: bool
    matches: Matches

    @property
    def is_short(self) -> bool:
        """Vector can return too few under a selective filter. Redis's listing cannot."""
        return len({split_point(point)[0] for point in self.matches.dense}) < self.newest.count


@dataclass
class Found:
    packed: Packed
    warnings: list[Notice] = field(default_factory=list)
    # For explaining a note.
    ranking: Ranking | None = None
    offer: Offer = field(default_factory=Offer)
    # As they were read, before any was shortened.
    cards: list[Card] = field(default_factory=list)


class Searcher:
    def __init__(self, redis: Redis, index: SearchIndex, reranker: Reranker | None) -> None:
        self._redis = redis
        self._index = index
        self._reranker = reranker
        # The tags of the speakers whom turns have named. A note has no time to ask Redis first.
        self._speakers: set[str] = set()

    def search(
        self,
        place: Place,
        query: Query | None,
        filters: Filters,
        max_tokens: int | None,
        limit: int | None,
    ) -> Found:
        wanted = limit or min(math.ceil((max_tokens or 1) / _SHORT_LINE_TOKENS), _MOST_CANDIDATES)
        surveys = parallel.each(
            lambda it: self._survey(it, query, filters, wanted), place.with_shared
        )
        place = surveys[0].newest.place
        warnings = sharing.unknown(it.newest.place.shared_as for it in surveys if it.is_unknown)
        if query:
            query = replace(query, speakers=frozenset().union(*(it.speakers for it in surveys)))
            top = min(max(CANDIDATES, wanted * 3 // 2 if limit else wanted), _MOST_CANDIDATES)
            probed = zip(surveys, self.probe(place, query, filters, top).each, strict=True)
            surveys = [replace(survey, matches=matches) for survey, matches in probed]
        pools = parallel.each(lambda it: self._pool(it, filters), surveys)

        warnings += self._index.warnings
        hits: list[Hit] = []
        rarity: dict[str, float] = {}
        # Without a number of results, the aim is the most for the tokens.
        is_thrifty = not limit
        if query:
            cards = [card for pool in pools for card in pool]
            matches = sharing.merged([it.matches for it in surveys])
            ranked = ranking.rank(query, cards, matches)
            hits, rarity = ranked.hits, ranked.matched.rarity
            linked = parallel.each(lambda it: self._linked(it, hits, filters), place.with_shared)
            hits = ranking.with_linked(hits, [card for each in linked for card in each])
            hits = self._reranked(query, hits, warnings)
            hits = by_value(_uncopied(hits)) if is_thrifty else hits
            if place.shared:
                alone = _worth_noting(query, pools[0], surveys[0].matches, lambda _: False)
                hits = sharing.with_own_share(hits, alone)
            hits = [*Corrections(self._redis, place, hits, cards).for_search(filters)]
        rests = parallel.each(
            lambda it: self._rest(*it, hits, filters, warnings),
            list(zip(surveys, pools, strict=True)),
        )
        rest = heapq.merge(*rests, key=lambda card: card.at, reverse=True)
        hits += [Hit(card, 0) for card in rest]
        return Found(pack(_uncopied(hits), rarity, max_tokens, limit), warnings)

    def probe(self, place: Place, query: Query, filters: Filters, top: int = CANDIDATES) -> Probe:
        known = (term for term in query.terms if speaker_tag(place, term) in self._speakers)
        query = replace(query, speakers=query.speakers.union(known))
        try:
            each = self._index.query(place.with_shared, query, filters, top)
        except Problem:
            # A change of embedder shows here first, as vectors of the wrong length.
            self._index.heed(self._redis.read("GET", keys.of(place)["embedder"]))
            raise
        return Probe(place, query, filters, each)

    def recall(
        self,
        probe: Probe,
        is_known: Callable[[Card], bool],
        room: int,
        windows: Windows | None,
        *,
        is_asked: bool = False,
    ) -> Found:
        """What a note should add to a prompt that holds the known cards already."""
        pools = self._pools(probe, windows, room)
        if again := self._without_speakers(probe, pools[0]):
            probe, pools = again, self._pools(again, windows, room)
        query, cards = probe.query, [card for pool in pools for card in pool]
        ranked = ranking.rank(query, cards, sharing.merged(probe.each), alone=bool(windows))
        offered = offer.for_note(ranked, is_known, is_asked=is_asked or bool(windows))
        warnings = self._index.warnings
        hits = self._reranked(query, offered.hits, warnings)
        hits = hits if windows else by_value(hits, terse=True)
        if probe.place.shared:
            own = _worth_noting(query, pools[0], probe.each[0], is_known)
            hits = sharing.with_own_share(hits or own, own)
        if windows:
            hits = [it for it in _windowed(hits, cards, windows) if not is_known(it.card)]
        hits = [*Corrections(self._redis, probe.place, hits, cards).for_note(probe.filters.thread)]
        cards = list(dict.fromkeys([*cards, *(card for hit in hits for card in hit.beside)]))
        packed = pack(hits, ranked.matched.rarity, offered.room(room), terse=not windows)
        return Found(packed, warnings, ranked, replace(offered, hits=hits), cards)

    def _pools(self, probe: Probe, windows: Windows | None, room: int) -> list[list[Card]]:
        long_bytes = max(room, 1_000) * _LONG_BYTES_PER_TOKEN
        around = [range(-windows.before, windows.after + 1)] if windows else []
        return parallel.each(
            lambda it: self._read(
                it[0], ranking.points_to_read(it[1], *around), probe.filters, long_bytes
            ),
            list(zip(probe.place.with_shared, probe.each, strict=True)),
        )

    def _without_speakers(self, probe: Probe, cards: list[Card]) -> Probe | None:
        """Ask again if the cards show that the query names a speaker, and know them next time."""
        place, query = probe.place, probe.query
        if not (named := matching.speakers_named(query, cards) - query.speakers):
            return None
        if len(self._speakers) > _MOST_SPEAKERS:
            self._speakers.clear()
        self._speakers.update(speaker_tag(place, term) for term in named)
        try:
            with deadline.within(_SECOND_PROBE_SECONDS):
                return self.probe(place, query, probe.filters)
        except Problem as problem:
            log.warning("Recalling by the first query: %s", problem.detail)
            return None

    def _read(
        self, place: Place, points: list[str], filters: Filters, long_bytes: int | None = None
    ) -> list[Card]:
        cards, embedder = read_cards(self._redis, place, points, long_bytes)
        self._index.heed(embedder)
        admitted = (card.as_of(filters.as_of) for card in cards if filters.admits(card))
        return [card.revealed() if filters.reveals(card) else card for card in admitted]

    def _linked(self, place: Place, hits: list[Hit], filters: Filters) -> list[Card]:
        """The newest memories that share an entity with a leading one."""
        tags = [listing.tag(place, "entity", name) for name in ranking.leading_entities(hits)]
        if not tags:
            return []
        newest = listing.Range(place, tags, _LINKED_PER_ENTITY + 1)
        found = newest.read_each(reading(self._redis, place))
        # An entity in very many memories, such as the user, says nothing about any of them.
        few = [it for it in found.values() if len(it) <= _LINKED_PER_ENTITY]
        points = {point_of(listing.item_at(position)) for it in few for position in it}
        return self._read(place, sorted(points), filters) if points else []

    def _survey(self, place: Place, query: Query | None, filters: Filters, wanted: int) -> _Survey:
        tags, found = filters.listed_under(place), query.terms if query else []
        newest = listing.Range(place, tags, wanted, filters.since, filters.latest)
        args = {
            **newest.args,
            **privacy.reader_args(filters.agent),
            "words": [speaker_tag(place, term) for term in found],
            "is_shared": bool(place.shared_as),
        }
        reply = reading(self._redis, place).run(_SURVEY, {**keys.of(place), **newest.keys}, args)
        return _Survey(
            newest=replace(newest, place=replace(place, hidden=privacy.hidden_in(reply))),
            positions=newest.positions(reply["entries"]),
            speakers=set(compress(found, reply["is_speaker"])),
            is_unknown="is_unknown" in reply,
            matches=Matches({}, {}, {}),
        )

    def _pool(self, survey: _Survey, filters: Filters) -> list[Card]:
        positions = survey.positions if survey.is_short else []
        listed = [point_of(listing.item_at(it)) for it in positions]
        points = dict.fromkeys(listed + ranking.points_to_read(survey.matches))
        return self._read(survey.newest.place, list(points), filters)

    def _rest(
        self,
        survey: _Survey,
        pool: list[Card],
        hits: list[Hit],
        filters: Filters,
        warnings: list[Notice],
    ) -> list[Card]:
        """What the resource has beside the hits, for filling the results."""
        newest, positions = survey.newest, survey.positions
        rest = {card.item: card for card in pool if not card.chunk}
        ranked = {it.card.item: it.card for it in hits if it.card.shared == newest.place.shared_as}
        if _distinct((ranked | rest).values()) < newest.count == len(positions):
            further = replace(newest, before=positions[-1] if survey.is_short else None)
            rest |= {card.item: card for card in self._scan(further, filters, warnings)}
        return [card for item, card in rest.items() if item not in ranked]

    def _scan(self, newest: listing.Range, filters: Filters, warnings: list[Notice]) -> list[Card]:
        """Go on down a listing whose records must also pass other filters."""
        cards: list[Card] = []
        page = replace(newest, count=max(newest.count, _LISTING_PAGE))
        for _ in range(_LISTING_PAGES):
            positions = page.read(reading(self._redis, page.place))
            cards += self._read(
                page.place, [point_of(listing.item_at(it)) for it in positions], filters
            )
            if _distinct(cards) >= newest.count or len(positions) < page.count:
                return cards
            page = replace(page, before=positions[-1])
        warnings.append(Notice.of(Caveat.SCAN_INCOMPLETE))
        return cards

    def _reranked(self, query: Query, hits: list[Hit], warnings: list[Notice]) -> list[Hit]:
        leaders = hits[:_RERANKED]
        if not self._reranker or len(leaders) < 2:
            return hits
        texts = [jsontext.well_formed(f"{it.card.speaker}: {it.card.text}") for it in leaders]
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
        return [Hit(leaders[at].card, place.score) for at, place in placed] + hits[_RERANKED:]


def _uncopied(hits: list[Hit]) -> list[Hit]:
    """Where a thread and its clone have the same hit, only the one that ranks higher."""
    first: dict[object, str | None] = {}
    return [
        it for it in hits if first.setdefault(it.card.original, it.card.thread) == it.card.thread
    ]


def _distinct(cards: Iterable[Card]) -> int:
    return len({(card.id, card.at) for card in cards})


def _worth_noting(
    query: Query, cards: list[Card], matches: Matches, is_known: Callable[[Card], bool]
) -> list[Hit]:
    """What a note would take from one resource, if there were no other."""
    return offer.for_note(ranking.rank(query, cards, matches), is_known, is_asked=False).hits


def _windowed(hits: list[Hit], cards: list[Card], windows: Windows) -> Iterator[Hit]:
    leaders = hits[: windows.top_k]
    yield from leaders
    others = {card.item: card for card in cards if not card.chunk}
    for hit in leaders:
        others.pop(hit.card.item, None)
    for hit in leaders:
        for item in ranking.neighbours_of(hit.card.item, range(-windows.before, windows.after + 1)):
            if card := others.pop(item, None):
                yield Hit(card, 0)
