"""Storing, listing and deleting a thread's checkpoints."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from pydantic import Field

from longthread.features.checkpoints.entry import CheckpointEntry, DataEdit, position
from longthread.storage import keys
from longthread.storage.commit import until_committed
from longthread.storage.creation import creation_args
from longthread.storage.redis import Redis, Reply
from longthread.storage.scripts import Named, Script
from longthread.values import jsontext, limits
from longthread.values.address import Address, Operation, Place
from longthread.values.batching import batches
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Page

_PUT = Script(__file__, "put.lua")
_READ = Script(__file__, "read.lua")
_REMOVE = Script(__file__, "remove.lua")
_REWRITE = Script(__file__, "rewrite.lua")
# A checkpoint seldom has more pending writes. If it has, its page ends early.
_ENTRIES_PER_CHECKPOINT = 32


class CheckpointPage(Page[CheckpointEntry]):
    parts: list[CheckpointEntry] = Field(description="Of those that the items use, what fits.")


class Numbered(NamedTuple):
    """Entries are numbered as they are stored, so a part is before all that use it."""

    number: int
    entry: CheckpointEntry


class Checkpoints:
    """A graph's state is a tree of parts, so a step stores only the parts that it changed."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def put(
        self, address: Address, entries: Sequence[CheckpointEntry], operation: Operation
    ) -> list[str]:
        """Store all of them, or else none and answer the parts that they use but lack."""
        return list(self._put(address, entries, operation).get("missing", ()))

    def restore(
        self, address: Address, entries: Sequence[CheckpointEntry], operation: Operation
    ) -> int:
        """Store exported entries, and answer how many were new."""
        # An import is no activity, which would make the thread's lifetime start anew.
        reply = self._put(address, entries, operation, active_at=0)
        if "missing" in reply:
            detail = "A checkpoint uses a part that no earlier record holds. Import them in order."
            raise Problem(Fault.INVALID, detail)
        return int(reply["outcome"])

    def page(
        self,
        place: Place,
        namespace: str | None,
        *,
        only: str | None,
        before: str | None,
        limit: int,
        cursor: str | None,
        with_parts: bool,
    ) -> CheckpointPage:
        """Up to `limit` checkpoints, the greatest id first, each after its pending writes."""
        low = position(namespace, only or "") + (" " if only else "")
        bounds = [low + "~", *([position(namespace, before)] if before else [])]
        args: Named = {
            "low": low,
            "high": min(bounds + ([cursor.replace(":", " ")] if cursor else [])),
            "checkpoints": limit,
            "count": min(limit * _ENTRIES_PER_CHECKPOINT, limits.PAGE_ITEMS),
            "follow": with_parts,
        }
        reply = self._read(place, args)
        return CheckpointPage(
            items=_loaded(reply["found"]),
            parts=_loaded(reply["parts"]),
            next_cursor=reply.get("stopped_at", "").replace(" ", ":") or None,
        )

    def parts(self, place: Place, ids: Sequence[str]) -> list[CheckpointEntry]:
        """Those that exist and then those that they use, as far as a reply has room."""
        reply = self._read(place, {"names": ids, "follow": True})
        return _loaded(reply["found"] + reply["parts"])

    def walk(self, place: Place, after: int = 0) -> Iterator[list[Numbered]]:
        """Every entry, a batch at a time, in an order in which they can be stored again."""
        while (reply := self._read(place, {"after": after, "count": limits.PAGE_ITEMS}))["found"]:
            batch = list(map(Numbered, map(int, reply["numbers"]), _loaded(reply["found"])))
            yield batch
            after = batch[-1].number

    def rewrite(self, place: Place, batch: Sequence[Numbered], edit: DataEdit) -> None:
        """Edit the texts of entries that `walk` gave. One that was replaced since is left."""
        changes = [(old, new) for _, old in batch if (new := old.edited(edit)) is not old]
        for some in batches(changes, limits.PAGE_ITEMS, lambda pair: 2 * len(pair[0].dump())):
            args: Named = {
                "names": [old.name for old, _ in some],
                "old": [old.dump() for old, _ in some],
                "new": [new.dump() for _, new in some],
            }
            self._redis.run(_REWRITE, keys.of(place), args)

    def delete(self, place: Place, namespace: str | None, ids: Collection[str] | None) -> int:
        """Delete those checkpoints, or all, with their writes and the parts that only they used."""
        deleted: set[str] = set()

        def attempt() -> bool | None:
            everything = list(chain.from_iterable(self.walk(place)))
            newest = everything[-1].number if everything else 0
            for batch in batches(_unwanted(everything, namespace, ids), limits.PAGE_ITEMS):
                args: Named = {
                    "newest": newest,
                    "names": [entry.name for entry in batch],
                    "listings": [member for entry in batch for member in entry.listings],
                }
                if "moved" in self._redis.run(_REMOVE, keys.of(place), args):
                    return None
                deleted.update(entry.name for entry in batch if entry.kind == "checkpoint")
            return True

        until_committed(attempt)
        return len(deleted)

    def _put(
        self,
        address: Address,
        entries: Sequence[CheckpointEntry],
        operation: Operation,
        **more: int,
    ) -> Reply:
        by_name: dict[str, CheckpointEntry] = {}
        needed: set[str] = set()
        for entry in entries:
            needed.update(part for part in entry.uses if part not in by_name)
            by_name[entry.name] = entry
        stored = [entry.dump() for entry in by_name.values()]
        sizes = list(map(jsontext.wire_size, stored))
        limits.require_within("An entry", max(sizes, default=0), limits.CHECKPOINT_ENTRY_BYTES)
        args: Named = {
            **creation_args(address),
            **more,
            "names": list(by_name),
            "stored": stored,
            "sizes": sizes,
            "replaces": [int(entry.replaces) for entry in by_name.values()],
            "listings": [member for entry in by_name.values() for member in entry.listings],
            "needed": sorted(needed),
            "most_bytes": limits.CHECKPOINTS_BYTES,
        }
        reply = self._redis.run(_PUT, keys.of(address.place), args, operation=operation)
        if size := int(reply.get("too_large", 0)):
            limit = limits.CHECKPOINTS_BYTES
            detail = (
                f"The thread's checkpoints would have {size} bytes; the limit is {limit}. "
                "Prune older checkpoints, or keep less in the graph's state."
            )
            raise Problem(Fault.TOO_LARGE, detail, size=size, limit=limit)
        return reply

    def _read(self, place: Place, args: Named) -> Reply:
        return self._redis.run(_READ, keys.of(place), {**args, "room": limits.PAGE_BYTES * 2 // 3})


def _loaded(stored: list[str]) -> list[CheckpointEntry]:
    return list(map(CheckpointEntry.load, stored))


def _unwanted(
    everything: Sequence[Numbered], namespace: str | None, ids: Collection[str] | None
) -> Iterator[CheckpointEntry]:
    """Newest first, so that an interrupted deletion leaves nothing that lacks a part."""
    used: set[str] = set()
    for _, entry in reversed(everything):
        is_named = namespace in (None, entry.namespace) and (ids is None or entry.id in ids)
        if entry.id not in used if entry.kind == "part" else is_named:
            yield entry
        else:
            used.update(entry.uses)
