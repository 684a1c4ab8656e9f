"""A page of records that has been checked, and what storing it would change."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from longthread.features.checkpoints.entry import CheckpointEntry
from longthread.features.documents import name as names
from longthread.features.documents.document import Stored
from longthread.features.history.draft import Draft
from longthread.features.history.withheld import Veil
from longthread.features.memories.transaction import Transaction
from longthread.features.transfer import reused_ids
from longthread.features.transfer.records import (
    VERSION,
    AnyRecord,
    CheckpointRecord,
    DocumentRecord,
    MemoryRecord,
    MessageRecord,
    ResourceRecord,
    ThreadRecord,
    WorkingMemoryRecord,
)
from longthread.features.working_memory.store import written_keys
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import jsontext, limits
from longthread.values.address import Address, Place
from longthread.values.errors import Fault, Problem


@dataclass
class Checked:
    """A page's records by type, each within its limits."""

    resource: ResourceRecord | None = None
    threads: list[ThreadRecord] = field(default_factory=list)
    # By thread.
    drafts: dict[str, list[Draft]] = field(default_factory=lambda: defaultdict(list))
    with_reused_ids: set[str] = field(default_factory=set)
    working_memories: list[WorkingMemoryRecord] = field(default_factory=list)
    memories: list[MemoryRecord] = field(default_factory=list)
    documents: dict[str, Stored] = field(default_factory=dict)
    checkpoints: dict[str, list[CheckpointEntry]] = field(default_factory=lambda: defaultdict(list))
    veil: Veil = field(default_factory=Veil)

    @property
    def named_threads(self) -> set[str]:
        cited = (source.thread for memory in self.memories for source in memory.sources)
        owners = [record.thread for record in self.working_memories]
        owners += [memory.thread for memory in self.memories]
        stood_in = (thread for memory in self.memories for thread in memory.stands_in)
        return {
            *(thread.id for thread in self.threads),
            *self.drafts,
            *self.checkpoints,
            *cited,
            *stood_in,
            *filter(None, owners),
        }

    def take(self, record: AnyRecord, where: str, *, observe: bool) -> None:
        match record:
            case ResourceRecord():
                if record.version > VERSION:
                    known = f"it has version {record.version}, and this release knows {VERSION}"
                    raise Problem(Fault.INVALID, f"{where}: {known}.")
                self.resource = self.resource or record
            case ThreadRecord():
                limits.require_within(where, _size(record), limits.RECORD_BYTES)
                self.threads.append(record)
            case MessageRecord():
                draft = record.draft(where, self.veil)
                draft = replace(draft, observed=record.observed or not observe, is_history=True)
                self.drafts[record.thread].append(draft)
                self.with_reused_ids.update([record.thread] * record.id_may_be_reused)
            case WorkingMemoryRecord():
                for value in (record.value, *(revision.value for revision in record.history)):
                    jsontext.require_document(where, value)
                self.working_memories.append(record)
            case MemoryRecord():
                limits.require_within(where, _size(record), limits.RECORD_BYTES)
                consolidated = record.consolidated or not observe
                self.memories.append(record.model_copy(update={"consolidated": consolidated}))
            case DocumentRecord():
                jsontext.require_document(where, record.value)
                name = names.encode(record.namespace, record.key, where)
                self.documents.setdefault(name, record.stored)
            case CheckpointRecord():
                limits.require_within(where, record.entry.size, limits.CHECKPOINT_ENTRY_BYTES)
                self.checkpoints[record.thread].append(record.entry)

    def settle_ids(self, redis: Redis, place: Place) -> None:
        """Tell apart the messages that may share an id, and keep the first of each id."""
        for thread, drafts in self.drafts.items():
            if thread in self.with_reused_ids:
                drafts = reused_ids.messages_told_apart(redis, place.in_thread(thread), drafts)
            firsts: dict[str, Draft] = {}
            self.drafts[thread] = [one for one in drafts if firsts.setdefault(one.id, one) is one]

    def lacking(self, redis: Redis, address: Address) -> tuple[Counter[str], int]:
        """How many the resource lacks, by type, and how many of those messages were deleted."""
        place, lacking, deleted = address.place, Counter[str](), 0
        if self.resource:
            lacking["resource"] = int(
                not redis.read("HGET", keys.of(place)["resource"], "generation")
            )
        threads = {keys.of(place.in_thread(thread.id))["about"] for thread in self.threads}
        lacking["thread"] = redis.get_many([*threads]).count(None)
        for thread, drafts in self.drafts.items():
            for earlier in reused_ids.look_up(redis, place.in_thread(thread), drafts):
                lacking["message"] += not earlier.held
                deleted += not earlier.held and earlier.is_deleted_alike
        for record in self.working_memories:
            here = address.at(record.thread, record.agent)
            key = written_keys(here, "thread" if record.thread else "resource")["document"]
            lacking[record.type] += not redis.read("HGET", key, "value")
        for thread, entries in self.checkpoints.items():
            key = keys.of(place.in_thread(thread))["checkpoints"]
            sizes = redis.read("HMGET", key, *{f"#{entry.name}" for entry in entries})
            lacking["checkpoint"] += sum(not size for size in sizes)
        if ids := {memory.id for memory in self.memories}:
            lacking["memory"] = len(ids) - len(Transaction(redis, place).load_ids(ids))
        documents = [keys.document(place, names.ref_of(name)) for name in self.documents]
        lacking["document"] = redis.get_many(documents).count(None)
        return +lacking, deleted


def _size(record: AnyRecord) -> int:
    return jsontext.wire_size(jsontext.dump(record.model_dump()))
