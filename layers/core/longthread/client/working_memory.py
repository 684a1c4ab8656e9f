"""`memory.working_memory`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from pydantic import BaseModel

from longthread.client.prompt import Scope
from longthread.client.replies import Page, Revision, WorkingMemory, WrittenDocument
from longthread.client.routes import Listing, Routes
from longthread.client.sync_async import Mode, call


class Where(TypedDict, total=False):
    scope: Scope | None
    thread: str | None


class Condition(TypedDict, total=False):
    if_revision: int | None
    idempotency_key: str | None


class Change(Condition, total=False):
    """Each path is a JSON pointer, such as `/cities`."""

    remove: Sequence[str] | None
    append: Mapping[str, Sequence[Any]] | None
    increment: Mapping[str, float] | None


class PutOptions(Where, Condition):
    pass


class PatchOptions(Where, Change, total=False):
    edits: Sequence[Mapping[str, str]] | None


def merge_patch(patch: Mapping[str, Any] | BaseModel | None) -> Mapping[str, Any] | None:
    """Of a model, only the fields that were set: its defaults must not undo what is stored."""
    if isinstance(patch, BaseModel):
        return patch.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return patch


class WorkingMemories(Routes[Mode]):
    """`memory.working_memory`: the document that an agent keeps, and that each prompt shows."""

    @call
    async def get(self, **where: Unpack[Where]) -> WorkingMemory:
        """The agent's document. Its value is None until something is written."""
        return await self._send(WorkingMemory, "GET", "working-memory", **self._fields(where))

    @call
    async def patch(
        self, patch: Mapping[str, Any] | BaseModel | None = None, **options: Unpack[PatchOptions]
    ) -> WorkingMemory:
        """Change part of the document, without losing a parallel change. None removes a field."""
        fields = self._fields(options) | {"patch": merge_patch(patch)}
        return await self._send(WorkingMemory, "PATCH", "working-memory", **fields)

    @call
    async def put(
        self, value: Mapping[str, Any] | BaseModel | str, **options: Unpack[PutOptions]
    ) -> WorkingMemory:
        """Replace the document."""
        fields = self._fields(options) | {"value": value}
        return await self._send(WorkingMemory, "PUT", "working-memory", **fields)

    @call
    async def clear(self, **where: Unpack[Where]) -> WorkingMemory:
        """Clear the document and its history."""
        return await self._send(WorkingMemory, "DELETE", "working-memory", **self._fields(where))

    def history(
        self, *, limit: int | None = None, **where: Unpack[Where]
    ) -> Listing[Mode, Revision]:
        """The recent revisions, newest first."""
        fields = self._fields(where) | {"limit": limit}
        return self._list(Page[Revision], "GET", "working-memory/history", **fields)

    def list(
        self, *, thread: str | None = None, limit: int | None = None
    ) -> Listing[Mode, WrittenDocument]:
        """The documents that any agent has written in the resource, and in the thread."""
        fields = self._here(thread) | {"agent": None, "limit": limit}
        return self._list(Page[WrittenDocument], "GET", "working-memory/list", **fields)

    def _fields(self, options: Where) -> dict[str, Any]:
        return {**options, **self._here(options.get("thread"))}
