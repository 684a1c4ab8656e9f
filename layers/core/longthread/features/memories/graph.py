"""A resource's memories as a graph that is read on demand, and changed only in this process."""

from collections.abc import Callable, Container, Iterable

from longthread.features.memories.record import MemoryStatus, Record, StatusChange
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values import clock
from longthread.values.address import Place, memory_item, split_item

_MOST_CITING = 200


class Graph:
    """Reads each record once, and answers it as the changes so far have left it.

    `Transaction` adds what it takes to store those changes.
    """

    def __init__(self, redis: Redis, place: Place, generation: str) -> None:
        self.generation = generation
        self._redis = redis
        self._place = place
        self._before: dict[str, Record | None] = {}
        self._after: dict[str, Record | None] = {}

    @property
    def changes(self) -> list[tuple[Record | None, Record | None]]:
        """Each record that has changed, before and after."""
        pairs = ((self._before[item], after) for item, after in self._after.items())
        return [(old, new) for old, new in pairs if old != new]

    def load(self, items: Iterable[str]) -> list[Record]:
        """Those that exist. Asking for many at once saves a request for each."""
        # Vector and the trash may still name an erased resource's.
        wanted = [item for item in dict.fromkeys(items) if split_item(item)[0] == self.generation]
        unread = [item for item in wanted if item not in self._after]
        stored = self._redis.get_many([keys.card(item) for item in unread])
        for item, text in zip(unread, stored, strict=True):
            self._before[item] = self._after[item] = Record.load(text) if text else None
        return [record for item in wanted if (record := self._after[item])]

    def load_ids(self, ids: Iterable[str]) -> list[Record]:
        return self.load(memory_item(self.generation, memory_id) for memory_id in ids)

    def walk(
        self,
        start: Iterable[Record],
        links: Callable[[Record], Iterable[str]],
        follows: Callable[[Record, Record], bool] = lambda *_: True,
    ) -> list[Record]:
        """`start` and all that its links lead to, the nearest first, at one request a level."""
        found: dict[str, Record] = {}
        level = list(start)
        while level := list({one.id: one for one in level if one.id not in found}.values()):
            found |= {record.id: record for record in level}
            self.load_ids(id for record in level for id in links(record))
            level = [to for one in level for to in self.load_ids(links(one)) if follows(one, to)]
        return list(found.values())

    def heirs(self, records: Iterable[Record]) -> list[Record]:
        """The active memories that these are, or have been merged into or corrected by."""
        found = self.walk(
            records,
            lambda record: record.children if record.status == "superseded" else (),
            lambda old, child: child.replaces(old),
        )
        return [record for record in found if record.status == "active"]

    def replacing(self, record: Record) -> list[Record]:
        return [child for child in self.load_ids(record.children) if child.replaces(record)]

    def citing_the_same(self, record: Record) -> list[Record]:
        """The memories that were drawn straight from any of this one's messages."""
        items: list[str] = []
        for thread in dict.fromkeys(source.thread for source in record.sources):
            seqs = [source.seq for source in record.sources if source.thread == thread]
            cites = keys.of(self._place.in_thread(thread))["cites"]
            span = (min(seqs), max(seqs), "LIMIT", 0, _MOST_CITING)
            members = map(str.split, self._redis.read("ZRANGEBYSCORE", cites, *span))
            items += (item for seq, item in members if int(seq) in seqs)
        return [other for other in self.load(items) if set(other.sources) & set(record.sources)]

    def amend(self, record: Record, /, **changes: object) -> None:
        self._after[record.item] = record.model_copy(update=changes)

    def set_status(self, item: str, status: MemoryStatus, reason: str, **changes: object) -> None:
        """`changes` are made even if the memory has that status already."""
        for record in self.load([item]):
            if record.status != status:
                change = StatusChange(status=status, at=clock.now(), reason=reason)
                history = {"changes": (*record.changes, change), "serves_own_thread": False}
                changes = history | changes
            self.amend(record, **changes)

    def restore(self, record: Record, reason: str, despite: Container[str] = ()) -> None:
        """Make a superseded memory active, unless its readers see another in its place."""
        others = (child for child in self.replacing(record) if child.id not in despite)
        if record.status == "superseded" and not any(one.is_seen_with(record) for one in others):
            self.set_status(record.item, "active", reason, profiled=False)
