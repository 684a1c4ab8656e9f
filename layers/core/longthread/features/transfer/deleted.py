"""Leaving out of an import what was deleted before.

`R:gone` has each deleted memory, thread, and message of such a thread, with the time of its
deletion. A message that was deleted by itself is left out by restore.lua.
"""

from collections.abc import Sequence

from longthread.features.erasure.trash import gone_member
from longthread.features.history.entry import ref_of
from longthread.features.transfer.records import (
    AnyRecord,
    MemoryRecord,
    MessageRecord,
    ThreadRecord,
)
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.address import Place, memory_item

# A file's times may have been read in the wrong zone.
_DAY_MS = 86_400_000


def deleted_before(redis: Redis, place: Place, records: Sequence[AnyRecord]) -> set[int]:
    """Their positions. A deleted thread's name may be used again, and its log may have grown."""
    members = [_members(place, record) for record in records]
    threads = [_thread_of(place, record) for record in records]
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


def _thread_of(place: Place, record: AnyRecord) -> str:
    thread = record.id if isinstance(record, ThreadRecord) else getattr(record, "thread", None)
    return place.in_thread(thread).thread if thread else ""
