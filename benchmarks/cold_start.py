"""A cold function's first request, and each function's peak memory, on the Lambda emulator.

The functions read their secret, and embed with a stand-in for Titan, as a deployment's do.
Linux only.
"""

import random
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import chatter
from infra.emulator import Emulator, Function
from infra.surroundings import ROOT_KEY, Surroundings
from tests.rig.client import Client
from tests.rig.embedders import HostedSearchModels
from tests.rig.stack import sealed_environment

_ROUNDS = 9
_TITAN = "bedrock:amazon.titan-embed-text-v2:0"


@contextmanager
def deployment(rng: random.Random) -> Iterator[tuple[Emulator, Client]]:
    """With a user who has two threads of 50 turns."""
    with TemporaryDirectory() as scratch, Surroundings() as around:
        variables = sealed_environment() | {"LONGTHREAD_EMBEDDER": _TITAN}
        around.start(Path(scratch), variables, HostedSearchModels().variables())
        with Emulator(around, Path(scratch, "log")) as emulator:
            emulator.start()
            emulator.poll()
            client = Client(emulator.url, ROOT_KEY, "alice")
            for thread in ("earlier", "main"):
                client.append(*chatter.turns(50, rng), thread=thread)
            client.settle(300)
            yield emulator, client


def first_request_ms(emulator: Emulator, name: str, request: Callable[[], object]) -> float:
    """The least CPU time from a process's start to its first reply, which is what memory buys."""
    times = []
    for _ in range(_ROUNDS):
        function = emulator.start_cold(name)
        request()
        threads = _process(function).glob("task/*/schedstat")
        times.append(sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6)
    return min(times)


def peak_megabytes(emulator: Emulator, client: Client, rng: random.Random) -> dict[str, float]:
    """After twenty turns with recall."""
    for _ in range(20):
        turn = chatter.turns(1, rng)
        assert client.context(input=turn[0]["content"])["note"]
        client.append(*turn)
        _search_over_mcp(client, turn[0]["content"])
    statuses = {
        name: (_process(function) / "status").read_text()
        for name, function in emulator.functions.items()
    }
    return {
        name: int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
        for name, status in statuses.items()
    }


def _search_over_mcp(client: Client, query: str) -> None:
    params = {"name": "search_memory", "arguments": {"query": query}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    reply = client.http.post(f"{client.url}/mcp?resource={client.resource}", json=call)
    assert not reply.json()["result"]["isError"], reply.text


def _process(function: Function) -> Path:
    """The Python that the emulator has started."""
    child = subprocess.check_output(["pgrep", "-P", str(function.process.pid)], text=True)
    return Path("/proc", child.strip())


def main() -> None:
    rng = random.Random(1)
    with deployment(rng) as (emulator, client):
        requests = {
            "GenerateContext": lambda: client.context(input=chatter.turns(1, rng)[0]["content"]),
            "UpdateMemory": lambda: client.append(*chatter.turns(1, rng)),
        }
        for name, request in requests.items():
            print(f"{name}'s first request: {first_request_ms(emulator, name, request):.0f} ms")
        for name, peak in peak_megabytes(emulator, client, rng).items():
            print(f"{name}'s peak memory: {peak:.0f} MB")


if __name__ == "__main__":
    main()
