"""Measuring the cards that were read, and ordering them by the weighted sum of their signals."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from longthread.features.recall import signals, terms
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.hits import SHARPNESS, Hit
from longthread.features.recall.query import Query
from longthread.features.recall.revisions import newer_first
from longthread.features.recall.signals import Signals
from longthread.features.recall.traits import Traits

_EXACT_HOLDERS = 3
# Of the way from an unrelated text's cosine to 1: where likeness begins, and where it is certain.
_UNLIKE, _ALIKE = 0.1, 0.7
_RETIRED_SHARE, _REPEAT_SHARE = 0.5, 0.2


@dataclass(slots=True)
class Match:
    """How one card matches a query."""

    card: Card
    # The query's terms that it holds.
    words: set[str]
    # From 0 to 1 on a scale that does not depend on the other matches, so that the best of a bad
    # lot is still low: how alike in meaning, and the share of the query's terms, by rarity.
    likeness: float
    coverage: float
    # For holding a code or a path of the query's.
    exact: float


class Ranking:
    """How the cards that were read match a query, and the order that follows from that."""

    def __init__(
        self, query: Query, cards: Sequence[Card], candidates: Candidates, *, alone: bool = False
    ) -> None:
        """With `alone`, a card gains nothing from those around it."""
        self.query, self.cards, self.candidates, self._alone = query, cards, candidates, alone
        self.speakers = speakers_named(query, cards)
        # A speaker's name says whose words are wanted. Within the text it is mostly a greeting.
        topic = set(query.terms) - self.speakers or set(query.terms)
        shared = _shared_terms(topic, cards)
        # For each term that was found, how many cards hold it.
        self.holders = holders = Counter(term for words in shared for term in words)
        # IDF among the candidates. The store's own spans every resource in the namespace.
        count = max(len(candidates.traits), len(cards))
        rarity = {term: math.log((count + 1) / (holders[term] + 0.5)) for term in topic}
        self._whole = math.fsum(rarity.values()) or 1
        self.rarity = {term: rarity[term] for term in holders}
        # By point, in the order of the cards.
        self.matches = {
            card.point: self._match(card, words) for card, words in zip(cards, shared, strict=True)
        }

    @cached_property
    def hits(self) -> list[Hit]:
        """Best first."""
        measured, repeats = self.signals, self.candidates.repeats
        dense = self.candidates.proposals.dense
        sums = signals.weighted(measured, unweighed=signals.OF_CONTEXT if self._alone else ())
        # A card with no tie to the query is no hit, however it is worded.
        ties = (measured[name] for name in ("coverage", *signals.TIES) if name in measured)
        scores = {
            card: math.exp(total / SHARPNESS)
            * (_REPEAT_SHARE if card.point in repeats else _standing(card))
            for card, total, *tied in zip(self.cards, sums, *ties, strict=True)
            if any(tied) or card.point in dense
        }
        best = max(scores.values(), default=0)
        hits = [Hit(card, score / best) for card, score in scores.items()]
        hits.sort(key=lambda hit: (-hit.score, hit.card.item, hit.card.chunk))
        return newer_first(hits, self.query, dense)

    @cached_property
    def signals(self) -> Signals:
        """Those that chose the cards to read, and those that their text adds."""
        among, cards = self.candidates, self.cards
        rows = [among.at[card.point] for card in cards]
        # A card that Vector did not propose has had only guessed traits so far.
        traits = [
            stored if (stored := among.traits[card.point]).wording else Traits.of(card)
            for card in cards
        ]
        return {
            **{name: [values[at] for at in rows] for name, values in among.signals.items()},
            **signals.of_traits(self.query, traits),
            **signals.of_cards(self.query, cards, self.speakers),
            "coverage": [match.coverage for match in self.matches.values()],
            "exact": [match.exact for match in self.matches.values()],
            **self._words_around(rows),
        }

    def relevance(self, card: Card) -> float:
        """Meaning and words in one number from 0 to 1, which means the same for every query."""
        if not (match := self.matches.get(card.point)):
            return 0
        proposals, alike = self.candidates.proposals, 0.0
        if card.point in proposals.dense:
            usual = min(proposals.traits[card.point].usual / 100, 0.99)
            lead = (proposals.dense[card.point] - usual) / (1 - usual)
            alike = min(max((lead - _UNLIKE) / (_ALIKE - _UNLIKE), 0), 1)
        return 1 - (1 - alike) * (1 - match.coverage**2)

    def _match(self, card: Card, words: set[str]) -> Match:
        # An identifier that many cards hold singles out none.
        codes = words.intersection(self.query.identifiers)
        exact = min(sum([_EXACT_HOLDERS / self.holders[code] for code in codes]), 1)
        likeness = self.candidates.likeness.get(card.point, 0)
        return Match(card, words, likeness, self._share(words), exact)

    def _words_around(self, rows: Sequence[int]) -> Signals:
        places = [self.candidates.places[row] for row in rows]
        matches = list(self.matches.values())
        near: dict[int, set[str]] = defaultdict(set)
        said: dict[object, set[str]] = defaultdict(set)
        first = [0.0] * len(rows)
        worded = (at for at, match in enumerate(matches) if match.words)
        for at in sorted(worded, key=lambda at: (places[at], matches[at].card.chunk)):
            words = matches[at].words
            for place in range(places[at] - 2, places[at] + 3):
                near[place] |= words
            # Whoever brings a matter up gives the facts. What follows refers to them.
            earlier = said[self.candidates.sittings[rows[at]]]
            first[at] = self._share(words - earlier)
            earlier |= words
        nearby = [self._share(near[place]) for place in places]
        return {"nearby_words": nearby, "first_mention": first}

    def _share(self, words: Collection[str]) -> float:
        return math.fsum(map(self.rarity.__getitem__, words)) / self._whole if words else 0


def speakers_named(query: Query, cards: Sequence[Card]) -> frozenset[str]:
    return frozenset(query.terms).intersection(card.name_term for card in cards)


def _shared_terms(topic: set[str], cards: Sequence[Card]) -> list[set[str]]:
    by_root = {terms.root(term): term for term in topic}
    shared = [topic.intersection(card.terms) for card in cards]
    for card, words in zip(cards, shared, strict=True):
        if card.is_foreign:
            words.update(map(by_root.__getitem__, by_root.keys() & map(terms.root, card.terms)))
    return shared


def _standing(card: Card) -> float:
    """Less for a memory that is retired, or fading."""
    freshness = card.freshness if not card.memory or card.memory.status == "active" else 0
    return _RETIRED_SHARE + (1 - _RETIRED_SHARE) * freshness
