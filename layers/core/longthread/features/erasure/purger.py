"""Removing what was retired, in batches that can each be repeated."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from longthread.features.documents.name import ref_of
from longthread.features.erasure.retirement import retire
from longthread.features.erasure.trash import Trash, gone_member
from longthread.features.memories.commit import commit
from longthread.features.memories.transaction import Transaction
from longthread.features.recall.card import Card, point_of
from longthread.features.recall.index import SearchIndex
from longthread.features.schedule import walks
from longthread.storage import keys, listing
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Script, Writes
from longthread.values import clock
from longthread.values.address import Place, message_item
from longthread.values.batching import batches

_PURGE = Script(__file__, "purge.lua")
_BATCH = 200
# Vector has no conditional write, so look again once no worker that saw the data can be alive.
_SECOND_PASS_MS = 16 * 60 * 1000
_SETS_AT_ONCE = 20
_CARDS_AT_ONCE = 2_000
_NOTED_AT_ONCE = 2_000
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
        named, now = keys.of(thread), clock.now_ms()
        for refs in self._redis.numbered(named["log"], 0, _NOTED_AT_ONCE):
            writes = Writes()
            writes.score(named["gone"], {gone_member(thread, ref): now for ref in refs})
            writes.add("ZREMRANGEBYRANK", named["gone"], 0, -_GONE_KEPT - 1)
            self._redis.apply(writes)

    def walk(self, place: Place, _: str) -> Iterator[None]:
        """Each step removes what it is done with, so the trash itself shows what is left."""
        for trash in self._due(place):
            yield from self._purge(place, trash)
        self._redis.run_at(place, _PURGE, {"reschedule": 1})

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
        # The script that put it in the trash may have been stopped half way.
        subject = place if trash.is_resource else replace(place, thread=trash.thread)
        retire(self._redis, subject, None, memories_tag=trash.memories, only=trash.generation)
        yield from self._hide(place, trash)
        if trash.is_resource:
            yield from self._drop_memories(place, trash)
            yield from self._drop_documents(place, trash)
            # Last, since a memory's card is its record, which leads to its other copies.
            yield from self._drop_dirty(place, trash)
        else:
            yield from self._drop_messages(subject, trash)
            yield from self._drop_dirty(place, trash)
            yield from self._drop_set_aside(place, trash)
        self._index().remove(place, trash.generation)
        writes, key = Writes(), keys.of(place)["trash"]
        writes.drop(keys.trash(trash.generation, "cites"))
        writes.add("ZREM", key, trash.dump())
        if not trash.is_second_pass:
            writes.add("ZADD", key, clock.now_ms() + _SECOND_PASS_MS, trash.again.dump())
        self._redis.apply(writes)
        yield

    def _retire_threads(self, place: Place, trash: Trash) -> Iterator[None]:
        key = keys.trash(trash.generation, "live")
        for _, live in self._redis.scanned("HSCAN", key):
            for generation, thread in live.items():
                if thread:
                    retire(self._redis, replace(place, thread=thread), None, only=generation)
                self._remove("HDEL", key, [generation])
                yield

    def _forget(self, place: Place, trash: Trash) -> Iterator[None]:
        """Delete the memories drawn from the thread's messages, then those only filed under it."""

        def delete_cited(citations: Reply) -> None:
            self._delete_memories(place, [citation.split()[1] for citation in citations], None)

        yield from self._empty(keys.trash(trash.generation, "cites"), delete_cited)
        for _, items in listing.Range(place, [trash.memories], _BATCH).pages(self._redis):
            self._delete_memories(place, items, trash.generation)
            yield
        self._redis.run_at(place, _PURGE, {"without_memories": trash.generation})

    def _delete_memories(self, place: Place, items: list[str], only: str | None) -> None:
        def attempt() -> bool | None:
            transaction = Transaction(self._redis, place)
            # One imported before its thread existed has no generation.
            transaction.delete(
                record.item
                for record in transaction.load(items)
                if not only or record.thread_generation in (None, only)
            )
            return commit(self._redis, place, transaction) or None

        until_committed(attempt)

    def _drop_messages(self, place: Place, trash: Trash) -> Iterator[None]:
        def drop(seqs: Reply) -> None:
            self._drop_cards(place, [message_item(trash.generation, int(n)) for n in seqs.values()])
            messages = [keys.message(place, ref) for ref in seqs]
            self._redis.run_at(place, _PURGE, {"refs": list(seqs)}, keys={"messages": messages})

        return self._empty(keys.trash(trash.generation, "log"), drop)

    def _drop_dirty(self, place: Place, trash: Trash) -> Iterator[None]:
        """The cards of messages that were deleted before the indexer had followed."""
        # An erased resource's list is moved aside whole. A thread's items stay in its resource's.
        own = (f"[{trash.generation}:", f"({trash.generation};")
        for key, bounds in (
            (keys.trash(trash.generation, "dirty"), ("-", "+")),
            (keys.of(place)["dirty"], own),
        ):
            while items := self._redis.read("ZRANGEBYLEX", key, *bounds, "LIMIT", 0, _BATCH):
                self._drop_cards(place, items)
                self._remove("ZREM", key, items)
                yield

    def _drop_set_aside(self, place: Place, trash: Trash) -> Iterator[None]:
        key = keys.of(place)["aside"]
        for _, entries in self._redis.scanned("ZSCAN", key, f"{trash.generation} *"):
            if entries:
                self._remove("ZREM", key, entries)
                yield

    def _drop_cards(self, place: Place, items: list[str]) -> None:
        stored = zip(items, self._redis.get_many(list(map(keys.card, items))), strict=True)
        cards = [Card.load(point_of(item), text) for item, text in stored if text]
        for batch in batches(cards, _BATCH, lambda card: card.chunks, _CARDS_AT_ONCE):
            writes = Writes()
            listing.remove(writes, place, (card.listed(place) for card in batch))
            writes.drop(*(keys.card(card.item, n) for card in batch for n in range(card.chunks)))
            self._redis.apply(writes)

    def _drop_memories(self, place: Place, trash: Trash) -> Iterator[None]:
        def drop(items: Reply) -> None:
            cards, writes = list(map(keys.card, items)), Writes()
            # As plain JSON: no migration converts what has been erased.
            records = [json.loads(text) for text in self._redis.get_many(cards) if text]
            threads = {name for one in records for name in (one["thread"], *one["stands_in"])}
            # A memory that outlived its thread may still have a line under that thread's name.
            for some in batches(filter(None, threads), _SETS_AT_ONCE):
                sets = [keys.of(place.in_thread(name))["thread_active"] for name in some]
                self._drop_of_generation(place, trash, line_sets=sets)
            writes.drop(*cards)
            self._redis.apply(writes)

        return self._empty(keys.trash(trash.generation, "memories"), drop)

    def _drop_documents(self, place: Place, trash: Trash) -> Iterator[None]:
        def drop(names: Reply) -> None:
            stored = [keys.document(place, ref_of(name)) for name in names]
            self._drop_of_generation(place, trash, stored=stored)

        return self._empty(keys.trash(trash.generation, "store"), drop)

    def _drop_of_generation(self, place: Place, trash: Trash, **lists: list[str]) -> None:
        self._redis.run_at(place, _PURGE, {"generation": trash.generation}, keys=lists)

    def _empty(self, key: str, see_to: Callable[[Reply], None]) -> Iterator[None]:
        """A sorted set, a batch at a time. Members go only after what they lead to has."""
        while scores := pairs(self._redis.read("ZRANGE", key, 0, _BATCH - 1, "WITHSCORES")):
            see_to(scores)
            self._remove("ZREM", key, scores)
            yield

    def _remove(self, command: str, key: str, members: Iterable[str]) -> None:
        writes = Writes()
        writes.add_each(command, key, members)
        self._redis.apply(writes)
