"""The one step that hides a thread or a resource."""

from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script, Writes
from longthread.values.address import Operation, Place

_INSPECT = Script(__file__, "inspect.lua")
_RETIRE = Script(__file__, "retire.lua")


def retire(
    redis: Redis,
    place: Place,
    operation: Operation | None,
    *,
    memories_tag: str = "-",
    only: str | None = None,
    written: str | None = None,
) -> bool:
    """Whether there was anything to retire. With `only`, no other generation counts.

    With `written`, from expiry.lua, a thread is spared if it has been written to since.
    """
    fixed = {} if place.thread else {"despite_merge": 1}

    def attempt() -> bool | None:
        found = redis.run_at(place, _INSPECT, fixed, operation=operation)
        generation = found.get("generation", "")
        if "repeated" in found:
            return True
        if only not in (None, generation) or not (generation or found["api_keys"]):
            return False
        named = keys.of(place)
        moved = keys.moved_to_trash(place, generation)
        registry = named["thread_working_memories" if place.thread else "working_memories"]
        counted = {registry: found["working_memories"]}
        counted |= {} if place.thread else {named["api_keys"]: found["api_keys"]}
        args: Named = {
            **fixed,
            "generation": generation,
            "memories": memories_tag,
            **({"written": written} if written else {}),
            "counts": [len(members) for members in counted.values()],
        }
        lists = {"counted": list(counted), "moved": list(moved), "moved_to": list(moved.values())}
        writes = _deletions(place, found)
        reply = redis.run_at(place, _RETIRE, args, keys=lists, operation=operation, writes=writes)
        return None if "moved" in reply else "written" not in reply

    return until_committed(attempt)


def _deletions(place: Place, found: Reply) -> Writes:
    writes = Writes()
    documents = found["working_memories"]
    writes.drop(*documents, *map(keys.log_of, documents), *map(keys.api_key, found["api_keys"]))
    writes.drop(*keys.owned_by(place))
    writes.add_each("ZREM", keys.api_keys(place.vault), found["api_keys"])
    writes.add_each("ZREM", keys.EXPIRING_API_KEYS, found["api_keys"])
    return writes
