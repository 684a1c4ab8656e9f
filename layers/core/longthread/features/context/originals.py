"""The stored things that a pin refers to, as they are now."""

from collections.abc import Iterable, Mapping

from longthread.features.context.memory_lines import Memories
from longthread.features.context.pin import Reference, digest_of
from longthread.features.context.recap import Excerpt
from longthread.features.context.snapshot import Snapshot
from longthread.features.memories.line import Line
from longthread.features.recall.card import Card, point_of
from longthread.values.jsontext import Json
from longthread.values.wire import Scope


class Gone(Exception):
    """Something that a pin refers to has been deleted, retired or hidden since."""


class Originals:
    """Looks up a pin's references: first in the snapshot, then among the cards read for the pin."""

    def __init__(self, snapshot: Snapshot, cards: Iterable[Card] = ()) -> None:
        self.snapshot = snapshot
        self._cards: Mapping[str, Card] = {card.point: card for card in cards}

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
        listed = self.snapshot.excerpts.get(reference.point)
        return listed or Excerpt.of_card(self.card(reference), length)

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
        if record and holds and self.snapshot.audience.admits(record.line):
            return record.line
        raise Gone


def references_to(memories: Memories, snapshot: Snapshot) -> tuple[Reference, ...]:
    return tuple(
        Reference(snapshot.resources.index(name), point_of(line.item))
        for name, lines in memories.of.items()
        for line in lines
    )
