"""Reading memories as records, and storing records with their lineage."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from longthread.features.agents import privacy
from longthread.features.documents.document import ttl_ms
from longthread.features.memories.changeset import line_bytes
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.record import LOST_SOURCE, Anchor, Record
from longthread.features.memories.transaction import NewMemory, Plan, Transaction
from longthread.features.transfer.records import MemoryRecord, RecordedSource
from longthread.features.transfer.sources import Sources, find_sources
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Operation, Place
from longthread.values.batching import batches

_RESTORE = Script(__file__, "restore_memories.lua")
BATCH = 100
_LINK_BYTES = 100


def read_memories(
    redis: Redis, place: Place, items: Sequence[str], as_of: datetime
) -> dict[int, MemoryRecord]:
    """Those that exist and are not being deleted, by their numbers."""
    stored = redis.get_many([keys.card(item) for item in items])
    loaded = [Record.load(text).as_of(as_of) for text in stored if text]
    if not (records := privacy.visible(place, loaded)):
        return {}
    items = [record.item for record in records]
    fresh, fading = redis.read_many(
        ("ZMSCORE", keys.of(place)[name], *items) for name in ("fresh", "fading")
    )
    living = set(find_sources(redis, place, records).items.values())
    # Last, or one that went with its source meanwhile would pass for one that was kept without it.
    staying = _staying(redis, place, records)
    return {
        record.number: _exported(record, living, not is_fresh, fades_at)
        for record, is_fresh, fades_at in zip(records, fresh, fading, strict=True)
        if record.item in staying
    }


def _staying(redis: Redis, place: Place, records: Sequence[Record]) -> set[str]:
    """The items of those that are there, and that the purge of no deleted thread will take."""
    items = [record.item for record in records]
    # However long a lineage is, since a copy must lack nothing else.
    doomed = Doomed.read(redis, place).among(items, most_ancestors=math.inf)
    numbers = redis.read("ZMSCORE", keys.of(place)["memories"], *items)
    return {item for item, number in zip(items, numbers, strict=True) if number} - doomed


def _exported(record: Record, living: set[str], consolidated: bool, fades_at: str) -> MemoryRecord:
    same = {name: getattr(record, name) for name in MemoryRecord.model_fields.keys() & dict(record)}
    sources = [
        RecordedSource(thread=source.thread, id=source.id, gone=source.item not in living)
        for source in record.sources
    ]
    fade_seconds = record.fade_ms and record.fade_ms / 1000
    own = {"sources": sources, "consolidated": consolidated, "fade_seconds": fade_seconds}
    if fades_at and record.fade_ms and not record.expires_at:
        own["fades_at"] = clock.from_ms(int(fades_at))
    own["text"] = record.given_text
    own["utc_offset_minutes"] = clock.offset_minutes(record.said_at)
    return MemoryRecord.model_validate({**same, **own, "type": "memory"})


@dataclass
class Destination:
    """A resource as it stands, into which records are being planned."""

    transaction: Transaction
    sources: Sources
    # The ids of private memories, which the caller can no more link to than to missing ones.
    hidden: set[str]
    added: dict[str, MemoryRecord] = field(default_factory=dict)

    def has_lineage_of(self, record: MemoryRecord) -> bool:
        has_sources = all(
            source.gone or (source.thread, source.id) in self.sources.items
            for source in record.sources
        )
        return has_sources and len(self._parents(record)) == len(set(record.parents))

    def add(self, record: MemoryRecord) -> None:
        same = {"id", "kind", "text", "priority", "thread", "metadata", "stands_in"}
        same |= {"vouched_by", "agent", "speaker", "in_company", "disputes"}
        same |= {"section", "expires_at", "profiled", "withheld"}
        created_at = record.created_at or clock.now()
        occurred_at = record.occurred_at or record.said_at or created_at
        said_at = record.said_at or min(occurred_at, created_at)
        said_at = clock.at_offset(said_at, record.utc_offset_minutes)
        threads = {record.thread, *(source.thread for source in record.sources)}
        memory = NewMemory(
            agents=[agent for thread, agent in self.sources.agents.items() if thread in threads],
            **{name: getattr(record, name) for name in same},
            supersedes=[id for id in record.supersedes if id not in self.hidden],
            standing=record.standing and record.vouched_by in (None, "user"),
            occurred_at=said_at if occurred_at == said_at else occurred_at,
            said_at=said_at,
            thread_generation=self.sources.generations.get(record.thread or ""),
            entities=list({name.casefold(): name for name in record.entities}.values()),
            sources=list(dict.fromkeys(map(self._anchor, record.sources))),
            fade_ms=ttl_ms(record.fade_seconds) or None,
        )
        parents = self._parents(record)
        # An export has each memory's status. A rewritten memory must retire its former words.
        is_rewritten = record.id_may_be_reused and record.supersedes
        store = self.transaction.correct if is_rewritten else self.transaction.add
        new, inherited = store(memory, parents), _sources_of(parents)
        self.transaction.amend(
            new,
            created_at=created_at,
            changes=tuple(record.changes),
            serves_own_thread=record.serves_own_thread,
            adds_sources=bool(parents) and not inherited.issuperset(new.sources),
        )
        self.added[new.item] = record

    def plan(self, place: Place) -> Plan:
        """A transaction takes its memories for new, but these have been reflected on and faded."""
        planned, named = self.transaction.plan(), keys.of(place)
        settled = (item for item, record in self.added.items() if record.consolidated)
        planned.writes.add_each("ZREM", named["fresh"], settled)
        args = dict(planned.args)
        for item, record in self.added.items():
            if record.fades_at:
                at = max(clock.to_ms(record.fades_at), 1)
                planned.writes.add("ZADD", named["fading"], "XX", "LT", at, item)
                args["memories_fade_at"] = min(at, int(str(args["memories_fade_at"] or at)))
        return Plan(args, planned.writes)

    def _parents(self, record: MemoryRecord) -> list[Record]:
        return self.transaction.load_ids(id for id in record.parents if id not in self.hidden)

    def _anchor(self, source: RecordedSource) -> Anchor:
        item = None if source.gone else self.sources.items.get((source.thread, source.id))
        return Anchor(thread=source.thread, id=source.id, item=item or LOST_SOURCE)


def restore_memories(
    redis: Redis,
    place: Place,
    records: Sequence[MemoryRecord],
    plan: Callable[[Destination, MemoryRecord], None],
    operations: Iterator[Operation],
    creation: Named,
) -> int:
    """Let `plan` add each record that the resource lacks, and say how many it added."""

    def restore(batch: list[MemoryRecord], operation: Operation) -> int:
        if (earlier := redis.outcome_of(operation)) is not None:
            return int(earlier)

        def attempt() -> int | None:
            sources, transaction = find_sources(redis, place, batch), Transaction(redis, place)
            linked = transaction.load_ids(
                id for record in batch for id in (record.id, *record.parents, *record.supersedes)
            )
            seen = {memory.id for memory in privacy.visible(place, linked)}
            transaction.marks_of(sources.generations)
            destination = Destination(transaction, sources, {memory.id for memory in linked} - seen)
            for record in batch:
                if not transaction.load_ids([record.id]):
                    plan(destination, record)
            planned = destination.plan(place)
            named = {**keys.of(place), "thread_states": sources.state_keys}
            own: Named = {"states": sources.states, "added": len(destination.added)}
            args = {**place_args(place), **creation, **planned.args, **own}
            reply = redis.run(_RESTORE, named, args, operation=operation, writes=planned.writes)
            return int(reply["outcome"]) if "outcome" in reply else None

        return until_committed(attempt)

    return sum(map(restore, batches(records, BATCH, _written_bytes), operations))


def _sources_of(records: Sequence[Record]) -> set[Anchor]:
    return {source for record in records for source in record.sources}


def _written_bytes(record: MemoryRecord) -> int:
    links = len(record.sources) + len(record.parents) + len(record.entities) + len(record.metadata)
    own = len(jsontext.dump(record.model_dump()).encode()) + links * _LINK_BYTES
    return own + line_bytes(record.text, record.stands_in)
