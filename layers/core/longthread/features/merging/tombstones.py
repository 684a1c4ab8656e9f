"""Carrying over what a resource has deleted or forgotten, so that it stays gone after a merge."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from longthread.features.forgetting import kept
from longthread.features.forgetting.target import Target
from longthread.features.merging.report import Report
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values import clock
from longthread.values.address import Place
from longthread.values.batching import batches

_LATEST = ("forgot_at", "sift_until")
_TARGETS_AT_ONCE = 500


@dataclass(frozen=True)
class Tombstones:
    """Each step can be repeated, and does nothing if `into` has been erased."""

    redis: Redis
    source: Place
    into: Place
    generation: str

    def introduce(self) -> None:
        """The names of deleted threads are not known, so their digests stay the source's."""
        if self.redis.read("EXISTS", keys.of(self.source)["gone"]):
            writes, formerly = self._writes(), keys.of(self.into)["formerly"]
            writes.add("ZADD", formerly, "NX", clock.now_ms(), self.source.resource)
            self.redis.apply(writes)

    def of_thread(self, name: str, new_name: str) -> None:
        """Its messages that were deleted one by one."""
        old, new = keys.of(self.source.in_thread(name)), keys.of(self.into.in_thread(new_name))
        for _, gone in self.redis.scanned("ZSCAN", old["thread_gone"]):
            if gone:
                writes = self._writes()
                writes.score(new["thread_gone"], gone)
                writes.add("HSET", new["thread"], "has_gone", 1)
                self.redis.apply(writes)

    def of_resource(self, cursor: str) -> Iterator[str]:
        """Its deleted threads and memories, a page at a time. Yields where to go on."""
        old, new = keys.of(self.source), keys.of(self.into)
        for reached, gone in self.redis.scanned("ZSCAN", old["gone"], cursor=cursor):
            # A memory that `into` has under the same id is another, and may still be imported.
            memories = [member for member in gone if member.startswith(":")]
            held = self.redis.get_many([keys.card(self.generation + member) for member in memories])
            taken = {member for member, record in zip(memories, held, strict=True) if record}
            writes = self._writes()
            writes.score(new["gone"], {name: at for name, at in gone.items() if name not in taken})
            self.redis.apply(writes)
            if reached != "0":
                yield reached

    def of_forgettings(self, report: Report) -> None:
        """With their reports, and the times by which a write knows that it must be sifted."""
        old, new = keys.of(self.source), keys.of(self.into)
        follow = cache(partial(self._new_digest, report))
        moved = (
            target.model_copy(update={"only_thread": follow(target.only_thread)})
            for target in kept.every(self.redis, self.source)
        )
        for batch in batches(moved, _TARGETS_AT_ONCE, _written_bytes):
            kept.keep(self.redis, self.into, batch, ("live", self.generation))
        writes = self._writes()
        reports, times, own_times = self.redis.read_many(
            [
                ("HGETALL", old["forgotten"]),
                ("HMGET", old["resource"], *_LATEST),
                ("HMGET", new["resource"], *_LATEST),
            ]
        )
        writes.add_each("HSET", new["forgotten"], reports)
        for field, time, own_time in zip(_LATEST, times, own_times, strict=True):
            if int(time or 0) > int(own_time or 0):
                writes.add("HSET", new["resource"], field, time)
        if self.redis.read("HEXISTS", old["resource"], "deletions"):
            writes.add("HINCRBY", new["resource"], "deletions", 1)
        self.redis.apply(writes)

    def _new_digest(self, report: Report, thread: str | None) -> str | None:
        """A forgetting that is confined to a thread follows that thread."""
        if not (thread and (about := self.redis.read("GET", keys.about(thread)))):
            return thread
        return self.into.in_thread(report.new_name("thread", json.loads(about)["id"])).thread

    def _writes(self) -> Writes:
        writes = Writes()
        writes.expect(keys.of(self.into)["resource"], self.generation, "generation")
        return writes


def _written_bytes(target: Target) -> int:
    """Its clues take about as much again."""
    return 2 * len(target.model_dump_json())
