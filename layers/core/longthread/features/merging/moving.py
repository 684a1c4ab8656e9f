"""Giving a resource's records their places in another, where some of their names are taken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from longthread.features.documents import name as names
from longthread.features.documents.reader import DocumentReader
from longthread.features.memories.transaction import Transaction
from longthread.features.merging.report import Conflict, Report
from longthread.features.merging.tombstones import Tombstones
from longthread.features.transfer.records import (
    AnyRecord,
    DocumentRecord,
    MemoryRecord,
    ThreadRecord,
)
from longthread.features.transfer.threads import restore_thread
from longthread.storage.redis import Redis
from longthread.values import jsontext, limits
from longthread.values.address import Address, Operation, digest
from longthread.values.jsontext import JsonObject

# Of the resource's name, within a new name.
_SUFFIX_CHARACTERS = 64


@dataclass(frozen=True)
class Moving:
    """Finding a place can be repeated after a crash, and then finds the same."""

    redis: Redis
    documents: DocumentReader
    merge: str
    source: str
    into: Address
    report: Report
    tombstones: Tombstones

    def placed(self, records: Sequence[AnyRecord]) -> list[AnyRecord]:
        """The records to import. Their threads are made here, so that nobody else takes a name."""
        for record in records:
            if isinstance(record, ThreadRecord):
                self._make_thread(record)
        memories = [record for record in records if isinstance(record, MemoryRecord)]
        self._name_memories(memories)
        documents = [record for record in records if isinstance(record, DocumentRecord)]
        return [
            *(self._renamed(record) for record in records if _only_names_its_thread(record)),
            *(self._memory(record) for record in memories if not _is_drawn_profile(record)),
            *map(self.placed_document, documents),
        ]

    def placed_document(self, record: DocumentRecord) -> DocumentRecord:
        key = next(key for key in self._names(record.key) if self._has_room_for(record, key))
        if key != record.key:
            where = {"name": record.key, "namespace": list(record.namespace), "moved_to": key}
            self.report.add([Conflict(of="document", **where)])
        return record.model_copy(update={"key": key})

    def _has_room_for(self, record: DocumentRecord, key: str) -> bool:
        ref = names.ref_of(names.encode(record.namespace, key))
        [there] = self.documents.by_refs(self.into.place, [ref])
        return not there or jsontext.canonical(there.body.value) == jsontext.canonical(record.value)

    def _make_thread(self, record: ThreadRecord) -> None:
        claim = digest(self.merge, record.id, length=16)
        for name in self._names(record.id):
            # A root is renamed before it is known whether that name is free.
            def moved(thread: str, name: str = name) -> str:
                return name if thread == record.id else self.report.new_name("thread", thread)

            changes: JsonObject = {"id": name}
            if (origin := record.cloned_from) and origin.resource is None:
                changes["cloned_from"] = origin.model_copy(update={"thread": moved(origin.thread)})
            if branch := record.branch:
                changes["branch"] = branch.model_copy(update={"root": moved(branch.root)})
            renamed = record.model_copy(update=changes)
            if restore_thread(self.redis, self.into, renamed, Operation.unkeyed(), claim=claim):
                if name != record.id:
                    self.report.add([Conflict(of="thread", name=record.id, moved_to=name)])
                self.tombstones.of_thread(record.id, name)
                return

    def _name_memories(self, records: Sequence[MemoryRecord]) -> None:
        """One that says the same under the same id is taken to be there already."""
        there = Transaction(self.redis, self.into.place)
        there.load_ids(record.id for record in records)

        def has_room(record: MemoryRecord, id: str) -> bool:
            return all(other.given_text == record.text for other in there.load_ids([id]))

        conflicts = []
        for record in records:
            id = next(id for id in self._names(record.id) if has_room(record, id))
            if id != record.id:
                conflicts.append(Conflict(of="memory", name=record.id, moved_to=id))
        self.report.add(conflicts)

    def _memory(self, record: MemoryRecord) -> AnyRecord:
        changes: JsonObject = {
            link: [self.report.new_name("memory", id) for id in getattr(record, link)]
            for link in ("parents", "supersedes", "disputes")
        }
        changes |= {
            "id": self.report.new_name("memory", record.id),
            "sources": [
                source.model_copy(update={"thread": self.report.new_name("thread", source.thread)})
                for source in record.sources
            ],
            "stands_in": [self.report.new_name("thread", thread) for thread in record.stands_in],
            # Neither reflection nor the profile has seen it beside the other resource's memories.
            "consolidated": False,
            "profiled": False,
        }
        return self._renamed(record.model_copy(update=changes))

    def _renamed(self, record: AnyRecord) -> AnyRecord:
        thread = getattr(record, "thread", None)
        changes = {"thread": self.report.new_name("thread", thread)} if thread else {}
        return record.model_copy(update=changes)

    def _names(self, name: str) -> Iterator[str]:
        """Its own, and then such as "main (visitor-7)" and "main (visitor-7, 2)"."""
        yield name
        for number in count(1):
            suffix = f" ({self.source[:_SUFFIX_CHARACTERS]}{f', {number}' * (number > 1)})"
            yield name[: limits.ID_CHARACTERS - len(suffix)] + suffix


def _only_names_its_thread(record: AnyRecord) -> bool:
    """The resource's own working memory is merged beforehand, and a thread's comes as it is."""
    if record.type == "working_memory":
        return record.thread is not None
    return record.type not in ("resource", "thread", "memory", "document")


def _is_drawn_profile(record: MemoryRecord) -> bool:
    """The model draws one profile anew from the memories of both."""
    return record.kind == "profile" and record.vouched_by is not None and bool(record.parents)
