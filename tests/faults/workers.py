"""SQS and the schedule at their worst: jobs are lost, doubled and delivered long after."""

import random
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import redis

from longthread.features.schedule.job import Job
from longthread.local.instances import Crashed
from longthread.storage import keys
from longthread.storage.queues import QUEUE_NAMES
from longthread.values import clock
from tests.rig.stack import Rig

_WORKERS = 3
_SWEEP_SECONDS = 0.4


class Workers:
    """`befalls` says whether the fault of that name and likelihood happens now."""

    def __init__(self, rig: Rig, seed: int, befalls: Callable[[str, float], bool]) -> None:
        self._rig, self._befalls, self._random = rig, befalls, random.Random(seed)
        self._waiting: deque[str] = deque()
        self._past: deque[str] = deque(maxlen=200)
        self._running: Counter[str] = Counter()
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        rig.stack.dispatcher.hint = self._hint
        targets = [self._sweep, *[self._work] * _WORKERS]
        self._threads = [threading.Thread(target=target, daemon=True) for target in targets]
        for thread in self._threads:
            thread.start()

    @property
    def is_idle(self) -> bool:
        with self._changed:
            return not self._waiting and not self._running

    def stop(self) -> None:
        self._stopped.set()
        with self._changed:
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _hint(self, _: str, bodies: Sequence[str], origin: object) -> None:
        with self._changed:
            for body in bodies:
                if body in self._waiting or self._befalls("job lost", 0.1):
                    continue
                self._past.append(body)
                self._waiting += [body] * (2 if self._befalls("job doubled", 0.1) else 1)
                if self._befalls("old job delivered again", 0.05):
                    self._waiting.append(self._random.choice(self._past))
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopped.is_set())
                if self._stopped.is_set():
                    return
                self._running[body := self._waiting.popleft()] += 1
            # A job that fails is not sent again: the sweep must find it.
            with suppress(Crashed):
                self._rig.deliver(body)
            with self._changed:
                self._running -= Counter([body])

    def _sweep(self) -> None:
        while not self._stopped.wait(_SWEEP_SECONDS):
            with suppress(Crashed, redis.RedisError):
                self._hurry()
                self._rig.stack.background.invoke("observe", {"source": "aws.scheduler"}, 60)

    def _hurry(self) -> None:
        """End the waits that take minutes: back-offs, the sweep's pause, a dead worker's lease.

        Nothing is added to a queue, so work that the service has forgotten stays forgotten.
        """
        client, now = self._rig.stack.redis.client, clock.now_ms()
        for due in (key for queue in QUEUE_NAMES for key in keys.in_each_shard(keys.due(queue))):
            for name in client.zrange(due, 0, -1):
                job = Job.parse(name)
                owed = keys.of(job.place)["owed"]
                # So that the job also races the request that is making the clone.
                if job.kind == "clone":
                    client.zadd(owed, {name: now}, xx=True)
                if float(client.zscore(owed, name) or 0) > now:
                    continue
                with self._changed:
                    is_held = any(name in body for body in self._running)
                    # Only the model's jobs: Vector has no guard but the lease and the deadline.
                    if not is_held or (
                        job.queue == "model" and self._befalls("lease expired", 0.5)
                    ):
                        client.delete(keys.lease(name))
                self._rig.end_pause(name)
                client.zadd(due, {name: now}, xx=True)
                client.delete(keys.in_shard(keys.sweep_at(job.queue), job.place))
