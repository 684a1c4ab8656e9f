"""Undoing a transaction whose script was stopped before it had stored its records.

The records are the truth, and lists and prompts' lines are copies. A transaction stages its new
records, changes the copies, and then stores the records. So the way back is the change from each
staged record to the one that is stored.
"""

from longthread.features.memories.changeset import Changeset
from longthread.features.memories.corrections import update_corrections
from longthread.features.memories.record import Record
from longthread.storage import keys, listing
from longthread.storage.redis import Redis, pairs
from longthread.storage.scripts import Writes
from longthread.values.address import Place


def clear_up(redis: Redis, place: Place) -> None:
    """Safe to repeat, and to run side by side: no transaction commits while any is staged."""
    redis, named = redis.unchecked, keys.of(place)
    staged = pairs(redis.read("HGETALL", named["staged"]))
    if not (signature := staged.get("by")):
        return
    cards = [key for key in staged if key.startswith(keys.CARD_PREFIX)]
    stored = dict(zip(cards, redis.get_many(cards), strict=True))
    changes = [
        (_load(staged[key]), _load(text))
        for key, text in stored.items()
        if staged[key] != (text or "")
    ]
    undoing = Changeset(place, changes).writes
    undoing.drop(*(key for key, text in stored.items() if not text))
    update_corrections(redis, place, changes, undoing)
    undoing.expect(named["staged"], signature, "by")
    redis.apply(undoing)

    # How far the counts of names had been changed is not known, so they are counted again.
    records = (record for change in changes for record in change if record)
    ending = Writes()
    for name in {name.casefold() for record in records for name in record.entities}:
        count = listing.count(redis, place, listing.tag(place, "entity", name))
        ending.score(named["entities"], {name: count})
    ending.add("ZREMRANGEBYSCORE", named["entities"], "-inf", 0)
    ending.add("HINCRBY", named["resource"], "memories_version", 1)
    ending.add("HDEL", named["resource"], "changing", "skills", "fading")
    ending.drop(named["staged"])
    ending.expect(named["staged"], signature, "by")
    redis.apply(ending)


def _load(text: str | None) -> Record | None:
    return Record.load(text) if text else None
