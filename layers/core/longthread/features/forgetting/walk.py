"""One pass through all that a resource holds, in small steps that can each be repeated.

What a prompt is likeliest to show comes first: memories, working memory, and the newest messages
of the newest threads.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from longthread.features.documents.document import Stored
from longthread.features.documents.reader import DocumentReader, require
from longthread.features.documents.writer import DocumentWriter
from longthread.features.forgetting import descriptions, memories, messages, working_memory
from longthread.features.forgetting.report import Holder, Tally
from longthread.features.forgetting.target import Target
from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.transaction import Transaction
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Script
from longthread.values import limits
from longthread.values.address import DEFAULT_AGENT, Address, Operation, Place
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem

_MEMORIES = Script(__file__, "memories.lua")
# So that no script takes long.
_MEMORIES_AT_ONCE, _MESSAGES_READ, _MESSAGES_WRITTEN, _BYTES_WRITTEN = 40, 400, 100, 500_000
# Enough messages on either side of a source to hold the rest of its turn.
_AROUND_A_SOURCE = 20


@dataclass
class Position:
    stage: int = 0
    # Within the stage: the last thing that is done with.
    cursor: str = ""
    # Within a thread: the seq below which its messages are still to do.
    seq: int | None = None
    # Whether this pass has changed anything, or had to pass over a clone that was being made.
    has_changed: bool = False
    has_skipped: bool = False


@dataclass(frozen=True)
class Stores:
    redis: Redis
    history: HistoryReader
    document_reader: DocumentReader
    document_writer: DocumentWriter


@dataclass
class Walk:
    stores: Stores
    place: Place
    target: Target
    position: Position
    tally: Tally
    is_dry: bool = False

    def steps(self) -> Iterator[None]:
        """Yields wherever it can be stopped, and go on later from `position`."""
        stages = (
            self._sources,
            self._memories,
            self._working_memories,
            self._threads,
            self._documents,
        )
        position = self.position
        while position.stage < len(stages):
            for cursor in stages[position.stage](position.cursor):
                position.cursor = cursor
                yield
            position.stage, position.cursor = position.stage + 1, ""

    def _sources(self, after: str) -> Iterator[str]:
        for at in range(int(after or 0), len(self.target.sources)):
            source = self.target.sources[at]
            place = replace(self.place, thread=source.thread)
            if address := self._changeable(place, descriptions.read(self.stores.redis, place)):
                low, high = source.seq - _AROUND_A_SOURCE, source.seq + _AROUND_A_SOURCE
                while below := until_committed(partial(self._try_messages, address, low, high)):
                    high = below - 1
            yield str(at + 1)

    def _memories(self, after: str) -> Iterator[str]:
        redis, key = self.stores.redis, keys.of(self.place)["memories"]
        page = ("+inf", "WITHSCORES", "LIMIT", 0, _MEMORIES_AT_ONCE)
        while found := redis.read("ZRANGEBYSCORE", key, f"({after or 0}", *page):
            until_committed(partial(self._try_memories, found[::2]))
            yield (after := found[-1])

    def _working_memories(self, after: str) -> Iterator[str]:
        stored = self.stores.redis.read("SMEMBERS", keys.of(self.place)["working_memories"])
        for key in sorted(it for it in stored if it > after and not self.target.only_thread):
            until_committed(partial(self._try_working_memory, key, None, ()))
            yield key

    def _threads(self, after: str) -> Iterator[str]:
        position = self.position
        for thread, number in self._threads_before(after):
            place = replace(self.place, thread=thread)
            stored = until_committed(partial(self._try_description, place))
            position.has_skipped |= "cloning" in stored
            if address := self._changeable(place, stored):
                for key in stored["working_memories"] if position.seq is None else ():
                    until_committed(
                        partial(self._try_working_memory, key, address.thread, [address.agent])
                    )
                while below := until_committed(
                    partial(self._try_messages, address, 0, position.seq and position.seq - 1)
                ):
                    position.seq = below
                    # The next step must begin with this very thread, whatever is newer by then.
                    yield str(int(number) + 1)
            position.seq = None
            yield number

    def _documents(self, after: str) -> Iterator[str]:
        address = Address(self.place, "", "", DEFAULT_AGENT)
        walk = self.stores.document_reader.walk(self.place, [], after)
        for name, stored in () if self.target.by_model else walk:
            if stored and self._without_words(stored) is not stored:
                if not self.is_dry:
                    self._rewrite_document(address, name)
                self._note({name: Holder(kind="document", thread=None, id=stored.body.key)})
            yield name

    def _threads_before(self, number: str) -> Iterator[tuple[str, str]]:
        redis, roster = self.stores.redis, keys.of(self.place)["roster"]
        if thread := self.target.only_thread:
            yield from [(thread, "0")] if number != "0" else []
            return
        page = ("-inf", "WITHSCORES", "LIMIT", 0, 100)
        while found := redis.read("ZREVRANGEBYSCORE", roster, f"({number or '+inf'}", *page):
            yield from zip(found[::2], found[1::2], strict=True)
            number = found[-1]

    # Each of these answers None if what it read has changed before it could commit.

    def _try_messages(self, address: Address, low: int, high: int | None) -> int | None:
        """The newest of a range. Answers the seq below which some remain, or 0."""
        span = self.stores.history.span(
            address.place, _MESSAGES_READ, low=max(low, 0), high=high, newest_first=True
        )
        entries, below = span.entries, span.stopped_at or 0
        # Leave a turn that is cut in two for the next step, unless it is all that was read.
        if below and (openers := [it.seq for it in entries if it.message.opens_turn]):
            entries, below = [it for it in entries if it.seq >= openers[0]], openers[0]
        changed = messages.changes(self.target, entries, self._withholds)
        for batch in batches(changed, _MESSAGES_WRITTEN, _size, _BYTES_WRITTEN):
            if not self.is_dry and not messages.commit(self.stores.redis, address, batch):
                return None
            self._note(_message_holders(address, batch), address.agent)
        return below

    def _try_memories(self, items: list[str]) -> bool | None:
        transaction, target = Transaction(self.stores.redis, self.place), self.target
        records = transaction.load(items)
        if target.by_model:
            records = memories.seen(self.stores.redis, self.place, target, records)
        for record in records:
            thread = self.place.in_thread(record.thread).thread if record.thread else ""
            if target.only_thread in (None, thread) and not target.spares(record.said_at):
                memories.forget_in(transaction, target, record.item)
        if transaction.changes and not self.is_dry:
            plan = transaction.plan()
            args = {**place_args(self.place), **plan.args}
            reply = self.stores.redis.run(_MEMORIES, keys.of(self.place), args, writes=plan.writes)
            if "moved" in reply:
                return None
            self.position.has_changed = True
        self._note(memories.holders(self.stores.redis, self.place, target, transaction))
        return True

    def _try_description(self, place: Place) -> Reply | None:
        redis = self.stores.redis
        if address := self._changeable(place, stored := descriptions.read(redis, place)):
            near = any(it.thread == place.thread for it in self.target.sources)
            writes, holders = descriptions.plan(self.target, place, stored, near=near)
            if writes and not self.is_dry and not descriptions.commit(redis, place, stored, writes):
                return None
            self._note(holders, address.agent)
        return stored

    def _try_working_memory(
        self, key: str, thread: str | None, owners: Sequence[str]
    ) -> bool | None:
        redis, place = self.stores.redis, self.place
        stored = working_memory.read(redis, place, key)
        writes = working_memory.plan(self.target, key, stored)
        if writes and self.target.may_change(stored["agent"]):
            if not self.is_dry and not working_memory.commit(redis, place, key, stored, writes):
                return None
            holder = Holder(kind="working_memory", thread=thread, id=stored["agent"])
            self._note({key: holder}, stored["agent"], *owners)
        return True

    def _changeable(self, place: Place, description: Reply) -> Address | None:
        """The thread's address, if it exists and this forgetting reaches it."""
        if "values" not in description:
            return None
        about = json.loads(description["values"][0])
        address = Address(place, "", about["id"], about["agent"])
        return address if self.target.may_change(address.agent) else None

    def _rewrite_document(self, address: Address, name: str) -> None:
        try:
            self.stores.document_writer.update(
                address, name, lambda it: self._without_words(require(it)), Operation.unkeyed()
            )
        except Problem as problem:
            if problem.fault is not Fault.NOT_FOUND:
                raise

    def _without_words(self, stored: Stored) -> Stored:
        value = self.target.data(stored.body.value, limits.DOCUMENT_BYTES)
        if value is stored.body.value:
            return stored
        return replace(stored, body=stored.body.model_copy(update={"value": value}))

    def _note(self, holders: Mapping[str, Holder], *owners: str) -> None:
        self.position.has_changed |= bool(holders)
        if not self.target.hides(*owners):
            self.tally.add(holders)

    @cached_property
    def _withholds(self) -> dict[str, bool]:
        return {source.identity: source.is_withheld for source in self.target.sources}


def _size(change: tuple[Entry, Entry]) -> int:
    return change[0].header.size


def _message_holders(address: Address, changed: Sequence[tuple[Entry, Entry]]) -> dict[str, Holder]:
    return {
        old.header.item: Holder(
            kind="message",
            thread=address.thread,
            id=old.id,
            change="withheld" if new.withheld and not old.withheld else "edited",
        )
        for old, new in changed
    }
