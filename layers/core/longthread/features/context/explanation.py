"""Why each item is in a note, and why the nearest others are not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from longthread.features.context.recap import Excerpt
from longthread.features.recall import terms
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query
from longthread.features.recall.ranking import Ranking
from longthread.features.recall.searcher import Found
from longthread.formats.repair import Repair
from longthread.values.wire import Model, Time

Search = Literal["done", "off", "pinned", "no_room", "not_needed", "no_match", "unavailable"]
Outcome = Literal[
    "recalled", "recent", "in_prompt", "no_room", "outranked", "weak_match", "not_needed"
]

_LEFT_OUT_SHOWN = 10


class Candidate(Model):
    resource: str | None = Field(default=None, description="Null unless it is a shared one's.")
    kind: str
    thread: str | None
    id: str
    speaker: str | None
    text: str
    at: Time
    outcome: Outcome = Field(description="The note holds those that are `recalled` or `recent`.")
    score: float | None = Field(default=None, description="Relative to the best candidate.")
    signals: dict[str, float] = Field(default={}, description="Each one's share of the score.")
    words: list[str] = Field(default=[], description="The query's words that it holds.")


class Repaired(Model):
    message: str | None = Field(description="Its id. Null for `input` that has none.")
    code: Repair
    detail: str


class Explanation(Model):
    search: Search = Field(description="Whether this call searched and, if it was silent, why.")
    need: float | None = Field(
        default=None, description="After a search, the chance that the turn needs memory."
    )
    query: str | None
    candidates: list[Candidate] = Field(description="The note's items, then the best left out.")
    repairs: list[Repaired] = Field(
        default=[], description="How `messages` differs from what is stored, in the thread's order."
    )


@dataclass
class Trace:
    """What writing a note leaves behind. It costs nothing until it is explained."""

    search: Search
    excerpts: Sequence[Excerpt] = ()
    query: Query | None = None
    found: Found | None = None

    def explained(self) -> Explanation:
        candidates, search, need = [*map(_recent, self.excerpts)], self.search, None
        if self.found and self.found.ranking:
            ranked, offer = _Ranked(self.found, self.found.ranking), self.found.offer
            quoted = {excerpt.item for excerpt in self.excerpts}
            candidates = [*ranked.recalled(), *candidates, *ranked.left_out(quoted)]
            need = round(offer.need, 3) if self.query else None
            is_known = any(it.outcome == "in_prompt" for it in candidates)
            if self.query and not offer.hits and not is_known:
                search = "no_match"
        query = self.query.text if self.query else None
        return Explanation(search=search, need=need, query=query, candidates=candidates)


class _Ranked:
    def __init__(self, found: Found, ranking: Ranking) -> None:
        self._found, self._ranking = found, ranking
        # Packing and reranking make new cards and scores; the signals belong to the first ones.
        self._hits = {hit.card.point: hit for hit in ranking.hits}

    def recalled(self) -> Iterator[Candidate]:
        return (self._candidate(hit.card, "recalled") for hit in self._found.packed.hits)

    def left_out(self, quoted: set[str]) -> list[Candidate]:
        seen = quoted | {hit.card.item for hit in self._found.packed.hits}
        others: list[Candidate] = []
        for card in (hit.card for hit in self._ranking.hits):
            if card.item not in seen and len(others) < _LEFT_OUT_SHOWN:
                seen.add(card.item)
                others.append(self._candidate(card, self._why_left_out(card)))
        return others

    def _why_left_out(self, card: Card) -> Outcome:
        offer = self._found.offer
        if card.point in self._found.packed.restated:
            return "in_prompt"
        if self._is_offered(card):
            return "not_needed" if offer.is_doubtful else "no_room"
        return offer.held_back.get(card.point, "outranked")

    def _is_offered(self, card: Card) -> bool:
        return any(hit.card.item == card.item for hit in self._found.offer.hits)

    def _candidate(self, card: Card, outcome: Outcome) -> Candidate:
        hit = self._hits.get(card.point)
        # One that was not ranked is there only as a fixed neighbour of a hit, or beside one.
        signals = self._ranking.reasons(card.point) if hit else {"neighbours": 1.0}
        if card.point in self._found.constraints and not self._is_offered(card):
            signals = {"constraint": 1.0}
        return Candidate(
            resource=card.shared or None,
            kind=card.kind,
            thread=card.thread,
            id=card.id,
            speaker=card.speaker or None,
            text=card.text,
            at=card.at,
            outcome=outcome,
            score=round(hit.score, 4) if hit else 0,
            signals=signals,
            words=_shared_words(self._ranking.matched.query, card),
        )


def _recent(excerpt: Excerpt) -> Candidate:
    return Candidate(
        kind="message",
        thread=excerpt.thread,
        id=excerpt.id,
        speaker=excerpt.speaker,
        text=excerpt.text,
        at=excerpt.created_at,
        outcome="recent",
    )


def _shared_words(query: Query, card: Card) -> list[str]:
    """As they were typed, and not as their stems."""
    shared = set(query.terms).intersection(card.terms)
    words = (word.strip(".,;:!?\"'()") for word in query.text.split())
    return list(dict.fromkeys(it for it in words if not shared.isdisjoint(terms.terms(it))))
