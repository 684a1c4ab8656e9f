"""Sixteen function instances patch one document, over a slow wire that loses replies."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.rig.stack import running

WRITERS, PATCHES = 16, 200
DELAY_SECONDS, LOST_SHARE = 0.02, 1 / 20


@dataclass(frozen=True)
class Outcome:
    lost: int
    doubled: int
    replies_lost: int
    store_requests: int
    seconds: float


def measure() -> Outcome:
    with running(by_hand=True, workers=WRITERS) as rig, ThreadPoolExecutor(WRITERS) as pool:
        client = rig.client("shared")
        # Each writer is a process, which is started here so that its start is not timed.
        rig.tap.delay_seconds = 1
        list(pool.map(lambda _: client.get("working-memory"), range(WRITERS)))
        assert len(rig.stack.foreground.process_ids) == WRITERS

        def patch(n: int) -> None:
            client.patch(patch={f"field{n}": n}, append={"/seen": [n]}, increment={"/count": 1})

        rig.tap.delay_seconds, rig.tap.lost_share = DELAY_SECONDS, LOST_SHARE
        started = time.monotonic()
        with rig.tap.recording() as traffic:
            list(pool.map(patch, range(PATCHES)))
        seconds, value = time.monotonic() - started, client.get("working-memory")["value"]
        seen = Counter(value["seen"])
        lost = sum(value.get(f"field{n}") != n or not seen[n] for n in range(PATCHES))
        doubled = seen.total() - len(seen)
        drift = value["count"] - PATCHES
        return Outcome(max(lost, -drift), max(doubled, drift), rig.tap.lost, len(traffic), seconds)
