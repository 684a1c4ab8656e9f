"""Turns a second as users are added, through a gateway that locks keys as Upstash does.

Each store request takes 20 ms more: on the wire, or, as a bad case, with its keys locked.
"""

import random
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from statistics import quantiles

from benchmarks import chatter
from longthread.local.dispatcher import JOB_SECONDS, sqs_event
from tests.rig.client import Client
from tests.rig.embedders import HostedSearchModels
from tests.rig.locks import LockingGateway
from tests.rig.stack import Rig, running

USERS = (10, 50, 100, 200)
ADDED_SECONDS = 0.02
# A user begins a turn this often, or as soon as the last has ended.
PERIOD_SECONDS = 10
TURNS_EACH = 3
INSTANCES = 16


class Workers:
    """Stands in for the queues, with as many consumers as there are jobs."""

    def __init__(self, rig: Rig) -> None:
        self._instances = rig.stack.foreground
        self._pool = ThreadPoolExecutor(INSTANCES)
        self._jobs: list[Future[object]] = []
        rig.stack.dispatcher.hint = self._hint  # type: ignore[method-assign]

    def wait(self) -> None:
        while self._jobs:
            self._jobs.pop().result()

    def _hint(self, queue: str, bodies: Sequence[str], origin: object) -> None:
        for body in bodies:
            invocation = ("observe", sqs_event([body]), JOB_SECONDS)
            self._jobs.append(self._pool.submit(self._instances.invoke, *invocation))


def take_turn(client: Client, rng: random.Random) -> float:
    started, turn = time.monotonic(), chatter.turns(1, rng)
    client.context(input=turn[0]["content"])
    client.append(*turn)
    return time.monotonic() - started


def converse(client: Client, first_at: float) -> list[float]:
    rng, seconds = random.Random(f"{client.resource}{first_at}"), []
    for n in range(TURNS_EACH):
        time.sleep(max(first_at + n * PERIOD_SECONDS - time.monotonic(), 0))
        seconds.append(take_turn(client, rng))
    return seconds


def report(workers: Workers, gateway: LockingGateway, clients: list[Client]) -> None:
    gateway.locked.clear()
    gateway.waits.clear()
    started, rng = time.monotonic(), random.Random(len(clients))
    starts = [started + rng.uniform(0, PERIOD_SECONDS) for _ in clients]
    with ThreadPoolExecutor(len(clients)) as pool:
        seconds = [it for own in pool.map(converse, clients, starts) for it in own]
    workers.wait()
    elapsed = max(time.monotonic() - started, TURNS_EACH * PERIOD_SECONDS)
    turn, wait = (quantiles(it, n=100, method="inclusive") for it in (seconds, gateway.waits))
    print(
        f"  {len(clients):3} users: {len(seconds) / elapsed:4.1f} turns a second; "
        f"a turn {turn[49] * 1000:.0f} ms, p99 {turn[98] * 1000:.0f}; "
        f"waiting for locks, p99 {wait[98] * 1000:.0f} ms; "
        f"the busiest key is locked {max(gateway.locked.values()) / len(seconds):.2f} times a turn",
        flush=True,
    )


def main(counts: Sequence[int]) -> None:
    variables = {**HostedSearchModels().variables(), "LONGTHREAD_EMBEDDER": "openai:e"}
    with running(variables, by_hand=True, workers=INSTANCES) as rig:
        workers, server = Workers(rig), rig.stack.gateway_server
        # This machine's disk is not what is measured.
        rig.stack.redis.client.config_set("appendonly", "no")
        clients = [rig.client(f"user-{n}") for n in range(max(counts))]
        # Every user has a history, and every instance is warm.
        with ThreadPoolExecutor(INSTANCES) as pool:
            for _ in range(2):
                list(pool.map(take_turn, clients, map(random.Random, range(len(clients)))))
                workers.wait()
        for title, on_wire in (("20 ms on the wire", True), ("20 ms under the locks", False)):
            print(title)
            rig.tap.delay_seconds = ADDED_SECONDS * on_wire
            gateway = LockingGateway(rig.stack.gateway, ADDED_SECONDS * (not on_wire))
            server.application = rig.tap.tapped("redis", gateway)
            for count in counts:
                report(workers, gateway, clients[:count])


if __name__ == "__main__":
    main([int(it) for it in sys.argv[1:]] or USERS)
