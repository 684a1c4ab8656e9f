"""Checks of the queues, and of whether owed work gets done."""

import json

from longthread.api.doctor.result import Result, failed, ok, warning
from longthread.features.schedule.job import Job
from longthread.features.services import Services
from longthread.storage import keys
from longthread.storage.queues import QUEUE_NAMES, SQS, QueueName, SqsQueues
from longthread.storage.redis import pairs
from longthread.values import clock
from longthread.values.errors import Problem

_MINUTE_MS = 60_000
# The sweep runs each minute, and moves all that is due a little into the future.
_UNSWEPT_MS = 5 * _MINUTE_MS
_STUCK_MS = 20 * _MINUTE_MS
_JOBS_SAMPLED = 10
_WAITING = "ApproximateNumberOfMessages"


def check_queue(services: Services, queue: QueueName) -> Result:
    if not isinstance(services.queues, SqsQueues):
        return ok("It is the local server's own.")
    variable = f"LONGTHREAD_{queue.upper()}_QUEUE_URL"
    if not (url := getattr(services.environment, variable.lower())):
        return failed(f"{variable} is not set.", "Set it to the URL of an SQS queue.")
    try:
        waiting, dead = _depths(url)
    except Problem as problem:
        remedy = (
            f"Check {variable}, and that the observe function may call sqs:GetQueueAttributes "
            "and sqs:GetQueueUrl on the queue and on its dead-letter queue."
        )
        return failed(problem.detail, remedy)
    detail = f"Messages waiting: {waiting:,}."
    if dead:
        remedy = "See the observe function's log, then purge them. The sweep resends the work."
        return warning(f"{detail} In its dead-letter queue: {dead:,}.", remedy)
    return ok(detail)


def check_backlog(services: Services) -> Result:
    """Looks at the front of each queue's owed work."""
    redis, now = services.redis, clock.now_ms()
    queues = QUEUE_NAMES if services.environment.longthread_model else ("index",)
    for queue in queues:
        shards = keys.in_each_shard(keys.due(queue))
        fronts = redis.read_many(
            ("ZRANGE", key, 0, _JOBS_SAMPLED - 1, "WITHSCORES") for key in shards
        )
        due_at = pairs([word for front in fronts for word in front])
        front = sorted(due_at, key=lambda name: float(due_at[name]))[:_JOBS_SAMPLED]
        if front and (late := now - float(due_at[front[0]])) > _UNSWEPT_MS:
            detail = f"No sweep has picked up a job that fell due {_minutes(late)} ago."
            return failed(detail, "Enable the observe function's schedule, and see its log.")
        for job in map(Job.parse, front):
            named = keys.of(job.place)
            waited = now - float(redis.read("ZSCORE", named["owed"], job.name) or now)
            if waited > _STUCK_MS:
                return _stuck(job, waited, redis.read("HGET", named["resource"], "last_error"))
    return ok("No job is overdue.")


def _stuck(job: Job, waited_ms: float, last_error: str | None) -> Result:
    detail = f"A job ({job.kind}) has been due for {_minutes(waited_ms)}."
    if last_error:
        remedy = "Mend that, and it resumes by itself."
        return warning(f"{detail} Its last error: {json.loads(last_error)['detail']}", remedy)
    remedy = "Unless a large import is under way, check the observe function's triggers and log."
    return warning(detail, remedy)


def _depths(url: str) -> tuple[int, int]:
    """Of the queue, and of its dead-letter queue."""
    found = _attributes(url)
    if not (target := json.loads(found.get("RedrivePolicy", "{}")).get("deadLetterTargetArn")):
        return int(found[_WAITING]), 0
    dead = SQS.post("/", {"QueueName": target.rpartition(":")[2]}, "AmazonSQS.GetQueueUrl")
    return int(found[_WAITING]), int(_attributes(dead["QueueUrl"])[_WAITING])


def _attributes(url: str) -> dict[str, str]:
    asked = {"QueueUrl": url, "AttributeNames": ["All"]}
    return dict(SQS.post("/", asked, "AmazonSQS.GetQueueAttributes")["Attributes"])


def _minutes(milliseconds: float) -> str:
    return f"{milliseconds / _MINUTE_MS:,.0f} minutes"
