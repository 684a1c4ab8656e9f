"""One thread's checkpoints as the service holds them: entries, and the parts that they use."""

import json
import math
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from longthread.client.checkpoints import Checkpoints
from longthread.client.errors import refusal
from longthread.client.replies import JsonObject
from longthread.client.routes import PAGE_ITEMS
from longthread.client.sync_async import Awaited
from longthread.values.batching import batches

# With its escapes, a request of this size is still within the service's limit.
_REQUEST_BYTES = 2_000_000
_PAGE = 100


@dataclass(frozen=True)
class Saved:
    """A checkpoint's entry, those of its pending writes, and parts that they may use."""

    checkpoint: JsonObject
    writes: list[JsonObject]
    parts: dict[str, JsonObject]

    @property
    def entries(self) -> list[JsonObject]:
        return [*self.writes, self.checkpoint]

    @property
    def address(self) -> tuple[str, str]:
        return _address(self.checkpoint)


class StoredThread:
    """Reads and writes whole checkpoints, in as many requests as they take."""

    def __init__(self, calls: Checkpoints[Awaited]) -> None:
        self.calls = calls

    async def newest_first(self, most: int | None = None, **which: Any) -> AsyncIterator[Saved]:
        """Each with all its parts, unless `parts` is False."""
        writes: list[JsonObject] = []
        cursor, left = None, math.inf if most is None else most
        while left > 0:
            page = await self.calls.page(**which, limit=int(min(left, _PAGE)), cursor=cursor)
            parts = {part["id"]: part for part in page["parts"]}
            for entry in page["items"]:
                if entry["kind"] == "write":
                    writes.append(entry)
                    continue
                # A write can be stored before its checkpoint is.
                own = [write for write in writes if _address(write) == _address(entry)]
                if which.get("parts", True):
                    await self._complete([*own, entry], parts)
                yield Saved(entry, own, parts)
                writes, left = [], left - 1
            if not (cursor := page["next_cursor"]):
                return

    async def _complete(self, entries: Sequence[JsonObject], parts: dict[str, JsonObject]) -> None:
        """Add to `parts` whatever the entries use that it lacks."""
        while absent := [name for name in used(entries, parts) if name not in parts][:PAGE_ITEMS]:
            parts.update((part["id"], part) for part in await self.calls.parts(absent))
            if absent[0] not in parts:
                raise refusal(404, "not_found", "The checkpoint was deleted while it was read.")

    async def put(
        self, entries: Sequence[JsonObject], parts: Mapping[str, JsonObject], known: Collection[str]
    ) -> bool:
        """Send the entries after their parts. False if one of those `known` is not stored."""
        new = [parts[name] for name in used(entries, parts, known) if name in parts]
        for batch in batches([*new, *entries], PAGE_ITEMS, _size, _REQUEST_BYTES):
            if await self.calls.put(batch):
                return False
        return True

    async def put_whole(
        self, entries: Sequence[JsonObject], parts: Mapping[str, JsonObject]
    ) -> None:
        if not await self.put(entries, parts, ()):
            raise refusal(409, "contended", "The checkpoints were deleted while one was stored.")


def used(
    entries: Iterable[JsonObject], parts: Mapping[str, JsonObject], known: Collection[str] = ()
) -> list[str]:
    """The parts that entries use, directly or not, each after those that it uses itself."""
    found: dict[str, None] = {}

    def visit(entry: JsonObject) -> None:
        for name in entry["uses"]:
            if name not in found and name not in known:
                if name in parts:
                    visit(parts[name])
                found[name] = None

    for entry in entries:
        visit(entry)
    return list(found)


def _size(entry: JsonObject) -> int:
    return len(json.dumps(entry))


def _address(entry: JsonObject) -> tuple[str, str]:
    return entry.get("namespace", ""), entry["id"]
