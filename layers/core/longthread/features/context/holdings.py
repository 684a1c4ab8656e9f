"""Exactly which messages and memories a prompt holds, and in what state, for its explanation."""

from collections.abc import Iterator, Mapping

from longthread.features.context.explanation import (
    Candidate,
    Explanation,
    HeldMemory,
    HeldMessage,
    MessageState,
    Part,
    Replacement,
)
from longthread.features.context.layout import Layout
from longthread.features.context.reading import Reading
from longthread.features.context.recollection import Recollection
from longthread.features.context.repairs import repairs_of
from longthread.features.recall.card import Card, point_of
from longthread.features.recall.card_reader import read_cards
from longthread.storage.redis import Redis
from longthread.values.address import Place, memory_item, split_item


def explain(
    redis: Redis, reading: Reading, layout: Layout, recollection: Recollection
) -> Explanation:
    """It reads the memories' records, since a prompt knows them only by their lines."""
    trace, has_history = recollection.trace, reading.options.history
    considered = trace.considered(layout.latest_notes, _present(layout, has_history))
    parts = list(_memories(layout))
    wanted = [(resource, item) for _, resource, item in parts]
    wanted += [(card.shared, item) for card, _ in considered if card for item in _replacers(card)]
    cards = _read(redis, reading.address.place, wanted)
    return trace.explained(
        candidates=[_with_replacements(candidate, card, cards) for card, candidate in considered],
        starts_at=layout.pin.cut if has_history else None,
        messages=list(_messages(reading, layout)) if has_history else [],
        memories=[_held(part, cards[item]) for part, _, item in parts if item in cards],
        repairs=repairs_of(reading, layout) if has_history else [],
    )


def _present(layout: Layout, has_history: bool) -> set[str]:
    steps = layout.steps if has_history else ()
    return {*layout.items, *(shown.entry.header.item for step in steps for shown in step.shown)}


def _messages(reading: Reading, layout: Layout) -> Iterator[HeldMessage]:
    stored = (shown for step in layout.steps for shown in step.shown if not shown.is_added)
    states: dict[int, MessageState] = {}
    for shown in stored:
        if shown.converted and states.get(shown.entry.seq) != "shortened":
            states[shown.entry.seq] = "shortened" if shown.is_shortened else "held"
    for entry in reading.conversation.entries:
        if entry.seq in states or entry.seq >= layout.pin.cut:
            yield HeldMessage(
                id=entry.id or None,
                seq=entry.seq if entry.seq <= reading.snapshot.head else None,
                state=states.get(entry.seq, "omitted"),
                withheld=bool(entry.withheld),
            )


def _memories(layout: Layout) -> Iterator[tuple[Part, str, str]]:
    """The part of the prompt, the resource and the item of each."""
    for section, memories in layout.system.memories.items():
        for resource, lines in memories.of.items():
            yield from ((section, resource, line.item) for line in lines)
    for note in layout.notes.values():
        for resource, lines in note.contents.changes.news.of.items():
            yield from (
                ("standing" if line.standing else "new", resource, line.item) for line in lines
            )
        recalled = (card for card in note.contents.recalled if card.memory)
        yield from (("recalled", card.shared, card.item) for card in recalled)


def _replacers(card: Card) -> list[str]:
    """The items of the memories that may have taken its place."""
    memory, generation = card.memory, split_item(card.item)[0]
    children = memory.children if memory and memory.status == "superseded" else ()
    return [*dict.fromkeys((*card.corrected_by, *(memory_item(generation, id) for id in children)))]


def _read(redis: Redis, place: Place, wanted: list[tuple[str, str]]) -> dict[str, Card]:
    cards: list[Card] = []
    for resource in place.with_shared:
        if points := {point_of(item) for name, item in wanted if name == resource.shared_as}:
            cards += read_cards(redis, resource, sorted(points))[0]
    return {card.item: card for card in cards}


def _held(part: Part, card: Card) -> HeldMemory:
    assert card.memory
    return HeldMemory(
        resource=card.shared or None,
        id=card.id,
        kind=card.kind,
        part=part,
        status=card.memory.current.status,
        withheld=bool(card.memory.withheld),
    )


def _with_replacements(
    candidate: Candidate, card: Card | None, cards: Mapping[str, Card]
) -> Candidate:
    if not card:
        return candidate
    others = (cards[item] for item in _replacers(card) if item in cards)
    replaced_by = [
        Replacement(id=other.id, text=other.text)
        for other in others
        if other.item in card.corrected_by
        or (other.memory and card.memory and other.memory.replaces(card.memory))
    ]
    return candidate.model_copy(update={"replaced_by": replaced_by})
