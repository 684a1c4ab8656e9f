"""Indexing, for a reader who needs them now, the turns that a running thread has saved up.

A thread's newest messages are in its own prompt, so its index job waits until several turns can
share it: see append.lua. Whoever looks from elsewhere must still find what was just said.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from longthread.runtime import deadline
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock, limits
from longthread.values.address import Operation, Place
from longthread.values.errors import Problem

# Most contexts have nothing to catch up on, and should not load the indexer.
if TYPE_CHECKING:
    from longthread.features.recall.indexer import Indexer
    from longthread.features.schedule.job import Claim, Job
    from longthread.features.schedule.schedule import Schedule

_SECONDS = 20

log = logging.getLogger(__name__)


def waiting(due_soon: Iterable[str]) -> list[Job]:
    from longthread.features.schedule.job import Job

    return [Job.parse(name) for name in due_soon if name.startswith("index:")]


@dataclass(frozen=True)
class CatchUp:
    """Does waiting index jobs within a request. One that fails is left to the workers."""

    redis: Redis
    schedule: Schedule
    # Made only when it is needed, since that sets up the embedder.
    indexer: Callable[[], Indexer]

    def jobs_of(self, place: Place) -> list[Job]:
        now = clock.now_ms()
        soon = (f"({now}", now + limits.INDEX_WAIT_MS, "LIMIT", 0, 100)
        return waiting(self.redis.read("ZRANGEBYSCORE", keys.of(place)["owed"], *soon))

    def hasten(self, place: Place) -> None:
        """Hand the resource's waiting jobs to the workers, without waiting for them."""
        for job in self.jobs_of(place):
            try:
                self.schedule.request("index", job.place, Operation.unkeyed())
            except Problem as problem:
                log.warning("An index job goes on waiting: %s", problem.detail)

    def run(self, jobs: Iterable[Job]) -> None:
        from longthread.features.recall.indexer import CLAIM
        from longthread.features.schedule.job import Hint

        try:
            for job in jobs:
                if claim := self.schedule.claim(Hint(job), CLAIM, is_for_request=True):
                    self._work(claim)
        except Problem as problem:
            log.warning("The newest messages will be indexed later: %s", problem.detail)

    def _work(self, claim: Claim) -> None:
        from longthread.features.schedule.job import Outcome

        # Not every function may send hints, and the sweep finds whatever else is due.
        claim.reply["is_alone"] = 1
        unfinished: Outcome | None = Outcome(claim.carryover)
        try:
            with deadline.within(_SECONDS):
                unfinished = self.indexer().work(claim)
        finally:
            if unfinished:
                self.schedule.release(claim, Outcome(unfinished.carryover, wait_seconds=1))
