"""Redacting a page of imported records, each as its own agent asks."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache

from longthread.features.redaction.redactor import Redactor
from longthread.features.redaction.redactors import Redactors
from longthread.features.transfer.records import (
    AnyRecord,
    CheckpointRecord,
    MemoryRecord,
    ThreadRecord,
)
from longthread.storage import keys
from longthread.storage.redis import Redis
from longthread.values.address import Address

_FIELDS = {
    "thread": ("title", "metadata", "current_task"),
    "message": ("message", "metadata", "attachments"),
    "working_memory": ("value",),
    "memory": ("text", "entities", "metadata"),
    "document": ("value",),
}
# The lists that a record may have, each with the field of its items that holds words.
_IN_LISTS = {"withheld": "text", "history": "value", "extractions": "value"}


def masked(
    redis: Redis, redactors: Redactors, address: Address, records: Sequence[AnyRecord]
) -> tuple[list[AnyRecord], dict[str, int]]:
    """The request's agent has its say on all of them. Also answers how much was masked."""
    thread_agents = _thread_agents(redis, address, records)
    asked, used = redactors.current(address), {}

    @cache
    def redactor_of(agent: str) -> Redactor:
        own = asked if agent == address.agent else redactors.current(address.at(None, agent))
        used[agent] = Redactor([*dict.fromkeys((*asked.redact, *own.redact))])
        return used[agent]

    def agent_of(record: AnyRecord) -> str:
        if isinstance(record, MemoryRecord):
            return record.agent or thread_agents.get(record.thread or "", address.agent)
        return getattr(record, "agent", address.agent)

    records = [_masked(record, redactor_of(agent_of(record))) for record in records]
    return records, sum((redactor.counts for redactor in used.values()), Counter[str]())


def _masked(record: AnyRecord, redactor: Redactor) -> AnyRecord:
    changes = {
        name: [redactor.fields(item, field) for item in items]
        for name, field in _IN_LISTS.items()
        if (items := getattr(record, name, None))
    }
    record = redactor.fields(record, *_FIELDS.get(record.type, ())).model_copy(update=changes)
    if isinstance(record, CheckpointRecord):
        return record.model_copy(update={"entry": record.entry.edited(redactor.data)})
    if isinstance(record, ThreadRecord) and (title := record.observed_title):
        return record.model_copy(update={"observed_title": redactor.fields(title, "text")})
    return record


def _thread_agents(redis: Redis, address: Address, records: Sequence[AnyRecord]) -> dict[str, str]:
    """A memory that names no agent goes by its thread's."""
    threads = list(
        {record.thread for record in records if isinstance(record, MemoryRecord) and record.thread}
    )
    stored = redis.get_many(
        [keys.about(address.place.in_thread(thread).thread) for thread in threads]
    )
    return {record.id: record.agent for record in records if isinstance(record, ThreadRecord)} | {
        thread: json.loads(about)["agent"]
        for thread, about in zip(threads, stored, strict=True)
        if about
    }
