"""Leaving out of an import the threads and memories that were deleted before.

`R:gone` has each with the time of its deletion. A single message is left out by restore.lua.
"""

from collections.abc import Sequence

from longthread.features.transfer.records import (
    AnyRecord,
    MemoryRecord,
    ThreadRecord,
)
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.address import Place, memory_item


def deleted_before(redis: Redis, place: Place, records: Sequence[AnyRecord]) -> set[int]:
    """Their positions. A thread that went on elsewhere since still gets its newer messages."""
    members = [_members(place, record) for record in records]
    asked = list({member for own in members for member in own})
    times = redis.read("ZMSCORE", keys.of(place)["gone"], *asked) if asked else []
    deleted_at = {member: float(at) for member, at in zip(asked, times, strict=True) if at}

    def is_newer(record: AnyRecord, member: str) -> bool:
        made = getattr(record, "updated_at", None) or getattr(record, "created_at", None)
        return member not in deleted_at or bool(made and clock.to_ms(made) > deleted_at[member])

    pairs = enumerate(zip(records, members, strict=True))
    return {at for at, (record, own) in pairs if not all(is_newer(record, one) for one in own)}


def _members(place: Place, record: AnyRecord) -> list[str]:
    if isinstance(record, MemoryRecord):
        threads = {record.thread, *(source.thread for source in record.sources if not source.gone)}
        return [memory_item("", record.id), *(place.in_thread(t).thread for t in threads if t)]
    thread = record.id if isinstance(record, ThreadRecord) else getattr(record, "thread", None)
    return [place.in_thread(thread).thread] if thread else []
