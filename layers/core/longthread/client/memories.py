"""`memory.memories`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict, Unpack

from longthread.client.encoding import in_queries, listed
from longthread.client.history import When
from longthread.client.replies import Entity, Extraction, Lineage, Memory, Page
from longthread.client.routes import Listing, Routes, nulled
from longthread.client.sync_async import Mode, call

Kind: TypeAlias = Literal["observation", "reflection", "fact", "skill", "profile"]
Priority: TypeAlias = Literal["low", "medium", "high"]


class Details(TypedDict, total=False):
    id: str
    kind: Kind
    priority: Priority
    standing: bool
    supersedes: Sequence[str]
    vouched_by: Literal["user", "assistant", "tool", "file"]
    occurred_at: When
    said_at: When
    expires_at: When
    section: str
    entities: Sequence[str]
    metadata: Mapping[str, Any]
    sources: Sequence[Mapping[str, str]]


class NewMemory(Details):
    text: Required[str]


class Changes(TypedDict, total=False):
    text: str
    priority: Priority
    standing: bool
    section: str
    occurred_at: When
    expires_at: When | None
    entities: Sequence[str]
    metadata: Mapping[str, Any]


class Memories(Routes[Mode]):
    """A resource's memories: what you stored, and what the background model has learnt."""

    @call
    async def add(
        self,
        text: str,
        *,
        thread: str | None = None,
        idempotency_key: str | None = None,
        **details: Unpack[Details],
    ) -> Memory:
        """Store a fact, for the whole resource unless a thread is named. An `id` replaces."""
        return (await self._add([{"text": text, **details}], thread, idempotency_key))[0]

    @call
    async def add_many(
        self,
        memories: Iterable[NewMemory],
        *,
        thread: str | None = None,
        idempotency_key: str | None = None,
    ) -> Sequence[Memory]:
        """Store up to 100 at once."""
        return await self._add([*memories], thread, idempotency_key)

    def list(
        self,
        *,
        kinds: Kind | Iterable[Kind] | None = None,
        status: Literal["active", "superseded", "archived", "all"] | None = None,
        thread: str | None = None,
        entity: str | None = None,
        as_of: When | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Listing[Mode, Memory]:
        """The active memories of all threads, the most recent occurrence first."""
        which = {"kinds": listed(kinds), "status": status, "thread": thread, "entity": entity}
        fields = self._resource | which | {"as_of": as_of, "since": since, "limit": limit}
        return self._list(Page[Memory], "GET", "memories", **fields)

    @call
    async def get(self, id: str) -> Memory:
        """One memory, whatever its status."""
        return await self._one(Page[Memory], "memories", "id", **self._resource, id=id)

    @call
    async def update(
        self, id: str, *, idempotency_key: str | None = None, **changes: Unpack[Changes]
    ) -> Memory:
        """Change what is named. New text is a correction, and `expires_at=None` ends an expiry."""
        fields = self._as_agent | nulled(changes) | {"id": id, "idempotency_key": idempotency_key}
        return await self._send(Memory, "PATCH", "memories", **fields)

    @call
    async def forget(self, ids: str | Iterable[str]) -> None:
        """Delete memories and their descendants. What tells the same is withheld from models."""
        for group in in_queries(ids):
            await self._json("DELETE", "memories", **self._resource, id=group)

    @call
    async def lineage(self, id: str) -> Lineage:
        """Where a memory came from, down to the messages, and what came of it."""
        return await self._send(Lineage, "GET", "memories/lineage", **self._resource, id=id)

    def entities(self, *, limit: int | None = None) -> Listing[Mode, Entity]:
        """What the memories name, the most named first."""
        fields = self._as_agent | {"limit": limit}
        return self._list(Page[Entity], "GET", "entities", **fields)

    @call
    async def extractions(self, *, thread: str | None = None) -> Sequence[Extraction]:
        """The latest value of each of the agent's extractors in a thread."""
        page = await self._send(Page[Extraction], "GET", "extractions", **self._here(thread))
        return page.items

    async def _add(
        self, memories: Sequence[Mapping[str, Any]], thread: str | None, key: str | None
    ) -> Sequence[Memory]:
        fields = self._as_agent | {"thread": thread, "memories": memories, "idempotency_key": key}
        return (await self._send(Page[Memory], "POST", "memories", **fields)).items
