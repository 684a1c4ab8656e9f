"""How well each candidate matches a query by itself: in meaning, and in words."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from longthread.features.recall import terms
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query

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
    coverage: float
    # Both in one number from 0 to 1, which means the same for every query.
    relevance: float = 0
    # From 0 to 1, beside the best candidate.
    meaning: float = 0
    keywords: float = 0
    # For holding a code or a path of the query's, and for holding its words side by side.
    exact: float = 0
    phrase: float = 0


@dataclass(frozen=True)
class Matched:
    """How all the cards that were read match a query."""

    query: Query
    candidates: Candidates
    matches: list[Match]
    # The query's terms that name a speaker, and the rarity of each of the others that was found.
    names: frozenset[str]
    rarity: dict[str, float]
    # Of all the others, found or not.
    whole: float


def match(query: Query, cards: Sequence[Card], candidates: Candidates) -> Matched:
    names = speakers_named(query, cards)
    # A speaker's name says whose words are wanted. Within the text it is mostly a greeting.
    topic = set(query.terms) - names or set(query.terms)
    shared = _shared_terms(topic, cards)
    holders = Counter(term for words in shared for term in words)
    # IDF among the candidates. The store's own spans every resource in the namespace.
    count = max(len(candidates.traits), len(cards))
    rarity = {
        term: math.log(1 + (count - holders[term] + 0.5) / (holders[term] + 0.5)) for term in topic
    }
    whole = math.fsum(rarity.values()) or 1
    pairs = set(pairwise(terms.terms(query.text)))

    matches = []
    for card, words in zip(cards, shared, strict=True):
        point = card.point
        coverage = math.fsum(map(rarity.__getitem__, words)) / whole
        found = Match(card, words, candidates.likeness.get(point, 0), coverage)
        found.meaning = candidates.meaning.get(point, 0)
        found.relevance = 1 - (1 - _alike(candidates, point)) * (1 - coverage**2)
        if words:
            found.keywords = _bm25(card, words, rarity)
            # An identifier that many cards hold singles out none.
            codes = words.intersection(query.identifiers)
            found.exact = min(sum(_EXACT_HOLDERS / holders[code] for code in codes), 1)
        if len(words) > 1:
            found.phrase = min(len(pairs.intersection(pairwise(card.terms))) / 2, 1)
        matches.append(found)

    most_keywords = max((found.keywords for found in matches), default=0) or 1
    # If most of the query's words are nowhere, the rest are probably there by chance.
    trust = math.fsum(rarity[term] for term in holders) / whole
    for found in matches:
        found.keywords *= trust / most_keywords
    held = {term: rarity[term] for term in holders}
    return Matched(query, candidates, matches, names, held, whole)


def speakers_named(query: Query, cards: Sequence[Card]) -> frozenset[str]:
    return frozenset(query.terms).intersection(card.name_term for card in cards)


def _shared_terms(topic: set[str], cards: Sequence[Card]) -> list[set[str]]:
    by_root = {terms.root(term): term for term in topic}
    shared = [topic.intersection(card.terms) for card in cards]
    for card, words in zip(cards, shared, strict=True):
        if card.is_foreign:
            words.update(map(by_root.__getitem__, by_root.keys() & map(terms.root, card.terms)))
    return shared


def _alike(candidates: Candidates, point: str) -> float:
    if (cosine := candidates.matches.dense.get(point)) is None:
        return 0
    usual = min(candidates.traits[point].usual / 100, 0.99)
    return min(max(((cosine - usual) / (1 - usual) - _UNLIKE) / (_ALIKE - _UNLIKE), 0), 1)


def _bm25(card: Card, words: set[str], rarity: Mapping[str, float]) -> float:
    length = len(card.terms)
    # A word that it has only in another form counts once.
    counts = ((word, card.terms.count(word) or 1) for word in words)
    return math.fsum(rarity[word] * terms.saturate(count, length) for word, count in counts)
