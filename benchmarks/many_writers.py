"""What an addition of one memory costs while 120 clients add to the same resource.

Each client is a thread with a function's services of its own, over the stand-in for Upstash.
"""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from longthread.features.memories.given import GivenMemory
from longthread.features.services import Services
from longthread.runtime.environment import Environment
from longthread.values.address import Address, Operation
from tests.rig.stack import running

CLIENTS, ADDS_EACH = 120, 2

if __name__ == "__main__":
    with running(by_hand=True, workers=1) as rig, ThreadPoolExecutor(CLIENTS) as pool:
        functions = [Services(Environment.of(rig.stack.variables)) for _ in range(CLIENTS)]
        for services in functions:
            services.queues = SimpleNamespace(send=lambda queue, bodies: None)
        for priority in ("medium", "high"):
            address = Address.of("default", priority)

            def add(services: Services, address: Address = address) -> None:
                for n in range(ADDS_EACH):
                    fact = GivenMemory(text=f"Fact {id(services)} {n}", priority=address.resource)
                    services.memory_writer.store(address, None, [fact], Operation.unkeyed())

            add(functions[0], Address.of("warm", priority))
            with rig.tap.recording() as traffic:
                list(pool.map(add, functions))
            adds = CLIENTS * ADDS_EACH
            assert len(rig.client(priority).memories()) == adds
            print(
                f"Priority {priority}: {len(traffic) / adds:.1f} store requests and "
                f"{traffic.commands / adds:.0f} commands for each add",
                flush=True,
            )
