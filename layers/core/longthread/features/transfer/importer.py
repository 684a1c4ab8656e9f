"""Storing a page of records. All are checked before any is stored, and what exists is left."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field

from longthread.features.agents import privacy
from longthread.features.agents.store import Agents
from longthread.features.checkpoints.entry import CheckpointEntry
from longthread.features.checkpoints.store import Checkpoints
from longthread.features.documents import name as names
from longthread.features.documents.document import Stored
from longthread.features.documents.writer import DocumentWriter
from longthread.features.history.draft import Draft
from longthread.features.history.withheld import Veil
from longthread.features.history.writer import HistoryWriter, Restored
from longthread.features.redaction.redactor import Redacted
from longthread.features.redaction.redactors import Redactors
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.features.transfer.deleted import deleted_before
from longthread.features.transfer.masking import masked
from longthread.features.transfer.memories import Destination, restore_memories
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
from longthread.features.transfer.reused_ids import told_apart
from longthread.features.transfer.threads import restore_resource, restore_thread
from longthread.features.transfer.working_memory import restore_working_memory
from longthread.storage.redis import Redis
from longthread.values import clock, jsontext, limits
from longthread.values.address import Address, Operation
from longthread.values.batching import batches
from longthread.values.errors import Caveat, Fault, Problem
from longthread.values.wire import Notice, omitted_when_empty

# Small enough that no script holds its keys for long.
MESSAGES_AT_ONCE = 250
_DOCUMENTS_AT_ONCE = 50
_IDS_NAMED = 5
_HOW_TO_RESTORE = f"{Caveat.DELETED_BEFORE.value} To bring it back, import with `restore`."


class Imported(Redacted):
    added: dict[str, int] = Field(description="How many records were stored, by type.")
    existing: dict[str, int] = Field(description="How many were there already, and were left.")
    deleted: dict[str, int] = Field(
        default={},
        exclude_if=lambda counts: not counts,
        description="How many had been deleted from the resource, and were left out.",
    )
    warnings: list[Notice] = omitted_when_empty([])


@dataclass
class _Checked:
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
        cited = (it.thread for memory in self.memories for it in memory.sources)
        owners = [it.thread for it in self.working_memories] + [it.thread for it in self.memories]
        stood_in = (thread for memory in self.memories for thread in memory.stands_in)
        return {
            *(it.id for it in self.threads),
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
                for value in (record.value, *(it.value for it in record.history)):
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


class Importer:
    def __init__(
        self,
        redis: Redis,
        writer: HistoryWriter,
        documents: DocumentWriter,
        schedule: Schedule,
        agents: Agents,
        redactors: Redactors,
    ) -> None:
        self._redis = redis
        self._writer = writer
        self._documents = documents
        self._schedule = schedule
        self._agents = agents
        self._redactors = redactors

    def store(
        self,
        address: Address,
        records: Sequence[AnyRecord],
        operation: Operation,
        *,
        observe: bool,
        revives: bool = True,
    ) -> Imported:
        """Unless it `revives`, what was deleted from the resource is not stored again."""
        page, steps, redis = _Checked(), operation.steps(), self._redis
        if self._agents.at(address).private:
            records = [_owned(record, address.agent) for record in records]
        records, redacted = masked(redis, self._redactors, address, records)
        left_out = set() if revives else deleted_before(redis, address.place, records)
        deleted = Counter[str](records[at].type for at in left_out)
        for at, record in enumerate(records):
            if at not in left_out:
                page.take(record, f"records[{at}]", observe=observe)
        agents = (getattr(record, "agent", None) for record in records)
        privacy.require_visible(redis, address.place, page.named_threads, filter(None, agents))

        created_at = page.resource and page.resource.created_at
        dated = {"resource_created_at": clock.to_ms(created_at)} if created_at else {}
        is_new = restore_resource(redis, address, dated, next(steps))
        added = Counter({"resource": int(is_new and page.resource is not None)})
        added["thread"] = sum(
            restore_thread(redis, address, it, next(steps)) for it in page.threads
        )
        for thread, drafts in page.drafts.items():
            if thread in page.with_reused_ids:
                drafts = told_apart(redis, address.place.in_thread(thread), drafts)
            for batch in batches(_first_of_each_id(drafts), MESSAGES_AT_ONCE):
                here = address.at(thread, batch[0].agent)
                restored = self._append(here, batch, next(steps), revives=revives)
                added["message"] += restored.added
                deleted["message"] += restored.deleted_before
        for document in page.working_memories:
            added[document.type] += restore_working_memory(
                redis, address, document, next(steps), {}
            )
        for thread, entries in page.checkpoints.items():
            here = address.at(thread)
            added["checkpoint"] += Checkpoints(redis).restore(here, entries, next(steps))
        added["memory"], noted = self._remember(address, page.memories, steps)
        for documents in batches([*page.documents.values()], _DOCUMENTS_AT_ONCE):
            added["document"] += self._documents.restore(address, documents, next(steps))

        places = [address.place.in_thread(thread) for thread in page.drafts]
        places += [address.place.whole_resource] if page.memories or page.documents else []
        self._schedule.hint(Job("index", place) for place in places)
        existing = Counter[str](record.type for record in records) - added - deleted
        existing -= Counter(memory=len(noted.get(Caveat.MEMORY_EXPIRED, ())))
        warnings = [_notice(caveat, ids) for caveat, ids in noted.items()]
        warnings += [Notice.of(Caveat.DELETED_BEFORE, _HOW_TO_RESTORE)] if +deleted else []
        return Imported(
            added=+added, deleted=+deleted, existing=existing, redacted=redacted, warnings=warnings
        )

    def _append(
        self, address: Address, drafts: Sequence[Draft], operation: Operation, *, revives: bool
    ) -> Restored:
        now = clock.now()
        past = (at for draft in drafts if (at := draft.created_at or now) <= now)
        active_at = max(map(clock.to_ms, past), default=0)
        return self._writer.restore(
            address, drafts, operation, {"active_at": active_at, "revives": revives}
        )

    def _remember(
        self, address: Address, records: list[MemoryRecord], steps: Iterator[Operation]
    ) -> tuple[int, dict[Caveat, set[str]]]:
        """Answers how many were added, and the ids of those to warn of."""
        # By id, so that a batch which is planned again replaces what was noted of it.
        caveats: dict[str, Caveat | None] = {}

        def plan(destination: Destination, record: MemoryRecord) -> None:
            if destination.has_lineage_of(record):
                caveats[record.id] = None
            elif destination.sources.expiring.isdisjoint(it.thread for it in record.sources):
                caveats[record.id] = Caveat.LINEAGE_INCOMPLETE
            else:
                caveats[record.id] = Caveat.MEMORY_EXPIRED
                return
            destination.add(record)

        added = restore_memories(self._redis, address.place, records, plan, steps, {})
        noted: dict[Caveat, set[str]] = defaultdict(set)
        for id, caveat in caveats.items():
            if caveat:
                noted[caveat].add(id)
        return added, noted


def _first_of_each_id(drafts: list[Draft]) -> list[Draft]:
    firsts: dict[str, Draft] = {}
    return [draft for draft in drafts if firsts.setdefault(draft.id, draft) is draft]


def _owned(record: AnyRecord, agent: str) -> AnyRecord:
    """What a private agent imports is its own, unless the record names another."""
    fields = type(record).model_fields
    is_named = "agent" in record.model_fields_set and getattr(record, "agent", None)
    return (
        record if is_named or "agent" not in fields else record.model_copy(update={"agent": agent})
    )


def _notice(caveat: Caveat, ids: set[str]) -> Notice:
    named = ", ".join(map(jsontext.dump, sorted(ids)[:_IDS_NAMED]))
    return Notice.of(caveat, f"{caveat.value} This is so of {len(ids)}, such as {named}.")


def _size(record: AnyRecord) -> int:
    return jsontext.wire_size(jsontext.dump(record.model_dump()))
