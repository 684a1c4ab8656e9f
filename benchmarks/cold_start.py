"""The built functions' import time and peak memory, on Lambda's Python. Linux only."""

import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import chatter
from infra.emulator import LAYER, PYTHON, Emulator
from infra.surroundings import ROOT_KEY, Surroundings
from infra.templates import BUILD
from tests.rig.client import Client
from tests.rig.embedders import HostedSearchModels
from tests.rig.stack import DUMMY_AWS, sealed_environment

FLOOR = (
    "from aws_lambda_powertools.event_handler import APIGatewayHttpResolver; import upstash_redis"
)
# The same, as a function that checks its requests would use it.
VALIDATING_FLOOR = f"""{FLOOR}
import pydantic
class Request(pydantic.BaseModel):
    field: int
@APIGatewayHttpResolver(enable_validation=True).post("/")
def route(request: Request) -> Request: ...
"""
_VOCABULARY = "from longthread.runtime import tokens; tokens.load()"
# All that a first request loads, so that putting an import off until then would show as no gain.
READY = f"import app\nfrom longthread.runtime import transport; transport.client(1)\n{_VOCABULARY}"
# The usual way to read a secret and count tokens.
READY_FLOOR = f"{FLOOR}\nimport boto3; boto3.client('secretsmanager')\n{_VOCABULARY}"


@dataclass(frozen=True)
class Run:
    milliseconds: float
    megabytes: float


def run(program: str) -> Run:
    """In a new process. CPU time, since that is what a function's memory setting buys."""
    timed = (
        f"import time; started = time.process_time()\n{program}\n"
        "print(time.process_time() - started, open('/proc/self/status').read())"
    )
    environment = {**DUMMY_AWS, "PYTHONPATH": str(LAYER)}
    output = subprocess.check_output(
        [PYTHON, "-B", "-c", timed], cwd=BUILD / "GenerateContext", env=environment, text=True
    )
    return Run(float(output.split()[0]) * 1000, _peak_megabytes(output))


def fastest(*programs: str, rounds: int = 15) -> list[float]:
    """Each program's least time. They take turns, so that a busy moment touches all."""
    times = [[run(it).milliseconds for it in programs] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def peak_megabytes() -> dict[str, float]:
    """Each function's on the emulator, after turns with recall, its secret, SQS and Titan."""
    rng, titan = random.Random(1), HostedSearchModels()
    with TemporaryDirectory() as scratch, Surroundings() as around:
        variables = sealed_environment() | {"LONGTHREAD_EMBEDDER": "bedrock:titan"}
        around.start(Path(scratch), variables, titan.variables())
        with Emulator(around, Path(scratch, "log")) as emulator:
            emulator.start()
            emulator.poll()
            client = Client(emulator.url, ROOT_KEY, "alice")
            for thread in ("earlier", "main"):
                client.append(*chatter.turns(50, rng), thread=thread)
            client.settle(300)
            for _ in range(20):
                turn = chatter.turns(1, rng)
                assert client.context(input=turn[0]["content"])["note"]
                client.append(*turn)
                _search_over_mcp(client, turn[0]["content"])
            return {
                name: _peak_megabytes(Path(f"/proc/{child}/status").read_text())
                for name, function in emulator.functions.items()
                for child in _children(function.process.pid)
            }


def _search_over_mcp(client: Client, query: str) -> None:
    params = {"name": "search_memory", "arguments": {"query": query}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    reply = client.http.post(f"{client.url}/mcp?resource={client.resource}", json=call)
    assert not reply.json()["result"]["isError"], reply.text


def _children(process: int) -> list[str]:
    listed = subprocess.run(["pgrep", "-P", str(process)], capture_output=True, text=True)
    return listed.stdout.split()


def _peak_megabytes(status: str) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def main() -> None:
    times = fastest("import app", FLOOR, VALIDATING_FLOOR, READY, READY_FLOOR)
    imported, floor, validating, ready, ready_floor = times
    print(
        f"importing generate-context: {imported:.0f} ms = {imported / floor:.2f} times the "
        f"{floor:.0f} ms of the Powertools resolver and upstash-redis, and "
        f"{imported / validating:.2f} times their {validating:.0f} ms with one validated route\n"
        f"with all that a first request loads: {ready:.0f} ms = {ready / ready_floor:.2f} times "
        f"the {ready_floor:.0f} ms of those two, boto3 and the token vocabulary",
        flush=True,
    )
    peaks = ", ".join(f"{name} {peak:.0f} MB" for name, peak in peak_megabytes().items())
    least = run(READY_FLOOR).megabytes
    print(f"peak memory, hosted embedder: {peaks}; those four alone take {least:.0f} MB")


if __name__ == "__main__":
    main()
