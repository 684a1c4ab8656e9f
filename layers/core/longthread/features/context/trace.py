"""Why each item is in a note, and why the nearest others are not."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from longthread.features.context import handover
from longthread.features.context.explanation import Candidate, Explanation, Outcome, Search
from longthread.features.context.note import Note
from longthread.features.recall.card import Card
from longthread.features.recall.query import Query
from longthread.features.recall.searcher import Found
from longthread.language.stems import stems

_LEFT_OUT_SHOWN = 10


@dataclass
class Trace:
    """What a search leaves behind. It costs nothing until it is explained."""

    search: Search
    query: Query | None = None
    found: Found | None = None

    def considered(
        self, notes: Sequence[Note], present: Collection[str]
    ) -> list[tuple[Card | None, Candidate]]:
        """What the latest turn's notes hold, then the best left out, each with its card if it has
        one. `present` are the items of all that the prompt holds."""
        ranked = _Ranked(self.found) if self.found and self.found.ranking else None
        cards = [card for note in notes for card in note.contents.recalled]
        describe = ranked.candidate if ranked else _candidate
        held = [(card, describe(card, "recalled")) for card in cards]
        said = [each for note in notes for each in _said_elsewhere(note)]
        noted = {item for note in notes for item in note.contents.items}
        others = ranked.left_out(noted, present) if ranked else []
        return [*held, *((None, candidate) for candidate in said), *others]

    def explained(self, candidates: list[Candidate], **holdings: object) -> Explanation:
        search, need = self.search, None
        if self.query and self.found and self.found.ranking:
            need = round(self.found.offer.need, 3)
            is_known = any(each.outcome in ("in_prompt", "restated") for each in candidates)
            if not (self.found.offer.hits or is_known):
                search = "no_match"
        query = self.query.text if self.query else None
        fields = {"search": search, "need": need, "query": query, "candidates": candidates}
        return Explanation.model_validate(fields | holdings)


class _Ranked:
    """A search's ranking, which says how each card scored and why it was left out."""

    def __init__(self, found: Found) -> None:
        assert found.ranking
        self._found, self._ranking = found, found.ranking
        # Packing and reranking make new cards and scores; the signals belong to the first ones.
        self._hits = {hit.card.point: hit for hit in found.ranking.hits}

    def left_out(self, noted: set[str], present: Collection[str]) -> list[tuple[Card, Candidate]]:
        best: dict[str, Card] = {}
        for card in (hit.card for hit in self._ranking.hits):
            if card.item not in noted and len(best) < _LEFT_OUT_SHOWN:
                best.setdefault(card.item, card)
        return [(card, self.candidate(card, self._why(card, present))) for card in best.values()]

    def _why(self, card: Card, present: Collection[str]) -> Outcome:
        offer = self._found.offer
        if self._is_offered(card) and card.point not in self._found.packed.restated:
            return "not_needed" if offer.is_doubtful else "no_room"
        outcome = offer.held_back.get(card.point, "outranked")
        if outcome != "in_prompt" and card.point not in self._found.packed.restated:
            return outcome
        if card.item in present:
            return "in_prompt"
        # Other words in the prompt stand for it. They say otherwise if it is out of date.
        is_outdated = card.corrected_by or (card.memory and card.memory.status == "superseded")
        return "replaced" if is_outdated else "restated"

    def _is_offered(self, card: Card) -> bool:
        return any(hit.card.item == card.item for hit in self._found.offer.hits)

    def candidate(self, card: Card, outcome: Outcome) -> Candidate:
        hit = self._hits.get(card.point)
        # One that was not ranked is there only as a fixed neighbour of a hit, or beside one.
        signals = self._ranking.reasons(card.point) if hit else {"neighbours": 1.0}
        if card.point in self._found.constraints and not self._is_offered(card):
            signals = {"constraint": 1.0}
        words = _shared_words(self._ranking.matched.query, card)
        scored = {"score": round(hit.score, 4) if hit else 0, "signals": signals, "words": words}
        return _candidate(card, outcome).model_copy(update=scored)


def _candidate(card: Card, outcome: Outcome) -> Candidate:
    return Candidate(
        resource=card.shared or None,
        kind=card.kind,
        thread=card.thread,
        id=card.id,
        speaker=card.speaker or None,
        text=card.text,
        at=card.at,
        outcome=outcome,
        status=card.memory.status if card.memory else None,
    )


def _said_elsewhere(note: Note) -> Iterator[Candidate]:
    """The messages of the handover, and then of the recap."""
    for unfinished in note.contents.handover:
        for entry in unfinished.stop:
            yield Candidate(
                kind="message",
                thread=unfinished.name,
                id=entry.id,
                speaker=entry.message.speaker,
                text=handover.said_in(entry),
                at=entry.header.created_at,
                outcome="recent",
            )
    for excerpt in note.contents.recap:
        yield Candidate(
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
    return list(dict.fromkeys(word for word in words if not shared.isdisjoint(stems(word))))
