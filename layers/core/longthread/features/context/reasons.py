"""Why each item is in a note, and why the nearest others are not."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from longthread.features.context import handover
from longthread.features.context.explanation import Candidate, Outcome
from longthread.features.context.note import Note
from longthread.features.recall import signals
from longthread.features.recall.card import Card
from longthread.features.recall.corrections import Replacement
from longthread.features.recall.query import Query
from longthread.features.recall.recalling import Recalled
from longthread.language.stems import stems
from longthread.values.address import memory_item, split_item

_LEFT_OUT_SHOWN = 10


def left_out(
    recalled: Recalled, noted: Collection[str], present: Collection[str]
) -> list[tuple[Card, Outcome]]:
    """The best hits that are not `noted`. `present` are the items of all that the prompt holds."""
    best: dict[str, Card] = {}
    for card in (hit.card for hit in recalled.ranking.hits):
        if card.item not in noted and len(best) < _LEFT_OUT_SHOWN:
            best.setdefault(card.item, card)
    return [(card, _why_left_out(card, recalled, present)) for card in best.values()]


def candidate(
    card: Card, outcome: Outcome, recalled: Recalled | None, memories: Mapping[str, Card]
) -> Candidate:
    """`recalled` is None if this call did not search. `memories` has the card's `replacers`."""
    others = (memories[item] for item in replacers(card) if item in memories)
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
        replaced_by=[
            Replacement(id=other.id, text=other.text)
            for other in others
            if other.item in card.corrected_by
            or (other.memory and card.memory and other.memory.replaces(card.memory))
        ],
        **(_measured(card, recalled) if recalled else {}),
    )


def replacers(card: Card) -> list[str]:
    """The items of the memories that may have taken its place."""
    memory, generation = card.memory, split_item(card.item)[0]
    children = memory.children if memory and memory.status == "superseded" else ()
    return [*dict.fromkeys((*card.corrected_by, *(memory_item(generation, id) for id in children)))]


def said_elsewhere(note: Note) -> Iterator[Candidate]:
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


def _why_left_out(card: Card, recalled: Recalled, present: Collection[str]) -> Outcome:
    if card.point not in recalled.packed.restated:
        if _is_offered(card, recalled):
            return "not_needed" if recalled.offer.is_doubtful else "no_room"
        if (outcome := recalled.offer.held_back.get(card.point, "outranked")) != "in_prompt":
            return outcome
    if card.item in present:
        return "in_prompt"
    # Other words in the prompt stand for it. They say otherwise if it is out of date.
    is_outdated = card.corrected_by or (card.memory and card.memory.status == "superseded")
    return "replaced" if is_outdated else "restated"


def _measured(card: Card, recalled: Recalled) -> dict[str, Any]:
    """As it was ranked, since packing and reranking make new cards and scores."""
    ranking = recalled.ranking
    hit = next((hit for hit in ranking.hits if hit.card.point == card.point), None)
    if card.point in recalled.constraints and not _is_offered(card, recalled):
        reasons = {"constraint": 1.0}
    elif hit:
        reasons = signals.reasons(ranking.signals, ranking.cards.index(hit.card))
    else:
        # One that was not ranked is there only as a fixed neighbour of a hit, or beside one.
        reasons = {"neighbours": 1.0}
    score = round(hit.score, 4) if hit else 0
    return {"score": score, "signals": reasons, "words": _shared_words(ranking.query, card)}


def _is_offered(card: Card, recalled: Recalled) -> bool:
    return any(hit.card.item == card.item for hit in recalled.offer.hits)


def _shared_words(query: Query, card: Card) -> list[str]:
    """As they were typed, and not as their stems."""
    shared = set(query.terms).intersection(card.terms)
    words = (word.strip(".,;:!?\"'()") for word in query.text.split())
    return list(dict.fromkeys(word for word in words if not shared.isdisjoint(stems(word))))
