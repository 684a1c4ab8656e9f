"""Stopping a request's scripts before each of their writes in turn, as a time limit might."""

import itertools
import uuid
from contextlib import suppress

from tests.rig.client import Refused


def each_stop(rig, prepare, act, *, twice=True):
    """Yield a fresh user for each write of `act`, whose script was stopped just before that one.

    If `twice`, the service's own repeat is stopped too, before its first write.
    """
    gateway = rig.stack.gateway
    for writes in itertools.count():
        client = rig.client(f"stopped-{uuid.uuid4()}")
        prepare(client)
        gateway.stops = [writes, 0, 0] if twice else [writes]
        planned = len(gateway.stops)
        try:
            with suppress(Refused):
                act(client)
        finally:
            was_stopped, gateway.stops = len(gateway.stops) < planned, []
        if not was_stopped:
            assert writes > 2
            return
        yield client, writes
