"""/v1/checkpoints."""

from typing import Annotated

from pydantic import Field

from longthread.api.messages import Deleted
from longthread.api.routing import Addressed, Call, OfResource, Routes
from longthread.features.checkpoints.entry import CheckpointEntry, Namespace, PartId
from longthread.features.checkpoints.store import CheckpointPage
from longthread.features.redaction.redactor import Redacted
from longthread.values import limits
from longthread.values.address import DEFAULT_THREAD
from longthread.values.errors import Fault, Problem
from longthread.values.wire import Id, Limit, Page

route = Routes()

_Few = Field(max_length=limits.PAGE_ITEMS)


class PutCheckpointsRequest(Addressed):
    entries: Annotated[list[CheckpointEntry], _Few] = Field(
        description="Each after the parts that it uses, unless those are stored."
    )


class PutCheckpoints(Redacted):
    missing: list[str] = Field(description="Parts used but not stored. If any, nothing was stored.")


class CheckpointsRequest(OfResource):
    thread: Id = DEFAULT_THREAD
    namespace: Namespace | None = Field(default=None, description="By default, all.")
    id: Id | None = Field(default=None, description="Only this checkpoint.")
    before: Id | None = Field(default=None, description="Only those with a lesser id.")
    parts: bool = Field(default=True, description="Whether to send the parts that they use.")
    limit: Limit = Field(default=50, description="Of checkpoints. Their writes do not count.")
    cursor: str | None = Field(default=None, pattern=r"^[0-9a-z:]{1,2200}$")


class PartsRequest(OfResource):
    thread: Id = DEFAULT_THREAD
    ids: Annotated[list[PartId], _Few]


class DeleteCheckpointsRequest(OfResource):
    thread: Id
    namespace: Namespace | None = Field(default=None, description="By default, all.")
    id: list[Id] = Field(default=[], max_length=limits.PAGE_ITEMS)
    all: bool = Field(default=False, description="In place of `id`.")


@route("PUT", "/v1/checkpoints", "write")
def put_checkpoints(call: Call, request: PutCheckpointsRequest) -> PutCheckpoints:
    """Store a graph's checkpoint or its pending writes, with the parts that are new."""
    address = call.address(request)
    redactor = call.services.redactors.current(address)
    entries = [entry.edited(redactor.data) for entry in request.entries]
    missing = call.services.checkpoints.put(address, entries, call.operation)
    return PutCheckpoints(missing=missing, redacted=redactor.counts)


@route("GET", "/v1/checkpoints", "read")
def list_checkpoints(call: Call, request: CheckpointsRequest) -> CheckpointPage:
    """A thread's checkpoints, the greatest id first, each after its pending writes."""
    return call.services.checkpoints.page(
        call.place(request, request.thread),
        request.namespace,
        only=request.id,
        before=request.before,
        limit=request.limit,
        cursor=request.cursor,
        with_parts=request.parts,
    )


@route("POST", "/v1/checkpoints/parts", "read")
def get_checkpoint_parts(call: Call, request: PartsRequest) -> Page[CheckpointEntry]:
    """These parts and those that they use, as far as a reply has room. Ask again for the rest."""
    place = call.place(request, request.thread)
    return Page[CheckpointEntry](items=call.services.checkpoints.parts(place, request.ids))


@route("DELETE", "/v1/checkpoints", "write")
def delete_checkpoints(call: Call, request: DeleteCheckpointsRequest) -> Deleted:
    """Delete checkpoints with their writes. The thread and its messages stay."""
    if bool(request.id) == request.all:
        raise Problem(Fault.INVALID, "Give either `id` or `all`.")
    place, ids = call.place(request, request.thread), set(request.id) or None
    return Deleted(deleted=call.services.checkpoints.delete(place, request.namespace, ids))
