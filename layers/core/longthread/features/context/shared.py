"""Reading a context's shared resources, at the same time as its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from longthread.features.memories.record import Line
from longthread.features.memories.visibility import hidden_members
from longthread.runtime import parallel
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Script
from longthread.values.address import Hidden, Place

_READ = Script(__file__, "shared.lua")


class SharedResource(NamedTuple):
    """One reading of a shared resource."""

    name: str
    # Empty if nothing is stored for it.
    generation: str
    memories_made: int
    # The most important first.
    lines: list[Line]


def start_reading(redis: Redis, place: Place) -> Callable[[Hidden], list[SharedResource]]:
    """Answers a function that waits for the reading, given who is hidden from the reader."""
    replies = [
        parallel.start(lambda shared: redis.read_only.run(_READ, keys.of(shared)), shared)
        for shared in place.shared
    ]

    def finish(hidden: Hidden) -> list[SharedResource]:
        places = replace(place, hidden=hidden).with_shared[1:]
        each = zip(places, replies, strict=True)
        return [_load(redis, shared, reply.result()) for shared, reply in each]

    return finish


def _load(redis: Redis, place: Place, reply: Reply) -> SharedResource:
    lines = visible_lines(redis.read_only, place, reply["members"])
    made = int(reply.get("memories_made", 0))
    return SharedResource(place.shared_as, reply.get("generation", ""), made, lines)


def visible_lines(redis: Redis, place: Place, members: list[str]) -> list[Line]:
    unseen = hidden_members(redis, place, members)
    return [Line.load(member) for member in members if member not in unseen]
