"""A context's explanation: exactly which messages and memories the prompt holds, and why."""

from collections.abc import Iterator

from longthread.features.context import reasons
from longthread.features.context.explanation import (
    Explanation,
    HeldMemory,
    HeldMessage,
    MessageState,
    Part,
)
from longthread.features.context.layout import Layout
from longthread.features.context.noting import Noted
from longthread.features.context.reading import Reading
from longthread.features.context.repairs import repairs_of
from longthread.features.recall.card import Card, point_of
from longthread.features.recall.card_reader import start_reading
from longthread.storage.redis import Redis


def explain(redis: Redis, reading: Reading, noted: Noted) -> Explanation:
    layout, recalled, has_history = noted.layout, noted.recalled, reading.options.history
    notes = layout.latest_notes
    quoted = [card for note in notes for card in note.contents.recalled]
    in_notes = {item for note in notes for item in note.contents.items}
    present = {*layout.items, *(shown.entry.header.item for shown in layout.shown if has_history)}
    left_out = reasons.left_out(recalled, in_notes, present) if recalled else []

    # The prompt knows its memories only by their lines, so their records are read.
    parts = list(_memories(layout))
    wanted = [(resource, point_of(item)) for _, resource, item in parts]
    for card in (*quoted, *(card for card, _ in left_out)):
        wanted += ((card.shared, point_of(item)) for item in reasons.replacers(card))
    read = start_reading(redis, reading.snapshot.address.place, wanted)
    memories = {card.item: card for card in read()}

    search, need, query = noted.search, None, None
    # Recall may have left a preamble out of the query. That of small talk has no text.
    if recalled and (query := recalled.ranking.query.text or None):
        need = round(recalled.offer.need, 3)
        is_known = any(outcome in ("in_prompt", "restated") for _, outcome in left_out)
        search = search if recalled.offer.hits or is_known else "no_match"
    elif recalled:
        search = "not_needed"
    return Explanation(
        search=search,
        need=need,
        query=query,
        candidates=[
            *(reasons.candidate(card, "recalled", recalled, memories) for card in quoted),
            *(said for note in notes for said in reasons.said_elsewhere(note)),
            *(reasons.candidate(card, why, recalled, memories) for card, why in left_out),
        ],
        starts_at=layout.pin.cut if has_history else None,
        messages=list(_messages(reading, layout)) if has_history else [],
        memories=[_held(part, memories[item]) for part, _, item in parts if item in memories],
        repairs=repairs_of(reading, layout) if has_history else [],
    )


def _messages(reading: Reading, layout: Layout) -> Iterator[HeldMessage]:
    stored = (shown for shown in layout.shown if not shown.is_added)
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
