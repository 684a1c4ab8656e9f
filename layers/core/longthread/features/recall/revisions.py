"""Telling, without a model, that one statement probably replaces another."""

import re
from collections.abc import Mapping

from longthread.features.recall import cues
from longthread.features.recall.card import Card
from longthread.features.recall.hits import LEADERS, Hit
from longthread.features.recall.query import Query

_ONLY_A_QUESTION = re.compile(r"[^.!,;]*\?\s*")


def newer_first(hits: list[Hit], query: Query, cosines: Mapping[str, float]) -> list[Hit]:
    """Among the leaders, put a statement before an older one that it appears to replace."""
    if cues.ASKS_OF_THE_PAST.is_in(query.text):
        return hits
    order: list[Card] = []
    for card in (hit.card for hit in hits[:LEADERS]):
        replaced = (at for at, old in enumerate(order) if _replaces(card, old, query, cosines))
        order.insert(next(replaced, len(order)), card)
    return [Hit(card, hit.score) for card, hit in zip(order, hits, strict=False)] + hits[LEADERS:]


def _replaces(new: Card, old: Card, query: Query, cosines: Mapping[str, float]) -> bool:
    """Both are leading hits for the query, so they are likely to be about one matter."""
    if new.speaker != old.speaker or (new.said_at, new.item) <= (old.said_at, old.item):
        return False
    matched = set(query.terms).intersection(old.terms)
    missing = matched.difference(new.terms)
    if missing.intersection(query.identifiers) or _ONLY_A_QUESTION.fullmatch(new.text):
        return False
    closeness = cosines.get(new.point, 0) / max(cosines.get(old.point, 1), 0.01)
    if cues.CHANGE.is_in(new.text):
        return closeness >= 0.5
    # A query about a period or a number wants that one, not the like of it said later.
    if query.periods or missing == matched or any(map(str.isdigit, missing)):
        return False
    if cues.HINT_OF_CHANGE.is_in(new.text) or _opening(new) == _opening(old):
        return closeness >= 0.5
    return closeness >= 0.7 and not missing


def _opening(card: Card) -> list[str]:
    """As in "I work at", said twice with different endings."""
    return card.text.casefold().split(maxsplit=3)[:3]
