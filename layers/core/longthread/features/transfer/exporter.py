"""A resource as pages of records, in an order in which each can be imported."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from enum import IntEnum
from itertools import chain, islice

from longthread.features.checkpoints.store import Checkpoints
from longthread.features.documents.name import PATTERN
from longthread.features.documents.reader import DocumentReader
from longthread.features.history.entry import Entry, Header
from longthread.features.history.reader import HistoryReader
from longthread.features.transfer import memories, private_agents
from longthread.features.transfer.late_observations import LateObservations
from longthread.features.transfer.records import (
    VERSION,
    AnyRecord,
    CheckpointRecord,
    DocumentRecord,
    MessageRecord,
    ResourceRecord,
    WorkingMemoryRecord,
)
from longthread.features.transfer.threads import ThreadState, read_threads
from longthread.features.transfer.working_memory import read_working_memories
from longthread.runtime import deadline
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock, jsontext, limits
from longthread.values.address import Place
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Page

CURSOR = r"^[0-9a-f]{16}:[0-9]{1,14}:[0-9]{1,15}:[0-6]:[0-9]{1,15}:[0-9]{1,15}:" + PATTERN + "$"
_THREADS_AT_ONCE = 100
_PAGE_SECONDS = 10
# So that an import can take the page as it is.
_PAGE_VALUES = limits.REQUEST_VALUES - 10
# So many fit a page beside the current value, even if each of their bytes counts as a value.
_REVISIONS_AT_ONCE = _PAGE_VALUES // limits.DOCUMENT_BYTES - 1


class RecordPage(Page[AnyRecord]):
    pass


class _Stage(IntEnum):
    START = 0
    MESSAGES = 1
    CHECKPOINTS = 2
    THREAD_WORKING_MEMORY = 3
    WORKING_MEMORY = 4
    MEMORIES = 5
    DOCUMENTS = 6


@dataclass(frozen=True)
class _Position:
    """Just after a record."""

    generation: str
    # The model's memories go out as they stood at the start, so all that they cite has gone before.
    started_ms: int
    last_memory: int
    stage: int = _Stage.START
    # Of the thread or the memory.
    number: int = 0
    seq: int = 0
    name: str = ""

    @classmethod
    def load(cls, cursor: str) -> "_Position":
        generation, *numbers, name = cursor.split(":")
        started_ms, last_memory, stage, number, seq = map(int, numbers)
        return cls(generation, started_ms, last_memory, stage, number, seq, name)

    def dump(self) -> str:
        return ":".join(map(str, astuple(self)))

    def at(self, stage: _Stage, number: int = 0, seq: int = 0, name: str = "") -> "_Position":
        return replace(self, stage=int(stage), number=number, seq=seq, name=name)

    def entering(self, stage: _Stage, number: int = 0) -> "_Position":
        return self if self.stage == stage else self.at(stage, number)


_Walk = Iterator[tuple[_Position, AnyRecord]]


@dataclass(frozen=True)
class Exporter:
    """Walks a resource from a cursor, and cuts the walk into pages."""

    redis: Redis
    reader: HistoryReader
    documents: DocumentReader

    def page(self, place: Place, limit: int, cursor: str | None) -> RecordPage:
        items: list[AnyRecord] = []
        size, values, stop_at = 0, 0, deadline.remaining() - _PAGE_SECONDS
        for position, record in self._walk(place, cursor, limit + 1):
            if isinstance(record, WorkingMemoryRecord) and place.hidden.hides(record.agent):
                continue
            text = jsontext.dump(record.model_dump())
            size += jsontext.wire_size(text)
            values += jsontext.values_at_most(text) + 1
            is_full = len(items) == limit or size > limits.PAGE_BYTES or values > _PAGE_VALUES
            if items and (is_full or deadline.remaining() < stop_at):
                return RecordPage(items=items, next_cursor=cursor)
            items.append(record)
            cursor = position.dump()
        return RecordPage(items=items)

    def _walk(self, place: Place, cursor: str | None, batch: int) -> _Walk:
        fields = ("generation", "id", "created_at", "memories_made")
        generation, id, made_at, made = self.redis.read(
            "HMGET", keys.of(place)["resource"], *fields
        )
        if not generation:
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
        start = _Position(generation, clock.now_ms() + 1, int(made or 0))
        if cursor is None:
            created_at = clock.from_ms(int(made_at))
            record = ResourceRecord(type="resource", id=id, version=VERSION, created_at=created_at)
            private = private_agents.exported(self.redis, place)
            yield start, record.model_copy(update={"private_agents": private})
        elif (start := _Position.load(cursor)).generation != generation:
            raise Problem(
                Fault.NOT_FOUND, "The resource that this export began on has been erased."
            )
        if start.stage <= _Stage.THREAD_WORKING_MEMORY:
            yield from self._threads(place, start, batch)
        if start.stage <= _Stage.WORKING_MEMORY:
            documents = self.redis.read("SMEMBERS", keys.of(place)["working_memories"])
            yield from self._working_memories(
                start.entering(_Stage.WORKING_MEMORY), documents, None
            )
        if start.stage <= _Stage.MEMORIES:
            yield from self._memories(place, start.entering(_Stage.MEMORIES))
        after = start.entering(_Stage.DOCUMENTS).name
        for name, stored in self.documents.walk(place, (), after):
            if stored:
                yield start.at(_Stage.DOCUMENTS, name=name), DocumentRecord.of(stored)

    def _threads(self, place: Place, start: _Position, batch: int) -> _Walk:
        """In order of creation, which activity during the export does not change."""
        late = LateObservations(self.redis, place, start.last_memory)
        for number, here, state, lines in self._states(place, start.number, batch):
            if place.hidden.hides(state.record.agent):
                continue
            position = start if number == start.number else start.at(_Stage.MESSAGES, number)
            if position is not start:
                yield position, state.record
            done = position.seq if position.stage == _Stage.MESSAGES else state.head
            observed = late.cursor_before(state)
            for entry in self._entries(here, state, done, batch, lines):
                record = MessageRecord.of(entry, state.record.id, observed)
                yield position.at(_Stage.MESSAGES, number, entry.seq), record
            yield from self._after_messages(here, state, position)

    def _states(
        self, place: Place, low: int, room: int
    ) -> Iterator[tuple[int, Place, ThreadState, list[str]]]:
        """Each thread by its number. The small ones' messages come with them, in one request."""
        page = ("+inf", "WITHSCORES", "LIMIT", 0, _THREADS_AT_ONCE)
        while found := self.redis.read("ZRANGEBYSCORE", keys.of(place)["roster"], low, *page):
            places = [replace(place, thread=thread) for thread in found[::2]]
            states = read_threads(self.redis, places, room)
            numbers = [int(number) for number in found[1::2]][: len(states)]
            read = [
                (n, here, state)
                for n, here, state in zip(numbers, places, states, strict=False)
                if state
            ]
            wanted = [
                keys.message(here, ref) for _, here, state in read for ref in state.refs or ()
            ]
            lines = iter(self.redis.get_many(wanted))
            for number, here, state in read:
                yield number, here, state, [*filter(None, islice(lines, len(state.refs or ())))]
            low = numbers[-1] + 1

    def _entries(
        self, place: Place, state: ThreadState, after: int, batch: int, lines: list[str]
    ) -> Iterator[Entry]:
        # Since the thread was read, it may have been made anew.
        own = (
            Entry.load(*Header.split(line)) for line in lines if line.startswith(state.generation)
        )
        yield from (entry for entry in own if after < entry.seq <= state.head)
        while state.refs is None and after < state.head:
            span = self.reader.span(place, batch, low=after + 1, high=state.head)
            yield from span.entries
            after = span.stopped_at or state.head

    def _after_messages(self, place: Place, state: ThreadState, start: _Position) -> _Walk:
        if state.has_checkpoints and start.stage <= _Stage.CHECKPOINTS:
            after = start.seq if start.stage == _Stage.CHECKPOINTS else 0
            for number, part in chain.from_iterable(Checkpoints(self.redis).walk(place, after)):
                saved = CheckpointRecord(type="checkpoint", thread=state.record.id, entry=part)
                yield start.at(_Stage.CHECKPOINTS, start.number, number), saved
        position = start.entering(_Stage.THREAD_WORKING_MEMORY, start.number)
        yield from self._working_memories(position, state.working_memories, state.record.id)

    def _working_memories(
        self, start: _Position, documents: list[str], thread: str | None
    ) -> _Walk:
        """A position has the last record's agent, and its oldest revision if more are to come."""
        for agent, whole in read_working_memories(self.redis, documents, thread, start.name):
            if agent != start.name or start.seq:
                for oldest, record in _parts(whole, start.seq if agent == start.name else 0):
                    yield replace(start, name=agent, seq=oldest), record

    def _memories(self, place: Place, start: _Position) -> _Walk:
        as_of, key = clock.from_ms(start.started_ms), keys.of(place)["memories"]
        for page in self.redis.numbered(key, start.number, memories.BATCH):
            read = memories.read_memories(self.redis, place, list(page), as_of)
            for number, record in read.items():
                # A later one that was stored on purpose may have replaced an earlier, by its id.
                is_derived = record.parents or (record.kind == "observation" and record.sources)
                if number <= (start.last_memory if is_derived else max(page.values())):
                    yield start.at(_Stage.MEMORIES, number), record


def _parts(record: WorkingMemoryRecord, joint: int) -> Iterator[tuple[int, WorkingMemoryRecord]]:
    """A history with more values than a request may have goes out in several records.

    Each opens with the revision that the one before ended in, which is their `joint`.
    """
    history = [kept for kept in record.history if not joint or kept.revision <= joint]
    while True:
        part = record.model_copy(update={"history": history})
        if jsontext.values_at_most(jsontext.dump(part.model_dump())) < _PAGE_VALUES:
            yield 0, part
            return
        first, history = history[:_REVISIONS_AT_ONCE], history[_REVISIONS_AT_ONCE - 1 :]
        yield first[-1].revision, record.model_copy(update={"history": first})
