"""Changing the words in a message, or in any JSON, while all that a provider checks stays valid.

Redaction and forgetting both come through here. Whatever is unchanged is returned as the same
object, so that a caller can tell with `is`.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from longthread.formats import attachments, editing, plain_text
from longthread.formats.message import Message
from longthread.formats.parts import Kind
from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject

# From a text, and the name of the field that holds it if a caller chose that, to the new text.
Edit: TypeAlias = Callable[[str, str], str]

# What a provider pairs, routes or verifies by.
_PROTOCOL_FIELD = re.compile(
    r"(?i)role|type|id|\w+_id|(?-i:\w+Id)|tool_?name|namespace|server_?(label|name)|"
    r"(media|mime)_?type|cache_?(control|point)|\w*signature|"
    r"\w*encrypted\w*|redacted(content|data)"
)
# These are the provider's only while they hold one plain word.
_CHOICE_FIELDS, _CHOICE = (
    {"status", "state", "phase", "format", "detail"},
    re.compile(r"[a-z_-]+\d?"),
)
# From these down, the JSON is a caller's or a tool's own, and even its names may hold words.
_DATA_FIELDS = {
    *("arguments", "args", "input", "rawInput", "output", "result", "response", "json"),
    *("metadata", "env"),
}
_TOOL_FIELDS = {"arguments", "args", "input", "response", "input_schema", "parameters", "call_id"}
# A tool's output may still be a provider's blocks, whose own names must survive.
_BLOCK_WORD = re.compile(
    r"type|value|content|source|data|bytes|format|url|(media|mime)_?[tT]ype|base64|media|"
    r"((input|output|error)[_-])?(text|json|image|file|audio|document)([_-](url|data|id))?"
)
_PAYLOAD_FIELDS = {"data", "bytes", "blob", "base64", "file_data", "image", "result"}
_BASE64 = re.compile(r"(data:[^,\s]*;base64,)?(?:[A-Za-z0-9+/]{60,76}\r?\n)*+[A-Za-z0-9+/]*+=*\s*")
_LONGER_THAN_ANY_KEY, _SHORTEST_PAYLOAD = 400, 60
_SIGNATURE = re.compile(r'(?i)(signature|encrypted_?content)":"[^"]')
_LINK = re.compile(r"(https?|s3|gs)://\S*")
# With its id, OpenAI refuses such an item unless the reasoning item before it comes too.
_TIED_TO_REASONING = ("function_call", "custom_tool_call", "message")
_DROPPED = object()
# Stands in for a message that was nothing but signed reasoning. No prompt shows a blank message.
_BLANK: JsonObject = {"role": "assistant", "content": ""}


class Rewriter:
    """For the messages of one conversation, in their order."""

    def __init__(self) -> None:
        self.follows_dropped_item = False

    def message(self, raw: JsonObject, edit: Edit) -> JsonObject:
        """Signed reasoning that would change is dropped: a provider refuses it once edited."""
        new = _protocol(raw, "", edit)
        is_untied = self.follows_dropped_item and raw.get("type") in _TIED_TO_REASONING
        self.follows_dropped_item = new is _DROPPED or is_untied
        if new is _DROPPED:
            return _BLANK
        if is_untied and "id" in new:
            from longthread.formats.conversion.rules import without_id

            new = editing.edited(item := Message.read(new), without_id(item)).raw
        return raw if new is raw else _without_broken_links(new, raw)


def rewritten_data(value: Json, edit: Edit, field: str = "") -> Json:
    """Every text, name and long number in it."""
    if isinstance(value, str):
        return _file_or_text(value, field, field, edit)
    if type(value) is int and abs(value) >= 1_000:
        return value if (new := edit(str(value), field)) == str(value) else new
    if isinstance(value, list):
        return _same_or(value, [rewritten_data(item, edit, field) for item in value])
    if not isinstance(value, dict):
        return value
    fields: JsonObject = {}
    for name, old in value.items():
        new_name = name if _BLOCK_WORD.fullmatch(name) else edit(name, "")
        while new_name != name and (new_name in fields or new_name in value):
            new_name += f" {len(fields) + 1}"
        is_block_type = name == "type" and isinstance(old, str) and _BLOCK_WORD.fullmatch(old)
        fields[new_name] = old if is_block_type else rewritten_data(old, edit, name)
    return _same_or(value, fields)


def _protocol(value: Json, field: str, edit: Edit) -> Json:
    if isinstance(value, str):
        return _file_or_text(value, field, "", edit)
    if isinstance(value, list):
        items = (_protocol(item, field, edit) for item in value)
        return _same_or(value, [item for item in items if item is not _DROPPED])
    if not isinstance(value, dict) or value.get("type") == "redacted_thinking":
        return value
    fields = {name: _field(value, name, edit) for name in value}
    new = _same_or(value, {name: kept for name, kept in fields.items() if kept is not _DROPPED})
    return _DROPPED if new is not value and _is_signed_reasoning(value) else new


def _field(block: JsonObject, name: str, edit: Edit) -> Json:
    value = block[name]
    if _PROTOCOL_FIELD.fullmatch(name) or (name == "name" and _is_about_a_tool(block)):
        return value
    if name in _CHOICE_FIELDS and isinstance(value, str) and _CHOICE.fullmatch(value):
        return value
    is_own = name in _DATA_FIELDS or (
        (name == "content" and "tool_call_id" in block) or (name == "data" and "type" in block)
    )
    if is_own and not (isinstance(value, str) and _is_media(value, name)):
        return rewritten_data(value, edit)
    return _protocol(value, name, edit)


def _is_about_a_tool(block: JsonObject) -> bool:
    """Anywhere else, a name is a speaker's or a file's."""
    return block.get("role") in ("tool", "function") or not _TOOL_FIELDS.isdisjoint(block)


def _file_or_text(text: str, field: str, label: str, edit: Edit) -> str:
    """Of the files that are held as base64, only text files can be edited."""
    is_file = field in _PAYLOAD_FIELDS or text.startswith("data:")
    if is_file and (new := plain_text.edited(text, lambda old: edit(old, ""))) is not text:
        return new
    return text if _is_media(text, field) else _text(text, label, edit)


def _text(text: str, field: str, edit: Edit) -> str:
    # Arguments and results are JSON in a string, where an escape could hide a word.
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            new = rewritten_data(value, edit, field)
            return text if new is value else jsontext.dump(new)
    return text if (new := edit(text, field)) == text else new


def _is_media(text: str, field: str) -> bool:
    is_payload = field in _PAYLOAD_FIELDS or text.startswith("data:")
    least = _SHORTEST_PAYLOAD if is_payload else _LONGER_THAN_ANY_KEY
    return len(text) >= least and bool(_BASE64.fullmatch(text)) and not text.islower()


def _is_signed_reasoning(block: JsonObject) -> bool:
    kind = str(block.get("type"))
    is_reasoning = kind.startswith(("thinking", "reasoning")) or "reasoningContent" in block
    # OpenAI may keep an item's reasoning itself, under the id.
    is_kept_by_id = "summary" in block and "id" in block
    return is_reasoning and (is_kept_by_id or bool(_SIGNATURE.search(jsontext.dump(block))))


def _same_or(old: Json, new: Json) -> Json:
    return old if new == old else new


def _without_broken_links(new: JsonObject, old: JsonObject) -> JsonObject:
    """A provider refuses a prompt whose attachment it cannot fetch, so that becomes text."""
    message, whole = Message.read(new), _links(old)
    edits = {
        part.path: part.rewrite(f"[attachment left out: {min(broken)}]")
        for part in message.of_kind(Kind.ATTACHMENT)
        if part.rewrite and (broken := _links(part.block) - whole)
    }
    return editing.edited(message, edits).raw


def _links(value: Json) -> set[str]:
    return {text for text in attachments.strings_in(value) if _LINK.match(text)}
