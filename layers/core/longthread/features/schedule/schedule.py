"""Work is derived from state: writes mark it as owed, and a queue message is only a hint.

Resources take turns, on any queue that is roughly first in, first out. A hint buys one piece of
work, after which the worker hints a few of the resource's due jobs anew, at the back of the queue.
If the queue is crowded, the resource's older hints lapse at that moment, however many there are.
"""

import json
import random
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence

from longthread.features.schedule import clock_step
from longthread.features.schedule.job import (
    Carryover,
    Claim,
    Hint,
    Job,
    JobKind,
    LeaseScript,
    Outcome,
)
from longthread.runtime import deadline, telemetry
from longthread.storage import keys
from longthread.storage.queues import QUEUE_NAMES, QueueName, Queues, note_lost
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Operation, Place
from longthread.values.errors import Fault, Problem

_CLAIM = LeaseScript(Script(__file__, "claim.lua"))
_RELEASE = LeaseScript(Script(__file__, "release.lua"))
_REQUEST = LeaseScript(Script(__file__, "request.lua"))
_OWED = Script(__file__, "owed.lua")
_SWEEP = Script(__file__, "sweep.lua")
# From each shard.
_SWEEP_BATCH = 100
_RESEND_MS = 10_000
# A hint that waited this long has met a crowded queue.
_CROWDED_MS = 200
_HINTS_PER_RESOURCE = 4


class Schedule:
    """Hints owed jobs to the queues, and leases each to one worker at a time."""

    def __init__(self, redis: Redis, queues: Queues, *, has_model: bool) -> None:
        self._redis = redis
        self._queues = queues
        # Without a model its work stays owed, and nobody is woken for it.
        self._served: tuple[QueueName, ...] = QUEUE_NAMES if has_model else ("index",)

    def hint(self, jobs: Iterable[Job]) -> None:
        jobs = list(jobs)
        for queue in self._served:
            try:
                self._send(queue, [job for job in jobs if job.queue == queue])
            except Problem as problem:
                note_lost(problem)

    def request(self, kind: JobKind, place: Place, operation: Operation) -> None:
        """Make a job due now, whatever its threshold and however it last failed."""
        job = Job(kind, place)
        if "missing" in self._run(_REQUEST, job, {"kind": kind}, operation):
            what = "thread" if place.thread else "resource"
            raise Problem(Fault.NOT_FOUND, f"There is no such {what}.")
        self.hint([job])

    def claim(
        self, hint: Hint, script: LeaseScript | None = None, *, is_for_request: bool = False
    ) -> Claim | None:
        """None if the hint has lapsed, or the job is not due, backing off or someone else's.

        A request may take any job that is owed, due or not.
        """
        job, now = hint.job, clock.now_ms()
        if job.queue not in self._served:
            return None
        token, sent_at = secrets.token_hex(8), hint.sent_at or now
        is_crowded = now - sent_at >= _CROWDED_MS
        args: Named = {
            "token": token,
            "lease_ms": int(min(job.lease_seconds, deadline.remaining() + 1) * 1000),
            "is_for_request": is_for_request,
            "sent_at": sent_at,
            "is_crowded": is_crowded,
        }
        reply = self._run(script or _CLAIM, job, args)
        if "claimed" not in reply:
            return None
        if not is_for_request:
            telemetry.duration("BacklogAge", (clock.now_ms() - float(reply["owed_at"])) / 1000)
        carryover = Carryover.model_validate(json.loads(reply.get("carryover", "{}")))
        return Claim(job, token, carryover, is_crowded, reply)

    def release(self, claim: Claim, outcome: Outcome, script: LeaseScript = _RELEASE) -> Reply:
        job, failure, now = claim.job, outcome.failure, clock.now()
        error = failure and {
            "job": job.kind,
            "code": failure.code,
            "detail": failure.detail,
            "at": clock.rfc3339(now),
        }
        args: Named = {
            "token": claim.token,
            "is_crowded": claim.is_crowded,
            "carryover": jsontext.dump(outcome.carryover.model_dump()) if outcome.carryover else "",
            "retry_at": clock.to_ms(now) + int(outcome.wait_seconds * 1000),
            "error": jsontext.dump(error) if error else "",
        }
        reply = self._run(script, job, args)
        due = map(Job.parse, dict.fromkeys(reply.get("due", [])))
        self.hint(other for other in due if not (other == job and outcome.wait_seconds))
        return reply

    def settle(self, job: Job, writes: Writes | None = None) -> None:
        """Owe the job no more. With `writes`, do both or, if those do not hold, neither."""
        self._redis.run_at(job.place, _OWED, {"owed": [], "settled": [job.name]}, writes=writes)

    def owe(self, kind: JobKind, threads: Sequence[Place]) -> None:
        """Make a job due now for each of some threads of one resource."""
        owed = [Job(kind, thread).name for thread in threads]
        self._redis.run_at(threads[0], _OWED, {"owed": owed, "settled": []})

    def sweep(self) -> tuple[int, str]:
        """Hint all that is due. Answers how many jobs, and the stamp of the index."""
        named: Named = {
            "stamp": keys.in_each_shard(keys.EMBEDDER)[0],
            "due": [key for queue in self._served for key in keys.in_each_shard(keys.due(queue))],
            "sweep_at": [
                key for queue in self._served for key in keys.in_each_shard(keys.sweep_at(queue))
            ],
        }
        limits = {"count": _SWEEP_BATCH, "tolerance_ms": clock_step.TOLERANCE_MS}
        sent, stamp, now = 0, "", clock.now_ms()
        while deadline.remaining() > 5:
            reply = self._redis.run(_SWEEP, named, {**limits, "resend_ms": _RESEND_MS, "now": now})
            for due, sweep_at, old_time in reply["stepped"]:
                clock_step.bring_forward(self._redis, due, sweep_at, int(old_time))
                now = clock.now_ms()
            jobs = list(map(Job.parse, reply["jobs"]))
            for queue in self._served:
                self._send(queue, (job for job in jobs if job.queue == queue))
            sent, stamp = sent + len(jobs), reply["stamp"]
            if "has_more" not in reply:
                break
        return sent, stamp

    def _run(
        self, script: LeaseScript, job: Job, args: Named, operation: Operation | None = None
    ) -> Reply:
        own = {"lease": keys.lease(job.name), "carryover": keys.carryover(job.name)}
        return self._redis.run_at(
            job.place,
            script.script,
            {"job": job.name, "queue": job.queue, **args, **script.args},
            keys={**own, **script.keys},
            operation=operation,
            writes=script.writes,
        )

    def _send(self, queue: QueueName, jobs: Iterable[Job]) -> None:
        by_resource = defaultdict(list)
        for job in jobs:
            by_resource[job.place.resource].append(job)
        now = clock.now_ms()
        if bodies := [Hint(job, now).body for own in by_resource.values() for job in _few(own)]:
            self._queues.send(queue, bodies)


def _few(jobs: list[Job]) -> list[Job]:
    """The first, and some at random, so that jobs which keep failing cannot shut the rest out."""
    if len(jobs) <= _HINTS_PER_RESOURCE:
        return jobs
    return [jobs[0], *random.sample(jobs[1:], _HINTS_PER_RESOURCE - 1)]
