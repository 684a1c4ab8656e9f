"""The stored things that a pin refers to, as they are now."""

from collections.abc import Iterable

from longthread.features.context.memory_lines import Memories
from longthread.features.context.pin import NotePin, Reference, SystemPin, digest_of
from longthread.features.context.recap import Excerpt
from longthread.features.context.snapshot import Snapshot
from longthread.features.memories.line import Line
from longthread.features.recall.card import Card, point_of
from longthread.values.jsontext import Json
from longthread.values.wire import Scope


class Gone(Exception):
    """Something that a pin refers to has been deleted, corrected or hidden since."""


class Originals:
    """Looks up a pin's references: first in the snapshot, then among the cards read for the pin."""

    def __init__(self, snapshot: Snapshot, cards: Iterable[Card]) -> None:
        self.snapshot = snapshot
        self._cards = {card.point: card for card in cards}

    def card(self, reference: Reference) -> Card:
        if card := self._cards.get(reference.point):
            return card
        raise Gone

    def memories(self, references: Iterable[Reference]) -> Memories:
        names = self.snapshot.resources
        found: dict[str, list[Line]] = {name: [] for name in names}
        for reference in references:
            found[names[reference.resource]].append(self._line(reference))
        return Memories(found)

    def excerpt(self, reference: Reference, length: int) -> Excerpt:
        if listed := self.snapshot.excerpts.get(reference.point):
            return listed
        if (card := self.card(reference)).corrected_by:
            raise Gone
        return Excerpt.of_card(card, length)

    def document(self, scope: Scope, revision: int) -> Json:
        values = self.snapshot.revisions[scope]
        if revision and revision not in values:
            raise Gone
        return values[revision] if revision else None

    def task(self, digest: str, length: int) -> str:
        for task in (self.snapshot.task, self.snapshot.pinned_task):
            if digest_of(task) == digest:
                return task[:length]
        raise Gone

    def _line(self, reference: Reference) -> Line:
        if line := self.snapshot.lines.get(reference.point):
            return line
        # Newer memories have pushed it out of those that every context reads.
        record = self.card(reference).memory
        # A line of the profile that was only revised may stay until the next cut.
        is_revised = record and record.is_view and record.status == "superseded"
        holds = is_revised or (record and record.status == "active")
        if record and holds and self.snapshot.admits(record.line):
            return record.line
        raise Gone


def references_to(memories: Memories, snapshot: Snapshot) -> tuple[Reference, ...]:
    return tuple(
        Reference(snapshot.resources.index(name), point_of(line.item))
        for name, lines in memories.of.items()
        for line in lines
    )


def unlisted(snapshot: Snapshot, system: SystemPin, notes: Iterable[NotePin]) -> list[Reference]:
    """What these refer to and the snapshot lacks, which must be read as cards."""
    wanted = [reference for reference in system.references if reference.point not in snapshot.lines]
    for note in notes:
        wanted += (line for line in note.news if line.point not in snapshot.lines)
        wanted += (card for quote in note.recalled for card in quote.cards)
        wanted += (message for message, _ in note.recap if message.point not in snapshot.excerpts)
    return wanted
