"""Having a thread's memories follow when it is hidden, or is remembered again."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial

from longthread.features.memories import hiding
from longthread.features.memories.transaction import Transaction
from longthread.features.schedule import walks
from longthread.features.threads.description import Description
from longthread.storage import keys, listing
from longthread.storage.commit import until_committed
from longthread.storage.creation import Origin
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values.address import Address, Place

_STEP = Script(__file__, "hiding.lua")
_BATCH = 200
# Of a thread's clones, the newest so many are looked over when it is hidden.
_CLONES = 3

# Given the thread, its generation, and whether it is now hidden.
MoveWorkingMemory = Callable[[Address, str, bool], None]


class Hiding:
    """Marks all that was drawn from a hidden thread as that thread's own: see agents/privacy.py."""

    def __init__(self, redis: Redis, move_working_memory: MoveWorkingMemory) -> None:
        self._redis = redis
        self._move_working_memory = move_working_memory

    def see_to(self, place: Place) -> bool:
        """For as long as a request has time, and under no lease: privacy must not wait for one."""
        return walks.for_a_while(self.walk(place, ""), math.inf)

    def walk(self, place: Place, position: str) -> Iterator[str]:
        """A position is the change that it is for, a bar, and a position in `_batches`."""
        if "change" not in (state := self._run(place, {})):
            return
        change, is_hidden = state["change"], "hidden" in state
        about, (walked_for, _, start) = Description.load(state["about"]), position.partition("|")
        name = about.id
        # The branch in view goes on from the same working memory as one that is out of view.
        if not (is_hidden and about.remember):
            address = Address(place, state["resource"], name, about.agent)
            self._move_working_memory(address, change.split()[0], is_hidden)
        for reached, items in self._batches(place, name, start if walked_for == change else ""):
            plan = partial(hiding.mark, items=items, thread=place.thread, is_hidden=is_hidden)
            if not self._commit(place, change, plan):
                return
            yield f"{change}|{reached}"
        origin = Origin(resource=state["resource"], thread=name).digest
        for clone in self._clones(place, origin) if is_hidden else ():
            for _, items in self._filed(place, clone, None):
                self._commit(place, change, partial(hiding.restore_copies, items=items))
        self._run(place, {"change": change})

    def _batches(self, place: Place, name: str, start: str) -> Iterator[tuple[str, list[str]]]:
        """The memories that cite the thread's messages, and then those filed under it."""
        phase, _, cursor = (start or "cited 0").partition(" ")
        key = keys.of(place)["cites"]
        # By seq, which stays as it is when a citation before it is deleted.
        while phase == "cited" and (
            last := self._redis.read("ZRANGEBYSCORE", key, f"({cursor}", "+inf", "LIMIT", 0, _BATCH)
        ):
            low, cursor = f"({cursor}", last[-1].split()[0]
            citations = self._redis.read("ZRANGEBYSCORE", key, low, cursor)
            yield f"cited {cursor}", [citation.split()[1] for citation in citations]
        yield from self._filed(place, name, cursor if phase == "filed" else None)

    def _filed(
        self, place: Place, name: str, before: str | None
    ) -> Iterator[tuple[str, list[str]]]:
        tags = [listing.tag(place, "memory_thread", name)]
        pages = listing.Range(place, tags, _BATCH, before=before).pages(self._redis)
        return ((f"filed {reached}", items) for reached, items in pages)

    def _clones(self, place: Place, origin: str) -> list[str]:
        """The names of its newest clones in this resource."""
        bounds = (f"({origin};", f"({origin}:", "LIMIT", 0, _CLONES)
        entries = self._redis.read("ZREVRANGEBYLEX", keys.of(place)["clones"], *bounds)
        stored = self._redis.get_many([keys.about(entry.split(":")[2]) for entry in entries])
        return [json.loads(clone)["id"] for clone in stored if clone]

    def _commit(self, place: Place, change: str, plan: Callable[[Transaction], None]) -> bool:
        """False if the thread has been changed again, or deleted."""

        def attempt() -> bool | None:
            plan(transaction := Transaction(self._redis, place))
            planned = transaction.plan()
            reply = self._run(place, {**planned.args, "change": change}, planned.writes)
            return None if "moved" in reply else "change" in reply

        return until_committed(attempt)

    def _run(self, place: Place, args: Named, writes: Writes | None = None) -> Reply:
        return self._redis.run_at(place, _STEP, args, writes=writes)
