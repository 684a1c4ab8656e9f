"""Removing and replacing messages, in one step with the memories that were drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from longthread.features.history.entry import ref_of
from longthread.features.history.reader import HistoryReader
from longthread.features.history.write import Write, Written
from longthread.features.memories.transaction import Plan, Transaction
from longthread.features.schedule.job import Job
from longthread.features.schedule.schedule import Schedule
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Value, Writes
from longthread.values import jsontext, limits
from longthread.values.address import Place
from longthread.values.errors import Fault, Problem

_REPLACE = Script(__file__, "replace.lua")
_LOCATE = Script(__file__, "locate.lua")
_CITING = Script(__file__, "citing.lua")
_EXPIRED_AT_ONCE = 200
_MEMORIES_AT_ONCE = 500


@dataclass(frozen=True)
class Removal:
    """Which messages go: those named, all after one, the last, or a batch of the expired."""

    ids: Sequence[str] = ()
    after: str | None = None
    last: bool = False
    until_ms: int | None = None
    keeps_memories: bool = False

    @property
    def is_fixed(self) -> bool:
        """Whether it means the same messages whatever is appended meanwhile."""
        return bool(self.ids) or self.until_ms is not None

    def locate(self, redis: Redis, write: Write) -> Reply:
        args: Named = {"last": 1} if self.last else {"refs": list(map(ref_of, self.ids))}
        if self.until_ms is not None:
            args = {"until_ms": self.until_ms, "most": _EXPIRED_AT_ONCE}
        elif self.after is not None:
            args = {"after": ref_of(self.after), "most": limits.MESSAGES_PER_WRITE}
        reply = redis.run_at(write.address.place, _LOCATE, args, operation=write.operation)
        if "missing" in reply:
            named = [*self.ids, self.after or ""]
            missing = next(id for id in named if ref_of(id) == reply["missing"])
            raise Problem(Fault.NOT_FOUND, f"The thread has no message {jsontext.dump(missing)}.")
        count = reply.get("too_many", 0)
        limits.require_within("What `after` drops", count, limits.MESSAGES_PER_WRITE, "messages")
        return reply

    def args(self, located: Reply) -> Named:
        """For replace.lua."""
        args: dict[str, Value] = {"located": located["state"]}
        if self.ids:
            args["for_good"] = 1
        if self.keeps_memories:
            args["keeps_memories"] = 1
        if self.until_ms is not None:
            # Expiry is no activity of the thread's.
            args |= {"expires": 1, "active_at": 0}
        if not self.is_fixed:
            args["located_head"] = located["head"]
        return args


def replace(redis: Redis, schedule: Schedule, write: Write, removal: Removal | None) -> Written:
    """The script names the changed messages that memories cite, and is sent again with a plan."""
    place = write.address.place
    cited: list[int] = []

    def attempt() -> Written | None:
        nonlocal cited
        located = removal.locate(redis, write) if removal else {}
        if "outcome" in located:
            return write.written(located)
        removed = located.get("removed", [])
        refs, seqs = removed[::2], removed[1::2]
        popped = HistoryReader(redis).by_refs(place, refs) if removal and removal.last else []
        plan = _plan_memories(redis, place, cited, in_pieces=bool(removal and removal.is_fixed))
        args: Named = {
            **plan.args,
            **(removal.args(located) if removal else {}),
            "planned_seqs": cited,
            "removed_refs": refs,
            "removed_seqs": seqs,
        }
        reply = write.run(_REPLACE, args, refs, plan.writes)
        if "outcome" in reply:
            jobs = [place, place.whole_resource] if cited else [place]
            schedule.hint(Job("index", where) for where in jobs)
            return write.written(reply, *popped)
        # Start afresh after a conflict: the messages to change may be others now.
        cited = cited + reply["cited"] if "cited" in reply else []
        return None

    return until_committed(attempt)


def _plan_memories(redis: Redis, place: Place, seqs: list[int], *, in_pieces: bool) -> Plan:
    """`in_pieces` lets memories go ahead of their messages, if nothing can spare those."""
    if not seqs:
        return Plan({}, Writes())
    # The transaction first: a memory made after its reading then fails the plan.
    transaction = Transaction(redis, place)
    citing = redis.run_at(place, _CITING, {"seqs": seqs})["items"]
    items = [item for item in dict.fromkeys(citing) if item != transaction.forgotten_item]
    is_partial = in_pieces and len(items) > _MEMORIES_AT_ONCE
    transaction.delete(items[:_MEMORIES_AT_ONCE] if is_partial else items)
    plan = transaction.plan()
    return Plan({**plan.args, "more_memories": int(is_partial)}, plan.writes)
