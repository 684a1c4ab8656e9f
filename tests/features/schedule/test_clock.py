"""A clock that steps back strands no work."""

import time

from longthread.features.history.draft import Envelope
from longthread.features.services import Services
from longthread.runtime.environment import Environment
from longthread.values import clock
from longthread.values.address import Address, Operation
from tests.rig.talk import user

HOUR_MS = 3_600_000


def test_what_was_owed_before_the_clock_stepped_back_is_done_at_once(rig, bob, monkeypatch):
    monkeypatch.setattr(rig, "is_impatient", False)
    services = Services(Environment.of(rig.stack.variables))
    address = Address.of("default", bob.resource, "main")
    with monkeypatch.context() as ahead:
        ahead.setattr(clock, "now_ms", lambda: int(time.time() * 1000) + HOUR_MS)
        said = [Envelope(message=user("My bicycle is green."))]
        services.history_writer.append(address, said, Operation.unkeyed())
    assert not rig.due(bob.resource, "index")

    rig.stack.background.invoke("observe", {"source": "aws.scheduler"}, 60)
    assert bob.get("status")["pending"]["index"] == 1
    rig.drain(bob.resource, "index")
    assert rig.vector_count(bob.resource) == 1
