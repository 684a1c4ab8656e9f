"""What the client adds to a call, over httpx sending the same request and parsing the reply.

A loopback server replays the real service's replies, so that its own time does not hide this.
"""

import argparse
import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import isawaitable
from statistics import median
from typing import Any

import httpx

from benchmarks import chatter
from longthread import AsyncLongthread, Longthread
from longthread.local.web import Request, Response, Server
from tests.rig.stack import running

TURNS = chatter.turns(10, random.Random(2))
ASKED = "And what happened next?"
# Each at a usual size, and at ten times that.
CALLS: dict[str, Callable[[Any], Any]] = {
    "context of 16,000 tokens": lambda memory: memory.context(ASKED),
    "context of 160,000 tokens": lambda memory: memory.context(ASKED, max_tokens=160_000),
    "append a turn": lambda memory: memory.append(TURNS[:2]),
    "append ten turns": lambda memory: memory.append(TURNS),
    "patch working memory": lambda memory: memory.working_memory.patch({"diet": "vegan"}),
    "search, 10 results": lambda memory: memory.search("What happened?", limit=10),
    "search, 100 results": lambda memory: memory.search("What happened?", limit=100),
    "list 50 messages": lambda memory: memory.messages.list(last=50),
    "list 500 messages": lambda memory: memory.messages.list(last=500),
}


def record() -> dict[str, tuple[Request, Response]]:
    exchanges = []
    with running(workers=1) as rig, httpx.Client(base_url=rig.stack.url, timeout=60) as http:

        def relay(request: Request) -> Response:
            reply = http.request(
                request.method, request.target, headers=request.headers, content=request.body
            )
            exchanges.append((request, Response(reply.status_code, reply.content)))
            return exchanges[-1][1]

        server = Server(relay)
        memory = Longthread(server.url, rig.stack.root_key).resource("alice")
        for seed in range(5):
            memory.append(chatter.turns(300, random.Random(seed)))
        memory.settle()
        exchanges.clear()
        for call in CALLS.values():
            call(memory)
        server.stop()
    return dict(zip(CALLS, exchanges, strict=True))


async def settled(value: Any) -> Any:
    return await value if isawaitable(value) else value


async def medians_ms(runs: int, *calls: Callable[[], Awaitable[object]]) -> list[float]:
    """They take turns, so that a change in the machine's load falls on each alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(runs):
        for call, taken in zip(calls, times, strict=True):
            started = time.perf_counter()
            await call()
            taken.append((time.perf_counter() - started) * 1000)
    return [median(taken) for taken in times]


async def compare(name: str, request: Request, response: Response, runs: int) -> None:
    server = Server(lambda _: response)
    body = request.json() if request.body else None

    async def bare(http: Any) -> object:
        return (await settled(http.request(request.method, request.target, json=body))).json()

    async def ours(memory: Any) -> object:
        return await settled(CALLS[name](memory))

    for kind, http in (Longthread, httpx.Client), (AsyncLongthread, httpx.AsyncClient):
        memory = kind(server.url, "key").resource("alice")
        plain = http(base_url=server.url, headers={"Authorization": "Bearer key"})
        theirs, whole = await medians_ms(runs, partial(bare, plain), partial(ours, memory))
        print(
            f"{name:31} {len(response.body) / 1000:4.0f} KB  {kind.__name__:15} "
            f"httpx {theirs:.2f} ms, client {whole:.2f} ms: {whole - theirs:+.2f} ms"
        )
    server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    for name, (request, response) in record().items():
        asyncio.run(compare(name, request, response, runs))


if __name__ == "__main__":
    main()
