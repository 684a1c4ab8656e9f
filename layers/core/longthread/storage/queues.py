"""Where hints of background work go. A lost hint costs time, never data."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, Protocol

from longthread.runtime import deadline, signed, telemetry
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject

QueueName = Literal["index", "model"]
QUEUE_NAMES: tuple[QueueName, ...] = ("index", "model")

SQS = signed.Service(
    title="SQS",
    fault=Fault.STORE_UNAVAILABLE,
    host="sqs",
    signed_as="sqs",
    setting="SQS",
    content_type="application/x-amz-json-1.0",
    seconds=2,
)
_SQS_BATCH = 10
# Time for a new connection within a region. On a warm one, a hint leaves in a millisecond or two.
_LEAVING_SECONDS = 0.05
_leaving: ContextVar[list[threading.Event] | None] = ContextVar("leaving", default=None)

log = logging.getLogger(__name__)


class Queues(Protocol):
    def send(self, queue: QueueName, bodies: Sequence[str]) -> None: ...


@contextmanager
def unawaited() -> Iterator[None]:
    """For a block that a caller waits for: its hints must leave, but need no answer.

    Lambda freezes the process after the reply, and SQS acts on a request that has reached it.
    """
    leaving: list[threading.Event] = []
    outer = _leaving.set(leaving)
    try:
        yield
    finally:
        _leaving.reset(outer)
        with deadline.within(_LEAVING_SECONDS):
            for has_left in leaving:
                has_left.wait(deadline.remaining())


def note_lost(problem: Problem) -> None:
    telemetry.count("HintsLost")
    log.warning("A hint may not have been sent; the sweep will resend it: %s", problem.detail)


class SqsQueues:
    """Sends hints to the two SQS queues."""

    def __init__(self, urls: dict[QueueName, str | None]) -> None:
        self._urls = urls

    def send(self, queue: QueueName, bodies: Sequence[str]) -> None:
        url = self._urls[queue]
        if not url:
            raise Problem(Fault.MISCONFIGURED, f"LONGTHREAD_{queue.upper()}_QUEUE_URL is not set.")
        attributes = {
            name: {"DataType": "String", "StringValue": value}
            for name, value in telemetry.origin().items()
        }
        for batch in batches(bodies, _SQS_BATCH):
            entries = [
                {"Id": str(at), "MessageBody": body, "MessageAttributes": attributes}
                for at, body in enumerate(batch)
            ]
            request = {"QueueUrl": url, "Entries": entries}
            if (leaving := _leaving.get()) is None:
                _send(request)
            else:
                leaving.append(has_left := threading.Event())
                threading.Thread(target=_send_aside, args=(request, has_left), daemon=True).start()


def _send(request: JsonObject, on_sent: Callable[[], None] = lambda: None) -> None:
    if failed := SQS.post("/", request, "AmazonSQS.SendMessageBatch", on_sent).get("Failed"):
        raise Problem(Fault.STORE_UNAVAILABLE, f"SQS refused a job: {failed[0]['Code']}.")


def _send_aside(request: JsonObject, has_left: threading.Event) -> None:
    try:
        _send(request, has_left.set)
    except Problem as problem:
        note_lost(problem)
    finally:
        has_left.set()
