"""Asking Vector, and asking again when its answer shows that the question was put badly."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from longthread.features.recall.candidates import BY_MEANING, Matches
from longthread.features.recall.card import Card
from longthread.features.recall.filters import Filters
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.query import Query
from longthread.features.recall.traits import checksum
from longthread.runtime import deadline
from longthread.values.address import Place, digest
from longthread.values.errors import Problem

_MOST_LEARNT = 10_000
_AGAIN_SECONDS = 2
_MOST_ROUNDS = 3
# Routines crowd an answer when they take so many of its places.
_CROWD = 40
# A sentence is a preamble if so many different messages have it.
_PREAMBLE_HOLDERS, _PREAMBLE_CHARACTERS = 3, 25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Probe:
    """Vector's answer, not yet checked against Redis."""

    place: Place
    query: Query
    filters: Filters
    # For each of `place.with_shared`.
    each: list[Matches]


class Prober:
    """A note has no time to ask Redis first, so a warm function keeps what answers taught it."""

    def __init__(self, index: SearchIndex) -> None:
        self._index = index
        # Digests of the speakers whom turns have named, and of the preambles that they came with.
        self._learnt: set[str] = set()

    def probe(self, place: Place, query: Query, filters: Filters, top: int = BY_MEANING) -> Probe:
        query = query.without(lambda sentence: digest(place.resource, sentence) in self._learnt)
        known = (term for term in query.terms if digest(place.resource, "@", term) in self._learnt)
        query = replace(query, speakers=query.speakers.union(known))
        each = self._index.query(place.with_shared, query, filters, top)
        probe = Probe(place, query, filters, each)

        speakers = {traits.speaker for traits in each[0].traits.values()}
        terms = set(query.terms) - query.speakers
        if named := [term for term in terms if checksum(place.resource, term) in speakers]:
            self._learn([digest(place.resource, "@", term) for term in named])
            return _or_else(probe, lambda: self.probe(place, query, filters, top))
        return _or_else(probe, lambda: self._past_routines(probe, top))

    def without_preamble(self, probe: Probe, cards: Sequence[Card]) -> Probe:
        """Ask again if the cards show that part of the query comes with many turns."""
        sentences = [it for it in probe.query.sentences if len(it) >= _PREAMBLE_CHARACTERS]
        holders = defaultdict(set)
        for card in cards if probe.query.sentences[1:] else ():
            for sentence in filter(
                card.text.__contains__, sentences if card.role == "user" else ()
            ):
                holders[sentence].add(card.text)
        preamble = {it for it, texts in holders.items() if len(texts) >= _PREAMBLE_HOLDERS}
        if not preamble or probe.query.without(preamble.__contains__) is probe.query:
            return probe
        self._learn([digest(probe.place.resource, sentence) for sentence in preamble])
        return self.again(probe)

    def again(self, probe: Probe) -> Probe:
        return _or_else(probe, lambda: self.probe(probe.place, probe.query, probe.filters))

    def _past_routines(self, probe: Probe, top: int) -> Probe:
        """Find what hundreds of copies of one text have kept out of the answer."""
        each = list(probe.each)
        for at, place in enumerate(probe.place.with_shared):
            newest, wordings = each[at], set[int]()
            for _ in range(_MOST_ROUNDS):
                routines = newest.routines()
                is_full = len(newest.dense) >= top
                if not is_full or sum(map(len, routines.values())) < _CROWD:
                    break
                wordings.update(routines)
                [newest] = self._index.query([place], probe.query, probe.filters, top, wordings)
                each[at] |= newest
        return replace(probe, each=each)

    def _learn(self, digests: list[str]) -> None:
        if len(self._learnt) > _MOST_LEARNT:
            self._learnt.clear()
        self._learnt.update(digests)


def _or_else(first: Probe, again: Callable[[], Probe]) -> Probe:
    try:
        with deadline.within(_AGAIN_SECONDS):
            return again()
    except Problem as problem:
        log.warning("Recalling by the first answer: %s", problem.detail)
        return first
