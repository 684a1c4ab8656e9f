"""Following memories to the messages that they cite."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from pydantic import Field

from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.history.stored_message import StoredMessage
from longthread.features.memories.given import Citation, CitedMessage
from longthread.features.memories.reader import Family, Memory, MemoryReader
from longthread.features.memories.record import Anchor
from longthread.storage import keys
from longthread.values.address import Place
from longthread.values.wire import Model, Room

_MOST_MESSAGES = 200


class SourceMessage(StoredMessage):
    thread: str


class Lineage(Model):
    memory: Memory
    parents: list[Memory]
    children: list[Memory]
    ancestors: list[Memory] = Field(description="Parents, their parents and so on.")
    messages: list[SourceMessage] = Field(description="What it and its ancestors were drawn from.")
    complete: bool = Field(description="If not, ask for an ancestor's lineage to see the rest.")


class LineageReader:
    """Joins a memory's family to the messages that it was drawn from."""

    def __init__(self, history: HistoryReader, memories: MemoryReader) -> None:
        self._history = history
        self._memories = memories

    def get(self, place: Place, memory_id: str) -> Lineage:
        family, cited = self.trace(place, memory_id)
        room, memory = Room(), Memory.of(family.record)
        room.fits(memory)
        parents, children, ancestors = (
            list(takewhile(room.fits, map(Memory.of, records)))
            for records in (family.parents, family.children, family.ancestors)
        )
        sources = (
            SourceMessage(**vars(StoredMessage.of(entry)), thread=thread) for thread, entry in cited
        )
        messages = list(takewhile(room.fits, sources))
        return Lineage(
            memory=memory,
            parents=parents,
            children=children,
            ancestors=ancestors,
            messages=messages,
            complete=family.is_complete and not room.is_full,
        )

    def find_cited(
        self, place: Place, citations: Iterable[Citation]
    ) -> dict[Citation, CitedMessage]:
        by_thread = defaultdict(list)
        for citation in citations:
            by_thread[citation.thread].append(citation.id)
        return {
            Citation(thread=thread, id=entry.id): CitedMessage(
                Anchor(thread=thread, id=entry.id, item=entry.header.item),
                keys.message(place.in_thread(thread), entry.header.ref),
                entry.header.version,
            )
            for thread, ids in by_thread.items()
            for entry in self._history.by_ids(place.in_thread(thread), ids)
        }

    def cited(self, place: Place, anchors: Sequence[Anchor]) -> Iterator[tuple[str, Entry]]:
        """The messages that are still there, each with its thread."""
        items = {anchor.item for anchor in anchors}
        found = self._history.scattered(place, [(anchor.thread, anchor.id) for anchor in anchors])
        return ((thread, entry) for thread, entry in found if entry.header.item in items)

    def trace(self, place: Place, memory_id: str) -> tuple[Family, Iterator[tuple[str, Entry]]]:
        """A memory's relatives, and the messages behind it and its ancestors."""
        family = self._memories.family(place, memory_id)
        records = (family.record, *family.ancestors)
        anchors = list(dict.fromkeys(anchor for record in records for anchor in record.sources))
        if len(anchors) > _MOST_MESSAGES:
            family, anchors = replace(family, is_complete=False), anchors[:_MOST_MESSAGES]
        threads = list(dict.fromkeys(anchor.thread for anchor in anchors))
        anchors.sort(key=lambda anchor: (threads.index(anchor.thread), anchor.item))
        return family, self.cited(place, anchors)
