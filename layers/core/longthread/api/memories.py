"""/v1/memories, /v1/profile, /v1/entities and /v1/extractions."""

from typing import Literal

from pydantic import Field

from longthread.api.messages import Deleted
from longthread.api.routing import (
    Addressed,
    Call,
    OfResource,
    Paged,
    PagedByNumber,
    Routes,
)
from longthread.features.history.lineage import Lineage
from longthread.features.memories.editing import Edit
from longthread.features.memories.given import GivenMemory
from longthread.features.memories.reader import Entity, Memory, Profile, Selection
from longthread.features.memories.record import MemoryKind, MemoryStatus
from longthread.features.observation.extractions import Extraction, read_extractions
from longthread.features.redaction.redactor import Redacted
from longthread.values import limits
from longthread.values.address import DEFAULT_AGENT
from longthread.values.wire import EndTime, Id, Page, Time

route = Routes()


class MemoriesRequest(OfResource, Paged):
    id: list[Id] = Field(
        default=[], max_length=limits.MEMORIES_PER_WRITE, description="Only these."
    )
    kinds: list[MemoryKind] = Field(default=[])
    status: Literal[MemoryStatus, "all"] = "active"
    thread: Id | None = Field(default=None, description="By default, all threads.")
    entity: Id | None = None
    as_of: EndTime | None = Field(default=None, description="As they stood then.")
    since: Time | None = Field(default=None, description="Only those learnt or changed since.")


class StoreRequest(OfResource):
    thread: Id | None = Field(default=None, description="By default, the resource as a whole.")
    agent: Id = DEFAULT_AGENT
    memories: list[GivenMemory] = Field(min_length=1, max_length=limits.MEMORIES_PER_WRITE)


class StoredMemories(Redacted, Page[Memory]):
    pass


class EditRequest(OfResource, Edit):
    id: Id
    agent: Id = DEFAULT_AGENT


class EditedMemory(Redacted, Memory):
    pass


class ProfileRequest(OfResource):
    agent: Id | None = Field(
        default=None, description="Whose prompt it is for: a private agent sees its own lines too."
    )


class ForgetRequest(OfResource):
    id: list[Id] = Field(min_length=1, max_length=limits.MEMORIES_PER_WRITE)


class LineageRequest(OfResource):
    id: Id


class EntitiesRequest(OfResource, PagedByNumber):
    agent: Id | None = Field(default=None, description="A private agent, to list its own too.")


@route("GET", "/v1/memories", "read")
def list_memories(call: Call, request: MemoriesRequest) -> Page[Memory]:
    """A resource's memories, the most recent occurrence first."""
    place, memory_reader = call.place(request), call.services.memory_reader
    if request.id:
        return memory_reader.named(place, request.id)
    status = None if request.status == "all" else request.status
    selection = Selection(
        request.kinds, status, request.thread, request.entity, request.as_of, request.since
    )
    # Those of a hidden thread are listed only by its name.
    place = call.place(request, request.thread).hiding_threads()
    return memory_reader.page(place, selection, request.limit, request.cursor)


@route("POST", "/v1/memories", "write")
def store_memories(call: Call, request: StoreRequest) -> StoredMemories:
    """Store facts, or other memories, on purpose."""
    address = call.address_in(request, None).at(request.thread, request.agent)
    redactor = call.services.redactors.current(address)
    given = [redactor.fields(memory, "text", "entities", "metadata") for memory in request.memories]
    records = call.services.memory_writer.store(address, request.thread, given, call.operation)
    return StoredMemories(items=list(map(Memory.of, records)), redacted=redactor.counts)


@route("PATCH", "/v1/memories", "write")
def edit_memory(call: Call, request: EditRequest) -> EditedMemory:
    """Change a memory, which keeps its id and all that is not named. New text is a correction."""
    address = call.address_in(request, None, request.agent)
    redactor = call.services.redactors.current(address)
    edit = redactor.fields(request, *request.changes.keys() & {"text", "entities", "metadata"})
    record = call.services.memory_writer.edit(address, request.id, edit, call.operation)
    return EditedMemory(**dict(Memory.of(record)), redacted=redactor.counts)


@route("GET", "/v1/profile", "read")
def get_profile(call: Call, request: ProfileRequest) -> Profile:
    """The picture of the person that opens every prompt."""
    place, agent = call.seen_by(request.agent, call.place(request))
    return call.services.memory_reader.profile(place, agent.profile.names)


@route("DELETE", "/v1/memories", "write")
def forget_memories(call: Call, request: ForgetRequest) -> Deleted:
    """Delete memories and all descended from them. What tells the same is withheld from models."""
    call.services.forgetter.delete(call.place(request), request.id, call.operation)
    return Deleted(deleted=len(set(request.id)))


@route("GET", "/v1/memories/lineage", "read")
def get_lineage(call: Call, request: LineageRequest) -> Lineage:
    """Where a memory came from, down to the messages, and what came of it."""
    return call.services.lineage.get(call.place(request), request.id)


@route("GET", "/v1/entities", "read")
def list_entities(call: Call, request: EntitiesRequest) -> Page[Entity]:
    """What a resource's memories name, the most named first; at most 100 a page."""
    place, _ = call.seen_by(request.agent, call.place(request))
    return call.services.memory_reader.entities(place, request.limit, request.position or 0)


@route("GET", "/v1/extractions", "read")
def list_extractions(call: Call, request: Addressed) -> Page[Extraction]:
    """The latest value of each extractor in a thread."""
    found = read_extractions(call.services.redis, call.address(request).place)
    return Page[Extraction](items=list(found.values()))
