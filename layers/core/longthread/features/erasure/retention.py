"""Deleting messages that have outlived their agent's `retention_days`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from longthread.features.agents.store import default_numbers, parse_settings
from longthread.features.history.removal import Removal
from longthread.features.history.writer import HistoryWriter
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import keys, resource_list
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script, Writes
from longthread.values import clock
from longthread.values.address import Address, Operation, Place

_DUE = Script(__file__, "retention.lua")
_THREADS_AT_ONCE = 200


@dataclass(frozen=True)
class Retention:
    """Expires a thread's old messages, and applies a shorter retention to a whole vault."""

    redis: Redis
    writer: HistoryWriter
    schedule: Schedule

    def expire(self, place: Place) -> None:
        """One batch of a thread's."""
        if due := self.redis.run_at(place, _DUE, default_numbers()):
            about, settings = json.loads(due["about"]), parse_settings(due["settings"])
            removal = Removal(
                until_ms=clock.now_ms() - settings.retention_ms,
                keeps_memories=settings.retention_keeps_memories,
            )
            address = Address(place, due["resource"], about["id"], about["agent"])
            self.writer.remove(address, removal, Operation.unkeyed())

    def walk(self, vault: Place, position: str) -> Iterator[str]:
        """Have each thread of the vault checked. A position is `change resource thread_number`."""
        key, writes = keys.of(vault)["retention_changed"], Writes()
        # Names the change of setting that asked for the walk. A later one starts it again.
        change = self.redis.read("GET", key) or ""
        walked_for, resource, after = position.rsplit(" ", 2) if position else ("", "", "0")
        start = Place(vault.vault, resource if walked_for == change else "")
        for place in resource_list.walk(self.redis, start, in_its_vault=True):
            last = int(after) if place == start else 0
            for numbers in self.redis.numbered(keys.of(place)["roster"], last, _THREADS_AT_ONCE):
                self.schedule.owe("expire", [replace(place, thread=thread) for thread in numbers])
                yield f"{change} {place.resource} {(last := max(numbers.values()))}"
            yield f"{change} {place.resource} {last}"
        writes.expect(key, change)
        writes.drop(key)
        self.schedule.settle(Job("retain", vault), writes)
