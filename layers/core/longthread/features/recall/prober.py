"""Asking Vector, and asking again when its answer shows that the question was put badly."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from longthread.features.recall.card import Card
from longthread.features.recall.filters import Filters
from longthread.features.recall.index import SearchIndex
from longthread.features.recall.proposals import BY_MEANING, Proposals
from longthread.features.recall.query import Query
from longthread.features.recall.traits import checksum
from longthread.runtime import deadline
from longthread.runtime.shelf import Shelf
from longthread.values.address import Place, digest
from longthread.values.errors import Problem

_LEARNT_BYTES = 20_000_000
_AGAIN_SECONDS = 2
_MOST_ROUTINES = 12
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
    each: list[Proposals]


class Prober:
    """A note has no time to ask Redis first, so a warm function keeps what answers taught it."""

    def __init__(self, index: SearchIndex) -> None:
        self._index = index
        # Digests of the speakers whom turns have named, and of the preambles that they came with.
        self._learnt: Shelf[bool] = Shelf(_LEARNT_BYTES)
        # By resource, the wordings that have crowded an answer.
        self._routines: Shelf[frozenset[int]] = Shelf(_LEARNT_BYTES)

    def probe(self, place: Place, query: Query, filters: Filters, top: int = BY_MEANING) -> Probe:
        def is_learnt(*words: str) -> bool:
            return self._learnt.get(digest(place.resource, *words), False)

        query = query.without(is_learnt)
        known = (term for term in query.terms if is_learnt("@", term))
        query = replace(query, speakers=query.speakers.union(known))
        each = self._index.query(place.with_shared, query, filters, top, self._routines)
        probe = Probe(place, query, filters, each)

        speakers = {traits.speaker for traits in each[0].traits.values()}
        terms = set(query.terms) - query.speakers
        named = [term for term in terms if checksum(place.resource, term) in speakers]
        for term in named:
            self._learnt.put(digest(place.resource, "@", term), True)
        crowded = [
            self._learn_routines(*pair, top) for pair in zip(place.with_shared, each, strict=True)
        ]
        return self.again(probe, top) if named or any(crowded) else probe

    def without_preamble(self, probe: Probe, cards: Sequence[Card]) -> Probe:
        """Ask again if the cards show that part of the query comes with many turns."""
        sentences = probe.query.sentences
        texts = {card.text for card in cards if card.role == "user"} if sentences[1:] else ()
        preamble = {
            sentence
            for sentence in sentences
            # A question that is asked often is still the question.
            if len(sentence) >= _PREAMBLE_CHARACTERS and not sentence.endswith(("?", "？"))
            if sum(sentence in text for text in texts) >= _PREAMBLE_HOLDERS
        }
        if not preamble or probe.query.without(preamble.__contains__) is probe.query:
            return probe
        for sentence in preamble:
            self._learnt.put(digest(probe.place.resource, sentence), True)
        return self.again(probe)

    def again(self, probe: Probe, top: int = BY_MEANING) -> Probe:
        try:
            with deadline.within(_AGAIN_SECONDS):
                return self.probe(probe.place, probe.query, probe.filters, top)
        except Problem as problem:
            log.warning("Recalling by the first answer: %s", problem.detail)
            return probe

    def _learn_routines(self, place: Place, proposals: Proposals, top: int) -> bool:
        """Whether copies of some texts have kept others out of this answer."""
        new = {
            wording: points
            for wording, points in proposals.routines.items()
            if wording not in proposals.recurring
        }
        is_crowded = len(proposals.dense) >= top and sum(map(len, new.values())) >= _CROWD
        if not is_crowded or len(proposals.recurring) >= _MOST_ROUTINES:
            return False
        self._routines.put(place.resource, proposals.recurring.union(new))
        return True
