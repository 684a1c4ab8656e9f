"""Resources, agents, keys, and the state of the service's own work."""

from datetime import datetime
from typing import Any

from pydantic import Field

from longthread.client.replies.base import Notice, Redacted, Reply
from longthread.values.jsontext import JsonObject


class Resource(Reply):
    id: str
    created_at: datetime
    updated_at: datetime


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
