"""A resource as pages of records, in an order in which each can be imported."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from enum import IntEnum
from itertools import chain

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


class Exporter:
    """Walks a resource from a cursor, and cuts the walk into pages."""

    def __init__(self, redis: Redis, reader: HistoryReader, documents: DocumentReader) -> None:
        self._redis = redis
        self._reader = reader
        self._documents = documents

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
        generation, id, made_at, made = self._redis.read(
            "HMGET", keys.of(place)["resource"], *fields
        )
        if not generation:
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
        start = _Position(generation, clock.now_ms() + 1, int(made or 0))
        if cursor is None:
            created_at = clock.from_ms(int(made_at))
            record = ResourceRecord(type="resource", id=id, version=VERSION, created_at=created_at)
            private = private_agents.exported(self._redis, place)
            yield start, record.model_copy(update={"private_agents": private})
        elif (start := _Position.load(cursor)).generation != generation:
            raise Problem(
                Fault.NOT_FOUND, "The resource that this export began on has been erased."
            )
        if start.stage <= _Stage.THREAD_WORKING_MEMORY:
            yield from self._threads(place, start, batch)
        if start.stage <= _Stage.WORKING_MEMORY:
            documents = self._redis.read("SMEMBERS", keys.of(place)["working_memories"])
            yield from self._working_memories(
                start.entering(_Stage.WORKING_MEMORY), documents, None
            )
        if start.stage <= _Stage.MEMORIES:
            yield from self._memories(place, start.entering(_Stage.MEMORIES))
        after = start.entering(_Stage.DOCUMENTS).name
        for name, stored in self._documents.walk(place, (), after):
            if stored:
                yield start.at(_Stage.DOCUMENTS, name=name), DocumentRecord.of(stored)

    def _threads(self, place: Place, start: _Position, batch: int) -> _Walk:
        """In order of creation, which activity during the export does not change."""
        key, low = keys.of(place)["roster"], start.number
        page = ("+inf", "WITHSCORES", "LIMIT", 0, _THREADS_AT_ONCE)
        late = LateObservations(self._redis, place, start.last_memory)
        while found := self._redis.read("ZRANGEBYSCORE", key, low, *page):
            places = [replace(place, thread=thread) for thread in found[::2]]
            states = read_threads(self._redis, places, batch)
            read = list(zip(places, map(int, found[1::2]), states, strict=False))
            lines = self._lines_of_small({here: state for here, _, state in read if state})
            for here, number, state in read:
                low = number + 1
                if state and not place.hidden.hides(state.record.agent):
                    position = (
                        start if number == start.number else start.at(_Stage.MESSAGES, number)
                    )
                    if position is not start:
                        yield position, state.record
                    state = replace(state, observed=late.cursor_before(state))
                    yield from self._contents(here, state, position, batch, lines.get(here))

    def _lines_of_small(self, states: dict[Place, ThreadState]) -> dict[Place, list[str]]:
        """The messages of the small threads, all in one request."""
        small = {here: state.refs for here, state in states.items() if state.refs is not None}
        wanted = [(here, keys.message(here, ref)) for here, refs in small.items() for ref in refs]
        lines: dict[Place, list[str]] = {here: [] for here in small}
        for (here, _), line in zip(
            wanted, self._redis.get_many([key for _, key in wanted]), strict=True
        ):
            # Since the thread was read, a message may have gone, or the thread been made anew.
            if line and line.startswith(states[here].generation):
                lines[here].append(line)
        return lines

    def _entries(
        self, place: Place, state: ThreadState, after: int, batch: int, lines: list[str] | None
    ) -> Iterator[Entry]:
        if lines is not None:
            entries = (Entry.load(*Header.split(line)) for line in lines)
            yield from (entry for entry in entries if after < entry.seq <= state.head)
        while lines is None and after < state.head:
            span = self._reader.span(place, batch, low=after + 1, high=state.head)
            yield from span.entries
            after = span.stopped_at or state.head

    def _contents(
        self,
        place: Place,
        state: ThreadState,
        start: _Position,
        batch: int,
        lines: list[str] | None,
    ) -> _Walk:
        done = start.seq if start.stage == _Stage.MESSAGES else state.head
        for entry in self._entries(place, state, done, batch, lines):
            record = MessageRecord.of(entry, state.record.id, state.observed)
            yield start.at(_Stage.MESSAGES, start.number, entry.seq), record
        if state.has_checkpoints and start.stage <= _Stage.CHECKPOINTS:
            after = start.seq if start.stage == _Stage.CHECKPOINTS else 0
            for number, part in chain.from_iterable(Checkpoints(self._redis).walk(place, after)):
                saved = CheckpointRecord(type="checkpoint", thread=state.record.id, entry=part)
                yield start.at(_Stage.CHECKPOINTS, start.number, number), saved
        position = start.entering(_Stage.THREAD_WORKING_MEMORY, start.number)
        yield from self._working_memories(position, state.working_memories, state.record.id)

    def _working_memories(
        self, start: _Position, documents: list[str], thread: str | None
    ) -> _Walk:
        """A position has the last record's agent, and its oldest revision if more are to come."""
        for agent, whole in read_working_memories(self._redis, documents, thread, start.name):
            if agent != start.name or start.seq:
                for oldest, record in _parts(whole, start.seq if agent == start.name else 0):
                    yield replace(start, name=agent, seq=oldest), record

    def _memories(self, place: Place, start: _Position) -> _Walk:
        key, done = keys.of(place)["memories"], start.number
        page = ("+inf", "WITHSCORES", "LIMIT", 0, memories.BATCH)
        while found := self._redis.read("ZRANGEBYSCORE", key, done + 1, *page):
            as_of, done = clock.from_ms(start.started_ms), int(found[-1])
            read = memories.read_memories(self._redis, place, found[::2], as_of)
            for number, record in read.items():
                # A later one that was stored on purpose may have replaced an earlier, by its id.
                is_derived = record.parents or (record.kind == "observation" and record.sources)
                if number <= (start.last_memory if is_derived else done):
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
