"""Leaving out of an import what was deleted before.

`R:gone` has each deleted memory, thread, and message of such a thread, with the time of its
deletion. A message that was deleted by itself is left out by restore.lua.
"""

from collections.abc import Sequence
from dataclasses import replace

from longthread.features.erasure.trash import gone_member
from longthread.features.history.entry import ref_of
from longthread.features.transfer.records import (
    AnyRecord,
    MemoryRecord,
    MessageRecord,
    ThreadRecord,
)
from longthread.storage import keys
from longthread.storage.redis import Redis, pairs
from longthread.values import clock
from longthread.values.address import Place, memory_item

# A file's times may have been read in the wrong zone.
_DAY_MS = 86_400_000


def deleted_before(redis: Redis, place: Place, records: Sequence[AnyRecord]) -> set[int]:
    """Their positions. What was deleted in a resource that has been merged into this counts too."""
    left_out = _deleted_as(redis, place, place, records)
    merged = pairs(redis.read("ZRANGE", keys.of(place)["formerly"], 0, -1, "WITHSCORES"))
    for resource, merged_at in merged.items():
        found = _deleted_as(redis, place, replace(place, resource=resource), records)
        names = list({name for at in found for name in _threads_named(records[at])})
        made = redis.read_many(
            ("HGET", keys.of(place.in_thread(name))["thread"], "created_at") for name in names
        )
        # A thread of the same name that this resource had before the merge is another.
        own = {
            name for name, at in zip(names, made, strict=True) if at and int(at) < int(merged_at)
        }
        left_out |= {at for at in found if own.isdisjoint(_threads_named(records[at]))}
    return left_out


def _deleted_as(redis: Redis, place: Place, owner: Place, records: Sequence[AnyRecord]) -> set[int]:
    """A deleted thread's name may be used again, and its log may have grown."""
    members = [_members(owner, record) for record in records]
    threads = [_thread_of(owner, record) for record in records]
    asked = list({*filter(None, threads)}.union(*members))
    times = redis.read("ZMSCORE", keys.of(place)["gone"], *asked) if asked else []
    deleted_at = {member: float(at) for member, at in zip(asked, times, strict=True) if at}
    left_out = {
        at
        for at, (record, own) in enumerate(zip(records, members, strict=True))
        if any(_is_as_old(record, deleted_at[member]) for member in own if member in deleted_at)
    }

    said = {at for at, record in enumerate(records) if isinstance(record, MessageRecord)}
    going_on, recognised = ({threads[at] for at in some} for some in (said - left_out, left_out))
    for at, (record, thread) in enumerate(zip(records, threads, strict=True)):
        # The rest of a deleted thread comes back only beside messages that are new.
        if thread in deleted_at and thread not in going_on:
            made = getattr(record, "created_at", None)
            if thread in recognised or (made and clock.to_ms(made) <= deleted_at[thread]):
                left_out.add(at)
    return left_out


def _is_as_old(record: AnyRecord, deleted_at: float) -> bool:
    """What was said after a deletion is other words, if all that it shares is a reusable id."""
    made = getattr(record, "id_may_be_reused", False) and getattr(record, "created_at", None)
    return not made or clock.to_ms(made) <= deleted_at + _DAY_MS


def _members(place: Place, record: AnyRecord) -> list[str]:
    """If any of these has been deleted, so has the record."""
    if isinstance(record, MessageRecord):
        return [gone_member(place.in_thread(record.thread), ref_of(record.id))]
    if not isinstance(record, MemoryRecord):
        return []
    cited = (source for source in record.sources if not source.gone)
    messages = (gone_member(place.in_thread(one.thread), ref_of(one.id)) for one in cited)
    return [memory_item("", record.id), *messages]


def _threads_named(record: AnyRecord) -> list[str]:
    cited = (source.thread for source in getattr(record, "sources", ()))
    return [name for name in (_own_thread(record), *cited) if name]


def _own_thread(record: AnyRecord) -> str | None:
    return record.id if isinstance(record, ThreadRecord) else getattr(record, "thread", None)


def _thread_of(place: Place, record: AnyRecord) -> str:
    return place.in_thread(thread).thread if (thread := _own_thread(record)) else ""
