"""What listing and exporting cost in a resource of many threads: `many_threads.py [THREADS ...]`.

Each thread has a title, a project and one turn. The embedder is a stand-in.
"""

import json
import sys

from longthread.features.history.draft import Envelope
from longthread.values.address import Address, Operation
from tests.rig.embedders import HostedSearchModels
from tests.rig.stack import Rig, running
from tests.rig.talk import assistant, user

LISTS = {
    "A page of 20": {},
    "With `metadata`": {"metadata": json.dumps({"project": 1})},
    "With a `query` that few threads match": {"query": "ferry"},
    "With a `query` that all match": {"query": "invoice"},
}
# Indexing every thread would take far longer than all the rest, so only the newest are.
INDEXED = 300


def fill(rig: Rig, resource: str, count: int) -> None:
    services = rig.services()
    for n in range(count):
        address = Address.of("default", resource, f"chat-{n}")
        described = {"title": f"Chat {n}", "metadata": {"project": n % 4}}
        services.threads.create(address, described, Operation.unkeyed())
        asked = "When is the ferry? " * (n >= count - 3) + f"Where is invoice {n}?"
        turn = [Envelope(message=message) for message in (user(asked), assistant("Here."))]
        services.history_writer.append(address, turn, Operation.unkeyed())
    for n in range(max(count - INDEXED, 0), count):
        place = Address.of("default", resource, f"chat-{n}").place
        services.schedule.request("index", place, Operation.unkeyed())
        rig.deliver(f"index:{place.vault}:{place.resource}:{place.thread}")


def measure(rig: Rig, count: int) -> None:
    fill(rig, resource := f"of-{count}", count)
    client = rig.client(resource)
    for name, filters in LISTS.items():
        for _ in range(2):
            with rig.tap.recording() as traffic:
                assert client.get("threads", limit=20, **filters)["items"]
        cost = f"{len(traffic)} | {traffic.commands} | {traffic.size / 1000:.0f}"
        print(f"| {count:,} | {name} | {cost} |", flush=True)
    with rig.tap.recording() as traffic:
        assert sum(map(len, client.pages("export", limit=1000))) == 1 + 3 * count
    cost = f"{len(traffic)} | {traffic.commands:,} | {traffic.size / 1000:,.0f}"
    print(f"| {count:,} | The whole export | {cost} |", flush=True)


if __name__ == "__main__":
    embedder = HostedSearchModels()
    variables = {**embedder.variables(), "LONGTHREAD_EMBEDDER": "openai:stand-in"}
    print("| Threads | Request | Store requests | Commands | KB |\n|---|---|---|---|---|")
    with running(variables, by_hand=True, workers=1) as rig:
        for count in map(int, sys.argv[1:] or (300, 10_000)):
            measure(rig, count)
    embedder.server.stop()
