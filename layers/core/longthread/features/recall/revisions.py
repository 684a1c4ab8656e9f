"""Telling, without a model, that one statement probably replaces another."""

import re
from collections.abc import Mapping

from longthread.features.recall import cues
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query

_ONLY_A_QUESTION = re.compile(r"[^.!,;]*\?\s*")


def replaces(new: Card, old: Card, query: Query, cosines: Mapping[Card, float]) -> bool:
    """Both are leading hits for the query, so they are likely to be about one matter."""
    if new.speaker != old.speaker or (new.said_at, new.item) <= (old.said_at, old.item):
        return False
    matched = set(query.terms).intersection(old.terms)
    missing = matched.difference(new.terms)
    if query.asks_of_the_past or missing.intersection(query.identifiers):
        return False
    if _ONLY_A_QUESTION.fullmatch(new.text):
        return False
    closeness = cosines.get(new, 0) / max(cosines.get(old, 1), 0.01)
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
