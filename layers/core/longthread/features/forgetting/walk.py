"""One pass through all that a resource holds, in small steps that can each be repeated.

What a prompt is likeliest to show comes first: the places that lineage and the index point to, then
memories, working memory, and the newest messages of the newest threads. The pass goes on through
all the rest, since the index lags behind and leaves out much that a thread's own prompt shows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from longthread.features.checkpoints.store import Checkpoints
from longthread.features.documents.document import Stored
from longthread.features.documents.reader import DocumentReader, require
from longthread.features.documents.writer import DocumentWriter
from longthread.features.forgetting import memories, messages, threads, working_memory
from longthread.features.forgetting.cut import Cut
from longthread.features.forgetting.report import Holder, Tally
from longthread.features.forgetting.target import Source, Target, Undoing
from longthread.features.forgetting.threads import StoredThread
from longthread.features.forgetting.working_memory import StoredWorkingMemory
from longthread.features.history.entry import Entry
from longthread.features.history.reader import HistoryReader
from longthread.features.memories.commit import commit
from longthread.features.memories.transaction import Transaction
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values import limits
from longthread.values.address import DEFAULT_AGENT, Address, Operation, Place
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem

# So that no script takes long.
_MEMORIES_READ, _MEMORIES_WRITTEN, _THREADS_READ = 200, 40, 100
_MESSAGES_READ, _MESSAGES_WRITTEN, _BYTES_WRITTEN = 400, 100, 500_000
# Enough messages on either side of a source to hold the rest of its turn.
_AROUND_A_SOURCE = 20


@dataclass
class Position:
    """How far a pass has come."""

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
    """Brings each thing that it meets into line with its target, and tallies what that changed."""

    stores: Stores
    place: Place
    target: Target
    tally: Tally
    position: Position = field(default_factory=Position)
    is_dry: bool = False

    def steps(self) -> Iterator[None]:
        """Yields wherever it can be stopped, and go on later from `position`."""
        stages: Sequence[Callable[[str], Iterator[str]]]
        stages = (self._memories, self._working_memories, self._threads, self._documents)
        if isinstance(self.target.sought, Undoing) and self.target.sought.message:
            stages = (self._threads,)
        position = self.position
        while position.stage < len(stages):
            for cursor in stages[position.stage](position.cursor):
                position.cursor = cursor
                yield
            position.stage, position.cursor = position.stage + 1, ""

    def around(self, sources: Sequence[Source]) -> Iterator[None]:
        """Only the turns of these messages."""
        for thread in self._read(dict.fromkeys(source.thread for source in sources)):
            if (address := self._changeable(thread)) and not self._try_all(thread, address):
                for seq in {s.seq for s in sources if s.thread == thread.place.thread}:
                    low, high = seq - _AROUND_A_SOURCE, seq + _AROUND_A_SOURCE
                    while below := until_committed(partial(self._try_span, address, low, high)):
                        high = below - 1
                    yield
            yield

    def _memories(self, after: str) -> Iterator[str]:
        redis, key = self.stores.redis, keys.of(self.place)["memories"]
        page = ("+inf", "WITHSCORES", "LIMIT", 0, _MEMORIES_READ)
        while found := redis.read("ZRANGEBYSCORE", key, f"({after or 0}", *page):
            count = until_committed(partial(self._try_memories, found[::2]))
            yield (after := found[2 * count - 1])
            if 2 * count == len(found) < 2 * _MEMORIES_READ:
                return

    def _working_memories(self, after: str) -> Iterator[str]:
        own = working_memory.of(self.stores.redis, self.place, self.target)
        for stored in working_memory.read(self.stores.redis, [key for key in own if key > after]):
            self._forget_in_working_memory(stored, None)
            yield stored.key

    def _threads(self, after: str) -> Iterator[str]:
        redis, position = self.stores.redis, self.position
        for numbers in self._threads_before(after):
            places = [replace(self.place, thread=thread) for thread in numbers]
            for batch in threads.read(redis, places):
                owners = {key: thread for thread in batch for key in thread.working_memories}
                for stored in working_memory.read(redis, list(owners)):
                    if address := self._changeable(owners[stored.key]):
                        self._forget_in_working_memory(stored, address)
                for thread in batch:
                    number = numbers[thread.place.thread]
                    # The next step must begin with this very thread, whatever is newer by then.
                    yield from (str(int(number) + 1) for _ in self._thread(thread))
                    position.seq = None
                    yield number

    def _thread(self, thread: StoredThread) -> Iterator[None]:
        position = self.position
        position.has_skipped |= "cloning" in thread.reply
        if not (address := self._changeable(thread)):
            return
        if position.seq is None:
            self._forget_in_description(thread, address)
            if self.target.is_phrase and thread.reply["has_checkpoints"]:
                self._forget_in_checkpoints(address)
        if not self._try_all(thread, address):
            while below := until_committed(
                partial(self._try_span, address, 0, position.seq and position.seq - 1)
            ):
                position.seq = below
                yield

    def _documents(self, after: str) -> Iterator[str]:
        """The store is the application's own, and no prompt or tool of ours shows it."""
        address = Address(self.place, "", "", DEFAULT_AGENT)
        walk = self.stores.document_reader.walk(self.place, [], after)
        for name, stored in walk if self.target.is_phrase else ():
            if stored and self._without_words(stored) is not stored:
                if not self.is_dry:
                    self._rewrite_document(address, name)
                self._note({name: Holder(kind="document", thread=None, id=stored.body.key)})
            yield name

    def _threads_before(self, number: str) -> Iterator[dict[str, str]]:
        """Pages of threads, each with its number in the order of creation."""
        redis, roster = self.stores.redis, keys.of(self.place)["roster"]
        if thread := self.target.only_thread:
            yield from [{thread: "0"}] if number != "0" else []
            return
        page = ("-inf", "WITHSCORES", "LIMIT", 0, _THREADS_READ)
        while found := redis.read("ZREVRANGEBYSCORE", roster, f"({number or '+inf'}", *page):
            yield dict(zip(found[::2], found[1::2], strict=True))
            if len(found) < 2 * _THREADS_READ:
                return
            number = found[-1]

    def _read(self, digests: Iterable[str]) -> Iterator[StoredThread]:
        for some in batches(digests, _THREADS_READ):
            places = [replace(self.place, thread=thread) for thread in some]
            yield from (one for batch in threads.read(self.stores.redis, places) for one in batch)

    # Each `_try` answers None or False if what it read has changed before it could commit.

    def _try_all(self, thread: StoredThread, address: Address) -> bool:
        """Also False if the thread was too long to come with its messages."""
        return (entries := thread.entries) is not None and self._try_messages(address, entries)

    def _try_span(self, address: Address, low: int, high: int | None) -> int | None:
        """The newest of a range. Answers the seq below which some remain, or 0."""
        span = self.stores.history.span(
            address.place, _MESSAGES_READ, low=max(low, 0), high=high, newest_first=True
        )
        entries, below = span.entries, span.stopped_at or 0
        # Leave a turn that is cut in two for the next step, unless it is all that was read.
        if below and (openers := [entry.seq for entry in entries if entry.message.opens_turn]):
            entries, below = [entry for entry in entries if entry.seq >= openers[0]], openers[0]
        return below if self._try_messages(address, entries) else None

    def _try_messages(self, address: Address, entries: Sequence[Entry]) -> bool:
        changed = messages.rewrites(self.target, address.place, entries)
        # One that is withheld in is stored twice over.
        for batch in batches(
            changed, _MESSAGES_WRITTEN, lambda c: c.old.header.size, _BYTES_WRITTEN
        ):
            if not self.is_dry and not messages.commit(self.stores.redis, address, batch):
                return False
            self._note({c.old.header.item: c.holder(address.thread) for c in batch}, address.agent)
        return True

    def _try_memories(self, items: list[str]) -> int | None:
        """Answers how many of them are done with."""
        redis, place, target = self.stores.redis, self.place, self.target
        transaction, done = Transaction(redis, place), len(items)
        records = transaction.load(items)
        changed = 0
        for record in memories.seen(place, target, records) if target.stays_in_sight else records:
            is_spared = target.spares(record.said_at) or memories.is_spared(target, record)
            if target.reaches(place, record.thread) and not is_spared:
                memories.forget_in(transaction, target, record.item)
            changed += transaction.load([record.item]) != [record]
            if changed == _MEMORIES_WRITTEN:
                done = items.index(record.item) + 1
                break
        if changed and not self.is_dry:
            if not commit(redis, place, transaction):
                return None
            self.position.has_changed = True
        self._note(memories.holders(place, target, transaction) if changed else {})
        return done

    def _forget_in_description(self, thread: StoredThread, address: Address) -> None:
        def attempt(thread: StoredThread) -> bool:
            writes, holders = threads.plan(self.target, thread) if thread.address else (None, {})
            return not writes or self._apply(writes, holders, address.agent)

        if not attempt(thread):
            until_committed(lambda: attempt(*self._read([thread.place.thread])) or None)

    def _forget_in_working_memory(self, stored: StoredWorkingMemory, owner: Address | None) -> None:
        redis, thread = self.stores.redis, owner.thread if owner else None

        def attempt(stored: StoredWorkingMemory) -> bool:
            cut, agent = Cut(self.target, is_note=True), stored.agent
            writes = working_memory.plan(redis, self.place, cut, stored)
            if not (writes and self.target.may_change(agent)):
                return True
            holder = Holder(kind="working_memory", thread=thread, id=agent, passages=cut.passages)
            return self._apply(writes, {stored.key: holder}, agent, (owner or stored).agent)

        if not attempt(stored):
            until_committed(lambda: attempt(*working_memory.read(redis, [stored.key])) or None)

    def _forget_in_checkpoints(self, address: Address) -> None:
        checkpoints, place = Checkpoints(self.stores.redis), address.place
        edit = partial(Cut(self.target).data, limit=limits.CHECKPOINT_ENTRY_BYTES)
        for batch in checkpoints.walk(place):
            holding = [one for one in batch if one.entry.edited(edit) is not one.entry]
            if not self.is_dry:
                checkpoints.rewrite(place, holding, edit)
            holder = partial(Holder, kind="checkpoint", thread=address.thread)
            found = {place.thread + one.entry.name: holder(id=one.entry.id) for one in holding}
            self._note(found, address.agent)

    def _apply(self, writes: Writes, holders: Mapping[str, Holder], *owners: str) -> bool:
        if holds := self.is_dry or self.stores.redis.apply(writes) is not None:
            self._note(holders, *owners)
        return holds

    def _changeable(self, thread: StoredThread) -> Address | None:
        """The thread's address, if it exists and this forgetting reaches it."""
        address = thread.address
        return address if address and self.target.may_change(address.agent) else None

    def _rewrite_document(self, address: Address, name: str) -> None:
        try:
            self.stores.document_writer.update(
                address, name, lambda old: self._without_words(require(old)), Operation.unkeyed()
            )
        except Problem as problem:
            if problem.fault is not Fault.NOT_FOUND:
                raise

    def _without_words(self, stored: Stored) -> Stored:
        value = Cut(self.target).data(stored.body.value, limits.DOCUMENT_BYTES)
        if value is stored.body.value:
            return stored
        return replace(stored, body=stored.body.model_copy(update={"value": value}))

    def _note(self, holders: Mapping[str, Holder], *owners: str) -> None:
        self.position.has_changed |= bool(holders)
        if not self.target.hides(*owners):
            self.tally.add(holders)
