"""Ordering candidates for a query, by the weighted sum of their signals."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from longthread.features.recall import matching, signals, weights
from longthread.features.recall.card import Card, point_of, split_point
from longthread.features.recall.matching import Matched
from longthread.features.recall.query import Query
from longthread.features.recall.revisions import replaces
from longthread.features.recall.signals import Signals
from longthread.storage.vector import Matches
from longthread.values.address import message_item, split_item

# A score to this power is the chance of being what is wanted, over the best hit's chance.
SHARPNESS = 5

_SEEDS = 40
_RIVALS = 10
_LINKING_HITS, _LINK_SHARE = 3, 0.6
_RETIRED_SHARE = 0.5
_CONTEXT = ("answer", "neighbours", "nearby_words", "thread", "sources")
# The signals that tie a card to the query, by the name under which an explanation adds them up.
_REASONS = {
    "keywords": ("phrase", "first_mention"),
    "exact": ("exact",),
    "neighbours": ("answer", "neighbours", "nearby_words"),
    "sources": ("sources",),
    "thread": ("thread",),
    "dates": ("dates",),
    "speaker": ("speaker",),
}


@dataclass(frozen=True, slots=True)
class Hit:
    card: Card
    score: float
    # What must be shown with it, such as a correction. If there is no room for all, none is shown.
    beside: tuple[Card, ...] = ()


@dataclass(frozen=True)
class Ranking:
    # Best first.
    hits: list[Hit]
    matched: Matched
    signals: Signals

    def reasons(self, point: str) -> dict[str, float]:
        """The share of each in what lifts this card above the least of the candidates."""
        at, match = next(it for it in enumerate(self.matched.matches) if it[1].card.point == point)

        # The weight of its rank is credited to what the rank follows from.
        weight = dict(weights.RANKING)
        for name in signals.IN_RANK:
            weight[name] += weight["rank"] * signals.CONTEXT_IN_RANK
        own = (weight["match"] + weight["rank"]) / 2

        def lift(names: Iterable[str]) -> float:
            return sum(weight[it] * (self.signals[it][at] - min(self.signals[it])) for it in names)

        # A likeness that all share explains nothing, unless there is no other to compare with.
        meanings = [it.meaning for it in self.matched.matches]
        least = min(meanings) if len(meanings) > 1 else 0
        parts = {"meaning": own * (match.meaning - least)}
        parts |= {reason: lift(names) for reason, names in _REASONS.items()}
        parts["keywords"] += own * match.keywords
        whole = sum(parts.values())
        return {reason: round(part / whole, 3) for reason, part in parts.items() if part > 0}


def points_to_read(matches: Matches, around: Iterable[int] = signals.NEAR) -> list[str]:
    """The matches, and the neighbours and sources of the most promising."""
    rough = Counter(_rescaled(matches.dense))
    rough.update(_rescaled(matches.sparse))
    points = [point for point, _ in rough.most_common()]
    extra: list[str] = []
    for point in points[:_SEEDS]:
        extra += map(point_of, neighbours_of(split_point(point)[0], around))
        extra += map(point_of, matches.links.get(point, ()))
    return list(dict.fromkeys(points + extra))


def neighbours_of(item: str, offsets: Iterable[int]) -> list[str]:
    generation, seq = split_item(item)
    return [message_item(generation, seq + at) for at in offsets if seq and seq + at > 0]


def rank(query: Query, cards: Sequence[Card], matches: Matches, *, alone: bool = False) -> Ranking:
    """With `alone`, a card gains nothing from those around it."""
    matched = matching.match(query, cards, matches.dense)
    measured = signals.measure(matched)
    sums = [0.0] * len(cards)
    for name, values in measured.items():
        if not (alone and name in _CONTEXT) and any(values):
            weight = weights.RANKING[name]
            sums = [total + weight * value for total, value in zip(sums, values, strict=True)]

    # A card with no tie to the query is no hit, however it is worded.
    ties = (measured[it] for it in ("match", "dates", "neighbours", "answer", "sources"))
    scores = {
        card: math.exp(total / SHARPNESS) * _standing(card)
        for card, total, *tied in zip(cards, sums, *ties, strict=True)
        if any(tied) or card.point in matches.dense
    }
    best = max(scores.values(), default=0)
    hits = [Hit(card, score / best) for card, score in scores.items()]
    hits.sort(key=lambda hit: (-hit.score, hit.card.item, hit.card.chunk))
    cosines = {card: matches.dense[card.point] for card in cards if card.point in matches.dense}
    return Ranking(_newer_first(hits, query, cosines), matched, measured)


def leading_entities(hits: Sequence[Hit]) -> dict[str, float]:
    """The entities of the leading memories, each with its best score."""
    leaders = [hit for hit in hits[:_RIVALS] if hit.card.memory][:_LINKING_HITS]
    return {name: hit.score for hit in reversed(leaders) for name in _entities(hit.card)}


def with_linked(hits: list[Hit], linked: Sequence[Card]) -> list[Hit]:
    """One hop: a memory scores at least a share of a leader with which it shares an entity."""
    entities, by_point = leading_entities(hits), {hit.card.point: hit for hit in hits}
    for card in linked:
        score = _LINK_SHARE * max(entities.get(name, 0) for name in ("", *_entities(card)))
        if card.point not in by_point or by_point[card.point].score < score:
            by_point[card.point] = Hit(card, score)
    return sorted(by_point.values(), key=lambda hit: -hit.score)


def _entities(card: Card) -> list[str]:
    return [name.casefold() for name in card.memory.entities] if card.memory else []


def _standing(card: Card) -> float:
    """Less for a memory that is retired, or fading."""
    freshness = card.freshness if not card.memory or card.memory.status == "active" else 0
    return _RETIRED_SHARE + (1 - _RETIRED_SHARE) * freshness


def _newer_first(hits: list[Hit], query: Query, cosines: Mapping[Card, float]) -> list[Hit]:
    """Among the leaders, put a statement before an older one that it appears to replace."""
    order: list[Card] = []
    for card in (hit.card for hit in hits[:_RIVALS]):
        replaced = (at for at, old in enumerate(order) if replaces(card, old, query, cosines))
        order.insert(next(replaced, len(order)), card)
    return [Hit(card, hit.score) for card, hit in zip(order, hits, strict=False)] + hits[_RIVALS:]


def _rescaled(scores: Mapping[str, float]) -> dict[str, float]:
    low, high = min(scores.values(), default=0), max(scores.values(), default=0)
    return {point: (score - low) / (high - low or 1) for point, score in scores.items()}
