"""How a client sends a call: it retries as the docs advise, and records what it is told."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx

from tests.faults import tools
from tests.faults.history import Call, Outcome, Resource, Violation

_UNKEYED_SHARE, _TWICE_SHARE, _AGAIN_SHARE = 0.15, 0.04, 0.04
# A request that was given up on may still be on its way to the store for this long.
_STRAGGLING_SECONDS = 10
_PATIENCE_SECONDS = 300
_PASSING = ("throttled", "store_unavailable", "provider_unavailable", "contended", "being_erased")
_REFUSALS = ("not_found", "stale_revision")


class Sender:
    def __init__(self, url: str, number: int, seed: str) -> None:
        self.calls: list[Call] = []
        self.violations: list[Violation] = []
        self.tally: Counter[str] = Counter()
        self._http = httpx.Client(base_url=url + "/v1", timeout=120, verify=False)
        self._number, self._random = number, random.Random(f"{seed} {number}")

    def close(self) -> None:
        self._http.close()

    def _read(self, kind: str, resource: Resource, route: str, /, **fields: Any) -> Call:
        call = Call(kind, resource, fields, time.monotonic())
        return self._record(call, [self._send(call, route, None)])

    def _write(
        self, kind: str, resource: Resource, route: str, /, *removes: str, **fields: Any
    ) -> Call:
        call = Call(kind, resource, fields, time.monotonic(), removes=removes)
        key, chance = f"{resource.name} {self._number} {len(self.calls)}", self._random.random()
        if chance < _UNKEYED_SHARE:
            return self._record(call, [self._send(call, route, None)])
        if chance > 1 - _TWICE_SHARE:
            self.tally["request sent twice at once"] += 1
            with ThreadPoolExecutor(2) as pool:
                replies = list(pool.map(lambda _: self._persist(call, route, key), range(2)))
            return self._record(call, replies)
        replies = [self._persist(call, route, key)]
        if chance > 1 - _TWICE_SHARE - _AGAIN_SHARE:
            self.tally["request repeated after its reply"] += 1
            replies.append(self._persist(call, route, key))
        return self._record(call, replies)

    def _insist(
        self, kind: str, resource: Resource, route: str, /, times: int = 1, **fields: Any
    ) -> Call:
        """A write that is always sent until it gets through, and so many times."""
        call = Call(kind, resource, fields, time.monotonic())
        key = f"{resource.name} {self._number} {len(self.calls)}"
        return self._record(call, [self._persist(call, route, key) for _ in range(times)])

    def _persist(self, call: Call, route: str, key: str) -> httpx.Response | None:
        pause, give_up_at = 0.02, time.monotonic() + _PATIENCE_SECONDS
        while not (reply := self._send(call, route, key)) and time.monotonic() < give_up_at:
            self.tally["request retried after an error"] += 1
            time.sleep(pause := min(pause * 1.5, 0.5))
        if not reply:
            self.violations.append(Violation("recovery", f"{call} never got through"))
        return reply

    def _send(self, call: Call, route: str, key: str | None) -> httpx.Response | None:
        """None if it failed in a way that is worth another try."""
        method, path = route.split()
        fields = {"resource": call.resource.name, **call.fields}
        headers = {"Authorization": f"Bearer {call.resource.key}"}
        headers |= {"Idempotency-Key": key} if key else {}
        carrier = {"params" if method in ("GET", "DELETE") else "json": fields}
        call.requests += 1
        reply = self._http.request(method, path, headers=headers, **carrier)
        if path == "tools/call" and reply.is_success:
            reply = tools.as_route_reply(call.fields["name"], reply.json())
        if reply.is_success or (problem := reply.json())["code"] in _REFUSALS:
            return reply
        if problem["code"] not in _PASSING and "crashed" not in problem["detail"]:
            self.violations.append(Violation("clear errors", f"{call} was told {reply.text}"))
            return reply
        call.failures += reply.is_server_error
        return None

    def _record(self, call: Call, replies: list[httpx.Response | None]) -> Call:
        call.ended = time.monotonic()
        if answered := sorted(filter(None, replies), key=lambda reply: reply.status_code):
            call.outcome = Outcome.DONE if answered[0].is_success else Outcome.REFUSED
            bodies = [
                answer.json()
                for answer in answered
                if answer.status_code == answered[0].status_code
            ]
            # Of two replies to one pop, only one holds the message.
            call.reply = min(bodies, key=lambda body: "repeated" in body)
            if call.kind in ("append", "edit") and bodies[0] != bodies[-1]:
                self.violations.append(Violation("once", f"{call} got two receipts: {bodies}"))
        elif call.failures:
            call.ended += _STRAGGLING_SECONDS
        else:
            call.outcome = Outcome.TURNED_AWAY
        # An import is stored in steps, and a refusal may come after some of them.
        if call.kind == "import_messages" and not call.is_done:
            call.outcome = Outcome.UNKNOWN
        self.calls.append(call)
        return call
