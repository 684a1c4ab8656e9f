"""One function instance: a process that takes invocations, one at a time, from its parent."""

import os
import sys
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

from longthread.handlers import load
from longthread.handlers.wiring import services
from longthread.runtime import telemetry
from longthread.storage.queues import QueueName

FUNCTIONS = ("generate_context", "update_memory", "observe", "mcp_server")


@dataclass
class Invocation:
    """What the handlers use of Lambda's context object."""

    ends_at: float
    aws_request_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def get_remaining_time_in_millis(self) -> int:
        return int((self.ends_at - time.monotonic()) * 1000)


class ParentQueues:
    def __init__(self, parent: Connection) -> None:
        self._parent = parent

    def send(self, queue: QueueName, bodies: Sequence[str]) -> None:
        self._parent.send(("hint", (queue, list(bodies), telemetry.origin())))


def main(descriptor: int) -> None:
    parent = Connection(descriptor)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    handlers = {function: load(function) for function in FUNCTIONS}
    if not services().environment.longthread_index_queue_url:
        services().queues = ParentQueues(parent)
    while True:
        function, event, seconds = parent.recv()
        started = time.process_time()
        result = handlers[function](event, Invocation(time.monotonic() + seconds))
        parent.send(("result", (result, time.process_time() - started)))


def _exit_with_parent() -> None:
    """Standard input closes when the parent goes, even in the middle of an invocation."""
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
