"""Everything that goes wrong: by chance on each wire, and in blows that come at planned times."""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from longthread.local.instances import Instances
from longthread.local.stack import Stack
from longthread.local.web import Application, Request, Response
from tests.faults.history import Violation, marks_in, owner_of
from tests.faults.safeguards import SAFEGUARDS
from tests.rig.embedders import HostedSearchModels
from tests.rig.model import Asked, ScriptedModel, Truncated, faithful
from tests.rig.redis_server import kill_redis

_OUTAGE_SECONDS = 0.25
_DOWN = Response(503, b"<html>Service Unavailable</html>")
_THROTTLED = Response.of(400, {"error": "ERR max requests limit exceeded."})
# A script refuses a step of a clone or an import whose thread or resource has gone meanwhile.
_EXPECTED_ERRORS = re.compile(
    rb"NOSCRIPT|FAULT:(BEING_ERASED|BEING_MERGED|NOT_FOUND)|capacity quota|not reachable|"
    rb"stopped half way|UNFINISHED:"
)


class Trouble:
    def __init__(
        self, stack: Stack, model: ScriptedModel, embedder: HostedSearchModels, seed: int
    ) -> None:
        self.is_on = False
        # Of scripts. Until a stopped one is cleared up, a read can show its change half made.
        self.share_stopped = 0.0
        self.tally: Counter[str] = Counter()
        self.violations: list[Violation] = []
        self._stack, self._model, self._random = stack, model, random.Random(seed)
        self._outages: dict[str, Response] = {}
        self._missing_safeguard: bytes | None = None
        self._refused_as_full: set[tuple[object, ...]] = set()
        self._late: list[threading.Timer] = []
        # On gopher-lua a script reaches Redis command by command, and a blow must not part those.
        # And a stop is meant for one script.
        self._between_scripts = threading.Lock()
        self._last_stopped: list[object] = []
        stack.gateway_server.application = self._wire("Redis", self._redis)
        stack.vector_server.application = self._wire("Vector", stack.vectors)
        for name, server in (("embedder", embedder.server), ("model", model.server)):
            server.application = self._wire(name, server.application)
        model.script = model.profile = self._answer
        self.blows: dict[str, Callable[[], None]] = {
            "script cache flushed": stack.gateway.client.script_flush,
            "function killed": partial(self._kill, stack.foreground),
            "worker killed": partial(self._kill, stack.background),
            "Redis killed": self._kill_redis,
            "Redis full": self._fill_redis,
            "Redis rate-limited": partial(self._outage, "Redis", _THROTTLED),
            "Vector down": partial(self._outage, "Vector", _DOWN),
            "embedder down": partial(self._outage, "embedder", _DOWN),
            "model down": partial(self._outage, "model", _DOWN),
        }

    def befalls(self, fault: str, likelihood: float) -> bool:
        if happens := self.is_on and self._random.random() < likelihood:
            self.tally[fault] += 1
        return happens

    def strike(self, blow: str) -> None:
        self.blows[blow]()
        self.tally[blow] += 1

    @contextmanager
    def raging(self) -> Iterator[None]:
        self.is_on = True
        try:
            yield
        finally:
            self.is_on = False
            while self._late:
                self._late.pop().join()

    @contextmanager
    def without(self, safeguard: str) -> Iterator[None]:
        self._missing_safeguard = SAFEGUARDS[safeguard].lua
        self._cuts = 0
        self._stack.gateway.client.script_flush()
        try:
            yield
        finally:
            self._missing_safeguard = None
            self._stack.gateway.client.script_flush()
        assert self._cuts, f"No script holds the safeguard {safeguard} any more."

    def _wire(self, name: str, application: Application) -> Application:
        # The fewer requests a service gets, the likelier each is to fail.
        share = {"Redis": 0.01, "Vector": 0.03}.get(name, 0.05)

        def serve(request: Request) -> Response | None:
            if name in self._outages:
                return self._outages[name]
            if self.befalls(f"{name} request failed", share):
                return self._random.choice([None, _DOWN])
            if name == "Redis" and self.befalls("Redis request overtaken by its retry", share):
                late = threading.Timer(self._random.uniform(0, 0.3), application, [request])
                late.start()
                self._late.append(late)
                return None
            response = application(request)
            if self.befalls(f"{name} reply delayed", share * 3):
                time.sleep(self._random.uniform(0, 0.15))
            return None if self.befalls(f"{name} reply dropped", share * 2) else response

        return serve

    def _redis(self, request: Request) -> Response:
        if self._missing_safeguard:
            body, cuts = re.subn(self._missing_safeguard, b"", request.body)
            request, self._cuts = replace(request, body=body), self._cuts + cuts
        with self._between_scripts:
            response = self._perhaps_stopped(request)
        if b"capacity quota" in response.body:
            self._refused_as_full.add(tuple(request.json()[2:]))
        # What a full database refused is tried once more as read-only, which fails if it writes.
        is_second_try = b"read-only scripts" in response.body and (
            tuple(request.json()[2:]) in self._refused_as_full
        )
        if response.status != 200 and not (is_second_try or _EXPECTED_ERRORS.search(response.body)):
            self.violations.append(Violation("clear errors", f"a script failed: {response.body!r}"))
        return response

    def _perhaps_stopped(self, request: Request) -> Response:
        """As by a time limit, after some of its writes. Its repeat is likely to be stopped too."""
        gateway, operands = self._stack.gateway, request.json()[2:]
        share = 0.6 if operands == self._last_stopped else self.share_stopped
        if self.is_on and share and self._random.random() < share:
            gateway.stops = [self._random.randrange(16)]
        response, gateway.stops = gateway(request), []
        if b"stopped half way" in response.body:
            self._last_stopped = operands
            self.tally["script stopped half way"] += 1
        return response

    def _answer(self, asked: Asked) -> Any:
        """Every memory quotes marks of its sources, so that it too can be traced."""
        self._model.asked.clear()
        self._model.revisions.clear()
        if len({owner_of(mark) for mark in marks_in(asked.system + asked.user)}) > 1:
            self.violations.append(Violation("isolation", f"the model was shown {asked.user}"))
        if self.befalls("model reply unusable", 0.08):
            return self._random.choice(["I cannot.", Truncated('{"memories": [{"te')])
        if asked.name not in ("reflect", "profile"):
            return faithful(asked)
        quoted = [mark for line in asked.lines[:3] for mark in marks_in(line)[:1]]
        numbers = list(range(1, len(asked.lines) + 1))
        digest = {"text": f"Digest of {' '.join(quoted)}", "sources": numbers[:3]}
        if asked.name == "profile":
            return {"memories": [{**digest, "section": "identity"}]}
        return {"memories": [digest], **({"keep": numbers[3:]} if asked.is_across_threads else {})}

    def _outage(self, name: str, response: Response) -> None:
        self._outages[name] = response
        time.sleep(_OUTAGE_SECONDS)
        del self._outages[name]

    def _fill_redis(self) -> None:
        with self._between_scripts:
            self._stack.redis.client.config_set("maxmemory", 1)
        time.sleep(_OUTAGE_SECONDS)
        self._stack.redis.client.config_set("maxmemory", 0)

    def _kill(self, instances: Instances) -> None:
        """One that is in the middle of an invocation, unless none is for a second."""
        give_up_at = time.monotonic() + 1
        while not (busy := instances.busy_process_ids) and time.monotonic() < give_up_at:
            time.sleep(0.002)
        if candidates := busy or instances.process_ids:
            with suppress(ProcessLookupError):
                os.kill(self._random.choice(candidates), signal.SIGKILL)

    def _kill_redis(self) -> None:
        """It comes back from its append-only file."""
        with self._between_scripts:
            kill_redis(self._stack)
            # On gopher-lua an idle connection learns that Redis has gone only when it is next used.
            self._stack.gateway.client.connection_pool.disconnect(inuse_connections=False)
