"""What hiding a thread does to memories. All of it can be turned back, since nothing is deleted."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from longthread.features.memories import dependents
from longthread.features.memories.record import MemoryStatus, Record
from longthread.values.address import thread_mark


class Records(dependents.Records, Protocol):
    """A transaction, as far as this module needs one."""

    def load(self, items: Iterable[str]) -> list[Record]: ...

    def set_status(
        self, item: str, status: MemoryStatus, reason: str, *, serves_own_thread: bool = False
    ) -> None: ...


def mark(records: Records, items: Sequence[str], thread: str, is_hidden: bool) -> None:
    """Give these memories and all descended from them the thread's mark, or take it off."""
    own, level = thread_mark(thread), records.load(items)
    while level := [record for record in level if (own in record.agents) != is_hidden]:
        for record in level:
            records.amend(record, agents=tuple(sorted({*record.agents} ^ {own})))
        ids = {record.id for record in level}
        children = records.load_ids(id for record in level for id in record.children)
        level = [child for child in children if not ids.isdisjoint(child.parents)]
    restore_copies(records, () if is_hidden else items)


def restore_copies(records: Records, items: Sequence[str]) -> None:
    """A clone's copy relies on what was drawn from the original, and that may now be hidden."""
    for record in records.load(items):
        if record.status == "superseded" and record.serves_own_thread and not record.children:
            _restore(records, record, "its thread now stands by itself")
        elif record.profiled and not record.children:
            records.amend(record, profiled=False)


def follow(records: Records, changed: Sequence[Record]) -> None:
    """These have other marks than before. A memory is replaced only by one that is seen with it."""
    earlier = records.load_ids(id for record in changed for id in record.predecessors)
    records.load_ids(id for record in earlier for id in record.children)
    for record in earlier:
        replacing = [child for child in records.load_ids(record.children) if child.replaces(record)]
        seen = next((child for child in replacing if child.is_seen_with(record)), None)
        if seen and record.status == "active":
            is_merged = seen.thread is None and record.id not in seen.supersedes
            reason = f"replaced by {seen.id}"
            records.set_status(record.item, "superseded", reason, serves_own_thread=is_merged)
        elif replacing and not seen and record.status == "superseded":
            _restore(records, record, "what replaced it is in a hidden thread")
    dependents.release_sources(records, (line for line in changed if line.is_view and line.marks))


def _restore(records: Records, record: Record, reason: str) -> None:
    records.amend(record, profiled=False)
    records.set_status(record.item, "active", reason)
