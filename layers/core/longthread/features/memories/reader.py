"""Reading memories back: lists, lineage and entities."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from pydantic import Field

from longthread.features.agents import privacy
from longthread.features.memories import profile
from longthread.features.memories.changeset import FIRST_RANK
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.line import Line
from longthread.features.memories.record import (
    MEMORY_KINDS,
    MemoryKind,
    MemoryStatus,
    Priority,
    Record,
    Source,
    StatusChange,
    Voucher,
)
from longthread.features.memories.transaction import Transaction
from longthread.runtime import tokens
from longthread.storage import keys, listing
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import limits
from longthread.values.address import Place
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Model, Page, Room, Time

_ANCESTORS = Script(__file__, "ancestors.lua")
_BATCH = 200
_BATCHES_PER_PAGE = 25
_LINEAGE_MOST = 1_000
_ENTITIES_PER_PAGE = 100
_MEMORIES_PER_ENTITY = 10


class Memory(Model):
    id: str
    kind: MemoryKind
    section: str | None = Field(description="Of a line of the profile.")
    text: str
    priority: Priority
    status: MemoryStatus
    thread: str | None
    agent: str | None = Field(description="Who stored it, or in whose thread it was observed.")
    standing: bool
    vouched_by: Voucher | None = Field(description="Whose word it is, where that is recorded.")
    occurred_at: Time = Field(description="When it happened, or will happen.")
    said_at: Time
    created_at: Time
    expires_at: Time | None = Field(description="It is archived from then on.")
    entities: Sequence[str]
    metadata: JsonObject
    sources: list[Source]
    parents: Sequence[str]
    supersedes: Sequence[str] = Field(description="The parents that it says no longer hold.")
    disputes: Sequence[str] = Field(
        description="Memories of a stronger word, which it supersedes once the user bears it out."
    )
    changes: Sequence[StatusChange] = Field(description="Each change of status, oldest first.")
    withheld_by: Sequence[str] = Field(
        default=(),
        exclude_if=lambda ids: not ids,
        description="The forgettings that withhold a part of its text. An export has the whole.",
    )

    @classmethod
    def of(cls, record: Record) -> "Memory":
        fields = {name: getattr(record, name) for name in cls.model_fields}
        sources = [Source(thread=source.thread, id=source.id) for source in record.sources]
        return cls(**fields | {"sources": sources, "parents": record.predecessors})


class Profile(Model):
    text: str = Field(description="As a prompt shows it. Empty until there is a profile.")
    tokens: int
    items: list[Memory] = Field(description="Its lines, in the order of `text`.")


class Entity(Model):
    name: str
    count: int = Field(description="How many memories name it.")
    memories: list[Memory] = Field(description="The newest ten.")
    related: list[str] = Field(description="The other entities in those, the commonest first.")


@dataclass(frozen=True)
class Selection:
    """The filters of a list of memories."""

    kinds: Sequence[MemoryKind] = ()
    status: MemoryStatus | None = "active"
    thread: str | None = None
    entity: str | None = None
    as_of: datetime | None = None
    since: datetime | None = None

    def tags(self, place: Place) -> list[str]:
        """The listing likely to hold the fewest others."""
        if self.entity:
            return [listing.tag(place, "entity", self.entity.casefold())]
        if self.kinds and "observation" not in self.kinds:
            return [listing.tag(place, "kind", kind) for kind in self.kinds]
        if self.thread:
            return [listing.tag(place, "memory_thread", self.thread)]
        if self.status and not self.as_of:
            # One that has just expired is still listed as active.
            statuses = {self.status, "active"} if self.status == "archived" else {self.status}
            return [listing.tag(place, "status", status) for status in sorted(statuses)]
        return [listing.tag(place, "kind", kind) for kind in self.kinds or MEMORY_KINDS]

    def admits(self, record: Record) -> bool:
        return (
            (not self.kinds or record.kind in self.kinds)
            and self.status in (None, record.status)
            and self.thread in (None, record.thread)
            and (not self.as_of or record.created_at <= self.as_of)
            and (not self.since or record.changed_at >= self.since)
        )


@dataclass(frozen=True)
class Family:
    """A memory with the relatives that its reader may see."""

    record: Record
    parents: list[Record]
    children: list[Record]
    # Parents, their parents and so on, nearest first.
    ancestors: list[Record]
    is_complete: bool


class MemoryReader:
    """Reads a resource's memories, as far as the place's reader may see them."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def find(self, place: Place, ids: Sequence[str]) -> list[Record]:
        records = Transaction(self._redis, place).load_ids(ids)
        return self._sieve(place)([record.current for record in records])

    def get(self, place: Place, ids: Sequence[str]) -> list[Record]:
        records = self.find(place, ids)
        if len(records) < len(set(ids)):
            raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")
        return records

    def named(self, place: Place, ids: Sequence[str]) -> Page[Memory]:
        """All of them in one reply, or none."""
        memories = list(map(Memory.of, self.get(place, ids)))
        if not all(map(Room().fits, memories)):
            detail = f"Together these are over {limits.PAGE_BYTES} bytes. Ask for fewer."
            raise Problem(Fault.TOO_LARGE, detail, limit=limits.PAGE_BYTES)
        return Page[Memory](items=memories)

    def page(
        self, place: Place, selection: Selection, limit: int, cursor: str | None
    ) -> Page[Memory]:
        """Newest first by when they happened. A page may be short and still have a cursor."""
        items: list[Memory] = []
        room = Room()
        for looked_at, (position, record) in enumerate(self._walk(place, selection, cursor)):
            if looked_at == _BATCH * _BATCHES_PER_PAGE:
                return Page[Memory](items=items, next_cursor=cursor)
            record = record.as_of(selection.as_of) if record and selection.as_of else record
            if record and selection.admits(record):
                memory = Memory.of(record)
                if len(items) == limit or (not room.fits(memory) and items):
                    return Page[Memory](items=items, next_cursor=cursor)
                items.append(memory)
            cursor = position
        return Page[Memory](items=items)

    def profile(self, place: Place, sections: Sequence[str]) -> Profile:
        key = keys.of(place)["resource_active"]
        first = map(Line.load, self._redis.read("ZRANGEBYSCORE", key, FIRST_RANK, "+inf"))
        items = (line.item for line in profile.in_order(first, sections))
        records = self._sieve(place)(Transaction(self._redis, place).load(items))
        memories = list(takewhile(Room().fits, map(Memory.of, records)))
        text = profile.render(record.line for record in records[: len(memories)])
        return Profile(text=text, tokens=tokens.count(text), items=memories)

    def family(self, place: Place, memory_id: str) -> Family:
        transaction, sieve = Transaction(self._redis, place), self._sieve(place)
        if not (found := sieve(transaction.load_ids([memory_id]))):
            raise Problem(Fault.NOT_FOUND, "There is no memory with that id.")
        record = found[0].current
        args: Named = {"item": record.item, "most": _LINEAGE_MOST}
        # All at once, so that no generation needs a request of its own.
        read = transaction.load(self._redis.run(_ANCESTORS, keys.of(place), args)["items"])
        ids = {ancestor.id for ancestor in read}
        _, *ancestors = transaction.walk(
            [record], lambda child: (id for id in child.predecessors if id in ids)
        )
        relatives = (*map(transaction.load_ids, (record.predecessors, record.children)), ancestors)
        parents, children, older = map(sieve, relatives)
        return Family(record, parents, children, older, len(read) < _LINEAGE_MOST)

    def entities(self, place: Place, limit: int, offset: int) -> Page[Entity]:
        """The most named first."""
        key, limit = keys.of(place)["entities"], min(limit, _ENTITIES_PER_PAGE)
        found = self._redis.read("ZREVRANGE", key, offset, offset + limit, "WITHSCORES")
        counts = dict(zip(found[: 2 * limit : 2], found[1::2], strict=False))
        items: list[Entity] = []
        room, sieve = Room(), self._sieve(place)
        for at, (name, records) in enumerate(self._naming(place, list(counts))):
            shown = sieve(records)
            if not shown:
                continue
            count = len(shown) if len(shown) < len(records) else int(counts[name])
            entity = _entity(name, count, shown[:_MEMORIES_PER_ENTITY])
            if not room.fits(entity) and items:
                return Page[Entity](items=items, next_cursor=str(offset + at))
            items.append(entity)
        more = len(found) > 2 * limit
        return Page[Entity](items=items, next_cursor=str(offset + limit) if more else None)

    def _sieve(self, place: Place) -> Callable[[list[Record]], list[Record]]:
        """Lets those records through that the place's reader may see."""
        doomed = Doomed.read(self._redis, place)
        return lambda records: doomed.left_out_of(privacy.visible(place, records))

    def _naming(self, place: Place, entities: list[str]) -> Iterator[tuple[str, list[Record]]]:
        """The newest memories that name each, read as they are needed."""
        # Hidden ones are among them, so look further.
        most = _MEMORIES_PER_ENTITY * (5 if place.hidden.have_written else 1)
        transaction = Transaction(self._redis, place)
        for names in batches(entities, _BATCH // most):
            tags = [listing.tag(place, "entity", name) for name in names]
            positions = listing.Range(place, tags, most).read_each(self._redis)
            transaction.load(listing.item_at(at) for tag in tags for at in positions[tag])
            for name, tag in zip(names, tags, strict=True):
                yield name, transaction.load(map(listing.item_at, positions[tag]))

    def _walk(
        self, place: Place, selection: Selection, before: str | None
    ) -> Iterator[tuple[str, Record | None]]:
        tags, sieve = selection.tags(place), self._sieve(place)
        while positions := listing.Range(place, tags, _BATCH, before=before).read(self._redis):
            items = list(map(listing.item_at, positions))
            stored = self._redis.get_many([keys.card(item) for item in items])
            records = sieve([Record.load(text) for text in stored if text])
            shown = {record.item: record.current for record in records}
            yield from zip(positions, map(shown.get, items), strict=True)
            if len(positions) < _BATCH:
                return
            before = positions[-1]


def _entity(folded: str, count: int, records: list[Record]) -> Entity:
    spellings = {name.casefold(): name for one in reversed(records) for name in one.entities}
    together = Counter(name.casefold() for record in records for name in record.entities)
    return Entity(
        name=spellings.get(folded, folded),
        count=count,
        memories=[Memory.of(record) for record in records],
        related=[spellings[name] for name, _ in together.most_common() if name != folded],
    )
