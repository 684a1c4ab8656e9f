"""/v1/messages."""

from typing import Self

from pydantic import Field, StrictBool, model_validator

from longthread.api.routing import Addressed, Call, PagedByNumber, Routes
from longthread.features.context.contract import Context, ContextOptions
from longthread.features.history.draft import Elements
from longthread.features.history.removal import Removal
from longthread.features.history.resent import ending_turn
from longthread.features.history.stored_message import StoredMessage
from longthread.features.history.writer import Receipt
from longthread.features.redaction.redactor import Redacted
from longthread.values import limits
from longthread.values.errors import Caveat, Problem
from longthread.values.wire import (
    AddressStanding,
    Count,
    Id,
    Model,
    Notice,
    Page,
    omitted_when_empty,
)

route = Routes()


class AppendRequest(Addressed):
    messages: Elements
    surface: Id | None = Field(default=None, description="Where it was said, such as slack.")
    after: Id | None = Field(default=None, description="First drop all that follows this message.")
    if_seq: Count | None = Field(default=None, description="409 unless the last seq is this.")
    remember: StrictBool = Field(default=True, description="`false`: history only.")
    ends_turn: StrictBool = Field(
        default=False,
        description="The turn is over, even if it ends on a tool's call or result. So the same "
        "request again is a new turn, and no retry.",
    )
    context: ContextOptions | None = Field(
        default=None, description="Also answer the next context."
    )

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not self.messages and self.after is None:
            raise ValueError("messages: give at least one, or `after`")
        if self.context and self.context.expect:
            raise ValueError("context.expect: the append creates the thread; use if_seq instead")
        return self


class Appended(Redacted):
    thread: str
    items: list[Receipt]
    context: Context | None = omitted_when_empty()
    warnings: list[Notice] = omitted_when_empty([])


class ListRequest(Addressed, PagedByNumber):
    id: list[Id] = Field(default=[], max_length=limits.PAGE_ITEMS, description="Only these.")


class MessagePage(Page[StoredMessage]):
    address: AddressStanding


class DeleteRequest(Addressed):
    id: list[Id] = Field(min_length=1, max_length=limits.MESSAGES_PER_WRITE)


class Deleted(Model):
    deleted: int


class Popped(Model):
    item: StoredMessage | None
    repeated: bool = Field(
        default=False,
        exclude_if=lambda repeated: not repeated,
        description="An earlier request with this key did the pop. Its message is gone.",
    )


@route("POST", "/v1/messages", "write", guards_itself=True)
def append_messages(call: Call, request: AppendRequest) -> Appended:
    """Append messages, or replace them by id. Creates the thread if need be."""
    address, builder, options = call.address(request), call.services.context, request.context
    messages = ending_turn(request.messages) if request.ends_turn else request.messages
    if options:
        address = call.sharing(address, options.shared, options.scope)
    head_start = builder.guesses.head_start(address, options, messages) if options else None
    items, redacted = call.services.history_writer.append(
        address,
        messages,
        call.operation,
        after=request.after,
        if_seq=request.if_seq,
        remember=request.remember,
        surface=request.surface,
    )
    context = None
    warnings = [Notice.of(Caveat.DELETED_BEFORE)] if any(item.deleted for item in items) else []
    try:
        context = builder.build(address, options, head_start) if options else None
    except Problem as problem:
        # An error would tell the caller that nothing was stored.
        warnings.append(Notice.of(Caveat.CONTEXT_UNAVAILABLE, problem.detail))
    return Appended(
        thread=address.thread, items=items, redacted=redacted, context=context, warnings=warnings
    )


@route("GET", "/v1/messages", "read")
def list_messages(call: Call, request: ListRequest) -> MessagePage:
    """The newest page, oldest first. The cursor leads to older pages."""
    place, reader = call.address(request).place, call.services.history_reader
    high = None if request.position is None else request.position - 1
    span = reader.span(
        place, 1 if request.id else request.limit, high=high, newest_first=True, agent=request.agent
    )
    entries = reader.by_ids(place, request.id) if request.id else span.entries
    cursor = str(span.stopped_at) if span.stopped_at and not request.id else None
    return MessagePage(
        items=list(map(StoredMessage.of, entries)), next_cursor=cursor, address=span.standing
    )


@route("DELETE", "/v1/messages", "write")
def delete_messages(call: Call, request: DeleteRequest) -> Deleted:
    """Delete these messages, and every memory descended from them."""
    ids = list(dict.fromkeys(request.id))
    address = call.address(request)
    call.services.history_writer.remove(address, Removal(ids=ids), call.operation)
    return Deleted(deleted=len(ids))


@route("POST", "/v1/messages/pop", "write")
def pop_message(call: Call, request: Addressed) -> Popped:
    """Remove the last message, and answer it."""
    written = call.services.history_writer.remove(
        call.address(request), Removal(last=True), call.operation
    )
    item = StoredMessage.of(written.popped) if written.popped else None
    return Popped(item=item, repeated=written.repeated)
