"""What speaks for or against a candidate, as numbers. docs/recall.md says what each means."""

import math
from collections.abc import Collection, Sequence

from longthread.features.recall import cues, weights
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query
from longthread.features.recall.traits import Traits, Voice
from longthread.language import lists

# By name, a value for each candidate. A signal that cannot apply to the query is left out.
Signals = dict[str, Sequence[float]]

# What a card gains from the cards around it.
OF_CONTEXT = ("answer", "neighbours", "nearby_words", "thread", "sources")
# What ties a card to a query beside its own words and meaning.
TIES = ("answer", "neighbours", "sources", "dates")
# How much a card's keywords, and its neighbours and thread, count towards its rank.
KEYWORDS_IN_RANK = 0.45
IN_RANK, CONTEXT_IN_RANK = ("neighbours", "answer", "thread"), 0.3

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
_ANOTHERS_OWN = -1.5


def weighted(signals: Signals, unweighed: Collection[str] = ()) -> list[float]:
    """For each candidate, the logarithm of its odds of being what is wanted."""
    sums = [0.0] * len(signals["rank"])
    for name, values in signals.items():
        if name not in unweighed and any(values):
            weight = weights.RANKING[name]
            sums = [total + weight * value for total, value in zip(sums, values, strict=False)]
    return sums


def reasons(signals: Signals, at: int) -> dict[str, float]:
    """The share of each in what lifts one candidate above the least of them."""
    # The weight of its rank is credited to what the rank follows from.
    weight = dict(weights.RANKING)
    for name in IN_RANK:
        weight[name] += weight["rank"] * CONTEXT_IN_RANK
    weight["meaning"] += weight["rank"] * (1 - KEYWORDS_IN_RANK)
    weight["keywords"] += weight["rank"] * KEYWORDS_IN_RANK

    def lift(name: str) -> float:
        if not (values := signals.get(name)):
            return 0
        # What all share explains nothing, unless there is no other to compare with.
        shared = min(values) if values[1:] or name in OF_CONTEXT else 0
        return weight[name] * (values[at] - shared)

    parts = {reason: sum(map(lift, names)) for reason, names in _REASONS.items()}
    parts = {reason: part for reason, part in parts.items() if part > 0}
    whole = sum(parts.values())
    return {reason: round(part / whole, 3) for reason, part in parts.items()}


def of_traits(query: Query, each: Sequence[Traits]) -> Signals:
    """What makes a text worth recalling, whatever it is about."""
    reply = "reply_wanted" if query.asks_what_was_replied else "reply"
    signals: Signals = {
        reply: [traits.is_reply for traits in each],
        "memory": [traits.voice == Voice.MEMORY for traits in each],
        "long": [traits.is_part for traits in each],
        # A long question also tells its circumstances.
        "asking": [
            traits.asking / 100 * min(1.5 - traits.tokens / 40, 1)
            if traits.asking and traits.tokens < 60 and not traits.is_reply
            else 0
            for traits in each
        ],
        "first_person": [traits.first_person / 100 for traits in each],
        "telling": [traits.telling / 100 for traits in each],
        "instruction": [traits.instructs for traits in each],
    }
    if cues.ASKS_WHEN.is_in(query.text):
        signals["time"] = [traits.has_time for traits in each]
    if query.asks_how_many:
        signals["number"] = [traits.has_number for traits in each]
    return signals


def of_cards(query: Query, cards: Sequence[Card], names: frozenset[str]) -> Signals:
    """Who said each, and when. `names` are the query's terms that name a speaker."""
    signals: Signals = {}
    if names or query.about:
        asker = "" if names else query.about
        signals["speaker"] = [_is_by(card, names, asker) for card in cards]
    if query.periods:
        signals["dates"] = [_nearness(query, card) for card in cards]
    return signals


def _is_by(card: Card, names: frozenset[str], asker: str) -> float:
    if card.memory:
        return not names.isdisjoint(card.terms) or (bool(asker) and asker in card.text)
    if asker and card.role == "user" and card.name_term and card.speaker != asker:
        # Someone else's "my shoe size" is worse than no answer.
        return _ANOTHERS_OWN if lists.pattern("i", "my").search(card.text) else 0
    return card.speaker == asker if asker else card.name_term in names


def _nearness(query: Query, card: Card) -> float:
    """1 within a period. Outside, it fades more slowly afterwards, when people tell of it."""
    days = {card.at.date(), card.said_at.date()}
    gaps = (period.days_after(day) for period in query.periods for day in days)
    return max(0.6 * math.exp(-gap / 7 if gap > 0 else gap / 3) if gap else 1 for gap in gaps)
