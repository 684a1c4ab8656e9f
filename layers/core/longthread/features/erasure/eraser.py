"""Deleting a thread, and erasing a resource."""

import json

from longthread.features.agents import privacy
from longthread.features.erasure.purger import Purger
from longthread.features.erasure.retirement import retire
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage import listing
from longthread.storage.redis import Redis
from longthread.storage.scripts import Script
from longthread.values.address import Address, Operation, Place
from longthread.values.errors import Fault, Problem

_DUE = Script(__file__, "expiry.lua")


class Eraser:
    """Takes a thread or a resource out of sight at once, and leaves the rest to the purge."""

    def __init__(self, redis: Redis, purger: Purger, schedule: Schedule) -> None:
        self._redis = redis
        self._purger = purger
        self._schedule = schedule

    def delete_thread(self, address: Address, operation: Operation, *, keep_memories: bool) -> None:
        if keep_memories and not privacy.visible_threads(
            self._redis, address.place.whole_resource.hiding_threads(), [address.thread]
        ):
            detail = "keep_memories: the thread is not remembered. Set its `remember` first."
            raise Problem(Fault.INVALID, detail)
        tag = "-" if keep_memories else listing.tag(address.place, "memory_thread", address.thread)
        self._purger.note_as_gone(address.place)
        if not retire(self._redis, address.place, operation, memories_tag=tag):
            raise Problem(Fault.NOT_FOUND, "There is no such thread.")
        self._follow_up(address.place.whole_resource)

    def discard(self, place: Place) -> None:
        """Delete a thread if its `ttl_seconds` are up. A write that comes first saves it."""
        if not (due := self._redis.run_at(place, _DUE)):
            return
        tag = listing.tag(place, "memory_thread", json.loads(due["about"])["id"])
        guards = {"only": due["generation"], "written": due["written"]}
        if retire(self._redis, place, None, memories_tag=tag, **guards):
            self._follow_up(place.whole_resource)

    def erase_resource(self, place: Place, operation: Operation) -> None:
        if not retire(self._redis, place, operation):
            raise Problem(Fault.NOT_FOUND, "There is no such resource.")
        self._follow_up(place)

    def _follow_up(self, place: Place) -> None:
        self._purger.hide(place)
        self._schedule.hint([Job("purge", place), Job("index", place)])
