"""/v1/resources."""

from pydantic import Field

from longthread.api.messages import Deleted
from longthread.api.routing import Call, OfResource, Paged, Routes
from longthread.features.merging.report import Merged
from longthread.features.threads import resources
from longthread.features.threads.resources import Resource
from longthread.values.wire import Id, Page

route = Routes()


class EraseRequest(OfResource):
    resource: Id


class MergeRequest(OfResource):
    resource: Id
    into: Id = Field(description="The resource that gets all of it. It is made if need be.")


@route("GET", "/v1/resources", "read")
def list_resources(call: Call, request: Paged) -> Page[Resource]:
    """The resources that the key reaches."""
    if call.caller.resource is not None:
        own = call.place(OfResource())
        return Page[Resource](items=resources.read_resources(call.services.redis, [own]))
    return resources.list_resources(
        call.services.redis, call.caller.vault, request.limit, request.cursor
    )


@route("POST", "/v1/resources/merge", "write", 202)
def merge_resource(call: Call, request: MergeRequest) -> Merged:
    """Move all of a resource into another, and then erase it. Nothing in the other is replaced."""
    call.caller.require_whole_vault()
    into = call.address_in(OfResource(resource=request.into), None)
    return call.services.merger.merge(call.address_in(request, None), into, call.operation)


@route("DELETE", "/v1/resources", "write", 202)
def erase_resource(call: Call, request: EraseRequest) -> Deleted:
    """Erase all of a resource, and revoke the keys fixed to it. Status shows the purge."""
    call.services.eraser.erase_resource(call.place(request), call.operation)
    return Deleted(deleted=1)
