"""Recall for a note: what the turn needs and the prompt lacks, and the user's constraints."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from longthread.features.recall import candidates, constraints, offer
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.catching_up import waiting
from longthread.features.recall.corrections import FETCHED_FOR, Corrections
from longthread.features.recall.hits import Hit, with_own_share
from longthread.features.recall.offer import Offer
from longthread.features.recall.packing import Packed, by_value, pack
from longthread.features.recall.prober import Probe
from longthread.features.recall.ranking import Ranking
from longthread.features.recall.searcher import Pool, Searcher, rank
from longthread.runtime import parallel
from longthread.values.wire import Notice

# A note has room for a few long memories, so it reads some twenty times that and not hundreds.
_LONG_BYTES_PER_TOKEN = 100


@dataclass(frozen=True)
class Windows:
    """So many hits, each with a fixed number of messages around it."""

    top_k: int
    # The distances from a hit, from before it to after it.
    reach: range


@dataclass(frozen=True)
class Wish:
    """What a note wants of recall."""

    room: int
    # Whether the prompt has a card already, and items that it is known to have before any is read.
    is_known: Callable[[Card], bool]
    held: Collection[str]
    windows: Windows | None
    # The caller chose the query, and so wants what is found.
    is_asked: bool
    min_score: float


@dataclass(frozen=True)
class Recalled:
    """What a note recalls, with all that is needed to explain it."""

    packed: Packed
    warnings: list[Notice]
    ranking: Ranking
    offer: Offer
    # The points of the cards that are there because they state a constraint.
    constraints: Collection[str]


def recall(searcher: Searcher, probe: Probe, wish: Wish) -> Recalled:
    probe, pools = _confirmed(searcher, probe, wish)
    query, windows, is_known, least = probe.query, wish.windows, wish.is_known, wish.min_score
    cards = {card.point: card for pool in pools for card in pool.cards}
    ranking = rank(query, pools, alone=bool(windows))
    offered = offer.for_note(ranking, is_known, least, is_asked=wish.is_asked or bool(windows))
    hits, warnings = searcher.reranked(query, offered.hits)
    hits = hits if windows else by_value(hits, terse=True)
    if probe.place.shared:
        own = offer.for_note(rank(query, pools[:1]), is_known, least).hits
        hits = with_own_share(hits or own, own)
    if windows:
        hits = [hit for hit in _windowed(hits, cards.values(), windows) if not is_known(hit.card)]
    corrections = Corrections(
        searcher.redis, probe.place, probe.filters, hits[:FETCHED_FOR], cards.values()
    )
    offered = replace(offered, hits=list(corrections.for_note(hits)))

    stating = filter(None, map(cards.get, _stating(probe, wish)))
    unknown = offer.unknown(stating, cards.values(), is_known)
    stated = constraints.hits(unknown, query.asker, wish.room)
    room = offered.room(wish.room, stated)
    packed = pack(offered.hits, ranking.rarity, room, terse=not windows, first=stated)
    points = {hit.card.point for hit in stated}
    return Recalled(packed, searcher.index.warnings + warnings, ranking, offered, points)


def _confirmed(searcher: Searcher, probe: Probe, wish: Wish) -> tuple[Probe, list[Pool]]:
    """Read the cards. They can show that Vector must be asked again, and then are read again."""
    pools = _pools(searcher, probe, wish)
    jobs = waiting(name for pool in pools for name in pool.due_soon)
    if elsewhere := [job for job in jobs if job.place.thread != probe.place.thread]:
        searcher.catch_up.run(elsewhere)
        probe = searcher.prober.again(probe)
        pools = _pools(searcher, probe, wish)
    again = searcher.prober.without_preamble(probe, pools[0].cards)
    return again, pools if again is probe else _pools(searcher, again, wish)


def _pools(searcher: Searcher, probe: Probe, wish: Wish) -> list[Pool]:
    long_bytes, places = max(wish.room, 1_000) * _LONG_BYTES_PER_TOKEN, probe.place.with_shared

    def pool(at: int) -> Pool:
        reach = wish.windows.reach if wish.windows else ()
        among = Candidates(probe.query, probe.each[at], reach=reach)
        stating = () if at else _stating(probe, wish)
        points = list(dict.fromkeys((*among.for_note(wish.room, wish.held), *stating)))
        # A query needs a read in any case, to learn what waits to be indexed. Small talk does not.
        if not (points or probe.query.text):
            return Pool(among, [])
        read = searcher.read(places[at], points, probe.filters, long_bytes)
        return Pool(among, read.cards, read.due_soon)

    return parallel.each(pool, range(len(places) if probe.query.text else 1))


def _stating(probe: Probe, wish: Wish) -> list[str]:
    """The points of the user's constraints."""
    return [] if wish.min_score else constraints.to_read(probe.each[0].constraints)


def _windowed(hits: list[Hit], cards: Iterable[Card], windows: Windows) -> Iterator[Hit]:
    leaders = hits[: windows.top_k]
    yield from leaders
    shown = {hit.card.item for hit in leaders}
    others = {card.point: card for card in cards if card.item not in shown}
    for point in candidates.around([hit.card.point for hit in leaders], windows.reach):
        if card := others.pop(point, None):
            yield Hit(card, 0)
