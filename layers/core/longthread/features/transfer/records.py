"""The records that an export gives and an import takes. docs/data.md describes them."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, StrictBool, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from longthread.features.agents.settings import SectionName
from longthread.features.checkpoints.entry import CheckpointEntry
from longthread.features.documents.document import LONGEST_TTL_SECONDS, Body, Stored, Ttl, ttl_ms
from longthread.features.documents.name import Labels
from longthread.features.documents.paths import Indexing
from longthread.features.history.draft import Draft, ProviderMessage, read_within_limits
from longthread.features.history.entry import Attachments, Entry
from longthread.features.history.withheld import Veil, Withheld
from longthread.features.memories.record import MemoryKind, Priority, StatusChange, Voucher
from longthread.features.observation.extractions import Extraction
from longthread.features.redaction.withholding import Passage
from longthread.features.threads.description import Branch, Lifetime
from longthread.features.working_memory.store import REVISIONS_KEPT, Revision
from longthread.values import clock, limits
from longthread.values.address import DEFAULT_AGENT
from longthread.values.jsontext import JsonObject
from longthread.values.wire import (
    Id,
    Metadata,
    Model,
    Offset,
    Time,
    Title,
    either,
    omitted_when_empty,
)

VERSION = 1

# Far enough below what an item's ten digits hold that the thread can go on.
_Number = Annotated[int, Field(ge=1, le=10**9, strict=True)]
_LINKS = 5_000
_MayBeReused = Annotated[
    StrictBool,
    Field(
        exclude_if=lambda given: not given,
        description="As a row's number may. If other words have the id, these get a longer one.",
    ),
]


class ResourceRecord(Model):
    type: Literal["resource"]
    id: Id = Field(description="Ignored by an import, which names its own resource.")
    version: _Number
    created_at: Time | None = None
    private_agents: list[Id] = omitted_when_empty([])


class RecordedOrigin(Model):
    resource: Id | None = Field(default=None, description="Null for the clone's own.")
    thread: Id


class ObservedTitle(Model):
    text: Title
    seq: int = Field(ge=0, le=10**10, description="The last message that it may be drawn from.")


class ThreadRecord(Model):
    type: Literal["thread"]
    id: Id
    agent: Id = DEFAULT_AGENT
    title: Title | None = None
    metadata: Metadata = Field(default={})
    created_at: Time | None = None
    updated_at: Time | None = None
    cloned_from: RecordedOrigin | None = None
    remember: StrictBool = True
    ttl_seconds: Lifetime | None = None
    expires_at: Time | None = omitted_when_empty()
    branch: Branch | None = None
    withheld: list[Passage] = omitted_when_empty([])
    observed_title: ObservedTitle | None = None
    current_task: str = Field(default="", max_length=limits.MEMORY_CHARACTERS)
    extractions: list[Extraction] = Field(default=[], max_length=100)


class MessageRecord(Model):
    type: Literal["message"]
    thread: Id
    id: Id
    seq: _Number | None = Field(default=None, description="Kept if the thread is not past it.")
    created_at: Time | None = None
    utc_offset_minutes: Offset = omitted_when_empty(0)
    metadata: Metadata = Field(default={})
    remember: StrictBool = True
    observed: StrictBool = False
    agent: Id = DEFAULT_AGENT
    surface: Id | None = None
    message: ProviderMessage
    attachments: Attachments = omitted_when_empty([])
    withheld: list[Passage] = omitted_when_empty([])
    id_may_be_reused: _MayBeReused = False

    @model_validator(mode="before")
    @classmethod
    def _from_an_earlier_export(cls, given: Any) -> Any:
        """There `withheld` was the message as it was sent, and `message` was blank."""
        if isinstance(given, dict) and isinstance(sent := given.get("withheld"), dict):
            return given | {"message": sent, "withheld": list(Withheld.whole(sent).passages)}
        return given

    @classmethod
    def of(cls, entry: Entry, thread: str, observed_until: int) -> "MessageRecord":
        same = ("id", "seq", "metadata", "remember", "agent", "surface")
        return cls.model_construct(
            **{name: getattr(entry, name) for name in same},
            type="message",
            thread=thread,
            created_at=entry.header.created_at,
            utc_offset_minutes=clock.offset_minutes(entry.header.created_at),
            observed=entry.seq <= observed_until,
            message=entry.sent.raw,
            attachments=list(entry.attachments),
            withheld=list(entry.passages),
        )

    def draft(self, position: str, veil: Veil) -> Draft:
        same = self.model_dump(include={"id", "seq", "remember", "observed", "agent", "surface"})
        sent, _ = read_within_limits(position, self.message, self.attachments)
        message, withheld = veil.over(sent, self.withheld)
        return Draft(
            **same,
            has_own_id=True,
            message=message,
            attachments=self.attachments,
            created_at=self.created_at
            and clock.at_offset(self.created_at, self.utc_offset_minutes),
            metadata=self.metadata,
            withheld=withheld,
        )


class WorkingMemoryRecord(Model):
    type: Literal["working_memory"]
    agent: Id = DEFAULT_AGENT
    thread: Id | None = Field(default=None, description="Null in resource scope.")
    value: Annotated[str | JsonObject, either(str, JsonObject)]
    revision: _Number = 1
    history: list[Revision] = Field(
        default=[], max_length=REVISIONS_KEPT, description="Newest first."
    )


class RecordedSource(Model):
    thread: Id
    id: Id
    gone: StrictBool = Field(default=False, description="It was deleted, and the memory kept.")


class MemoryRecord(Model):
    type: Literal["memory"]
    id: Id
    kind: MemoryKind = "fact"
    text: str = Field(max_length=2 * limits.MEMORY_CHARACTERS, pattern=r"\S")
    priority: Priority = "medium"
    thread: Id | None = None
    agent: Id | None = None
    standing: StrictBool = False
    vouched_by: Voucher | None = None
    speaker: Id | None = Field(default=None, description="A digest of the user's name, if any.")
    in_company: StrictBool = Field(default=False, description="That user is one of several.")
    section: SectionName | None = None
    expires_at: Time | None = None
    occurred_at: Time | None = None
    said_at: Time | None = None
    utc_offset_minutes: Offset = 0
    created_at: Time | None = None
    entities: list[Id] = Field(default=[], max_length=16)
    metadata: Metadata = Field(default={})
    sources: list[RecordedSource] = Field(default=[], max_length=_LINKS)
    parents: list[Id] = Field(default=[], max_length=_LINKS)
    supersedes: list[Id] = Field(default=[], max_length=_LINKS)
    disputes: list[Id] = Field(
        default=[], max_length=20, description="What it supersedes once the user bears it out."
    )
    changes: list[StatusChange] = Field(default=[], max_length=_LINKS)
    stands_in: list[Id] = Field(
        default=[], max_length=20, description="Threads whose own observations it replaces."
    )
    serves_own_thread: StrictBool = Field(
        default=False, description="Though replaced, it serves prompts in thread scope."
    )
    consolidated: StrictBool = Field(
        default=False, description="Reflection across the resource has seen it."
    )
    profiled: StrictBool = Field(default=False, description="The profile has taken it in.")
    withheld: list[Passage] = omitted_when_empty([])
    fade_seconds: Ttl | None = Field(default=None, description="How long it lasts unused.")
    fades_at: Time | None = omitted_when_empty()
    id_may_be_reused: _MayBeReused = False


class DocumentRecord(Model):
    type: Literal["document"]
    namespace: Annotated[Labels, Field(min_length=1)]
    key: Id
    value: JsonObject
    index: Indexing = True
    revision: _Number = 1
    created_at: Time | None = None
    updated_at: Time | None = None
    ttl_seconds: Ttl | None = None
    expires_at: Time | None = None

    @classmethod
    def of(cls, stored: Stored) -> "DocumentRecord":
        return cls(
            **dict(stored.body),
            type="document",
            revision=stored.revision,
            ttl_seconds=stored.ttl_ms / 1000 or None,
            expires_at=clock.from_ms(stored.expires_ms) if stored.expires_ms else None,
        )

    @property
    def stored(self) -> Stored:
        now, ttl = clock.now(), ttl_ms(self.ttl_seconds)
        expires_ms = ttl and clock.to_ms(now) + ttl
        if self.expires_at:
            expires_ms = max(clock.to_ms(self.expires_at), 1)
            ttl = ttl or min(max(expires_ms - clock.to_ms(now), 1), ttl_ms(LONGEST_TTL_SECONDS))
        body = Body(
            **{name: getattr(self, name) for name in ("namespace", "key", "value", "index")},
            created_at=self.created_at or now,
            updated_at=self.updated_at or self.created_at or now,
        )
        return Stored(body, revision=self.revision, ttl_ms=ttl, expires_ms=expires_ms)


class CheckpointRecord(Model):
    type: Literal["checkpoint"]
    thread: Id
    entry: CheckpointEntry


_Record = (
    ResourceRecord
    | ThreadRecord
    | MessageRecord
    | WorkingMemoryRecord
    | MemoryRecord
    | DocumentRecord
    | CheckpointRecord
)
_BY_TYPE = {get_args(model.__annotations__["type"])[0]: model for model in get_args(_Record)}


def _of_its_type(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
    """The union would put the type into an error's path, as if it were a field."""
    named = value.get("type") if isinstance(value, dict) else None
    model = _BY_TYPE.get(named) if isinstance(named, str) else None
    return model.model_validate(value) if model else otherwise(value)


AnyRecord = Annotated[_Record, Field(discriminator="type"), WrapValidator(_of_its_type)]
