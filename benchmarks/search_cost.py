"""What search, recall and indexing cost, and whether that grows: `search_cost.py [MESSAGES...]`."""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median

from benchmarks import chatter
from longthread.providers.local_embedder import LocalEmbedder
from longthread.values.address import digest
from tests.rig.client import Client
from tests.rig.embedders import HostedSearchModels
from tests.rig.stack import Rig, running


def fill(rig: Rig, name: str, count: int, rng: random.Random) -> tuple[list[str], float]:
    """The texts stored, and the seconds that indexing them took."""
    texts, seconds = [], 0.0
    for thread in range(count // 1000):
        messages = chatter.turns(500, rng)
        texts += [f"{message['role']}: {message['content']}" for message in messages]
        rig.client(name).append(*messages, thread=str(thread))
        started = time.perf_counter()
        rig.drain(name, "index")
        seconds += time.perf_counter() - started
    return texts, seconds


def searches(sizes: Sequence[int], rng: random.Random) -> None:
    """With an embedder in another process, so that the function's CPU is its own."""
    variables = {**HostedSearchModels().variables(), "LONGTHREAD_EMBEDDER": "openai:hashed"}
    with running(variables, by_hand=True, workers=1) as rig:
        for size in sizes:
            fill(rig, name := digest(str(size)), size, rng)
            print(f"among {size} messages:")
            report(rig, rig.client(name), rng)


def report(rig: Rig, client: Client, rng: random.Random) -> None:
    """The calls take turns, so that a busy moment touches all."""
    calls: dict[str, Callable[[], object]] = {
        "a search": lambda: client.search(chatter.sentence(rng), max_tokens=1500),
        "a context with recall": lambda: client.context(input=chatter.sentence(rng), thread="new"),
        "reading working memory": lambda: client.get("working-memory"),
    }
    cpu: list[float] = []
    rig.stack.foreground.on_cpu_seconds = cpu.append
    costs = defaultdict(list)
    for label, call in [*calls.items()] * 31:
        with rig.tap.recording() as traffic:
            call()
        costs[label].append((len(traffic), traffic.commands, traffic.size / 1000, cpu[-1] * 1000))
    for label, each in costs.items():
        requests, commands, size_kb, ms = map(median, zip(*each, strict=True))
        print(f"  {label}: {requests} requests, {commands} commands, {size_kb:.0f} KB, {ms:.1f} ms")


def indexing(rng: random.Random) -> None:
    with running(by_hand=True) as rig:
        fill(rig, "warm-up", 1000, rng)
        texts, seconds = fill(rig, "timed", 3000, rng)
        embedder = LocalEmbedder(rig.stack.variables["LONGTHREAD_EMBEDDER_DIR"])
        embedder.embed(texts[:50])
        started = time.perf_counter()
        for start in range(0, len(texts), 200):
            embedder.embed(texts[start : start + 200])
        alone = time.perf_counter() - started
    print(
        f"indexing: {len(texts) / seconds:.0f} messages a second, "
        f"{alone / seconds:.0%} of the embedder's own {len(texts) / alone:.0f}"
    )


if __name__ == "__main__":
    indexing(random.Random(1))
    searches([int(size) for size in sys.argv[1:]] or (1_000, 100_000), random.Random(2))
