"""Deleting messages that have outlived their agent's `retention_days`."""

import json
from collections.abc import Iterator

from longthread.features.agents.store import default_numbers, parse_settings
from longthread.features.history.removal import Removal
from longthread.features.history.writer import HistoryWriter
from longthread.storage import keys, resource_list
from longthread.storage.creation import place_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values import clock
from longthread.values.address import Address, Operation, Place

_DUE = Script(__file__, "retention.lua")
_REVIEW = Script(__file__, "review.lua")
_REVIEWED = Script(__file__, "reviewed.lua")


class Retention:
    """Expires a thread's old messages, and applies a shorter retention to a whole vault."""

    def __init__(self, redis: Redis, writer: HistoryWriter) -> None:
        self._redis = redis
        self._writer = writer

    def expire(self, place: Place) -> None:
        """One batch of a thread's."""
        due = self._redis.run(_DUE, keys.of(place), {**place_args(place), **default_numbers()})
        if due:
            about, settings = json.loads(due["about"]), parse_settings(due["settings"])
            removal = Removal(
                until_ms=clock.now_ms() - settings.retention_ms,
                keeps_memories=settings.retention_keeps_memories,
            )
            address = Address(place, due["resource"], about["id"], about["agent"])
            self._writer.remove(address, removal, Operation.unkeyed())

    def walk(self, vault: Place, position: str) -> Iterator[str]:
        """Have each thread of the vault checked. A position is `change resource thread_number`."""
        named = keys.of(vault)
        # Names the change of setting that asked for the walk. A later one starts it again.
        change = self._redis.read("GET", named["retention_changed"]) or ""
        walked_for, resource, after = position.rsplit(" ", 2) if position else ("", "", "0")
        start = Place(vault.vault, resource if walked_for == change else "")
        for place in resource_list.walk(self._redis, start, in_its_vault=True):
            args = {**place_args(place), "after": after if place == start else "0"}
            while last := self._redis.run(_REVIEW, keys.of(place), args).get("last"):
                args["after"] = last
                yield f"{change} {place.resource} {last}"
            yield f"{change} {place.resource} {args['after']}"
        self._redis.run(_REVIEWED, named, {**place_args(vault), "change": change})
