"""Reading a context's shared resources, at the same time as its own."""

from collections.abc import Callable
from typing import NamedTuple

from longthread.features.context.stock import Audience
from longthread.features.memories.doomed import Doomed
from longthread.features.memories.line import Line
from longthread.runtime import parallel
from longthread.storage import keys
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Script
from longthread.values.address import Place

_READ = Script(__file__, "shared.lua")


class SharedResource(NamedTuple):
    """One reading of a shared resource."""

    name: str
    # Empty if nothing is stored for it.
    generation: str
    memories_made: int
    # The most important first.
    lines: list[Line]


def start_reading(redis: Redis, place: Place) -> Callable[[Audience], list[SharedResource]]:
    """Answers a function that waits for the reading."""
    replies = {
        shared.shared_as: parallel.start(lambda shared: _read(redis.read_only, shared), shared)
        for shared in place.shared
    }
    return lambda audience: [_load(name, replies[name].result(), audience) for name in replies]


def _read(redis: Redis, place: Place) -> Reply:
    reply = redis.run(_READ, keys.of(place))
    lines = list(map(Line.load, reply["members"]))
    doomed = Doomed(redis, place, reply.get("deleting")).among(line.item for line in lines)
    return {**reply, "lines": [line for line in lines if line.item not in doomed]}


def _load(name: str, reply: Reply, audience: Audience) -> SharedResource:
    lines = audience.among(reply["lines"])
    # A profile that the caller's filter has thinned no longer speaks for other memories.
    if not audience.metadata and any(line.kind == "profile" for line in lines):
        lines = [line for line in lines if not line.is_left_to_profile]
    made = int(reply.get("memories_made", 0))
    return SharedResource(name, reply.get("generation", ""), made, lines)
