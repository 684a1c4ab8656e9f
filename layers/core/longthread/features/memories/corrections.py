"""Which memories correct a message or a retired memory, so that recall can show them with it.

A resource has one hash, from each corrected item to the items of its corrections. A memory that
replaces a correction takes over its entries, so a reader never has a chain to follow.
"""

from collections.abc import Sequence

from longthread.features.memories.record import Record
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Writes
from longthread.values.address import Place


def read_corrections(redis: Redis, place: Place, items: Sequence[str]) -> dict[str, list[str]]:
    """For each item, the items of the memories that correct it."""
    stored = redis.read("HMGET", keys.of(place)["corrections"], *items) if items else []
    return {item: (text or "").split() for item, text in zip(items, stored, strict=True)}


def update_corrections(
    redis: Redis,
    place: Place,
    changes: Sequence[tuple[Record | None, Record | None]],
    writes: Writes,
) -> None:
    """Add to a transaction's writes. Its version check covers what is read here."""
    before, after = _pairs([old for old, _ in changes]), _pairs([new for _, new in changes])
    entries = read_corrections(redis, place, sorted({item for item, _ in before ^ after}))
    for item, correction in sorted(before - after):
        entries[item] = [other for other in entries[item] if other != correction]
    for item, correction in sorted(after - before):
        entries[item].append(correction)
    key = keys.of(place)["corrections"]
    if after - before:
        # Recall gets this with its cards, and so spends no command where nothing is corrected.
        writes.put(keys.of(place)["corrected"], "1")
    filled = (word for item, by in entries.items() if by for word in (item, " ".join(by)))
    writes.add_each("HSET", key, filled)
    writes.add_each("HDEL", key, (item for item, by in entries.items() if not by))


def _pairs(records: Sequence[Record | None]) -> set[tuple[str, str]]:
    return {(item, one.item) for one in records if one for item in one.corrected_items}
