"""Repairs that one message can be given by itself. Each target lists those that it needs.

A rule answers the edits that the message needs, by path. As a rule there are none.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import TypeAlias

from longthread.formats import attachments
from longthread.formats.conversion import origin
from longthread.formats.editing import REMOVED
from longthread.formats.items import PLACEHOLDER_ID
from longthread.formats.message import Format, Message
from longthread.formats.parts import Kind, Path, as_text
from longthread.values import jsontext
from longthread.values.caching import may_precede_cache_point
from longthread.values.errors import Problem
from longthread.values.jsontext import Json, JsonObject

Edits: TypeAlias = dict[Path, Json]
Rule: TypeAlias = Callable[[Message], Edits]

_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_LONGEST_NAME = 64
_NOT_IN_A_DOCUMENT_NAME = re.compile(r"[^a-zA-Z0-9()\[\]-]+")
_LONGEST_DOCUMENT_NAME = 200
# What SDKs add to a call or an item as they parse it.
_ADDED_BY_SDKS = ("parsed_arguments", "partial_json", "provider_data", "created_by")
# By type, a field that the SDK writes out as null and the provider then refuses.
_NEVER_NULL = {"reasoning": "status", "tool_use": "caller"}


def as_object(arguments: str) -> tuple[JsonObject, str]:
    """A call's arguments as providers want them, and as text."""
    text = arguments.strip() or "{}"
    try:
        return jsontext.parse_request(text.encode(errors="backslashreplace")), text
    except Problem:
        # A custom tool's free text, or JSON that was cut short.
        return {"input": text}, jsontext.dump({"input": text})


def legal_tool_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name[:_LONGEST_NAME]) or "tool"


def legal_document_name(name: str) -> str:
    return _NOT_IN_A_DOCUMENT_NAME.sub(" ", name[:_LONGEST_DOCUMENT_NAME]).strip() or "document"


def refused_fields(message: Message, format: Format) -> Edits:
    """Another format's fields, and those that only a reply has."""
    raw = message.raw
    edits: Edits = {}
    for path, fields in (*_calls(message), ((), raw)):
        edits |= {(*path, field): REMOVED for field in _ADDED_BY_SDKS if field in fields}
        if (name := _NEVER_NULL.get(as_text(fields.get("type")))) and fields.get(name, 0) is None:
            edits[(*path, name)] = REMOVED
    if message.shape == "item":
        return edits
    is_evident = origin.formats_of(message) == {format}
    refused = (key for key in raw if _is_refused(key, raw, format, is_evident=is_evident))
    edits |= {(key,): REMOVED for key in refused}
    for part in message.of_kind(Kind.TEXT):
        for name in part.block if isinstance(part.block, dict) else ():
            takers = origin.TEXT_FIELDS.get(name, {format})
            # A gateway may take another provider's field, as OpenRouter does `cache_control`.
            if format not in takers and not (takers and is_evident):
                edits[(*part.path, name)] = REMOVED
    return edits


def _is_refused(name: str, raw: JsonObject, format: Format, *, is_evident: bool) -> bool:
    if name == "content":
        return False
    if name not in origin.MESSAGE_FIELDS:
        # Beside plain words it is most likely the caller's own, which only OpenAI overlooks.
        return not (is_evident or format == "chat" or isinstance(raw.get("content"), list))
    is_stray = name in ("type", "id", "status") and raw.get("type") != "message"
    return format not in origin.MESSAGE_FIELDS[name] or raw[name] is None or is_stray


def empty_calls(message: Message) -> Edits:
    return {("tool_calls",): REMOVED} if message.raw.get("tool_calls") == [] else {}


def spoken_answer(message: Message) -> Edits:
    """A reply's audio expires within hours, and its id is refused after that."""
    audio = message.raw.get("audio")
    if not (isinstance(audio, dict) and "transcript" in audio):
        return {}
    return {("audio",): REMOVED, ("content",): message.raw.get("content") or audio["transcript"]}


def placeholder_id(message: Message) -> Edits:
    return without_id(message) if message.raw.get("id") == PLACEHOLDER_ID else {}


def without_id(item: Message) -> Edits:
    """Output blocks go with an id that OpenAI gave out. A reply that has none is plain text."""
    match item.raw:
        # The Agents SDK hands an item with `provider_data` to another API, and needs it as it is.
        case {"content": [{"type": "output_text", "text": text}]} if (
            "provider_data" not in item.raw
        ):
            return {("content",): text, ("id",): REMOVED, ("status",): REMOVED}
    return {("id",): REMOVED}


def is_gateway_reasoning(message: Message) -> bool:
    """Another provider's, which the OpenAI Agents SDK keeps in the form of OpenAI's own."""
    raw = message.raw
    is_marked = raw.get("id") == PLACEHOLDER_ID or bool(raw.get("provider_data"))
    return raw.get("type") == "reasoning" and is_marked


def speaker_name(message: Message) -> Edits:
    name = message.raw.get("name")
    if name is None:
        return {}
    plain = unicodedata.normalize("NFKD", as_text(name)).encode("ascii", "ignore").decode()
    legal = "_".join(_NOT_IN_A_NAME.sub(" ", plain).split())[:_LONGEST_NAME]
    return {} if legal and legal == name else {("name",): legal or REMOVED}


def tool_names(message: Message) -> Edits:
    return {
        (*path, "name"): legal
        for path, fields in _calls(message)
        if "name" in fields
        and (legal := legal_tool_name(as_text(fields["name"]))) != fields["name"]
    }


def arguments_as_text(message: Message) -> Edits:
    return {
        (*path, "arguments"): as_object(as_text(given))[1]
        for path, fields in _calls(message)
        if (path[-1:] == ("function",) or fields.get("type") == "function_call")
        and not _is_object_text(given := fields.get("arguments"))
    }


def arguments_as_object(message: Message) -> Edits:
    return {
        (*path, "input"): as_object(as_text(given))[0]
        for path, fields in _calls(message)
        if not isinstance(given := fields.get("input"), dict)
    }


def document_names(message: Message) -> Edits:
    return {
        (*path, "name"): legal
        for path, document in documents(message)
        if (legal := legal_document_name(as_text(document.get("name")))) != document.get("name")
    }


def text_beside_document(message: Message) -> Edits:
    content = message.raw["content"]
    kinds = {kind for block in content for kind in block}
    is_bare = "document" in kinds and "text" not in kinds
    return {("content",): [*content, {"text": attachments.MARK}]} if is_bare else {}


def cache_points(message: Message) -> Edits:
    """Each goes back to after the last block that may have one, or is left out."""
    content = message.raw["content"]
    arranged: list[JsonObject] = []
    for block in content:
        at = len(arranged)
        while "cachePoint" in block and at and not may_precede_cache_point(arranged[at - 1]):
            at -= 1
        if "cachePoint" not in block or (at and "cachePoint" not in arranged[at - 1]):
            arranged.insert(at, block)
    return {} if arranged == content else {("content",): arranged}


def documents(message: Message) -> Iterator[tuple[Path, JsonObject]]:
    """Those in a Converse message, its tool results' included."""
    for path, block in blocks_in(message):
        if isinstance(document := block.get("document"), dict):
            yield (*path, "document"), document


def blocks_in(message: Message) -> Iterator[tuple[Path, JsonObject]]:
    """Each part's block and, for an Anthropic or a Converse result, the blocks inside it."""
    for part in (part for part in message.parts if isinstance(part.block, dict)):
        yield part.path, part.block
        inside: Path = ("toolResult", "content") if "toolResult" in part.block else ("content",)
        if part.kind is Kind.RESULT and isinstance(part.output, list) and inside[0] in part.block:
            for at, inner in enumerate(part.output):
                if isinstance(inner, dict):
                    yield (*part.path, *inside, at), inner


def _calls(message: Message) -> Iterator[tuple[Path, JsonObject]]:
    """For each call, the object that holds its name and its arguments."""
    for part in message.of_kind(Kind.CALL):
        block = part.block
        inside = [key for key in ("function", "custom", "toolUse") if type(block.get(key)) is dict]
        yield (*part.path, *inside[:1]), block[inside[0]] if inside else block


def _is_object_text(arguments: Json) -> bool:
    try:
        return isinstance(arguments, str) and isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False
