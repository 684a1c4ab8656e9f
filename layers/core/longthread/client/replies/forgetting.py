"""What a forgetting found, and what it did."""

from datetime import datetime

from pydantic import Field

from longthread.client.replies.base import Notice, Reply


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
