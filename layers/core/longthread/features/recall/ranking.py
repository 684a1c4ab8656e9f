"""Ordering candidates for a query, by the weighted sum of their signals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longthread.features.recall import candidates, signals, weights
from longthread.features.recall.candidates import Candidates
from longthread.features.recall.card import Card
from longthread.features.recall.matching import Matched
from longthread.features.recall.query import Query
from longthread.features.recall.revisions import replaces
from longthread.features.recall.signals import Signals

# A score to this power is the chance of being what is wanted, over the best hit's chance.
SHARPNESS = 5

_RIVALS = 10
_LINKING_HITS, _LINK_SHARE = 3, 0.6
# The relevance below which a text is unrelated to the query.
_RELATED = 0.25
_RETIRED_SHARE, _REPEAT_SHARE = 0.5, 0.2
_CONTEXT = ("answer", "neighbours", "nearby_words", "thread", "sources")
# What ties a card to a query beside its own words and meaning.
TIES = ("answer", "neighbours", "sources", "dates")
# The signals that tie a card to the query, by the name under which an explanation adds them up.
_REASONS = {
    "meaning": ("meaning",),
    "keywords": ("keywords", "coverage", "first_mention"),
    "exact": ("exact",),
    "neighbours": ("answer", "neighbours", "nearby_words"),
    "sources": ("sources",),
    "thread": ("thread",),
    "dates": ("dates",),
    "speaker": ("speaker",),
}


@dataclass(frozen=True, slots=True)
class Hit:
    """A card, and its score beside the best card's."""

    card: Card
    score: float
    # What must be shown with it, such as a correction. If there is no room for all, none is shown.
    beside: tuple[Card, ...] = ()


@dataclass(frozen=True)
class Ranking:
    """The hits for a query, and the measurements that put them in order."""

    # Best first.
    hits: list[Hit]
    matched: Matched
    signals: Signals

    def reasons(self, point: str) -> dict[str, float]:
        """The share of each in what lifts this card above the least of the candidates."""
        at = [match.card.point for match in self.matched.matches].index(point)

        # The weight of its rank is credited to what the rank follows from.
        weight = dict(weights.RANKING)
        for name in candidates.IN_RANK:
            weight[name] += weight["rank"] * candidates.CONTEXT_IN_RANK
        weight["meaning"] += weight["rank"] * (1 - candidates.KEYWORDS_IN_RANK)
        weight["keywords"] += weight["rank"] * candidates.KEYWORDS_IN_RANK

        def lift(name: str) -> float:
            if not (values := self.signals.get(name)):
                return 0
            # What all share explains nothing, unless there is no other to compare with.
            shared = min(values) if values[1:] or name in _CONTEXT else 0
            return weight[name] * (values[at] - shared)

        parts = {reason: sum(map(lift, names)) for reason, names in _REASONS.items()}
        parts = {reason: part for reason, part in parts.items() if part > 0}
        whole = sum(parts.values())
        return {reason: round(part / whole, 3) for reason, part in parts.items()}


def rank(query: Query, cards: Sequence[Card], among: Candidates, *, alone: bool = False) -> Ranking:
    """With `alone`, a card gains nothing from those around it."""
    matched = Matched(query, cards, among)
    measured, dense = matched.signals(), among.matches.dense
    sums = signals.weighted(measured, unweighed=_CONTEXT if alone else ())

    # A card with no tie to the query is no hit, however it is worded.
    ties = (measured[name] for name in ("coverage", *TIES) if name in measured)
    scores = {
        card: math.exp(total / SHARPNESS)
        * (_REPEAT_SHARE if card.point in among.repeats else _standing(card))
        for card, total, *tied in zip(cards, sums, *ties, strict=True)
        if any(tied) or card.point in dense
    }
    best = max(scores.values(), default=0)
    hits = [Hit(card, score / best) for card, score in scores.items()]
    hits.sort(key=lambda hit: (-hit.score, hit.card.item, hit.card.chunk))
    cosines = {hit.card: dense.get(hit.card.point) for hit in hits[:_RIVALS]}
    known = {card: cosine for card, cosine in cosines.items() if cosine is not None}
    return Ranking(_newer_first(hits, query, known), matched, measured)


def relevance(hits: Sequence[Hit], matched: Matched) -> dict[float, float]:
    """For each hit's score, one that means the same for every query and still falls down the list.

    Where a hit outranks one that matches better by itself, both get their mean.
    """
    own = {match.card.point: matched.relevance(match) for match in matched.matches}
    ordered = sorted(hits, key=lambda hit: -hit.score)
    runs: list[tuple[float, int]] = []
    for hit in ordered:
        total, count = own.get(hit.card.point, 0), 1
        while runs and runs[-1][0] / runs[-1][1] < total / count:
            earlier_total, earlier_count = runs.pop()
            total, count = total + earlier_total, count + earlier_count
        runs.append((total, count))
    means = [total / count for total, count in runs for _ in range(count)]
    # Hits that tie get the score of the first of them.
    return dict(zip((hit.score for hit in reversed(ordered)), reversed(means), strict=True))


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


def read_for_leaders(ranking: Ranking) -> list[Card]:
    """The memories of what tools said about the leading hits' subject, in those hits' threads.

    A project's rules bear on a task with which they share no word. The thread must match too,
    since a planted text can name any subject.
    """
    matched, leaders = ranking.matched, ranking.hits[:_RIVALS]
    read = [hit.card for hit in ranking.hits if hit.card.memory and hit.card.is_from_tool]
    if not read:
        return []
    related = {match.card for match in matched.matches if matched.relevance(match) >= _RELATED}
    own = [hit for hit in leaders if hit.card in related and not hit.card.is_from_tool]
    entities, threads = leading_entities(own), {hit.card.thread for hit in own} - {None}
    return [card for card in read if card.thread in threads and entities.keys() & _entities(card)]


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
