"""A throwaway stack that can reach nothing but loopback."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import redis
from upstash_redis.errors import UpstashError

from longthread.features.services import Services
from longthread.local.dispatcher import JOB_SECONDS, sqs_event
from longthread.local.stack import Stack
from longthread.runtime.environment import Environment
from longthread.storage import keys
from longthread.values import clock
from longthread.values.address import Address, Operation, Place
from tests.rig import calendar, gopher
from tests.rig.client import Client
from tests.rig.wiretap import Wiretap

_OURS = ("LONGTHREAD_", "UPSTASH_", "OPENAI_", "ANTHROPIC_", "AWS_")
_VALUES = """
local readers = {string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, none = {'GET'},
  zset = {'ZRANGE', 0, -1}, list = {'LRANGE', 0, -1}}
local values = {}
for _, key in ipairs(#KEYS > 0 and KEYS or redis.call('KEYS', '*')) do
  local reader = readers[redis.call('TYPE', key).ok]
  local value = redis.call(reader[1], key, unpack(reader, 2)) or {}
  values[#values + 1] = type(value) == 'table' and value or { value }
end
return values
"""
_END_PAUSE = """
local state = string.match(redis.call('GET', KEYS[1]) or '', ' .*')
if state then redis.call('SET', KEYS[1], '0' .. state, 'KEEPTTL') end
"""
DUMMY_AWS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
}


def sealed_environment() -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_OURS) or name == "LONGTHREAD_EMBEDDER_DIR"
    }
    return {**inherited, **DUMMY_AWS, "HF_HUB_DISABLE_TELEMETRY": "1"}


@dataclass
class Rig:
    stack: Stack
    tap: Wiretap
    # Whether `due` counts the index jobs that wait for more turns.
    is_impatient: bool = field(default=True, kw_only=True)

    def client(self, resource: str | None = None) -> Client:
        return Client(self.stack.url, self.stack.root_key, resource)

    def due(self, resource: str | None, kind: str = "", vault: str = "default") -> list[str]:
        """The names of the resource's jobs that are due; for None, of the vault's own."""
        place = Place.whole_vault(vault) if resource is None else Address.of(vault, resource).place
        owed = keys.of(place)["owed"]
        redis, now = self.stack.redis.client, clock.now_ms()
        # As if a running thread had paused for long enough.
        waiting = [str(name) for name in redis.zrangebyscore(owed, now + 1, "+inf")]
        for name in waiting if self.is_impatient else ():
            if name.startswith("index:"):
                redis.zadd(owed, {name: now}, xx=True)
        names = redis.zrangebyscore(owed, "-inf", now)
        return [str(name) for name in names if str(name).startswith(kind)]

    def deliver(self, *jobs: str, seconds: float = JOB_SECONDS) -> Any:
        return self.stack.background.invoke("observe", sqs_event(jobs), seconds)

    def drain(self, resource: str | None, kind: str = "", vault: str = "default") -> None:
        """Do the work by hand, on a rig whose queue is not served."""
        for _ in range(100):
            if not (jobs := self.due(resource, kind, vault)):
                return
            assert self.deliver(*jobs) == {"batchItemFailures": []}
        raise TimeoutError(jobs)

    def end_pause(self, job: str) -> None:
        """Let a job that is backing off be claimed at once."""
        self.stack.redis.client.eval(_END_PAUSE, 1, keys.carryover(job))

    def services(self, before_request: Callable[[list[Any]], object] = lambda _: None) -> Services:
        """Those of a function that has just started, in this process and straight to Redis."""

        def execute(command: list[Any]) -> Any:
            before_request(command)
            return self._execute(command)

        services = Services(Environment.of(self.stack.variables))
        services.redis._sdk = SimpleNamespace(execute=execute)
        services.queues = SimpleNamespace(send=lambda queue, bodies: None)
        return services

    def add_threads(self, resource: str, count: int) -> None:
        """Through the service's own script: over HTTP it takes a minute."""
        threads = self.services().threads
        for n in range(count):
            threads.create(Address.of("default", resource, f"filler-{n}"), {}, Operation.unkeyed())

    def _execute(self, command: list[Any]) -> Any:
        try:
            return self.stack.gateway._run(list(map(str, command)))[0]
        except redis.exceptions.NoScriptError:
            raise UpstashError("NOSCRIPT") from None
        except redis.ResponseError as error:
            raise UpstashError(str(error)) from None

    def vector_count(self, resource: str) -> int:
        digest = Address.of("default", resource).place.resource
        with closing(sqlite3.connect(self.stack.data / "vectors.sqlite")) as database:
            query = "select count(*) from vectors where instr(rest, ?)"
            return int(database.execute(query, [digest]).fetchone()[0])

    def dump(self) -> str:
        """Every value in Redis."""
        return "\n".join(map(" ".join, self.stack.redis.client.eval(_VALUES, 0)))

    def values(self, names: list[str]) -> dict[str, list[str]]:
        """What these keys hold, in a form that can be compared."""
        found = self.stack.redis.client.eval(_VALUES, len(names), *names)
        return dict(zip(names, map(sorted, found), strict=True))


@contextmanager
def running(
    variables: Mapping[str, str] | None = None,
    *,
    by_hand: bool = False,
    workers: int = 4,
    data: Path | None = None,
    on_gopher: bool = gopher.is_chosen(),
) -> Iterator[Rig]:
    """With `by_hand`, no job runs until it is delivered."""
    environment = {**sealed_environment(), **(variables or {})}
    environment |= {calendar.VARIABLE: "1"} if by_hand else {}
    with (
        TemporaryDirectory() as scratch,
        Stack(data or Path(scratch), environment, workers=workers, sweep_seconds=0.25) as stack,
        gopher.interpreting(stack) if on_gopher else nullcontext(),
    ):
        if by_hand:
            stack.dispatcher.stop()
        yield Rig(stack, Wiretap(stack))
