"""Mem0's memories: what `get_all` answers, and OpenMemory's backup."""

from collections.abc import Iterator
from datetime import UTC, datetime

from longthread.cli.importers.fields import ROLE, SPEAKER, Fields, folded
from longthread.cli.importers.files.parsed import ParsedFile
from longthread.cli.importers.staging import Staging
from longthread.cli.importers.times import Times
from longthread.values import clock
from longthread.values.address import digest
from longthread.values.jsontext import Json, JsonObject

# Mem0 derives these from the text or the time, or they belong to a query.
_DERIVED = ("hash", "score", "structuredattributes", "categoryids")


def recognises(value: JsonObject) -> bool:
    fields = Fields(value)
    if fields.has("memory"):
        return not fields.has("content", "text", "message")
    return fields.has("content") and fields.has("state") and not fields.has(*ROLE, *SPEAKER)


def read(file: ParsedFile, staging: Staging) -> None:
    def spellings() -> Iterator[Json]:
        values = (node.value for node in file.leaves() if isinstance(node.value, dict))
        return (Fields(row).peek(name) for row in values for name in ("createdat", "updatedat"))

    staging.begin_transcript()
    times, owner, unread_page = Times(staging.options, spellings), None, None
    for node in file.walk():
        with staging.reading(node.where):
            if not node.lists:
                _read_memory(Fields(node.value), owner, times, staging)
            elif isinstance(node.value, dict):
                owner = _read_page(node.value, staging)
                unread_page = node.where if node.value.get("next") else None
    if unread_page:
        staging.note("Pages that Mem0 says have a next one, which is not here", where=unread_page)


def _read_page(page: JsonObject, staging: Staging) -> str | None:
    """Answer the user that it names: a backup's memories hold only a row's id."""
    if isinstance(relations := page.get("relations"), list):
        staging.note("Graph relations left out", len(relations))
    match page:
        case {"user": {"user_id": str(user)}}:
            return user
    return None


def _read_memory(fields: Fields, owner: str | None, times: Times, staging: Staging) -> None:
    text, state = fields.take_label("memory", "content"), fields.take_label("state") or "active"
    if not text:
        raise ValueError("the memory has no text")
    if folded(state) == "deleted":
        staging.note("Memories that were deleted, left out")
        return
    user, other = fields.take_label("userid"), fields.peek("agentid", "appid")
    created_at = times.read_local(fields.take("createdat"))
    updated_at = times.read_local(fields.take("updatedat"))
    expires_at = times.read(fields.take("expirationdate", "expiresat"))
    moment = created_at and created_at.astimezone(UTC)
    name = fields.take_label("id")
    # A row's number is no id, since the next file has it too.
    if not name or name.isdecimal():
        name = "mem_" + digest(text, str(moment), length=20)
    record: JsonObject = {
        "type": "memory",
        "id": name,
        "id_may_be_reused": True,
        "kind": "fact",
        "text": text,
        "created_at": created_at,
        # Mem0 rewrites a memory when the fact changes.
        "occurred_at": updated_at or created_at,
        "expires_at": expires_at,
    }
    if folded(state) != "active":
        record["changes"] = _archived(updated_at or created_at, f"{state} in Mem0"[:100])
    elif expires_at and expires_at < clock.now():
        record["changes"] = _archived(expires_at, "expired in Mem0")
    for name in _DERIVED:
        fields.take(name)
    categories = fields.take_json("categories")
    record["metadata"] = fields.as_metadata() | ({"categories": categories} if categories else {})
    staging.add(owner or user or (other and str(other)), record)


def _archived(moment: datetime | None, reason: str) -> list[JsonObject]:
    return [{"status": "archived", "at": clock.rfc3339(moment or clock.now()), "reason": reason}]
