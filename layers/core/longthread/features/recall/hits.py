"""A ranked card, and the changes that a list of them undergoes between ranking and packing."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from longthread.features.recall.card import Card

# A score to this power is the chance of being what is wanted, over the best hit's chance.
SHARPNESS = 5
# So many of the best hits are taken to be about the query's subject.
LEADERS = 10

_LINKING_HITS, _LINK_SHARE = 3, 0.6


@dataclass(frozen=True, slots=True)
class Hit:
    """A card, and its score beside the best card's."""

    card: Card
    score: float
    # What must be shown with it, such as a correction. If there is no room for all, none is shown.
    beside: tuple[Card, ...] = ()


def leading_entities(hits: Sequence[Hit]) -> dict[str, float]:
    """The entities of the leading memories, each with its best score."""
    leaders = [hit for hit in hits[:LEADERS] if hit.card.memory][:_LINKING_HITS]
    return {name: hit.score for hit in reversed(leaders) for name in hit.card.entities}


def with_linked(hits: list[Hit], linked: Sequence[Card]) -> list[Hit]:
    """One hop: a memory scores at least a share of a leader with which it shares an entity."""
    entities, by_point = leading_entities(hits), {hit.card.point: hit for hit in hits}
    for card in linked:
        score = _LINK_SHARE * max(entities.get(name, 0) for name in ("", *card.entities))
        if card.point not in by_point or by_point[card.point].score < score:
            by_point[card.point] = Hit(card, score)
    return sorted(by_point.values(), key=lambda hit: -hit.score)


def with_own_share(hits: Sequence[Hit], own: Iterable[Hit]) -> list[Hit]:
    """The one ranking, except that shared cards never get ahead of the user's by more than a card.

    `own` is what would be worth showing with nothing shared. In a large team something always
    matches better, so by score alone the user's own words could all be left out.
    """
    waiting = deque(own)
    placed: dict[str, Hit] = {}
    shared_lead = 0
    for hit in hits:
        # Each has the score of this hit, so that scores still fall down the list.
        due: Hit | None = hit
        while due:
            if (card := due.card).point not in placed:
                placed[card.point] = replace(due, score=hit.score)
                shared_lead += card.tokens if card.shared else -card.tokens
            due = waiting.popleft() if waiting and shared_lead > 0 else None
    return list(placed.values())
