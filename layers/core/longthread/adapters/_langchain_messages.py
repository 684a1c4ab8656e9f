"""LangChain's messages, to and from the Chat Completions messages that are stored."""

import json
import weakref
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
    convert_to_openai_messages,
)

from longthread.adapters._files import content_of, link, with_content
from longthread.adapters._pieces import Dialect, Piece
from longthread.adapters._reply_outline import Slot, outline, outlined
from longthread.client.replies import JsonObject

_FRAMEWORK = "langchain"
_ROLES = {
    **dict.fromkeys(("human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("ai", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "ToolMessageChunk"), "tool"),
}
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
# By the type of a call's block: where it has the call's id, and where its arguments.
_CALLS = {
    "tool_use": ("id", "input"),
    "tool_call": ("id", "args"),
    "function_call": ("call_id", "arguments"),
}
_FILES = ("image", "image_url", "audio", "video", "file", "image_generation_call")
# What the stored message says in its own fields.
_SAID_ELSEWHERE = ("tool_calls", "function_call", "refusal", "parsed", "audio", "reasoning_content")
_replies: dict[int, tuple[object, JsonObject]] = {}


def _pieces(messages: Sequence[AnyMessage]) -> list[Piece[AnyMessage]]:
    # A message that a hook makes for one call has no id.
    return [
        Piece(
            message.id or str(id(message)),
            message,
            _ROLES.get(message.type),
            _stored,
            is_synthetic="lc_source" in message.additional_kwargs,
        )
        for message in messages
    ]


def _stored(message: AnyMessage) -> JsonObject:
    if isinstance(message, AIMessage):
        return _known_reply(message)
    if isinstance(message, ToolMessage):
        about = {"role": "tool", "tool_call_id": message.tool_call_id}
    else:
        about = {"role": "user"} | ({"name": message.name} if message.name else {})
    return with_content(_FRAMEWORK, about, _content(message))


def _known_reply(message: AIMessage) -> JsonObject:
    """A tool loop shows the same replies at each step, so each is converted once while it lives."""
    key, state = id(message), (message.content, message.tool_calls)
    if key not in _replies:
        weakref.finalize(message, _replies.pop, key)
    elif _replies[key][0] == state:
        return _replies[key][1]
    # With a copy, since a hook may change the message in place.
    _replies[key] = deepcopy(state), _reply(message)
    return _replies[key][1]


def _reply(message: AIMessage) -> JsonObject:
    calls = {"tool_calls": list(map(_call, message.tool_calls))} if message.tool_calls else {}
    names = ("reasoning_content", "refusal")
    beside = {name: said for name in names if (said := message.additional_kwargs.get(name))}
    return {"role": "assistant", **calls, "content": str(message.text)} | beside | _outline(message)


def _call(call: ToolCall) -> JsonObject:
    function = {"name": call["name"], "arguments": json.dumps(call["args"], ensure_ascii=False)}
    return {"type": "function", "id": call["id"], "function": function}


def _outline(message: AIMessage) -> JsonObject:
    given, metadata = message.additional_kwargs, message.response_metadata
    about = {
        "additional_kwargs": {
            name: value for name, value in given.items() if name not in _SAID_ELSEWHERE
        },
        "response_metadata": {
            name: metadata[name]
            for name in ("model_provider", "output_version")
            if name in metadata
        },
    }
    content = [message.content] if isinstance(message.content, str) else message.content
    blocks = [{"type": "text"} if isinstance(block, str) else block for block in content]
    slots = [_slot(block) for block in blocks if block.get("type") not in _FILES]
    # Some providers' calls have no block in the content.
    unlisted = len(message.tool_calls) - sum(slot.place == "call" for slot in slots)
    return outline(_FRAMEWORK, about, [*slots, *[Slot("call", {})] * unlisted])


def _slot(block: JsonObject) -> Slot:
    kind = block.get("type")
    if kind == "text" or kind in _CALLS:
        said = ("text", "citations", "annotations", "partial_json", "input", "args", "arguments")
        fields = {name: value for name, value in block.items() if name not in said}
        return Slot("text" if kind == "text" else "call", fields)
    return Slot("thought" if kind in _THOUGHTS else "hosted", {}, block)


def _block(slot: Slot, text: str) -> JsonObject | None:
    if slot.place == "text":
        return {**slot.fields, "text": text} if text else None
    if slot.place != "call" or not slot.block:
        return slot.block
    if not slot.fields:
        return None
    id_at, arguments_at = _CALLS[slot.fields["type"]]
    function = slot.block["function"]
    arguments = function["arguments"] if arguments_at == "arguments" else _arguments(function)
    return {
        **slot.fields,
        id_at: slot.block["id"],
        "name": function["name"],
        arguments_at: arguments,
    }


def _content(message: AnyMessage) -> str | list[JsonObject]:
    if isinstance(message.content, str):
        return message.content
    blocks = [converted for block in message.content for converted in _blocks(block)]
    is_text = all(
        block.get("type") == "text" and isinstance(block.get("text"), str) and "link" not in block
        for block in blocks
    )
    return "\n".join(block["text"] for block in blocks) if is_text else blocks


def _blocks(block: str | JsonObject) -> list[JsonObject]:
    if isinstance(block, str):
        return [{"type": "text", "text": block}]
    try:
        converted = convert_to_openai_messages([HumanMessage([block])], text_format="block")
    except ValueError:
        return _unconverted(block)
    return [part for message in converted for part in message["content"]]


def _unconverted(block: JsonObject) -> list[JsonObject]:
    """Chat Completions has no video, nor a link to a file. The service reads providers' own."""
    match block:
        case {"text": str(text)}:
            return _blocks(text)
        case {"url": name} | {"file_id": name}:
            return [link(name, block)]
        case {"base64": data, "mime_type": media_type}:
            return [{"type": "file", "file": {"file_data": f"data:{media_type};base64,{data}"}}]
    return [block]


def _revived(message: JsonObject) -> AnyMessage:
    stored = content_of(_FRAMEWORK, message)
    content: Any = stored if isinstance(stored, str) else list(map(_native_block, stored))
    if message["role"] == "tool":
        return ToolMessage(content, tool_call_id=message["tool_call_id"])
    if message["role"] == "user":
        return HumanMessage(content, name=message.get("name"))
    calls = [
        {"id": call["id"], "name": call["function"]["name"], "args": _arguments(call["function"])}
        for call in message.get("tool_calls") or ()
    ]
    thought = {name: message[name] for name in ("reasoning_content",) if name in message}
    if not (isinstance(content, str) and (found := outlined(_FRAMEWORK, message))):
        return AIMessage(content, tool_calls=calls, additional_kwargs=thought)
    about, slots = found
    return AIMessage(
        [block for slot in slots if (block := _block(slot, content))],
        tool_calls=calls,
        additional_kwargs=about["additional_kwargs"] | thought,
        response_metadata=about["response_metadata"],
    )


def _native_block(block: JsonObject) -> JsonObject:
    match block:
        case {"link": dict(native)}:
            return native
        case {"file": {"file_data": str(uri)}} if uri.startswith("data:video/"):
            media_type, _, data = uri.removeprefix("data:").partition(";base64,")
            return {"type": "video", "base64": data, "mime_type": media_type}
    return block


def _arguments(function: JsonObject) -> JsonObject:
    """The service has made them an object, whatever the model wrote."""
    arguments: JsonObject = json.loads(function["arguments"])
    return arguments


def _noted(message: AnyMessage, note: str) -> AnyMessage:
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{note}\n\n{message.content}"})
    content = [{"type": "text", "text": note}, *message.content]
    return message.model_copy(update={"content": content})


DIALECT = Dialect[AnyMessage](_FRAMEWORK, _pieces, _revived, _noted)
