"""A run is rounds on one stack: work under trouble, come to rest, check, erase."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace

from tests.faults import checks
from tests.faults.clients import MIX, PRIVATE, RETENTION_DAYS, THREADS, Client
from tests.faults.history import Call, Resource, Violation
from tests.faults.log import faults_in
from tests.faults.rest import Rest
from tests.faults.sharing import parted
from tests.faults.trouble import Trouble
from tests.faults.workers import Workers
from tests.rig.embedders import HostedSearchModels
from tests.rig.model import ScriptedModel
from tests.rig.stack import Rig, running

CLIENTS = 8
_FUNCTIONS = 5
# What a job may end with while a store or a provider is failing.
_EXPECTED_IN_LOG = ("Problem", "Refusal", "TimedOut")


@dataclass
class Round:
    history: list[Call] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)


class Harness:
    def __init__(self, rig: Rig, trouble: Trouble, workers: Workers, seed: int) -> None:
        self.rig, self.trouble, self._workers, self._seed = rig, trouble, workers, seed
        self._rounds = self._log_position = 0
        self._keys = {}
        for vault in ("north", "south"):
            key = self._keys[vault] = rig.client().post("keys", vault=vault, access="write")["key"]
            eager = {"observe_tokens": 60, "reflect_tokens": 100}
            headers = {"Authorization": f"Bearer {key}"}
            settings = {"observation": eager, "retention_days": RETENTION_DAYS}
            for agent in (settings, {**settings, "agent": PRIVATE["agent"], "private": True}):
                rig.client().http.put("agents", json=agent, headers=headers).raise_for_status()

    def round(self, operations: int, mix: Mapping[str, int] = MIX, *, blows: bool = True) -> Round:
        """With `blows`, each of them falls once."""
        self._rounds += 1
        seed, resources, result = f"{self._seed} {self._rounds}", self._resources(), Round()
        with ExitStack() as open_clients:
            clients = [
                open_clients.enter_context(closing(Client(self.rig.stack.url, n, seed)))
                for n in range(CLIENTS)
            ]
            with self.trouble.raging(), ThreadPoolExecutor(CLIENTS) as pool:
                work = [
                    pool.submit(_act, client, len(range(n, operations, CLIENTS)), resources, mix)
                    for n, client in enumerate(clients)
                ]
                for after, blow in self._plan(seed, operations) if blows else ():
                    while sum(len(client.calls) for client in clients) < after:
                        if all(future.done() for future in work):
                            break
                        time.sleep(0.02)
                    self.trouble.strike(blow)
                for future in work:
                    future.result()
            guests = [guest for client in clients for guest in client.guests]
            rest = Rest(
                self.rig,
                self._workers,
                [*resources, *(resource.annex for resource in resources)],
                guests,
            )
            result.violations += [*rest.drains(), *rest.all_is_indexed(), *rest.all_is_observed()]
            _read_everything(clients[0], resources)
            for clone in [
                call for client in clients for call in client.calls if call.kind == "clone"
            ]:
                clients[0].read_clone(clone)
        for client in clients:
            result.history += client.calls
            result.faults += client.tally
            result.violations += client.violations
        parts = [part for call in result.history for part in parted(call)]
        for resource in resources:
            result.violations += checks.check([call for call in parts if call.resource == resource])
        result.violations += rest.nothing_outlives_its_end(result.history)
        result.violations += [*rest.erasure_leaves_nothing(), *self._faults_logged()]
        result.violations += self.trouble.violations
        result.faults += self.trouble.tally
        self.trouble.violations, self.trouble.tally = [], Counter()
        return result

    def _resources(self) -> list[Resource]:
        """Two that share a vault, and two that share a name. Each ann names ben as her team."""
        places = [("north", "ann"), ("north", "ben"), ("south", "ann")]
        ann, ben, other_ann = (
            Resource(self._rounds * 10 + n, vault, f"{name}-{self._rounds}", self._keys[vault])
            for n, (vault, name) in enumerate(places)
        )
        return [replace(ann, team=ben), ben, replace(other_ann, team=ben)]

    def _plan(self, seed: str, operations: int) -> list[tuple[int, str]]:
        """After how many operations each blow falls."""
        chance = random.Random(seed)
        return sorted(
            (int(operations * chance.uniform(0.1, 0.8)), blow) for blow in self.trouble.blows
        )

    def _faults_logged(self) -> Iterator[Violation]:
        with (self.rig.stack.data / "functions.log").open("rb") as log:
            log.seek(self._log_position)
            whole_lines = log.read().rpartition(b"\n")[0]
            self._log_position += len(whole_lines)
        for entry in faults_in(whole_lines.decode()):
            if entry["message"] not in _EXPECTED_IN_LOG:
                yield Violation("clear errors", f"{entry['message']} at {entry['frames'][-3:]}")


@contextmanager
def harness(seed: int) -> Iterator[Harness]:
    model, embedder = ScriptedModel(), HostedSearchModels()
    variables = {**embedder.variables(), **model.variables(), "LONGTHREAD_EMBEDDER": "openai:words"}
    with ExitStack() as started:
        started.callback(model.server.stop)
        started.callback(embedder.server.stop)
        rig = started.enter_context(running(variables, by_hand=True, workers=_FUNCTIONS))
        trouble = Trouble(rig.stack, model, embedder, seed)
        workers = Workers(rig, seed, trouble.befalls)
        started.callback(workers.stop)
        yield Harness(rig, trouble, workers, seed)


def _act(client: Client, times: int, resources: list[Resource], mix: Mapping[str, int]) -> None:
    for _ in range(times):
        client.act(resources, mix)


def _read_everything(client: Client, resources: list[Resource]) -> None:
    for resource in resources:
        for read in (client.read_document, client.read_store, client.list_memories, client.search):
            read(resource, "")
        for thread in THREADS:
            client.list_messages(resource, thread)
            client.context(resource, thread)
