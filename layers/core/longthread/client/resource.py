"""One resource's memory, as one agent in one thread sees it."""

import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self, TypeAlias, Unpack

from longthread.client import encoding
from longthread.client.checkpoints import Checkpoints
from longthread.client.connection import Connection, pause
from longthread.client.errors import TimedOut
from longthread.client.history import Messages, Threads, When
from longthread.client.memories import Kind, Memories, Priority
from longthread.client.prompt import Appended, Context, ContextOptions
from longthread.client.replies import (
    Accepted,
    Forgetting,
    Forgotten,
    Imported,
    JsonObject,
    Page,
    Profile,
    Results,
    Status,
)
from longthread.client.routes import Address, Delegation, Listing, Routes
from longthread.client.store import Store
from longthread.client.sync_async import Awaited, Blocking, Mode, call
from longthread.client.tools import Tools
from longthread.client.working_memory import WorkingMemories

_LONGEST_POLL_SECONDS = 1


class ResourceRoutes(Routes[Mode]):
    """What `client.resource(...)` answers: a turn's calls, and a group for each other feature."""

    def __init__(self, connection: Connection, mode: type[Mode], address: Address) -> None:
        super().__init__(connection, mode, address)
        self.resource, self.thread, self.agent = address.resource, address.thread, address.agent
        self.shared = address.shared
        self.messages: Messages[Mode] = Messages(connection, mode, address)
        self.threads: Threads[Mode] = Threads(connection, mode, address)
        self.working_memory: WorkingMemories[Mode] = WorkingMemories(connection, mode, address)
        self.memories: Memories[Mode] = Memories(connection, mode, address)
        self.store: Store[Mode] = Store(connection, mode, address)
        self.checkpoints: Checkpoints[Mode] = Checkpoints(connection, mode, address)
        self.tools: Tools[Mode] = Tools(connection, mode, address)

    def __repr__(self) -> str:
        return (
            f"<Longthread resource={self.resource!r} thread={self.thread!r} agent={self.agent!r}>"
        )

    def at(self, *, thread: str | None = None, agent: str | None = None) -> Self:
        """The same resource, with another thread or agent as its default."""
        given = {"thread": thread, "agent": agent}
        changes: JsonObject = {name: value for name, value in given.items() if value is not None}
        return type(self)(self._connection, self._mode, replace(self._address, **changes))

    def delegate(self, agent: str) -> Self:
        """A subagent's address: a fresh thread, and the working memory that it had last time."""
        thread = f"{agent[:200]}-{uuid.uuid4().hex}"
        delegation = Delegation(thread, by=self.agent or "default")
        address = replace(self._address, agent=agent, thread=thread, delegation=delegation)
        return type(self)(self._connection, self._mode, address)

    @call
    async def context(
        self,
        input: encoding.Messages | None = None,
        *,
        thread: str | None = None,
        **options: Unpack[ContextOptions],
    ) -> Context:
        """The prompt for the next model call. `input` is the new turn, and is not stored."""
        turn = None if input is None else encoding.messages(input)
        fields = {**self._here(thread), **self._options(options), "input": turn}
        context = await self._send(Context, "POST", "context", **fields)
        context.format = options.get("format")
        return context

    @call
    async def append(
        self,
        messages: encoding.Messages,
        *,
        thread: str | None = None,
        surface: str | None = None,
        after: str | None = None,
        if_seq: int | None = None,
        remember: bool | None = None,
        ends_turn: bool | None = None,
        context: ContextOptions | None = None,
        idempotency_key: str | None = None,
    ) -> Appended:
        """Store messages: text for what the user said, or a provider's messages or whole reply."""
        options = None if context is None else self._options(context)
        how = {"surface": surface, "after": after, "if_seq": if_seq, "remember": remember}
        how |= {"ends_turn": ends_turn}
        fields = self._here(thread) | how | {"context": options, "idempotency_key": idempotency_key}
        sent, delegation = encoding.messages(messages), self._address.delegation
        if delegation and delegation.thread == (thread or self.thread):
            sent = [encoding.as_brief(message, delegation.by) for message in sent]
        appended = await self._send(Appended, "POST", "messages", **fields, messages=sent)
        if context and appended.context:
            appended.context.format = context.get("format")
        return appended

    @call
    async def search(
        self,
        query: str | None = None,
        *,
        thread: str | None = None,
        kinds: Literal["message", Kind] | Iterable[Literal["message", Kind]] | None = None,
        priority: Priority | Iterable[Priority] | None = None,
        entity: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        since: When | None = None,
        until: When | None = None,
        as_of: When | None = None,
        min_score: float | None = None,
        limit: int | None = None,
        max_tokens: int | None = None,
        shared: str | Iterable[str] | None = None,
    ) -> Results:
        """Search the messages and memories of all threads. With no query, newest first."""
        what = {"kinds": encoding.listed(kinds), "priority": encoding.listed(priority)}
        where = {"query": query, "thread": thread, "entity": entity, "metadata": metadata}
        when = {"since": since, "until": until, "as_of": as_of}
        fields = self._as_agent | what | where | when | {"limit": limit, "max_tokens": max_tokens}
        fields |= self._shared(shared) | {"min_score": min_score}
        return await self._send(Results, "POST", "search", **fields)

    @call
    async def forget(
        self,
        text: str | None = None,
        *,
        memories: str | Iterable[str] | None = None,
        dry_run: bool | None = None,
        idempotency_key: str | None = None,
    ) -> Forgotten:
        """Erase a phrase, or memories and their own words. What is only found is withheld."""
        what = {"text": text, "memories": encoding.listed(memories), "dry_run": dry_run}
        fields = self._resource | what | {"idempotency_key": idempotency_key}
        return await self._send(Forgotten, "POST", "forget", **fields)

    @call
    async def undo_withholding(
        self, id: str, *, thread: str | None = None, message: str | None = None
    ) -> Forgotten:
        """Show models again what that forgetting withheld: everywhere, or in one place."""
        fields = self._resource | {"id": id, "thread": thread, "message": message}
        return await self._send(Forgotten, "POST", "forget/undo", **fields)

    @call
    async def forgettings(self) -> Sequence[Forgetting]:
        """The last 100, newest first: what each found, and whether it is done."""
        return (await self._send(Page[Forgetting], "GET", "forget", **self._resource)).items

    @call
    async def observe(self, *, thread: str | None = None, again: bool | None = None) -> Accepted:
        """Have the thread's new messages observed now or, with `again`, all from the start."""
        return await self._send(Accepted, "POST", "observe", **self._here(thread), again=again)

    @call
    async def reflect(self, *, thread: str | None = None) -> Accepted:
        """Ask for a reflection now: across the resource, unless a thread is named."""
        return await self._send(Accepted, "POST", "reflect", **self._resource, thread=thread)

    @call
    async def profile(self) -> Profile:
        """The picture of the person that opens every prompt: its text, and its lines."""
        return await self._send(Profile, "GET", "profile", **self._as_agent)

    @call
    async def status(self) -> Status:
        """The resource's background work."""
        return await self._send(Status, "GET", "status", **self._resource)

    @call
    async def settle(self, *, timeout: float = 600) -> Status:
        """Wait until background work is done, or has failed: see the status's `last_error`."""
        give_up_at, seconds = time.monotonic() + timeout, 0.02
        while True:
            status = await self._send(Status, "GET", "status", **self._resource)
            # A bad reply is retried at once, and other failures only after a while.
            is_stuck = status.last_error and status.last_error.code != "bad_reply"
            if is_stuck or not any(status.pending.values()):
                return status
            if time.monotonic() > give_up_at:
                raise TimedOut(f"Background work was still pending after {timeout:g} seconds.")
            await pause(seconds := min(seconds * 1.3, _LONGEST_POLL_SECONDS))

    def export_records(self) -> Listing[Mode, JsonObject]:
        """Everything that the resource holds, as records that `import_records` takes."""
        return self._list(Page[JsonObject], "GET", "export", **self._resource)

    @call
    async def import_records(
        self,
        records: Iterable[Mapping[str, Any]],
        *,
        observe: bool | None = None,
        restore: bool | None = None,
        dry_run: bool | None = None,
    ) -> Imported:
        """Add up to 1,000 records. What exists is left, as is what was deleted unless `restore`.

        With `dry_run`, nothing is stored and the reply has the counts that the import would.
        """
        choices = {"observe": observe, "restore": restore, "dry_run": dry_run}
        fields = self._as_agent | {"records": list(records), **choices}
        return await self._send(Imported, "POST", "import", **fields)

    def _options(self, options: ContextOptions) -> JsonObject:
        fields = {**options, **self._shared(options.get("shared"))}
        return {name: value for name, value in fields.items() if value is not None}


ResourceClient: TypeAlias = ResourceRoutes[Blocking]
AsyncResourceClient: TypeAlias = ResourceRoutes[Awaited]


def awaited(memory: ResourceRoutes[Any]) -> AsyncResourceClient:
    """The same address and sockets, so that an adapter can take either client."""
    return ResourceRoutes(memory._connection, Awaited, memory._address)
