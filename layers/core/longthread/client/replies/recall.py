"""What a search, a tool or the explanation of a prompt has found."""

from datetime import datetime

from pydantic import Field

from longthread.client.replies.base import Notice, Redacted, Reply
from longthread.client.replies.memories import Source
from longthread.values.jsontext import JsonObject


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


class ToolResult(Redacted):
    text: str
    tokens: int
    is_error: bool
    code: str | None = None
