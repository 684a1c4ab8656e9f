"""How well each card that was read matches a query: in meaning, and in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from longthread.features.recall import signals, terms
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query
from longthread.features.recall.signals import Signals
from longthread.features.recall.traits import Traits

_EXACT_HOLDERS = 3
# Of the way from an unrelated text's cosine to 1: where likeness begins, and where it is certain.
_UNLIKE, _ALIKE = 0.1, 0.7


@dataclass(slots=True)
class Match:
    """How one card matches a query."""

    card: Card
    # The query's terms that it holds.
    words: set[str]
    # From 0 to 1 on a scale that does not depend on the other matches, so that the best of a bad
    # lot is still low: how alike in meaning, and the share of the query's terms, by rarity.
    likeness: float
    coverage: float = 0
    # For holding a code or a path of the query's.
    exact: float = 0


class Matched:
    """How all the cards that were read match a query."""

    def __init__(self, query: Query, cards: Sequence[Card], candidates: Candidates) -> None:
        self.query, self.candidates = query, candidates
        self.names = speakers_named(query, cards)
        # A speaker's name says whose words are wanted. Within the text it is mostly a greeting.
        topic = set(query.terms) - self.names or set(query.terms)
        self.matches = [
            Match(card, words, candidates.likeness.get(card.point, 0))
            for card, words in zip(cards, _shared_terms(topic, cards), strict=True)
        ]
        holders = Counter(term for match in self.matches for term in match.words)
        # IDF among the candidates. The store's own spans every resource in the namespace.
        count = max(len(candidates.traits), len(cards))
        rarity = {term: math.log((count + 1) / (holders[term] + 0.5)) for term in topic}
        self._whole = math.fsum(rarity.values()) or 1
        # Of each term that was found.
        self.rarity = {term: rarity[term] for term in holders}
        for match in self.matches:
            match.coverage = self._share(match.words)
            # An identifier that many cards hold singles out none.
            if codes := match.words.intersection(query.identifiers):
                match.exact = min(sum(_EXACT_HOLDERS / holders[code] for code in codes), 1)

    def relevance(self, match: Match) -> float:
        """Meaning and words in one number from 0 to 1, which means the same for every query."""
        point, found, alike = match.card.point, self.candidates.matches, 0.0
        if point in found.dense:
            usual = min(found.traits[point].usual / 100, 0.99)
            lead = (found.dense[point] - usual) / (1 - usual)
            alike = min(max((lead - _UNLIKE) / (_ALIKE - _UNLIKE), 0), 1)
        return 1 - (1 - alike) * (1 - match.coverage**2)

    def signals(self) -> Signals:
        """Those that chose the cards to read, and those that their text adds."""
        among, cards = self.candidates, [match.card for match in self.matches]
        rows = [among.at[card.point] for card in cards]
        # A card that Vector did not propose has had only guessed traits so far.
        traits = [
            stored if (stored := among.traits[card.point]).wording else Traits.of(card)
            for card in cards
        ]
        return {
            **{name: [values[at] for at in rows] for name, values in among.signals.items()},
            **signals.of_traits(self.query, traits),
            **signals.of_cards(self.query, cards, self.names),
            "coverage": [match.coverage for match in self.matches],
            "exact": [match.exact for match in self.matches],
            **self._words_around(rows),
        }

    def _words_around(self, rows: Sequence[int]) -> Signals:
        places = [self.candidates.places[row] for row in rows]
        near: dict[int, set[str]] = defaultdict(set)
        said: dict[object, set[str]] = defaultdict(set)
        first = [0.0] * len(rows)
        worded = (at for at, match in enumerate(self.matches) if match.words)
        for at in sorted(worded, key=lambda at: (places[at], self.matches[at].card.chunk)):
            words = self.matches[at].words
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
