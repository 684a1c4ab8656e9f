"""/v1/threads."""

from pydantic import Field, StrictBool

from longthread.api.messages import Deleted
from longthread.api.routing import Addressed, Call, OfResource, PagedByNumber, Routes
from longthread.features.redaction.redactor import Redacted
from longthread.features.threads.description import Lifetime
from longthread.features.threads.listing import Wanted
from longthread.features.threads.store import Thread
from longthread.features.transfer.cloner import Clone
from longthread.features.transfer.selection import Selection
from longthread.storage.creation import Origin
from longthread.values import jsontext
from longthread.values.address import DEFAULT_THREAD, Address, digest
from longthread.values.errors import Fault, Problem
from longthread.values.jsontext import JsonObject
from longthread.values.wire import Id, Metadata, Page, Title, bounded_metadata

route = Routes()


class ThreadsRequest(OfResource, PagedByNumber):
    thread: Id | None = Field(default=None, description="Only this one, or 404.")
    cloned_from: Id | None = Field(default=None, description="Only the clones of this thread.")
    cloned_from_resource: Id | None = Field(default=None, description="If that is in another.")
    query: Title | None = Field(
        default=None, description="Only those that have each word in their title or a message."
    )
    metadata: str | None = Field(
        default=None, description="A JSON object: only those whose metadata has these fields."
    )
    remember: bool | None = Field(default=None, description="Only those that are, or are not.")
    branches_of: Id | None = Field(default=None, description="A `branch.root`: only its branches.")

    @property
    def wanted(self) -> Wanted:
        try:
            metadata = jsontext.parse_request((self.metadata or "{}").encode())
        except Problem as problem:
            raise Problem(Fault.INVALID, problem.detail.replace("The body", "metadata")) from None
        return Wanted(bounded_metadata(metadata), self.remember, self.branches_of)


class DescribeRequest(Addressed):
    title: Title | None = None
    metadata: Metadata | None = None
    remember: StrictBool = Field(
        default=True,
        description="If not, nothing in it reaches another thread or the background model.",
    )
    ttl_seconds: Lifetime | None = Field(
        default=None, description="It is deleted so long after its last write."
    )

    @property
    def changes(self) -> JsonObject:
        names = {"title", "metadata", "remember", "ttl_seconds"}
        return self.model_dump(include=names, exclude_unset=True)


class WrittenThread(Redacted, Thread):
    pass


class CloneRequest(Selection, OfResource):
    thread: Id = DEFAULT_THREAD
    new_thread: Id | None = Field(default=None, description="By default, a new id.")
    new_resource: Id | None = Field(default=None, description="By default, the same.")
    title: Title | None = Field(default=None, description="By default, Clone of its source's.")


class ForkRequest(OfResource):
    thread: Id = DEFAULT_THREAD
    at: Id = Field(description="A message's id. The new branch has the messages before it.")
    new_thread: Id | None = Field(default=None, description="By default, a new id.")


class SwitchRequest(OfResource):
    thread: Id = Field(description="The branch to bring into view.")


class DeleteThreadRequest(OfResource):
    thread: Id
    keep_memories: bool = False


@route("GET", "/v1/threads", "read")
def list_threads(call: Call, request: ThreadsRequest) -> Page[Thread]:
    """A resource's threads, the most recently active first."""
    place = call.place(request, request.thread)
    if request.thread:
        return Page[Thread](items=[call.services.threads.get(place)])
    listed, wanted, query = call.services.thread_list, request.wanted, (request.query or "").strip()
    if request.cloned_from:
        if query or wanted != Wanted():
            raise Problem(Fault.INVALID, "cloned_from: it cannot be combined with another filter.")
        resource = request.cloned_from_resource or call.caller.reach(request.resource)
        origin = Origin(resource=resource, thread=request.cloned_from)
        return listed.clones(place, origin, request.limit, request.position)
    if query:
        return listed.search(place, query, request.limit, request.position, wanted)
    return listed.page(place, request.limit, request.position, wanted)


@route("POST", "/v1/threads", "write")
def create_thread(call: Call, request: DescribeRequest) -> WrittenThread:
    """Create a thread ahead of its first message."""
    address = call.address(request)
    redactor = call.services.redactors.current(address)
    request = redactor.fields(request, "title", "metadata")
    given = {**request.changes, "metadata": request.metadata or {}}
    thread = call.services.threads.create(address, given, call.operation)
    return WrittenThread(**dict(thread), redacted=redactor.counts)


@route("POST", "/v1/threads/clone", "write")
def clone_thread(call: Call, request: CloneRequest) -> Clone:
    """Copy a thread, or part of it, with its working memory and memories."""
    source = call.address_in(request, request.thread)
    resource = call.caller.reach(request.new_resource or source.resource)
    target = Address.of(call.caller.vault, resource, request.new_thread or _new_id(call))
    return call.services.cloner.clone(source, target, request.title, request, call.operation)


@route("POST", "/v1/threads/fork", "write")
def fork_thread(call: Call, request: ForkRequest) -> Clone:
    """Begin a new branch of a conversation at a message. The old one is kept, out of view."""
    source, services = call.address_in(request, request.thread), call.services
    target = Address.of(call.caller.vault, source.resource, request.new_thread or _new_id(call))
    root, selection = services.branches.root_of(source.place), Selection(before=request.at)
    branch = services.cloner.clone(source, target, None, selection, call.operation, root)
    services.branches.take_view(source.place, target.place, root)
    services.quotations.withdraw_now(source.place)
    return branch


@route("POST", "/v1/threads/switch", "write")
def switch_branch(call: Call, request: SwitchRequest) -> Thread:
    """Bring a branch into view. Only the branch in view is remembered."""
    place = call.place(request, request.thread)
    thread = call.services.branches.switch_to(place)
    call.services.quotations.withdraw_now(place)
    return thread


@route("PATCH", "/v1/threads", "write")
def update_thread(call: Call, request: DescribeRequest) -> WrittenThread:
    """Set the fields that are given, and merge metadata field by field. Null removes one."""
    address, threads = call.address(request), call.services.threads
    # Callers seldom name an agent here, and the thread has its own.
    agent = (
        request.agent if "agent" in request.model_fields_set else threads.get(address.place).agent
    )
    redactor = call.services.redactors.current(address.at(address.thread, agent))
    request = redactor.fields(request, "title", "metadata")
    thread = threads.update(address.place, request.changes, call.operation)
    if "remember" in request.changes:
        call.services.quotations.withdraw_now(address.place)
    return WrittenThread(**dict(thread), redacted=redactor.counts)


@route("DELETE", "/v1/threads", "write")
def delete_thread(call: Call, request: DeleteThreadRequest) -> Deleted:
    """Delete a thread and every memory descended from it. Status shows the purge."""
    address = call.address_in(request, request.thread)
    call.services.eraser.delete_thread(address, call.operation, keep_memories=request.keep_memories)
    call.services.quotations.withdraw_now(address.place)
    return Deleted(deleted=1)


def _new_id(call: Call) -> str:
    return "thread_" + digest(call.operation.id, length=20)
