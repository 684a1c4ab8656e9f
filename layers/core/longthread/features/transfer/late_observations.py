"""What the observer does during an export is left out, so its messages must go out unobserved."""

from longthread.features.memories.record import Record
from longthread.features.transfer.threads import ThreadState
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values.address import Place, split_item


class LateObservations:
    """Finds how far each thread had been observed when the export began."""

    def __init__(self, redis: Redis, place: Place, last_memory: int) -> None:
        self._redis = redis
        self._place = place
        self._seen = last_memory
        # The first seq that one cites, by the generation of its thread.
        self._first: dict[str, int] = {}

    def cursor_before(self, thread: ThreadState) -> int:
        if thread.memories_made > self._seen:
            key = keys.of(self._place)["memories"]
            items = self._redis.read("ZRANGEBYSCORE", key, self._seen + 1, thread.memories_made)
            self._seen = thread.memories_made
            for stored in filter(None, self._redis.get_many([keys.card(item) for item in items])):
                self._note(Record.load(stored))
        return min(thread.observed, self._first.get(thread.generation, thread.head + 1) - 1)

    def _note(self, record: Record) -> None:
        for source in record.sources if record.kind == "observation" else ():
            generation, seq = split_item(source.item)
            if seq:
                self._first[generation] = min(seq, self._first.get(generation, seq))
