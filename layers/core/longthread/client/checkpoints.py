"""`memory.checkpoints`: the stored pieces of a graph's state. `LongthreadSaver` is built on it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from longthread.client.encoding import in_queries
from longthread.client.replies import JsonObject
from longthread.client.routes import Routes
from longthread.client.sync_async import Mode, call


class Checkpoints(Routes[Mode]):
    """A thread's LangGraph checkpoints, as `LongthreadSaver` reads and writes them."""

    @call
    async def put(
        self, entries: Sequence[Mapping[str, Any]], *, thread: str | None = None
    ) -> Sequence[str]:
        """Store all the entries, or else none and answer the parts that they use but lack."""
        reply = await self._json("PUT", "checkpoints", **self._here(thread), entries=entries)
        return tuple(reply["missing"])

    @call
    async def page(
        self,
        *,
        thread: str | None = None,
        namespace: str | None = None,
        id: str | None = None,
        before: str | None = None,
        parts: bool | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> JsonObject:
        """The newest checkpoints and their writes as `items`, with `parts` and `next_cursor`."""
        which = {"namespace": namespace, "id": id, "before": before, "parts": parts}
        fields = self._in(thread) | which | {"limit": limit, "cursor": cursor}
        return await self._json("GET", "checkpoints", **fields)

    @call
    async def parts(self, ids: Sequence[str], *, thread: str | None = None) -> Sequence[JsonObject]:
        """These parts and those that they use, as far as one reply has room."""
        reply = await self._json("POST", "checkpoints/parts", **self._in(thread), ids=ids)
        return tuple(reply["items"])

    @call
    async def delete(
        self,
        ids: str | Iterable[str] = (),
        *,
        all: bool | None = None,
        thread: str | None = None,
        namespace: str | None = None,
    ) -> int:
        """Delete these checkpoints, or all. Answers how many there were."""
        fields = self._in(thread) | {"namespace": namespace, "all": all}
        deleted = 0
        for some in list(in_queries(ids)) or ([[]] if all else []):
            deleted += (await self._json("DELETE", "checkpoints", **fields, id=some))["deleted"]
        return deleted

    def _in(self, thread: str | None) -> JsonObject:
        return self._here(thread) | {"agent": None}
