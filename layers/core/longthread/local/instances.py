"""Lambda's part: function instances as processes, started on demand and kept warm.

Threads would not do: an invocation's metrics and correlation id belong to its process.
"""

import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from longthread.storage.queues import QueueName
from longthread.values.jsontext import JsonObject

Hint = Callable[[QueueName, Sequence[str], Mapping[str, str]], None]

_START_SECONDS = 30


class Crashed(Exception):
    """The instance died or ran out of time."""


class _Instance:
    def __init__(self, environment: Mapping[str, str], log: Path) -> None:
        ours, theirs = socket.socketpair()
        with theirs, log.open("ab") as output:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-u",
                    "-m",
                    "longthread.local.runtime",
                    str(theirs.fileno()),
                ],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Instances:
    def __init__(self, most: int, environment: Mapping[str, str], log: Path, hint: Hint) -> None:
        self._start: Callable[[], _Instance] = lambda: _Instance(environment, log)
        self._hint = hint
        self._slots = threading.Semaphore(most)
        self._lock = threading.Lock()
        self._idle: list[_Instance] = []
        self._all: set[_Instance] = set()
        self._is_stopped = False
        self.on_cpu_seconds: Callable[[float], None] = lambda _: None
        self.on_ended: Callable[[JsonObject], None] = lambda _: None

    @property
    def process_ids(self) -> list[int]:
        return [instance.process.pid for instance in list(self._all)]

    @property
    def busy_process_ids(self) -> list[int]:
        return [instance.process.pid for instance in list(self._all) if instance not in self._idle]

    def invoke(self, function: str, event: JsonObject, seconds: float) -> JsonObject:
        with self._slots:
            instance = self._take()
            try:
                instance.connection.send((function, event, seconds))
                result = self._await_result(instance.connection, seconds + _START_SECONDS)
            except (EOFError, OSError) as error:
                instance.stop()
                self._all.discard(instance)
                raise Crashed(function) from error
            finally:
                self.on_ended(event)
            self._idle.append(instance)
            return result

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
        for instance in list(self._all):
            instance.stop()

    def _take(self) -> _Instance:
        """The most recently used, since it is the warmest."""
        with self._lock:
            if self._is_stopped:
                raise Crashed("stopped")
            while self._idle:
                if (instance := self._idle.pop()).process.poll() is None:
                    return instance
                self._all.discard(instance)
            self._all.add(instance := self._start())
            return instance

    def _await_result(self, connection: Connection, seconds: float) -> JsonObject:
        while connection.poll(seconds):
            kind, payload = connection.recv()
            if kind == "result":
                self.on_cpu_seconds(payload[1])
                return dict(payload[0])
            self._hint(*payload)
        raise TimeoutError
