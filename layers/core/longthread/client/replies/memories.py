"""Memories, and where they came from."""

from datetime import datetime
from typing import Any

from pydantic import Field

from longthread.client.replies.base import Reply
from longthread.client.replies.history import StoredMessage
from longthread.values.jsontext import JsonObject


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
