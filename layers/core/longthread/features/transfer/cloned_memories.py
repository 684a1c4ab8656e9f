"""Which memories come along with a clone, and as what."""

from dataclasses import dataclass, replace
from datetime import datetime

from longthread.features.memories.record import StatusChange
from longthread.features.transfer.memories import Destination
from longthread.features.transfer.records import MemoryRecord
from longthread.storage import keys, listing
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.address import Place, digest

_AT_ONCE = 1_000


def filed_under(redis: Redis, place: Place, thread: str) -> dict[int, str]:
    """The items of a thread's memories by their numbers, in which a parent precedes its child."""
    page = listing.Range(place, [listing.tag(place, "memory_thread", thread)], _AT_ONCE)
    found: dict[int, str] = {}
    while positions := page.read(redis):
        items = list(map(listing.item_at, positions))
        numbers = redis.read("ZMSCORE", keys.of(place)["memories"], *items)
        found |= {int(number): item for number, item in zip(numbers, items, strict=True) if number}
        page = replace(page, before=positions[-1])
    return found


@dataclass(frozen=True)
class Cloning:
    """Decides which of the source's memories a clone takes, and gives each its new links."""

    source_thread: str
    thread: str
    generation: str
    is_whole: bool
    # Of a clone from the start up to some message: when the last that it takes was written.
    ends_at: datetime | None
    # Nothing that was drawn from the source's memories will be seen beside the clone's.
    stands_alone: bool

    def may_take(self, record: MemoryRecord) -> bool:
        """One without its sources may tell of any part of the thread that came before it."""
        is_placed = record.sources and not any(source.gone for source in record.sources)
        is_own = all(source.thread == self.source_thread for source in record.sources)
        is_early = self.ends_at and record.created_at and record.created_at <= self.ends_at
        return is_own and bool(is_placed or self.is_whole or is_early)

    def copy_of(self, record: MemoryRecord) -> MemoryRecord:
        # What a reflection across the resource replaced stays replaced within that resource.
        stays = record.serves_own_thread and not self.stands_alone
        is_replaced = not stays and [change.status for change in record.changes[-1:]] == [
            "superseded"
        ]
        changes = {
            "id": self._id_of(record.id),
            "thread": self.thread,
            "sources": [
                source.model_copy(update={"thread": self.thread}) for source in record.sources
            ],
            "parents": list(map(self._id_of, record.parents)),
            "supersedes": list(map(self._id_of, record.supersedes)),
            # Active again, unless what replaced it comes too.
            "changes": record.changes[:-1] if is_replaced else record.changes,
            "serves_own_thread": stays,
            "profiled": record.profiled and not self.stands_alone,
            "consolidated": not self.stands_alone,
        }
        return record.model_copy(update=changes)

    def _id_of(self, original: str) -> str:
        return "mem_" + digest(self.generation, original, length=16)


def add(destination: Destination, record: MemoryRecord) -> None:
    if not destination.has_lineage_of(record):
        return
    destination.add(record)
    at, reason = record.created_at or clock.now(), f"replaced by {record.id}"
    for parent in destination.transaction.load_ids(
        record.parents if record.kind == "reflection" else record.supersedes
    ):
        if parent.status == "active":
            change = StatusChange(status="superseded", at=at, reason=reason)
            destination.transaction.amend(parent, changes=(*parent.changes, change))
