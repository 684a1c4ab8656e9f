"""A row's fields as messages that a provider would take."""

from longthread.cli.failure import quoted
from longthread.cli.importers.fields import (
    CONTENT,
    REPLY,
    Fields,
    folded,
    is_blank,
    is_prose,
    is_sentence,
)
from longthread.cli.importers.staging import Noting
from longthread.cli.importers.transcripts import gemini, messengers, rows, tool_calls
from longthread.cli.importers.transcripts.content import joined, readable
from longthread.cli.importers.transcripts.speakers import Speakers
from longthread.values.jsontext import Json, JsonObject

# What a provider takes beside the role and the content. It would refuse other fields.
_TEXT_FIELDS = ("tool_call_id", "refusal", "reasoning", "reasoning_content")
_JSON_FIELDS = ("parts", "tool_calls", "function_call", "audio", "thinking_blocks")
# Where Telegram says that a file is not included, and what describes a whole conversation.
_LABELS = ("file", "photo", "thumbnail", "filename", "title", "subject", "metadata")
_HOLD_DATA = ("tool", "function", "call")


def take(fields: Fields, speakers: Speakers, note: Noting) -> list[JsonObject]:
    if turn := rows.turn(fields):
        messages = [
            *rows.take_system(fields),
            {"role": "user", "content": readable(rows.take_question(fields, turn[0]))},
            {"role": "assistant", "content": readable(fields.take(turn[1]))},
        ]
    elif messengers.is_notice(fields):
        note("Notices that nobody said, left out")
        return []
    elif not fields.has(*rows.BODY, *messengers.WORDLESS, *messengers.BESIDE):
        raise ValueError("the message has no content, text or message")
    elif fields.peek("isthought") is True:
        note("Reasoning left out")
        return []
    else:
        message = _take_message(fields, speakers.take(fields, note))
        is_gemini = gemini.has_more_than_text(message.get("parts"))
        messages = gemini.as_chat(message, note) if is_gemini else [message]
        if message["role"] == "user" and isinstance(fields.peek(*REPLY), str):
            messages.append({"role": "assistant", "content": fields.take(*REPLY)})
    if all(map(_is_empty, messages)) and (unread := _field_with_words(fields)):
        raise ValueError(f"the message is empty but for {quoted(unread)}; name that field text")
    for _ in filter(_is_empty, messages):
        note("Empty messages left out")
    return [message for message in messages if not _is_empty(message)]


def _take_message(fields: Fields, speaker: JsonObject) -> JsonObject:
    content = fields.take(*CONTENT)
    if content is None:
        content = "\n".join(messengers.take_words_beside(fields).values()) or None
    while isinstance(content, str) and is_prose(fields.peek(*CONTENT, "caption")):
        content = joined([content, fields.take(*CONTENT, "caption")])
    if isinstance(content, list) and fields.has("textentities"):
        # Telegram cuts a text at each link or change of style.
        pieces = (piece.get("text", "") if isinstance(piece, dict) else piece for piece in content)
        content = "".join(map(str, pieces))
    elif not (speaker["role"] in _HOLD_DATA and isinstance(content, dict | list)):
        content = readable(content)
    message = speaker | {name: fields.take_label(folded(name)) for name in _TEXT_FIELDS}
    message |= {name: fields.take_json(folded(name)) or None for name in _JSON_FIELDS}
    if isinstance(message["parts"], list) and not gemini.has_more_than_text(message["parts"]):
        message["parts"] = readable(message["parts"])
    if message["role"] == "call":
        message |= {"role": "assistant", "tool_calls": tool_calls.from_text(content) or None}
        content = None if message["tool_calls"] else content
    message |= _take_calls(message, fields)
    if isinstance(content, list) and message["tool_calls"]:
        # LangChain keeps Anthropic's blocks beside its own copy of the same calls.
        content = [block for block in content if not _is_call_block(block)] or None
    message = {name: value for name, value in message.items() if value is not None}
    if content is None and message["role"] in ("tool", "function"):
        content = ""
    return message if content is None and "parts" in message else message | {"content": content}


def _take_calls(message: JsonObject, fields: Fields) -> JsonObject:
    """LangChain has two more places for calls: those it could not parse, and the provider's own."""
    own, unparsed = message["tool_calls"] or [], fields.take_json("invalidtoolcalls") or []
    raw = fields.peek("additionalkwargs")
    raw = raw if isinstance(raw, dict) else {}
    if not isinstance(own, list) or not isinstance(unparsed, list):
        return {}
    calls = [*own, *unparsed] or raw.get("tool_calls")
    if isinstance(calls, list) and calls:
        return {"tool_calls": tool_calls.as_chat(calls)}
    return {"function_call": message["function_call"] or raw.get("function_call")}


def _is_call_block(block: Json) -> bool:
    return isinstance(block, dict) and block.get("type") in ("tool_use", "tool_call")


def _field_with_words(fields: Fields) -> str | None:
    """An empty message is not stored, so its other fields are not kept even as metadata."""
    worded = (name for name, value in fields.untaken.items() if is_sentence(value))
    return next((name for name in worded if folded(name) not in _LABELS), None)


def _is_empty(message: JsonObject) -> bool:
    return is_blank(message.get("content")) and message.keys() <= {"role", "name", "content"}
