"""Reading a thread's record, and creating a thread from one."""

import json
from dataclasses import dataclass

from longthread.features.observation.extractions import Extraction
from longthread.features.transfer.records import ObservedTitle, RecordedOrigin, ThreadRecord
from longthread.storage import keys
from longthread.storage.creation import Origin, creation_args, place_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, Place

_READ = Script(__file__, "thread.lua")
_RESTORE = Script(__file__, "restore_thread.lua")


@dataclass(frozen=True)
class ThreadState:
    record: ThreadRecord
    generation: str
    head: int
    observed: int
    # How many memories its resource had ever had, at that point of the observer's.
    memories_made: int
    # The keys of its working memories.
    working_memories: list[str]
    has_checkpoints: bool

    @classmethod
    def of(cls, reply: Reply) -> "ThreadState | None":
        if "generation" not in reply:
            return None
        head, observed, made = (
            int(reply.get(it, 0)) for it in ("head", "observed", "memories_made")
        )
        return cls(
            _record(reply),
            reply["generation"],
            head,
            observed,
            made,
            reply["working_memories"],
            "has_checkpoints" in reply,
        )


def read_thread(redis: Redis, place: Place, operation: Operation | None = None) -> Reply:
    """For `ThreadState.of`. It has `repeated` if the operation has been carried out."""
    return redis.run(_READ, keys.of(place), place_args(place), operation=operation)


def restore_resource(redis: Redis, address: Address, more: Named, operation: Operation) -> bool:
    args = {**creation_args(address), "thread": "", **more}
    return bool(
        int(redis.run(_RESTORE, keys.of(address.place), args, operation=operation)["outcome"])
    )


def restore_thread(
    redis: Redis, resource: Address, record: ThreadRecord, operation: Operation, cloning: str = ""
) -> bool:
    """Whether it was new. With `cloning`, the plan of a clone, it is made hidden."""
    address, origin = resource.at(record.id, record.agent), record.cloned_from
    args = creation_args(
        address,
        title=record.title,
        metadata=record.metadata,
        created_at=record.created_at,
        cloned_from=Origin(resource=origin.resource or address.resource, thread=origin.thread)
        if origin
        else None,
    )
    if active_at := record.updated_at or record.created_at:
        args["active_at"] = clock.to_ms(active_at)
    named, writes = keys.of(address.place), Writes()
    if cloning:
        args["hidden"] = 1
        writes.add("HSET", named["thread"], "cloning", cloning)
    if title := record.observed_title:
        writes.put(named["title"], title.text)
        writes.add("HSET", named["thread"], "titled", title.seq)
    if record.current_task:
        writes.add("HSET", named["thread"], "task", jsontext.dump(record.current_task))
    for extraction in record.extractions:
        writes.add(
            "HSET", named["extracted"], extraction.name, jsontext.dump(extraction.model_dump())
        )
    return bool(
        int(redis.run(_RESTORE, named, args, operation=operation, writes=writes)["outcome"])
    )


def _record(reply: Reply) -> ThreadRecord:
    about = json.loads(reply["about"])
    if origin := about.pop("cloned_from", None):
        is_here = origin["resource"] == reply["resource_id"]
        origin = RecordedOrigin(
            resource=None if is_here else origin["resource"], thread=origin["thread"]
        )
    extractions = (Extraction.model_validate(json.loads(it)) for it in reply["extractions"])
    title = reply.get("title")
    return ThreadRecord(
        **about,
        type="thread",
        updated_at=clock.from_ms(int(reply["active_at"])),
        cloned_from=origin,
        observed_title=ObservedTitle(text=title, seq=reply.get("titled", 0)) if title else None,
        current_task=json.loads(reply.get("task", '""')),
        extractions=sorted(extractions, key=lambda it: it.name),
    )
