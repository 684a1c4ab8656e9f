"""The part of SQS and the schedule: feeding the observe function its jobs and its sweeps."""

import logging
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from longthread.local.instances import Crashed, Instances
from longthread.storage.queues import QUEUE_NAMES, SQS, QueueName
from longthread.values.jsontext import JsonObject

# As in template.yaml.
JOB_SECONDS = 900
CONSUMERS: dict[QueueName, int] = {"index": 1, "model": 2}
# A poll waits for a message, so it needs longer than a hint does.
_POLLED = replace(SQS, seconds=10)

# A message's attributes, which name the request behind it.
Origin = Mapping[str, str]

log = logging.getLogger(__name__)


class Dispatcher:
    """Jobs come from the SQS queues at `urls`. With none, they wait in memory."""

    def __init__(self, urls: Mapping[QueueName, str], sweep_seconds: float) -> None:
        self._urls = urls
        self._sweep_seconds = sweep_seconds
        # By body, since a second hint for a job that still waits would add nothing.
        self._waiting: dict[QueueName, dict[str, Origin]] = {queue: {} for queue in QUEUE_NAMES}
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self.must_wait: Callable[[], bool] = lambda: False

    def hint(self, queue: QueueName, bodies: Sequence[str], origin: Origin) -> None:
        with self._changed:
            self._waiting[queue].update(dict.fromkeys(bodies, origin))
            self._changed.notify_all()

    def start(self, instances: Instances) -> None:
        consume = self._consume_sqs if self._urls else self._consume
        for queue, count in CONSUMERS.items():
            for _ in range(count):
                self._repeat(consume, instances, queue)
        self._repeat(self._sweep, instances)

    def stop(self) -> None:
        self._stopped.set()
        with self._changed:
            self._changed.notify_all()

    def _repeat(self, step: Callable[..., None], *args: object) -> None:
        def loop() -> None:
            while not self._stopped.is_set():
                if self.must_wait():
                    self._stopped.wait(self._sweep_seconds)
                    continue
                try:
                    step(*args)
                except Exception as error:  # noqa: BLE001
                    if not self._stopped.wait(1):
                        cause = "see functions.log" if isinstance(error, Crashed) else error
                        log.warning("Background work failed and will be tried again: %s", cause)

        threading.Thread(target=loop, daemon=True).start()

    def _sweep(self, instances: Instances) -> None:
        instances.invoke("observe", {"source": "aws.scheduler"}, 60)
        self._stopped.wait(self._sweep_seconds)

    def _consume(self, instances: Instances, queue: QueueName) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting[queue] or self._stopped.is_set())
            if self._stopped.is_set():
                return
            body = next(iter(self._waiting[queue]))
            origin = self._waiting[queue].pop(body)
        instances.invoke("observe", sqs_event([body], origin), JOB_SECONDS)

    def _consume_sqs(self, instances: Instances, queue: QueueName) -> None:
        url = self._urls[queue]
        asked = {"QueueUrl": url, "WaitTimeSeconds": 1, "MessageAttributeNames": ["All"]}
        for message in _POLLED.post("/", asked, "AmazonSQS.ReceiveMessage").get("Messages", []):
            attributes = message.get("MessageAttributes", {})
            origin = {name: attribute["StringValue"] for name, attribute in attributes.items()}
            result = instances.invoke("observe", sqs_event([message["Body"]], origin), JOB_SECONDS)
            if not result["batchItemFailures"]:
                done = {"QueueUrl": url, "ReceiptHandle": message["ReceiptHandle"]}
                _POLLED.post("/", done, "AmazonSQS.DeleteMessage")


def sqs_event(bodies: Sequence[str], origin: Origin | None = None) -> JsonObject:
    attributes = {name: {"stringValue": value} for name, value in (origin or {}).items()}
    shared = {"eventSource": "aws:sqs", "messageAttributes": attributes}
    return {
        "Records": [{"messageId": str(uuid.uuid4()), "body": body, **shared} for body in bodies]
    }
