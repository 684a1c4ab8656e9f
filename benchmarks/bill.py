"""What 1,000 turns use of each service, what that costs, and how many turns a second would fit.

Uses are counted on the wire, background work included. docs/operating.md has the sources.
"""

import random
import sys
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from benchmarks import chatter
from longthread.local.web import Application, Request, Response
from longthread.runtime import tokens
from longthread.values import jsontext
from tests.rig.embedders import HostedSearchModels
from tests.rig.model import Asked, ScriptedModel
from tests.rig.stack import Rig, running

TURNS_PER_THREAD = 50
DOLLARS = {
    "Redis commands": 0.20 / 1e5,
    "Vector queries": 0.40 / 1e5,
    "Vector writes": 0.40 / 1e5,
    "embedded tokens": 0.02 / 1e6,
    "API requests": 1.00 / 1e6,
    "SQS requests": 0.40 / 1e6,
    "Lambda invocations": 0.20 / 1e6,
    "Lambda GB-seconds": 0.0000133334,
    # Assumed: the model is the user's choice.
    "model input tokens": 1 / 1e6,
    "model output tokens": 5 / 1e6,
}
COPIES = {
    "messages": ["lt:t:*:m:*"],
    "tails": ["lt:t:*:tail"],
    "cards": ["lt:c:*:0?????????:*"],
    "lists": ["lt:r:*:list:*", "lt:t:*:log", "lt:t:*:dates", "lt:t:*:turns"],
    "memories": ["lt:c:*:m*", "lt:?:*:active"],
}
PER_SECOND = {"Redis commands": 10_000, "Vector queries": 1_000, "Vector writes": 1_000}
# Assumed: how long a function waits, and the share of a core that 1 GB buys.
WAIT_SECONDS = {"store requests": 0.01, "queued jobs": 0.02, "embeddings": 0.1, "model calls": 20}
CORE_SHARE = 1024 / 1769


class Meter:
    """Counts, and stands in for the queues."""

    def __init__(self, rig: Rig, model: ScriptedModel, embedder: HostedSearchModels) -> None:
        self.used: Counter[str] = Counter()
        self.cpu_seconds: list[float] = []
        self._rig, self._queue = rig, deque[str]()
        stack = rig.stack
        stack.dispatcher.hint = self._hint  # type: ignore[method-assign]
        for instances in (stack.foreground, stack.background):
            instances.on_cpu_seconds = self.cpu_seconds.append
        for server in (stack.vector_server, embedder.server):
            server.application = self._counting(server.application)
        model.script = model.profile = self._answer

    def drain(self) -> None:
        while self._queue:
            self._rig.deliver(self._queue.popleft())

    def _hint(self, queue: str, bodies: Sequence[str], origin: object) -> None:
        self.used["queued jobs"] += len(bodies)
        self._queue += bodies

    def _counting(self, application: Application) -> Application:
        def serve(request: Request) -> Response | None:
            if request.target.startswith(("/query", "/upsert")):
                body = request.json()
                kind = "Vector queries" if "query" in request.target else "Vector writes"
                self.used[kind] += len(body) if isinstance(body, list) else 1
            elif request.target == "/embeddings":
                texts = request.json()["input"]
                self.used["embeddings"] += len(texts)
                self.used["embedded tokens"] += sum(map(tokens.count, texts))
            return application(request)

        return serve

    def _answer(self, asked: Asked) -> Any:
        """One sentence kept of every five lines."""
        lines = list(enumerate(asked.lines, 1))[::5]
        reply = {"memories": [{"text": line[-100:], "sources": [n]} for n, line in lines]}
        self.used["model calls"] += 1
        self.used["model input tokens"] += tokens.count(f"{asked.system}{asked.user}{asked.schema}")
        self.used["model output tokens"] += tokens.count(jsontext.dump(reply))
        return reply


def bytes_by_copy(rig: Rig) -> dict[str, int]:
    found = {}
    for name, patterns in COPIES.items():
        names = [str(key) for pattern in patterns for key in rig.stack.redis.client.keys(pattern)]
        found[name] = sum(len(value) for values in rig.values(names).values() for value in values)
    return found


def measure(turns: int) -> dict[str, float]:
    """Per turn."""
    rng, model, embedder = random.Random(1), ScriptedModel(), HostedSearchModels()
    variables = {**model.variables(), **embedder.variables(), "LONGTHREAD_EMBEDDER": "openai:e"}
    with running(variables, by_hand=True, workers=1) as rig, rig.tap.recording() as traffic:
        client, meter, sent = rig.client("alice"), Meter(rig, model, embedder), 0
        for n in range(turns):
            turn, thread = chatter.turns(1, rng), str(n // TURNS_PER_THREAD)
            client.context(input=turn[0]["content"], thread=thread)
            client.append(*turn, thread=thread)
            sent += sum(len(message["content"]) for message in turn)
            # As when a thread falls idle.
            if (n + 1) % TURNS_PER_THREAD == 0:
                client.post("observe", thread=thread)
            meter.drain()
        stored, copies = len(rig.dump()), bytes_by_copy(rig)
    used: dict[str, float] = {
        **meter.used,
        "Redis commands": traffic.commands,
        "store requests": len(traffic),
        "store bytes moved": traffic.size,
        "Redis bytes kept": stored,
        **{f"  in {name}": size for name, size in copies.items()},
        "bytes of text sent": sent,
        "API requests": 2 * turns,
        # Sent, received and deleted.
        "SQS requests": 3 * meter.used["queued jobs"],
        "Lambda invocations": len(meter.cpu_seconds),
    }
    waited = sum(used.get(name, 0) * seconds for name, seconds in WAIT_SECONDS.items())
    used["Lambda GB-seconds"] = sum(meter.cpu_seconds) / CORE_SHARE + waited
    return {name: amount / turns for name, amount in used.items()}


def main(turns: int) -> None:
    used = measure(turns)
    print(f"For 1,000 turns, from a run of {turns:,}:")
    for name in {**DOLLARS, **used}:
        amount = used.get(name, 0)
        cost = f"${amount * 1000 * DOLLARS[name]:.4f}" if name in DOLLARS else ""
        ceiling = f"{PER_SECOND[name] / amount:.0f} turns a second" if name in PER_SECOND else ""
        print(f"{name:20} {amount * 1000:13,.0f} {cost:>8}  {ceiling}")
    total = sum(used.get(name, 0) * 1000 * price for name, price in DOLLARS.items())
    print(f"{'in all':34} ${total:.4f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)
