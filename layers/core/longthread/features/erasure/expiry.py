"""Deleting a thread that nobody has written to for its `ttl_seconds`."""

import json

from longthread.features.erasure.retirement import retire
from longthread.storage import keys, listing
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Place

_DUE = Script(__file__, "expiry.lua")


def discard(redis: Redis, place: Place) -> bool:
    """Whether it was retired. A write that comes first saves the thread."""
    if not (due := redis.run(_DUE, keys.of(place), place_args(place))):
        return False
    tag = listing.tag(place, "memory_thread", json.loads(due["about"])["id"])
    return retire(
        redis, place, None, memories_tag=tag, only=due["generation"], written=due["written"]
    )
