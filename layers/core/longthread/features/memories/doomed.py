"""The memories that go with a deleted thread, and that its purge has not reached yet.

Deleting thousands takes a while. Meanwhile `R:deleting` names the thread, and every reader leaves
its memories out. A turn's scripts fetch it along with other things, so it costs them nothing.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from longthread.features.memories.graph import Graph
from longthread.features.memories.record import Record
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values.address import Place, split_item

# A memory with a longer lineage is left out unexamined, so that a read stays bounded.
_MOST_ANCESTORS = 2_000


@dataclass(frozen=True)
class Doomed:
    """Tells which of a resource's memories must no longer be shown."""

    redis: Redis
    place: Place
    # The generation and the digest of each such thread.
    deleting: str | None

    @classmethod
    def read(cls, redis: Redis, place: Place) -> "Doomed":
        """For a reader whose own script has not fetched `R:deleting`."""
        return cls(redis, place, redis.read("GET", keys.of(place)["deleting"]))

    def among(self, items: Iterable[str], most_ancestors: float = _MOST_ANCESTORS) -> set[str]:
        if not (self.deleting and (asked := set(items))):
            return set()
        graph = Graph(self.redis, self.place, split_item(min(asked))[0])
        return asked - {one.item for one in self._spared(graph, graph.load(asked), most_ancestors)}

    def left_out_of(self, records: list[Record]) -> list[Record]:
        doomed = self.among(record.item for record in records)
        return [record for record in records if record.item not in doomed]

    def _spared(self, graph: Graph, records: Collection[Record], room: float) -> list[Record]:
        """Those that are neither a deleted thread's, nor descended from one that is."""
        others = [record for record in records if not self._is_the_threads(record)]
        parents = {id for record in others for id in record.parents}
        spared: set[str] = set()
        if 0 < len(parents) <= room:
            found = graph.load_ids(parents)
            spared = {parent.id for parent in self._spared(graph, found, room - len(parents))}
        return [record for record in others if spared.issuperset(record.parents)]

    def _is_the_threads(self, record: Record) -> bool:
        # One that was imported before its thread existed has no generation.
        filed = record.thread_generation or self.place.in_thread(record.thread or "").thread
        cited = (split_item(source.item)[0] for source in record.sources)
        return not {filed, *cited}.isdisjoint((self.deleting or "").split())
