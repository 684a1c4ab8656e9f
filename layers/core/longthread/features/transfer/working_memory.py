"""Reading working memories as records, and storing one from a record."""

from collections.abc import Iterable, Iterator

from longthread.features.transfer.records import WorkingMemoryRecord
from longthread.features.working_memory.document import Stored
from longthread.features.working_memory.store import REVISIONS_KEPT, Revision, written_keys
from longthread.storage import keys
from longthread.storage.creation import creation_args
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation
from longthread.values.wire import Scope

_READ = Script(__file__, "working_memory.lua")
_RESTORE = Script(__file__, "restore_working_memory.lua")


def read_working_memories(
    redis: Redis, documents: Iterable[str], thread: str | None, first: str = ""
) -> Iterator[tuple[str, WorkingMemoryRecord]]:
    """From their keys. Each comes with its agent's digest, which is also their order."""
    for agent, key in sorted((key.rpartition(":")[2], key) for key in documents):
        named = {"document": key, "revisions": keys.log_of(key)}
        if agent >= first and (found := redis.run(_READ, named)).get("value"):
            stored = Stored.load([found["value"], found["revision"], ""])
            yield (
                agent,
                WorkingMemoryRecord(
                    type="working_memory",
                    agent=found["agent"],
                    thread=thread,
                    value=stored.value,
                    revision=stored.revision,
                    history=list(map(Revision.load, found["history"])),
                ),
            )


def restore_working_memory(
    redis: Redis, resource: Address, record: WorkingMemoryRecord, operation: Operation, more: Named
) -> bool:
    """Whether the agent had none there, or one whose history the record carries further back."""
    address = resource.at(record.thread, record.agent)
    scope: Scope = "thread" if record.thread else "resource"
    history = sorted(record.history, key=lambda kept: -kept.revision)
    written_at = next(
        (kept.created_at for kept in history if kept.revision == record.revision), None
    )
    args: Named = {
        **creation_args(address),
        **more,
        "active_at": 0,
        "scope": scope,
        "agent_id": record.agent,
        "value": jsontext.dump(record.value),
        "revision": record.revision,
        "at": clock.rfc3339(written_at or clock.now()),
        "earlier": [kept.dump() for kept in history if kept.revision < record.revision],
        "kept": REVISIONS_KEPT,
    }
    reply = redis.run(_RESTORE, written_keys(address, scope), args, operation=operation)
    return bool(int(reply["outcome"]))
