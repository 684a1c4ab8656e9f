"""`memory.messages` and `memory.threads`."""

import json
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, TypeAlias, TypedDict, Unpack, cast

from longthread.client.encoding import in_queries, listed
from longthread.client.replies import Clone, Page, Popped, StoredMessage, Thread, Track
from longthread.client.routes import Listing, Routes, nulled
from longthread.client.sync_async import Awaited, Mode, call

# A `date` or `datetime`, or ISO 8601 text. Without an offset it is UTC.
When: TypeAlias = date | str
_Stored: TypeAlias = list[StoredMessage]


class ThreadChanges(TypedDict, total=False):
    title: str | None
    metadata: Mapping[str, Any]
    remember: bool
    ttl_seconds: float | None


class Messages(Routes[Mode]):
    """`memory.messages`: read and remove a thread's messages."""

    @call
    async def list(
        self,
        *,
        thread: str | None = None,
        last: int | None = None,
        ids: Iterable[str] | None = None,
    ) -> _Stored:
        """A thread's messages, the last few, or those with these ids, oldest first."""
        found: _Stored = []
        for group in [None] if ids is None else in_queries(ids):
            fields = self._here(thread) | {"limit": last, "id": group}
            listing = self._list(Page[StoredMessage], "GET", "messages", **fields)
            found += [message async for message in cast(Listing[Awaited, StoredMessage], listing)]
        # The pages run from new to old, and each page from old to new.
        return sorted(found, key=lambda message: message.seq)

    @call
    async def get(self, id: str, *, thread: str | None = None) -> StoredMessage:
        """One message."""
        return await self._one(Page[StoredMessage], "messages", "id", **self._here(thread), id=id)

    @call
    async def delete(self, ids: str | Iterable[str], *, thread: str | None = None) -> None:
        """Delete these messages, and every memory descended from them."""
        for group in in_queries(ids):
            await self._json("DELETE", "messages", **self._here(thread), id=group)

    @call
    async def pop(self, *, thread: str | None = None) -> Popped:
        """Remove the last message. If the first reply was lost, `repeated` stands in for it."""
        return await self._send(Popped, "POST", "messages/pop", **self._here(thread))


class Threads(Routes[Mode]):
    """`memory.threads`: a resource's conversations."""

    def list(
        self,
        *,
        query: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        remember: bool | None = None,
        branches_of: str | None = None,
        cloned_from: str | None = None,
        cloned_from_resource: str | None = None,
        limit: int | None = None,
    ) -> Listing[Mode, Thread]:
        """The resource's threads, the most recently active first."""
        source = {"cloned_from": cloned_from, "cloned_from_resource": cloned_from_resource}
        wanted = {"query": query, "metadata": json.dumps(metadata) if metadata else None}
        kind = {"remember": remember, "branches_of": branches_of}
        fields = self._resource | source | wanted | kind | {"limit": limit}
        return self._list(Page[Thread], "GET", "threads", **fields)

    def timeline(
        self, *, thread: str | None = None, limit: int | None = None
    ) -> Listing[Mode, Track]:
        """The threads, or one, with how far each is observed and where its prompt was cut."""
        fields = self._resource | {"thread": thread, "limit": limit}
        return self._list(Page[Track], "GET", "timeline", **fields)

    @call
    async def get(self, thread: str) -> Thread:
        """One thread."""
        return await self._one(Page[Thread], "threads", "thread", **self._resource, thread=thread)

    @call
    async def create(
        self,
        thread: str,
        *,
        title: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        remember: bool | None = None,
        ttl_seconds: float | None = None,
    ) -> Thread:
        """Create a thread ahead of its first message, which would otherwise do so."""
        fields = self._here(thread) | {"title": title, "metadata": metadata}
        fields |= {"remember": remember, "ttl_seconds": ttl_seconds}
        return await self._send(Thread, "POST", "threads", **fields)

    @call
    async def update(self, thread: str, **changes: Unpack[ThreadChanges]) -> Thread:
        """Set the fields that are given, and merge metadata field by field. None removes one."""
        return await self._send(Thread, "PATCH", "threads", **self._here(thread) | nulled(changes))

    @call
    async def delete(self, thread: str, *, keep_memories: bool = False) -> None:
        """Delete a thread and, unless they are kept, the memories drawn from it."""
        fields = self._resource | {"thread": thread, "keep_memories": keep_memories}
        await self._json("DELETE", "threads", **fields)

    @call
    async def clone(
        self,
        thread: str,
        *,
        new_thread: str | None = None,
        new_resource: str | None = None,
        title: str | None = None,
        last: int | None = None,
        since: When | None = None,
        until: When | None = None,
        before: str | None = None,
        message_ids: Iterable[str] | None = None,
    ) -> Clone:
        """Copy a thread, or part of it. One that is not `ready` appears once work has settled."""
        target = {"new_thread": new_thread, "new_resource": new_resource, "title": title}
        part = {"last": last, "since": since, "until": until, "message_ids": listed(message_ids)}
        fields = self._resource | {"thread": thread, "before": before} | target | part
        return await self._send(Clone, "POST", "threads/clone", **fields)

    @call
    async def fork(self, thread: str, at: str, *, new_thread: str | None = None) -> Clone:
        """Begin a new branch with the messages before `at`. The old one is kept, out of view."""
        fields = self._resource | {"thread": thread, "at": at, "new_thread": new_thread}
        return await self._send(Clone, "POST", "threads/fork", **fields)

    @call
    async def switch(self, thread: str) -> Thread:
        """Bring a branch into view. Only the branch in view is remembered."""
        return await self._send(Thread, "POST", "threads/switch", **self._resource, thread=thread)
