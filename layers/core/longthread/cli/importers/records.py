"""Making a record fit the service's limits, and finding out early if it cannot."""

from collections.abc import Callable, Iterator
from datetime import datetime

from longthread.cli.failure import quoted
from longthread.cli.importers.fields import is_sentence
from longthread.formats.message import Message, why_unreadable
from longthread.values import clock, jsontext, limits
from longthread.values.address import DEFAULT_AGENT, digest
from longthread.values.jsontext import Json, JsonObject

# By type: the fields that it must have.
_REQUIRED = {
    "resource": (),
    "thread": ("id",),
    "message": ("thread", "message"),
    "working_memory": ("value",),
    "memory": ("id", "text"),
    "document": ("namespace", "key", "value"),
}
_NAMES = ("id", "thread", "agent", "surface", "key")


def fitted(record: JsonObject, note: Callable[[str], None]) -> Iterator[JsonObject]:
    """Another system's record as one of ours, or as several."""
    record = {
        name: clock.with_offset(value) if isinstance(value, datetime) else value
        for name, value in record.items()
        if value is not None and (value or name not in ("metadata", "title"))
    }
    if len(record.get("title", "")) > limits.TITLE_CHARACTERS:
        record["title"] = record["title"][: limits.TITLE_CHARACTERS]
        note(f"Titles cut to {limits.TITLE_CHARACTERS:,} characters")
    if "metadata" in record:
        record["metadata"], beyond = _within_limits(record["metadata"])
        for name, value in beyond.items():
            if record["type"] == "message" and is_sentence(value):
                note("Texts too long for a message's metadata, kept as its attachments")
                record.setdefault("attachments", []).append({"name": name, "text": value})
            else:
                note("Metadata fields left out, being past the limit")
    if len(text := record.get("text", "")) <= limits.MEMORY_CHARACTERS:
        yield record
        return
    note(f"Memories split into pieces of {limits.MEMORY_CHARACTERS:,} characters")
    for number, piece in enumerate(_pieces(text), start=1):
        yield {**record, "id": record["id"] + (f":{number}" if number > 1 else ""), "text": piece}


def checked(record: JsonObject) -> str:
    """The record as JSON. The service checks the rest."""
    kind = record.get("type")
    if not isinstance(kind, str) or kind not in _REQUIRED:
        raise ValueError(f"this release knows no record of type {quoted(kind)}")
    if missing := [name for name in _REQUIRED[kind] if record.get(name) is None]:
        raise ValueError(f"the {kind} has no {missing[0]}")
    for name in _NAMES:
        if record.get(name) is not None:
            require_id(name, record[name])
    if record.get("created_at") is not None:
        clock.parse(str(record["created_at"]))
    if kind == "message":
        _check_message(record["message"])
    if kind in ("working_memory", "document"):
        limits.require_within(f"the {kind}", _size(record["value"]), limits.DOCUMENT_BYTES)
    body = jsontext.dump(record)
    if body.count("[") + body.count("{") > limits.NESTING_LEVELS - 2:
        jsontext.require_shallow(f"with its request, the {kind}", {"records": [record]})
    return body


def require_id(name: str, value: Json) -> None:
    if not isinstance(value, str) or not value or jsontext.well_formed(value) != value:
        raise ValueError(f"{name} must be text that is not empty, not {quoted(value)}")
    limits.require_within(name, len(value), limits.ID_CHARACTERS, "characters")


def identity(record: JsonObject) -> str | None:
    """What the service goes by to tell that it has the record already."""
    match record:
        case {"type": "message", "thread": thread, "id": name}:
            names = [thread, name]
        case {"type": "working_memory"}:
            names = [record.get("agent") or DEFAULT_AGENT, record.get("thread"), _joint(record)]
        case {"type": "document"}:
            names = [record["namespace"], record["key"]]
        case {"type": "resource"}:
            names = []
        case {"id": name}:
            names = [name]
        case _:
            return None
    return digest(record["type"], *names, length=24)


def _joint(working_memory: JsonObject) -> int | None:
    """The revision at which it carries on a history that an export has split."""
    match working_memory:
        case {"revision": int(current), "history": [{"revision": int(first)}, *_]} if (
            first < current
        ):
            return first
    return None


def _check_message(message: Json) -> None:
    if not isinstance(message, dict):
        raise ValueError(f"a message must be an object, not {quoted(message)}")
    if reason := why_unreadable(message):
        raise ValueError(reason)
    limits.require_within("the message", _size(message), limits.MESSAGE_BYTES)
    parts = len(Message.read(message).parts)
    limits.require_within("the message", parts, limits.PARTS_PER_MESSAGE, "parts")


def _within_limits(metadata: JsonObject) -> tuple[JsonObject, JsonObject]:
    """The fields that fit, and the others."""
    if len(metadata) <= limits.METADATA_FIELDS and _size(metadata) <= limits.METADATA_BYTES:
        return metadata, {}
    kept: JsonObject = {}
    for name, value in metadata.items():
        has_room = _size({**kept, name: value}) <= limits.METADATA_BYTES
        if has_room and len(kept) < limits.METADATA_FIELDS:
            kept[name] = value
    return kept, {name: value for name, value in metadata.items() if name not in kept}


def _pieces(text: str) -> Iterator[str]:
    while text := text.strip():
        end = limits.MEMORY_CHARACTERS
        if len(text) > end:
            end = max(text.rfind(space, end // 2, end) for space in " \n") + 1 or end
        yield text[:end].rstrip()
        text = text[end:]


def _size(value: Json) -> int:
    return jsontext.wire_size(jsontext.dump(value))
