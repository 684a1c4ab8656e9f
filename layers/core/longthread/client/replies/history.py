"""Threads and their messages."""

from datetime import datetime

from pydantic import Field

from longthread.client.replies.base import Redacted, Reply
from longthread.values.jsontext import JsonObject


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
