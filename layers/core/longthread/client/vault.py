"""What is above one resource: `client.resources`, `.agents`, `.keys`, `.index` and `.migration`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from longthread.client.encoding import listed
from longthread.client.replies import (
    Agent,
    Key,
    Merged,
    Migrating,
    NewKey,
    Page,
    Reindexing,
    Resource,
)
from longthread.client.routes import Listing, Routes, nulled
from longthread.client.sync_async import Mode, call


class AgentSettings(TypedDict, total=False):
    """A pydantic model may stand wherever a JSON Schema does."""

    working_memory: Mapping[str, Any]
    context: Mapping[str, Any]
    recall: Mapping[str, Any]
    observation: Mapping[str, Any]
    profile: Mapping[str, Any]
    redact: Sequence[str | Mapping[str, str]]
    private: bool
    retention_days: float | None
    retention_keeps_memories: bool


class Resources(Routes[Mode]):
    """`client.resources`: the vault's users, teams and projects."""

    def list(self, *, limit: int | None = None) -> Listing[Mode, Resource]:
        """The resources that the key reaches."""
        return self._list(Page[Resource], "GET", "resources", limit=limit)

    @call
    async def erase(self, resource: str) -> None:
        """Erase all of a resource. It is hidden at once; its status shows the purge."""
        await self._json("DELETE", "resources", resource=resource)

    @call
    async def merge(
        self, resource: str, into: str, *, idempotency_key: str | None = None
    ) -> Merged:
        """Move all of a resource into another, and then erase it. A job finishes a large one."""
        fields = {"resource": resource, "into": into, "idempotency_key": idempotency_key}
        return await self._send(Merged, "POST", "resources/merge", **fields)


class Agents(Routes[Mode]):
    """`client.agents`: each agent's settings, which hold for the whole vault."""

    def list(self, *, limit: int | None = None) -> Listing[Mode, Agent]:
        """The agents that have settings of their own."""
        return self._list(Page[Agent], "GET", "agents/list", limit=limit)

    @call
    async def get(self, agent: str | None = None) -> Agent:
        """An agent's settings, with the defaults filled in."""
        return await self._send(Agent, "GET", "agents", agent=agent)

    @call
    async def put(
        self,
        agent: str | None = None,
        *,
        if_revision: int | None = None,
        **settings: Unpack[AgentSettings],
    ) -> Agent:
        """Replace an agent's settings: those left out go back to their defaults.

        `private`, `redact`, `observation.enabled` and retention change only when they are named.
        `retention_days=None` ends retention.
        """
        fields = nulled(settings, "retention_days") | {"agent": agent, "if_revision": if_revision}
        return await self._send(Agent, "PUT", "agents", **fields)


class Keys(Routes[Mode]):
    """`client.keys`: the vault's API keys."""

    @call
    async def create(
        self,
        *,
        resource: str | None = None,
        access: Literal["read", "write", "admin"] | None = None,
        vault: str | None = None,
        name: str | None = None,
        ttl_seconds: float | None = None,
        shared: str | Iterable[str] | None = None,
        private: bool | None = None,
    ) -> NewKey:
        """Make a key, which only reads unless `access` says more. It is shown this once."""
        fields = {"resource": resource, "access": access, "vault": vault, "name": name}
        more = {"ttl_seconds": ttl_seconds, "shared": listed(shared), "private": private}
        return await self._send(NewKey, "POST", "keys", **fields, **more)

    def list(self, *, vault: str | None = None, limit: int | None = None) -> Listing[Mode, Key]:
        """The vault's keys, without their secrets."""
        return self._list(Page[Key], "GET", "keys", vault=vault, limit=limit)

    @call
    async def revoke(self, id: str) -> None:
        """Revoke a key, at once."""
        await self._json("DELETE", "keys", id=id)


class Index(Routes[Mode]):
    """`client.index`: the rebuilding of the search index."""

    @call
    async def rebuild(self) -> Reindexing:
        """Start or resume a rebuild with the configured embedder. Call again while `walking`."""
        return await self._send(Reindexing, "POST", "reindex")

    @call
    async def progress(self) -> Reindexing:
        """How far a rebuild has come."""
        return await self._send(Reindexing, "GET", "reindex")


class Migration(Routes[Mode]):
    """`client.migration`: bringing stored data to the current format."""

    @call
    async def advance(self) -> Migrating:
        """Convert data of an earlier format for a few seconds. Call again while `running`."""
        return await self._send(Migrating, "POST", "migrate")

    @call
    async def progress(self) -> Migrating:
        """How far the conversion has come."""
        return await self._send(Migrating, "GET", "migrate")
