"""Clearing up after a write of messages whose script was stopped half way: see begun_write.lua.

What the write was removing goes, and what it was adding goes too. If it had anything to store, it
no longer counts as done, so that sending it again stores that, once.
"""

from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.storage.scripts import Named, Script
from longthread.values.address import Place

_CLEAR_UP = Script(__file__, "unfinished.lua")


def clear_up(redis: Redis, place: Place) -> None:
    if not (writing := redis.read("GET", keys.of(place)["writing"])):
        return
    number, generation, record, drafts, removed, added = writing.split(" ")
    messages = [entry.split(":") for entry in f"{removed},{added}".split(",") if entry]
    args: Named = {
        "writing": writing,
        "number": number,
        "generation": generation,
        "seqs": [seq for seq, _ in messages],
        "refs": [ref for _, ref in messages],
        "changes_history": bool(removed) or int(drafts) > added.count(":"),
    }
    stored = {
        "messages": [keys.message(place, ref) for _, ref in messages],
        "void_records": [record] if record and int(drafts) else [],
    }
    redis.run_at(place, _CLEAR_UP, args, keys=stored)
