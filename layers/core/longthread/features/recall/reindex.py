"""Rebuilding the index from Redis."""

import secrets
from collections.abc import Iterator

from pydantic import Field

from longthread.features.documents.name import ref_of
from longthread.features.documents.reader import DocumentReader
from longthread.features.recall.edition import EDITION
from longthread.features.recall.index import SearchIndex
from longthread.features.schedule import walks
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys, resource_list
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import limits
from longthread.values.address import Place, document_item
from longthread.values.wire import Model

_STATE = Script(__file__, "reindex.lua")
_QUEUE = Script(__file__, "requeue.lua")
_BATCH = 200
# Longer than any retry's pause.
_HORIZON_MS = 90_000
_DONE = "done"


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

    def progress(self) -> Reindexing:
        return _progress(self._run({}))

    def advance(self) -> Reindexing:
        """Start a rebuild unless one is running, and queue resources for a few seconds."""
        self._run({"start": secrets.token_hex(8)})
        job = Job("rebuild", Place.whole_database())
        walks.run_in_request(self._schedule, job, self.walk, limits.PIECE_SECONDS)
        return self.progress()

    def walk(self, _: Place, position: str) -> Iterator[str]:
        """A position is `rebuild|vault|resource|`, and then the position within that resource."""
        rebuild = self._redis.read("HGET", keys.INDEX, "walk") or _DONE
        if rebuild != _DONE:
            start, within = Place("", ""), ""
            if position.startswith(f"{rebuild}|"):
                vault, resource, within = position.split("|", 3)[1:]
                start = Place(vault, resource)
            else:
                self._index.drop_other_embedders()
            for place in resource_list.walk(self._redis, start, in_its_vault=False):
                for reached in queue_all(self._redis, self._schedule, place, within):
                    yield f"{rebuild}|{place.vault}|{place.resource}|{reached}"
                within = ""
        self._run({"walked": rebuild})

    def _run(self, args: Named) -> Reply:
        place = Place.whole_database()
        named = {
            **keys.of(place),
            "embedders": keys.in_each_shard(keys.EMBEDDER) if "start" in args else [],
            "counted": [] if args else [keys.due("index"), *keys.in_each_shard(keys.due("index"))],
        }
        embedder = self._index.embedder_name
        fixed: Named = {"embedder": embedder, "edition": EDITION, "horizon_ms": _HORIZON_MS}
        return self._redis.run(_STATE, named, {**place_args(place), **fixed, **args})


def queue_all(redis: Redis, schedule: Schedule, place: Place, position: str) -> Iterator[str]:
    """Queue all of one resource for indexing. A position is a phase, and a cursor within it."""
    named, (phase, _, cursor) = keys.of(place), (position or "threads 0").partition(" ")

    def queue(threads: list[str], items: list[str]) -> None:
        places = [Place(place.vault, place.resource, thread) for thread in threads]
        states = {"thread_states": [keys.of(thread)["thread"] for thread in places]}
        args: Named = {**place_args(place), "threads": threads, "items": items}
        if threads or items:
            redis.run(_QUEUE, {**named, **states}, args)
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


def _progress(state: Reply) -> Reindexing:
    return Reindexing(
        embedder=state.get("embedder"),
        running="walk" in state,
        walking=state.get("walk", _DONE) != _DONE,
        pending=state["pending"],
    )
