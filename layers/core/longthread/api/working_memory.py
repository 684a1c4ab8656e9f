"""/v1/working-memory."""

from typing import Annotated

from pydantic import Field

from longthread.api.routing import Addressed, Call, OfResource, PagedByNumber, Routes
from longthread.features.working_memory.change import Change, apply
from longthread.features.working_memory.listing import WrittenDocument, written
from longthread.features.working_memory.store import Author, Document, Revision
from longthread.values.address import DEFAULT_THREAD
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Count, Id, Page, Scope, either

route = Routes()


class Scoped(Addressed):
    scope: Scope | None = Field(default=None, description="`resource`, unless the agent sets it.")


class Conditional(Scoped):
    if_revision: Count | None = Field(default=None, description="409 unless this is current.")


class PatchRequest(Change, Conditional):
    pass


class PutRequest(Conditional):
    value: Annotated[str | JsonObject, either(str, JsonObject)]


class HistoryRequest(Scoped, PagedByNumber):
    pass


class WrittenRequest(OfResource, PagedByNumber):
    thread: Id = DEFAULT_THREAD


@route("GET", "/v1/working-memory", "read")
def get_working_memory(call: Call, request: Scoped) -> Document:
    """The agent's document. Its value is null until something is written."""
    return call.services.working_memory.get(call.address(request), request.scope)


@route("PATCH", "/v1/working-memory", "write")
def patch_working_memory(call: Call, request: PatchRequest) -> Document:
    """Change part of the document, without losing a parallel change."""
    return call.services.working_memory.update(
        call.address(request),
        request.scope,
        lambda value, settings: apply(request, value, settings.template),
        call.operation,
        request.if_revision,
        by=_author(request),
    )


@route("PUT", "/v1/working-memory", "write")
def put_working_memory(call: Call, request: PutRequest) -> Document:
    """Replace the document."""
    return call.services.working_memory.update(
        call.address(request),
        request.scope,
        lambda *_: request.value,
        call.operation,
        request.if_revision,
        by=_author(request),
    )


@route("DELETE", "/v1/working-memory", "write")
def clear_working_memory(call: Call, request: Scoped) -> Document:
    """Clear the document and its history."""
    return call.services.working_memory.update(
        call.address(request), request.scope, lambda *_: None, call.operation
    )


@route("GET", "/v1/working-memory/history", "read")
def list_revisions(call: Call, request: HistoryRequest) -> Page[Revision]:
    """The last 50 revisions, newest first."""
    return call.services.working_memory.history(
        call.address(request), request.scope, request.limit, request.position
    )


@route("GET", "/v1/working-memory/list", "read")
def list_working_memories(call: Call, request: WrittenRequest) -> Page[WrittenDocument]:
    """The documents that agents have written in the resource, and in this thread."""
    place = call.place(request, request.thread)
    return written(call.services.redis, place, request.limit, request.position or 0)


def _author(request: Addressed) -> Author:
    return "thread" if "thread" in request.model_fields_set else "application"
