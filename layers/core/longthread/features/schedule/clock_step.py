"""When the clock steps back, work that was due by the old time must not wait for it again."""

import logging

from longthread.features.schedule.job import Job
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values import clock

# Clocks that differ by less only make a job a little late.
TOLERANCE_MS = 30_000

_BATCH = 200
# A job that was to follow a turn, a hint or a failure stood no further ahead than this.
_SOON_MS = 5 * 60_000

log = logging.getLogger(__name__)


def bring_forward(redis: Redis, due: str, sweep_at: str, old_time: int) -> None:
    """Make a batch of one shard's jobs due now. After the last, the sweep looks at it as usual."""
    now, writes = clock.now_ms(), Writes()
    log.warning("The clock has stepped back by about %d seconds.", (old_time - now) / 1000)
    span = (f"({now}", old_time + _SOON_MS, "LIMIT", 0, _BATCH)
    names = redis.read("ZRANGEBYSCORE", due, *span)
    for job in map(Job.parse, names):
        own = keys.of(job.place)
        writes.add("ZADD", own["owed"], "XX", "LT", now, job.name)
        writes.add("ZADD", due, "XX", "LT", now, job.name)
        # These two hold times by the old clock too.
        writes.add("HDEL", own["resource"], f"served_{job.queue}")
        writes.drop(keys.carryover(job.name))
    if len(names) < _BATCH:
        writes.put(sweep_at, "0")
    redis.apply(writes)
