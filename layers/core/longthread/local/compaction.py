"""Getting erased text out of the data folder, whose files keep old writes until rewritten."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from longthread.values.errors import Problem
from longthread.values.jsontext import JsonObject

# An erasure's last traces go in a job that follows it, so the files are rewritten a little later.
_SETTLING_SECONDS = 20
_ERASING_PATHS = ("/v1/forget", "/v1/messages/pop", "/v1/resources/merge")
_ERASING_JOBS = ("purge:", "forget:", "unquote:", "expire:", "discard:", "merge:", "migrate:")

log = logging.getLogger(__name__)


class Compaction:
    """Runs its steps between 20 and 40 seconds after each erasure. Ordinary turns cause none."""

    def __init__(self, steps: Sequence[Callable[[], None]]) -> None:
        self.settling_seconds: float = _SETTLING_SECONDS
        self._steps = steps
        # When each erasure ended that is still in the files. A run that was killed may leave one.
        self._owed = deque([time.monotonic()])
        self._has_erased, self._stopped = False, threading.Event()
        self._thread = threading.Thread(target=self._keep_up, daemon=True)
        self._thread.start()

    def notice(self, event: JsonObject) -> None:
        """Is told of each invocation when it has ended."""
        if _erases(event):
            self._owed.append(time.monotonic())
            self._has_erased = True

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        if self._owed and self._has_erased:
            self._compact()

    def _keep_up(self) -> None:
        while not self._stopped.wait(min(self.settling_seconds, 1)):
            settled_by = time.monotonic() - self.settling_seconds
            if self._owed and self._owed[0] < settled_by - self.settling_seconds:
                while self._owed and self._owed[0] < settled_by:
                    self._owed.popleft()
                self._compact()

    def _compact(self) -> None:
        try:
            for step in self._steps:
                step()
        except Problem as problem:
            log.warning("The data folder may still hold erased text. %s", problem.detail)
            self._owed.append(time.monotonic())


def _erases(event: JsonObject) -> bool:
    if "requestContext" in event:
        method = event["requestContext"]["http"]["method"]
        return method == "DELETE" or (method == "POST" and event["rawPath"] in _ERASING_PATHS)
    return any(record["body"].startswith(_ERASING_JOBS) for record in event.get("Records", ()))
