"""Removing what was retired, in batches that can each be repeated."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from longthread.features.documents.name import ref_of
from longthread.features.erasure.retirement import retire
from longthread.features.erasure.trash import Trash, gone_member
from longthread.features.memories.transaction import Transaction
from longthread.features.recall.card import Card, point_of
from longthread.features.recall.index import SearchIndex
from longthread.features.schedule import walks
from longthread.storage import keys, listing
from longthread.storage.commit import until_committed
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import clock
from longthread.values.address import Place, message_item
from longthread.values.batching import batches

_PURGE = Script(__file__, "purge.lua")
_BATCH = 200
# Vector has no conditional write, so look again once no worker that saw the data can be alive.
_SECOND_PASS_MS = 16 * 60 * 1000
_SETS_AT_ONCE = 20
_CARDS_AT_ONCE = 2_000
_SCANNED_AT_ONCE = 2_000
# So that the key stays small. The oldest deletions give way.
_GONE_KEPT = 200_000


class Purger:
    """Empties a resource's trash: the messages, cards, memories and vectors of what was deleted."""

    def __init__(self, redis: Redis, index: Callable[[], SearchIndex]) -> None:
        self._redis = redis
        self._index = index

    def hide(self, place: Place) -> None:
        """The part of the purge that a reader would notice, for as long as there is time."""
        steps = (step for trash in self._due(place) for step in self._hide(place, trash))
        walks.for_a_while(steps, math.inf)

    def note_as_gone(self, thread: Place) -> None:
        """Before a thread is deleted, so that no import brings its messages back."""
        named, after = keys.of(thread), "0"
        page = ("+inf", "WITHSCORES", "LIMIT", 0, _SCANNED_AT_ONCE)
        while found := self._redis.read("ZRANGEBYSCORE", named["log"], f"({after}", *page):
            writes, after, now = Writes(), found[-1], clock.now_ms()
            scored = (word for ref in found[::2] for word in (now, gone_member(thread, ref)))
            writes.add_each("ZADD", named["gone"], scored)
            writes.add("ZREMRANGEBYRANK", named["gone"], 0, -_GONE_KEPT - 1)
            self._apply(thread, writes)

    def walk(self, place: Place, _: str) -> Iterator[None]:
        """Each step removes what it is done with, so the trash itself shows what is left."""
        for trash in self._due(place):
            yield from self._purge(place, trash)
        self._apply(place, Writes(), {"reschedule": 1})

    def _due(self, place: Place) -> list[Trash]:
        """Newest first, so that a request sees to its own deletion before any backlog."""
        operands = (clock.now_ms(), "-inf", "LIMIT", 0, _BATCH)
        entries = self._redis.read("ZREVRANGEBYSCORE", keys.of(place)["trash"], *operands)
        return [Trash.load(entry) for entry in entries]

    def _hide(self, place: Place, trash: Trash) -> Iterator[None]:
        if trash.is_resource:
            yield from self._retire_threads(place, trash)
        elif trash.memories != "-":
            yield from self._forget(place, trash)

    def _purge(self, place: Place, trash: Trash) -> Iterator[None]:
        yield from self._hide(place, trash)
        if trash.is_resource:
            yield from self._drop_memories(place, trash)
            yield from self._drop_documents(place, trash)
            # Last, since a memory's card is its record, which leads to its other copies.
            yield from self._drop_dirty(place, trash)
        else:
            yield from self._drop_messages(replace(place, thread=trash.thread), trash)
            yield from self._drop_dirty(place, trash)
            yield from self._drop_set_aside(place, trash)
        self._index().remove(place, trash.generation)
        writes, key = Writes(), keys.of(place)["trash"]
        writes.drop(keys.trash(trash.generation, "cites"))
        writes.add("ZREM", key, trash.dump())
        if not trash.is_second_pass:
            writes.add("ZADD", key, clock.now_ms() + _SECOND_PASS_MS, trash.again.dump())
        self._apply(place, writes)
        yield

    def _retire_threads(self, place: Place, trash: Trash) -> Iterator[None]:
        key, cursor = keys.trash(trash.generation, "live"), None
        while cursor != "0":
            cursor, live = self._redis.read("HSCAN", key, cursor or "0", "COUNT", _BATCH)
            for generation, thread in zip(live[::2], live[1::2], strict=True):
                if thread:
                    retire(self._redis, replace(place, thread=thread), None, only=generation)
                self._drop_members(place, "HDEL", key, [generation], Writes())
                yield

    def _forget(self, place: Place, trash: Trash) -> Iterator[None]:
        """Delete the memories drawn from the thread's messages, then those only filed under it."""
        cites = keys.trash(trash.generation, "cites")
        while citations := self._redis.read("ZRANGE", cites, 0, _BATCH - 1):
            self._delete_memories(place, [citation.split()[1] for citation in citations], None)
            self._drop_members(place, "ZREM", cites, citations, Writes())
            yield
        filed = listing.Range(place, [trash.memories], _BATCH)
        while positions := filed.read(self._redis):
            self._delete_memories(place, list(map(listing.item_at, positions)), trash.generation)
            filed = replace(filed, before=positions[-1])
            yield

    def _delete_memories(self, place: Place, items: list[str], only: str | None) -> None:

        def attempt() -> bool | None:
            transaction = Transaction(self._redis, place)
            current = transaction.load(items)
            # One imported before its thread existed has no generation.
            transaction.delete(
                it.item for it in current if not only or it.thread_generation in (None, only)
            )
            plan = transaction.plan()
            return None if "moved" in self._apply(place, plan.writes, plan.args) else True

        until_committed(attempt)

    def _drop_messages(self, place: Place, trash: Trash) -> Iterator[None]:
        log = keys.trash(trash.generation, "log")
        while found := self._redis.read("ZRANGE", log, 0, _BATCH - 1, "WITHSCORES"):
            refs, items = (
                found[::2],
                [message_item(trash.generation, int(it)) for it in found[1::2]],
            )
            writes = self._card_deletions(place, items)
            writes.add("ZREM", log, *refs)
            messages = [keys.message(place, ref) for ref in refs]
            self._apply(place, writes, {"refs": refs}, messages=messages)
            yield

    def _drop_dirty(self, place: Place, trash: Trash) -> Iterator[None]:
        """The cards of messages that were deleted before the indexer had followed."""
        # An erased resource's list is moved aside whole. A thread's items stay in its resource's.
        own = (f"[{trash.generation}:", f"({trash.generation};")
        for key, bounds in (
            (keys.trash(trash.generation, "dirty"), ("-", "+")),
            (keys.of(place)["dirty"], own),
        ):
            while items := self._redis.read("ZRANGEBYLEX", key, *bounds, "LIMIT", 0, _BATCH):
                self._drop_members(place, "ZREM", key, items, self._card_deletions(place, items))
                yield

    def _drop_set_aside(self, place: Place, trash: Trash) -> Iterator[None]:
        key, cursor = keys.of(place)["aside"], None
        while cursor != "0":
            operands = (cursor or "0", "MATCH", f"{trash.generation} *", "COUNT", _SCANNED_AT_ONCE)
            cursor, scored = self._redis.read("ZSCAN", key, *operands)
            if scored:
                self._drop_members(place, "ZREM", key, scored[::2], Writes())
                yield

    def _card_deletions(self, place: Place, items: list[str]) -> Writes:
        """The last batch, for the caller to apply. Any earlier ones are applied here."""
        stored = zip(items, self._redis.get_many([keys.card(it) for it in items]), strict=True)
        cards, writes = [Card.load(point_of(item), text) for item, text in stored if text], Writes()
        for at, batch in enumerate(batches(cards, _BATCH, lambda it: it.chunks, _CARDS_AT_ONCE)):
            if at:
                self._apply(place, writes)
                writes = Writes()
            listing.remove(writes, place, (card.listed(place) for card in batch))
            for card in batch:
                for chunk in range(card.chunks):
                    writes.drop(keys.card(card.item, chunk))
        return writes

    def _drop_memories(self, place: Place, trash: Trash) -> Iterator[None]:
        key = keys.trash(trash.generation, "memories")
        while items := self._redis.read("ZRANGE", key, 0, _BATCH - 1):
            # As plain JSON: no migration converts what has been erased.
            stored = self._redis.get_many([keys.card(item) for item in items])
            records = [json.loads(text) for text in stored if text]
            threads = {
                name for one in records for name in (one["thread"], *one["stands_in"]) if name
            }
            # A memory that outlived its thread may still have a line under that thread's name.
            for some in batches(threads, _SETS_AT_ONCE):
                sets = [keys.of(place.in_thread(name))["thread_active"] for name in some]
                self._apply(place, Writes(), {"generation": trash.generation}, line_sets=sets)
            writes = Writes()
            for item in items:
                writes.drop(keys.card(item))
            self._drop_members(place, "ZREM", key, items, writes)
            yield

    def _drop_documents(self, place: Place, trash: Trash) -> Iterator[None]:
        key = keys.trash(trash.generation, "store")
        while names := self._redis.read("ZRANGE", key, 0, _BATCH - 1):
            writes, stored = Writes(), [keys.document(place, ref_of(name)) for name in names]
            writes.add("ZREM", key, *names)
            self._apply(place, writes, {"generation": trash.generation}, stored=stored)
            yield

    def _drop_members(
        self, place: Place, command: str, key: str, members: list[str], writes: Writes
    ) -> None:
        writes.add(command, key, *members)
        self._apply(place, writes)

    def _apply(
        self, place: Place, writes: Writes, args: Named | None = None, **lists: list[str]
    ) -> Reply:
        named = {**keys.of(place), **lists}
        return self._redis.run(_PURGE, named, {**place_args(place), **(args or {})}, writes=writes)
