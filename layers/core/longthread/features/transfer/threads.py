"""Reading a thread's record, and creating a thread from one."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from longthread.features.observation.extractions import Extraction
from longthread.features.threads.description import Description, set_task, title_tags
from longthread.features.transfer.records import ObservedTitle, RecordedOrigin, ThreadRecord
from longthread.storage import keys
from longthread.storage.creation import Origin, creation_args
from longthread.storage.redis import Redis, Reply, pairs
from longthread.storage.scripts import Named, Script, Writes
from longthread.values import clock, jsontext
from longthread.values.address import Address, Operation, Place

_READ = Script(__file__, "thread.lua")
_OF_EACH_THREAD = (
    "thread", "about", "title", "log", "extracted", "thread_working_memories", "checkpoints"
)  # fmt: skip
_RESTORE = Script(__file__, "restore_thread.lua")


class ThreadState(BaseModel):
    """A thread's record, with the counters that say how much of it there is to copy."""

    record: ThreadRecord
    generation: str
    head: int = 0
    observed: int = 0
    # How many memories its resource had ever had, at that point of the observer's.
    memories_made: int = 0
    # The keys of its working memories.
    working_memories: list[str]
    has_checkpoints: bool = False
    # Of all its messages, if it is small.
    refs: list[str] | None = None

    @classmethod
    def of(cls, reply: Reply) -> "ThreadState | None":
        return cls(**reply, record=_record(reply)) if "generation" in reply else None


def read_thread(redis: Redis, place: Place, operation: Operation | None = None) -> Reply:
    """For `ThreadState.of`. It has `repeated` if the operation has been carried out."""
    reply = _read(redis, [place], 0, operation)
    return pairs(reply.pop("threads")[0]) | reply


def read_threads(redis: Redis, places: Sequence[Place], room: int) -> list[ThreadState | None]:
    """The first of them, and as many more as have `room` records together."""
    return [ThreadState.of(pairs(found)) for found in _read(redis, places, room, None)["threads"]]


def _read(redis: Redis, places: Sequence[Place], room: int, operation: Operation | None) -> Reply:
    each = [keys.of(place) for place in places]
    lists = {f"{name}_keys": [named[name] for named in each] for name in _OF_EACH_THREAD}
    args: Named = {"threads": [place.thread for place in places], "room": room}
    return redis.run(_READ, {**each[0], **lists}, args, operation=operation)


def restore_resource(redis: Redis, address: Address, more: Named, operation: Operation) -> bool:
    args = {**creation_args(address), "thread": "", **more}
    return bool(int(redis.run_at(address.place, _RESTORE, args, operation=operation)["outcome"]))


def restore_thread(
    redis: Redis,
    resource: Address,
    record: ThreadRecord,
    operation: Operation,
    cloning: str = "",
    claim: str = "",
) -> bool:
    """Whether it was new. With `cloning`, the plan of a clone, it is made hidden.

    A thread that an earlier call made under the same `claim` counts as new too.
    """
    address, origin = resource.at(record.id, record.agent), record.cloned_from
    same = ("id", "agent", "title", "metadata", "remember", "ttl_seconds", "branch", "withheld")
    about = Description(
        **{name: getattr(record, name) for name in same},
        created_at=record.created_at or clock.now(),
        cloned_from=origin
        and Origin(resource=origin.resource or address.resource, thread=origin.thread),
    )
    args = {**creation_args(address), **about.script_args(address.place), "title_tags": ""}
    if about.cloned_from:
        args["origin"] = about.cloned_from.digest
    if active_at := record.updated_at or record.created_at:
        args["active_at"] = clock.to_ms(active_at)
    if record.ttl_seconds and record.expires_at:
        args["expires_at"] = clock.to_ms(record.expires_at)
    named, writes = keys.of(address.place), Writes()
    if claim:
        args["claim"] = claim
    if cloning:
        args["hidden"] = 1
        writes.add("HSET", named["thread"], "cloning", cloning)
    if title := record.observed_title:
        args["title_tags"] = "".join(title_tags(address.place, title.text))
        writes.put(named["title"], title.text)
        writes.add("HSET", named["thread"], "titled", title.seq)
    if record.current_task:
        set_task(writes, address.place, record.current_task)
    for extraction in record.extractions:
        writes.add(
            "HSET", named["extracted"], extraction.name, jsontext.dump(extraction.model_dump())
        )
    return bool(
        int(redis.run(_RESTORE, named, args, operation=operation, writes=writes)["outcome"])
    )


def _record(reply: Reply) -> ThreadRecord:
    about = Description.load(reply["about"]).model_dump()
    if origin := about.pop("cloned_from", None):
        is_here = origin["resource"] == reply["resource_id"]
        origin = RecordedOrigin(
            resource=None if is_here else origin["resource"], thread=origin["thread"]
        )
    extractions = (Extraction.model_validate(json.loads(stored)) for stored in reply["extractions"])
    title, ttl_ms = reply.get("title"), int(reply.get("ttl_ms", 0))
    written_ms = max(int(reply["active_at"]), int(reply.get("described_at", 0)))
    return ThreadRecord(
        **about,
        type="thread",
        updated_at=clock.from_ms(int(reply["active_at"])),
        expires_at=clock.from_ms(written_ms + ttl_ms) if ttl_ms else None,
        cloned_from=origin,
        observed_title=ObservedTitle(text=title, seq=reply.get("titled", 0)) if title else None,
        current_task=json.loads(reply.get("task", '""')),
        extractions=sorted(extractions, key=lambda extraction: extraction.name),
    )
