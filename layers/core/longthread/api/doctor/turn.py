"""A real turn for a throwaway user, through the routes and scripts that every turn uses."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from longthread.api import context, memories, messages, reading, resources, search, store
from longthread.api.doctor.result import Result, failed, ok
from longthread.api.routing import Call
from longthread.features.access.caller import Caller
from longthread.features.recall import indexer
from longthread.features.schedule.job import Hint, Job
from longthread.features.services import Services
from longthread.runtime import deadline
from longthread.values.address import Address, Operation
from longthread.values.errors import Problem

# A vault of its own, so that no user's settings, lists or keys meet it.
_VAULT = "longthread doctor"
_ROUTES = {
    (route.method, route.path): route
    for module in (context, memories, messages, resources, search, store)
    for route in module.route.table
}
_SAID = {"role": "user", "content": "My sailing boat is moored at Skagen."}
# Low in priority, so that it is also given a time to fade.
_MEMORY = {"text": "Their sailing boat is named Petrel.", "priority": "low"}
_DOCUMENT = {"namespace": ["boats"], "key": "mooring", "value": {"text": "Berth 12, for a boat"}}
_ASKED = "What is my sailing boat named, and where is it moored?"
# Upstash makes a vector searchable some seconds after it is written.
_POLL_SECONDS, _RESERVE_SECONDS = 0.3, 5


class _User:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._address = Address.of(_VAULT, secrets.token_hex(8), "earlier")

    def take_turn(self) -> list[str]:
        """Answers what was still not found when time ran out."""
        self.send("POST", "/v1/messages", thread="earlier", messages=[_SAID])
        self.send("POST", "/v1/memories", memories=[_MEMORY])
        self.send("PUT", "/v1/store", **_DOCUMENT)
        while True:
            with _step("Indexing"):
                self._index()
            if not (misses := self._misses()) or deadline.remaining() < _RESERVE_SECONDS:
                return misses
            time.sleep(_POLL_SECONDS)

    def send(self, method: str, path: str, **fields: Any) -> str:
        """The reply, as JSON."""
        route, caller = _ROUTES[method, path], Caller(_VAULT, None, "admin", "")
        request = reading.validated(route.models[0], {"resource": self._address.resource, **fields})
        call = Call(caller, Operation.unkeyed(), self._services)
        with _step(f"{method} {path}"):
            return str(route.function(call, request).model_dump_json())

    def _index(self) -> None:
        """Here, unless a worker is at it already: the queues have checks of their own."""
        services, place = self._services, self._address.place
        for job in (Job("index", place), Job("index", place.whole_resource)):
            if claim := services.schedule.claim(Hint(job), indexer.CLAIM, is_for_request=True):
                outcome = services.indexer.work(claim)
                if outcome:
                    services.schedule.release(claim, outcome)

    def _misses(self) -> list[str]:
        """What should have come back, and did not."""
        prompt = self.send("POST", "/v1/context", thread=secrets.token_hex(4), input=_ASKED)
        found = self.send("POST", "/v1/search", query=_ASKED)
        documents = self.send("POST", "/v1/store/search", query="boat")
        checks = {
            "the message in a context": "Skagen" in prompt,
            "the memory in a context": "Petrel" in prompt,
            "both in a search": "Skagen" in found and "Petrel" in found,
            "the document by meaning": "Berth 12" in documents and '"score":0.' in documents,
        }
        return [name for name, holds in checks.items() if not holds]


def check_turn(services: Services) -> Result:
    remedy = "If the checks above pass, this is a fault in Longthread. Please report it."
    user = _User(services)
    try:
        try:
            misses = user.take_turn()
        finally:
            user.send("DELETE", "/v1/resources")
    except Problem as problem:
        return failed(problem.detail, remedy)
    if misses:
        return failed(f"A turn was stored, but this did not work: {', '.join(misses)}.", remedy)
    return ok("A message, a memory and a document were stored, found again and erased.")


@contextmanager
def _step(name: str) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise Problem(problem.fault, f"{name} failed: {problem.detail}") from None
