"""What the service answers. docs/openapi.json describes each field.

A later release may add fields and kinds, so unknown fields are kept and names are plain text.
"""

from datetime import datetime
from typing import Any, Generic, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field

JsonObject: TypeAlias = dict[str, Any]
Item = TypeVar("Item")
Schema = TypeVar("Schema", bound=BaseModel)


class Reply(BaseModel):
    """What the service answered. A field that a later service adds is kept."""

    model_config = ConfigDict(extra="allow", defer_build=True, serialize_by_alias=True)


class Redacted(Reply):
    redacted: dict[str, int] = Field(default={}, description="How much was masked, by kind.")


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None


class Notice(Reply):
    code: str
    detail: str


class Resource(Reply):
    id: str
    created_at: datetime
    updated_at: datetime


class Origin(Reply):
    resource: str
    thread: str


class Branch(Reply):
    root: str
    at: str | None = None
    seq: int | None = None
    in_view: bool = True


class Passage(Reply):
    text: str
    forgetting: str


class Thread(Redacted):
    id: str
    thread: str
    agent: str
    title: str | None
    metadata: JsonObject
    created_at: datetime
    updated_at: datetime
    cloned_from: Origin | None = None
    remember: bool = True
    ttl_seconds: float | None = None
    branch: Branch | None = None
    withheld: list[Passage] = Field(default=[])
    current_task: str | None = None


class Clone(Thread):
    resource: str
    ready: bool


class Cut(Reply):
    seq: int
    message_at: datetime
    at: datetime
    max_tokens: int
    last_messages: int | None
    agent: str | None = None
    is_gone: bool = False


class Track(Thread):
    messages: int
    observed_seq: int
    last_message_at: datetime | None
    cuts: list[Cut]
    has_older_cuts: bool = False


class StoredMessage(Redacted):
    id: str
    seq: int
    created_at: datetime
    utc_offset_minutes: int = 0
    tokens: int
    metadata: JsonObject
    remember: bool
    agent: str | None
    surface: str | None
    message: JsonObject
    attachments: list[dict[str, str]] = Field(default=[])
    withheld: list[Passage] = Field(default=[])


class Popped(Reply):
    item: StoredMessage | None
    repeated: bool = False


class WorkingMemory(Redacted):
    value: Any
    revision: int
    warnings: list[Notice] = Field(default=[])

    def parse(self, schema: type[Schema]) -> Schema:
        """The value as a pydantic model. Before the first write, the model's defaults."""
        return schema.model_validate({} if self.value is None else self.value)


class WrittenDocument(Reply):
    agent: str
    scope: str
    revision: int


class Revision(Reply):
    revision: int
    value: Any
    created_at: datetime


class Source(Reply):
    thread: str
    id: str


class StatusChange(Reply):
    status: str
    at: datetime
    reason: str


class Memory(Reply):
    id: str
    kind: str
    text: str
    priority: str
    status: str
    thread: str | None
    agent: str | None = None
    standing: bool = False
    vouched_by: str | None = None
    occurred_at: datetime
    said_at: datetime | None = None
    created_at: datetime
    expires_at: datetime | None = None
    section: str | None = None
    entities: list[str]
    metadata: JsonObject
    sources: list[Source]
    parents: list[str]
    supersedes: list[str] = Field(default_factory=list)
    disputes: list[str] = Field(default_factory=list)
    changes: list[StatusChange]
    withheld_by: list[str] = Field(default=[])


class Profile(Reply):
    text: str
    tokens: int
    items: list[Memory]


class SourceMessage(StoredMessage):
    thread: str


class Lineage(Reply):
    memory: Memory
    parents: list[Memory]
    children: list[Memory]
    ancestors: list[Memory]
    messages: list[SourceMessage]
    complete: bool


class Entity(Reply):
    name: str
    count: int
    memories: list[Memory]
    related: list[str]


class Extraction(Reply):
    name: str
    value: Any = None
    updated_at: datetime | None = None
    error: str | None = None


class Result(Reply):
    """A message has a `role`; a memory has the fields from `priority` on."""

    resource: str | None = None
    shared: bool = False
    kind: str
    id: str
    thread: str | None
    role: str | None
    text: str
    score: float
    created_at: datetime
    metadata: JsonObject
    priority: str | None = None
    status: str | None = None
    standing: bool = False
    vouched_by: str | None = None
    occurred_at: datetime | None = None
    said_at: datetime | None = None
    entities: list[str] = Field(default=[])
    sources: list[Source] = Field(default=[])


class Results(Reply):
    results: list[Result]
    text: str
    tokens: int
    warnings: list[Notice]


class Replacement(Reply):
    id: str
    text: str


class Candidate(Reply):
    resource: str | None = None
    kind: str
    thread: str | None
    id: str
    speaker: str | None
    text: str
    at: datetime
    outcome: str
    status: str | None = None
    replaced_by: list[Replacement] = Field(default=[])
    score: float | None = None
    signals: dict[str, float] = Field(default={})
    words: list[str] = Field(default=[])


class Repaired(Reply):
    message: str | None
    code: str
    detail: str


class HeldMessage(Reply):
    id: str | None
    seq: int | None
    state: str
    withheld: bool


class HeldMemory(Reply):
    resource: str | None
    id: str
    kind: str
    part: str
    status: str
    withheld: bool


class Explanation(Reply):
    search: str
    need: float | None = None
    query: str | None
    candidates: list[Candidate]
    starts_at: int | None
    messages: list[HeldMessage]
    memories: list[HeldMemory]
    repairs: list[Repaired] = Field(default=[])


class Document(Redacted):
    namespace: list[str]
    key: str
    value: JsonObject
    revision: int
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


class FoundDocument(Document):
    score: float | None


class ToolResult(Redacted):
    text: str
    tokens: int
    is_error: bool
    code: str | None = None


class Imported(Redacted):
    added: dict[str, int]
    existing: dict[str, int]
    deleted: dict[str, int] = Field(default={})
    warnings: list[Notice] = Field(default=[])


class Agent(Reply):
    agent: str
    working_memory: JsonObject
    context: JsonObject
    recall: JsonObject
    observation: JsonObject
    profile: JsonObject
    private: bool = False
    redact: list[str | dict[str, str]] = Field(default=[])
    retention_days: float | None = None
    retention_keeps_memories: bool = False
    revision: int = 0
    warnings: list[Notice] = Field(default_factory=list)


class Key(Reply):
    id: str
    vault: str
    resource: str | None
    access: str
    created_at: datetime
    name: str | None = None
    shared: list[str] = Field(default=[])
    private: bool = False
    expires_at: datetime | None = None


class NewKey(Key):
    key: str = Field(repr=False)


class Found(Reply):
    messages: int
    withheld_messages: int
    memories: int
    threads: int
    extractions: int
    working_memory: int
    documents: int
    checkpoints: int = 0


class WithheldText(Reply):
    kind: str
    thread: str | None
    id: str
    text: str


class Holder(Reply):
    kind: str
    thread: str | None
    id: str
    change: str


class Forgotten(Reply):
    id: str | None
    dry_run: bool
    complete: bool
    found: Found
    items: list[Holder]
    withheld: list[WithheldText] = Field(default=[])
    warnings: list[Notice] = Field(default=[])


class ForgottenMemory(Reply):
    id: str
    kind: str


class Forgetting(Reply):
    id: str
    at: datetime
    of: str
    memories: list[ForgottenMemory]
    found: Found
    complete: bool
    done: bool


class Accepted(Reply):
    model: str | None


class LastError(Reply):
    job: str
    code: str
    detail: str
    at: datetime


class SetAside(Reply):
    thread: str
    first_seq: int
    last_seq: int
    reason: str


class DailyTokens(Reply):
    used: int = 0
    limit: int | None = None
    reached: bool = False


class Status(Reply):
    resource: str
    pending: dict[str, int]
    model: str | None
    waiting_for_model: int
    last_error: LastError | None
    set_aside: list[SetAside]
    set_aside_count: int
    model_tokens: dict[str, int]
    daily_tokens: DailyTokens = DailyTokens()
    index_outdated: bool = False
    index_incomplete: bool = False


class Check(Reply):
    name: str
    state: str
    detail: str
    remedy: str | None = None


class Checkup(Reply):
    healthy: bool
    checks: list[Check]


class MergeConflict(Reply):
    of: str
    name: str
    moved_to: str
    namespace: list[str] | None = None
    path: str | None = None
    kept: Any = None
    other: Any = None


class Merged(Reply):
    resource: str
    into: str
    done: bool
    conflicts: list[MergeConflict]


class Migrating(Reply):
    format: int
    running: bool
    resources: int
    done: int
    failed: int


class Reindexing(Reply):
    embedder: str | None
    running: bool
    walking: bool
    pending: int
