"""Rebuilding the index from Redis: when asked, when it is of an older edition, and when lost."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from longthread.features.documents.name import ref_of
from longthread.features.documents.reader import DocumentReader
from longthread.features.recall import edition
from longthread.features.recall.edition import EDITION, WALKED, IndexState, Stamp
from longthread.features.recall.index import SearchIndex
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.runtime import deadline
from longthread.storage import keys, resource_list
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import limits
from longthread.values.address import Place, document_item
from longthread.values.wire import Model

_QUEUE = Script(__file__, "requeue.lua")
_AWAITED = Script(__file__, "awaited.lua")
_JOB = Job("rebuild", Place.whole_database())
_BATCH = 200
_SAMPLE = 1_000
# `longthread serve` sweeps every second, and Upstash may bill each look at the marks.
_MARKS_TRUSTED_SECONDS = 15


class Reindexing(Model):
    embedder: str | None = Field(description="What the index is, or is being, built by.")
    running: bool
    walking: bool = Field(description="Not every resource has been queued yet.")
    pending: int = Field(description="Threads and resources that wait to be indexed.")


class Reindexer:
    """Has everything indexed again, by a job that walks through all resources."""

    def __init__(self, redis: Redis, index: SearchIndex, schedule: Schedule) -> None:
        self._redis = redis
        self._index = index
        self._schedule = schedule
        self._marks_seen_at = -math.inf

    def advance(self) -> Reindexing:
        """Start a rebuild unless one is running, and queue resources for a few seconds."""
        ours = self._index.embedder_name

        def begin(state: IndexState) -> IndexState:
            return state if state.walk and state.embedder == ours else state.rebuilding(ours)

        edition.update(self._redis, begin)
        walks.run_in_request(self._schedule, _JOB, self.walk, limits.PIECE_SECONDS)
        return self.progress()

    def progress(self) -> Reindexing:
        """Also ends a rebuild that has nothing left to wait for."""
        state = seen = IndexState.read(self._redis)
        pending = self._count_awaited() if state.walk else 0
        if state.walk == WALKED and not pending:
            state = edition.update(self._redis, lambda now: now.rebuilt() if now == seen else now)
        return Reindexing(
            embedder=state.embedder or None,
            running=bool(state.walk),
            walking=state.is_walking,
            pending=pending,
        )

    def look_after(self, stamp: Stamp) -> None:
        """The sweep's part: begin a rebuild that is needed, and end one that is done."""
        ours = self._index.embedder_name
        # Two deployments with different embedders would undo each other's work for ever.
        if stamp.embedder != ours:
            return
        if stamp.is_outdated or stamp.is_rebuilding:
            seen = IndexState.read(self._redis)
            if int(seen.edition or 1) < EDITION:
                edition.update(
                    self._redis, lambda now: now.rebuilding(ours) if now == seen else now
                )
            elif seen.walk == WALKED:
                self.progress()
        if stamp.is_marked and time.monotonic() > self._marks_seen_at + _MARKS_TRUSTED_SECONDS:
            self._marks_seen_at = time.monotonic()
            if self._index.unmarked():
                self._index.rebuild_if_lost()

    def walk(self, _: Place, position: str) -> Iterator[str]:
        """A position is `rebuild|vault|resource|`, and then the position within that resource."""
        state = IndexState.read(self._redis)
        if state.is_walking:
            start, within = Place("", ""), ""
            if position.startswith(f"{state.walk}|"):
                vault, resource, within = position.split("|", 3)[1:]
                start = Place(vault, resource)
            else:
                self._index.drop_other_embedders()
            for place in resource_list.walk(self._redis, start, in_its_vault=False):
                for reached in queue_all(self._redis, self._schedule, place, within):
                    yield f"{state.walk}|{place.vault}|{place.resource}|{reached}"
                within = ""

        def end(now: IndexState) -> IndexState:
            return replace(now, walk=WALKED) if now.walk and now.walk == state.walk else now

        edition.update(self._redis, end)

    def _count_awaited(self) -> int:
        """Jobs that were owed after the rebuild's own must not keep it open on a busy service."""
        named = {"awaited": keys.AWAITED, "due": keys.in_each_shard(keys.due("index"))}
        while True:
            reply = self._redis.run(_AWAITED, named, {"count": _SAMPLE})
            if reply["struck"] < _SAMPLE / 2 or deadline.remaining() < 5:
                return int(reply["left"])


def queue_all(redis: Redis, schedule: Schedule, place: Place, position: str) -> Iterator[str]:
    """Queue all of one resource for indexing. A position is a phase, and a cursor within it."""
    named, (phase, _, cursor) = keys.of(place), (position or "threads 0").partition(" ")

    def queue(threads: list[str], items: list[str]) -> None:
        places = [Place(place.vault, place.resource, thread) for thread in threads]
        states = {"thread_states": [keys.of(thread)["thread"] for thread in places]}
        args: Named = {**place_args(place), "threads": threads, "items": items}
        if threads or items:
            redis.run(_QUEUE, {**named, **states, "awaited": keys.AWAITED}, args)
            schedule.hint(Job("index", where) for where in places or [place])

    while phase == "threads":
        cursor, live = redis.read("HSCAN", named["live"], cursor, "COUNT", _BATCH)
        queue([thread for thread in live[1::2] if thread], [])
        phase, cursor = ("documents", "") if cursor == "0" else (phase, cursor)
        yield f"{phase} {cursor}"
    while phase == "documents":
        names = DocumentReader(redis).names(place, (), cursor, _BATCH)
        generation = names and redis.read("HGET", named["resource"], "generation")
        queue([], [document_item(generation, ref_of(name)) for name in names if generation])
        phase, cursor = (phase, names[-1]) if names else ("memories", "0")
        yield f"{phase} {cursor}"
    page = ("+inf", "WITHSCORES", "LIMIT", 0, _BATCH)
    while found := redis.read("ZRANGEBYSCORE", named["memories"], f"({cursor}", *page):
        queue([], found[::2])
        yield f"{phase} {(cursor := found[-1])}"
