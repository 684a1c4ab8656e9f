"""Pydantic AI's messages, to and from the Chat Completions messages that are stored."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, cast

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
    ImageUrl,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    MultiModalContent,
    RetryPromptPart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from longthread.adapters._files import content_of, link, with_content
from longthread.adapters._pieces import Dialect, Piece
from longthread.adapters._reply_outline import Slot, outline, outlined
from longthread.client.replies import JsonObject

# A response is stored as one message, and so is each part of a request.
Native = ModelResponse | ModelRequestPart
_FRAMEWORK = "pydantic_ai"
_PART = TypeAdapter[ModelResponsePart](ModelResponsePart)
_FILE = TypeAdapter[MultiModalContent](MultiModalContent)


def dialect() -> Dialect[Native]:
    """For one run. It knows the messages that it has read, and so works each id out once."""
    known: dict[int, Piece[Native]] = {}

    def pieces(natives: Sequence[Native]) -> list[Piece[Native]]:
        for native in natives:
            if id(native) not in known:
                known[id(native)] = _piece(native)
        return [known[id(native)] for native in natives]

    return Dialect(_FRAMEWORK, pieces, _revived, _noted)


def ungrouped(messages: Sequence[ModelMessage]) -> list[Native]:
    return [
        native
        for message in messages
        for native in ([message] if isinstance(message, ModelResponse) else message.parts)
    ]


def is_of_calls(message: ModelMessage, ids: Collection[str]) -> bool:
    """Whether it makes one of these tool calls, or holds nothing but their results."""
    found = [getattr(part, "tool_call_id", None) in ids for part in message.parts]
    return any(found) if isinstance(message, ModelResponse) else all(found)


def _piece(native: Native) -> Piece[Native]:
    if not (said := _said(native)):
        return Piece(str(id(native)), native, None, _stored)
    # Messages have no ids here, but their times survive being saved and loaded.
    text = json.dumps([str(getattr(native, "timestamp", "")), said])
    digest = hashlib.sha256(text.encode()).hexdigest()[:32]
    return Piece(digest, native, said["role"], _stored)


def _stored(native: Native) -> JsonObject:
    said = _said(native) or {}
    return said | _outline(native) if isinstance(native, ModelResponse) else said


def _said(native: Native) -> JsonObject | None:
    if isinstance(native, UserPromptPart):
        given = native.content
        blocks = given if isinstance(given, str) else list(filter(None, map(_block, given)))
        return with_content(_FRAMEWORK, {"role": "user"}, blocks)
    if isinstance(native, ToolReturnPart):
        about = {"role": "tool", "tool_call_id": native.tool_call_id}
        return with_content(_FRAMEWORK, about, _output(native))
    if isinstance(native, RetryPromptPart) and native.tool_name:
        content = native.model_response()
        return {"role": "tool", "tool_call_id": native.tool_call_id, "content": content}
    if not isinstance(native, ModelResponse):
        return None
    calls = [
        {
            "id": call.tool_call_id,
            "type": "function",
            "function": {"name": call.tool_name, "arguments": call.args_as_json_str()},
        }
        for call in native.tool_calls
    ]
    return {"role": "assistant", "content": native.text} | ({"tool_calls": calls} if calls else {})


def _output(result: ToolReturnPart) -> str | list[JsonObject]:
    text = result.model_response_str()
    files = list(filter(None, map(_block, result.files)))
    return [*([{"type": "text", "text": text}] if text else []), *files] if files else text


def _outline(response: ModelResponse) -> JsonObject:
    about = {"provider_name": response.provider_name, "model_name": response.model_name}
    parts = (part for part in response.parts if part.part_kind not in ("file", "speech"))
    return outline(_FRAMEWORK, about, [*map(_slot, parts)])


def _slot(part: ModelResponsePart) -> Slot:
    fields = _PART.dump_python(part, mode="json", exclude_none=True)
    if isinstance(part, TextPart):
        return Slot(
            "text",
            {name: value for name, value in fields.items() if name not in ("content", "citations")},
        )
    if isinstance(part, ToolCallPart):
        return Slot("call", {name: value for name, value in fields.items() if name != "args"})
    if part.part_kind != "thinking":
        return Slot("hosted", {}, fields)
    # OpenAI's is tied to the item after it. A signature binds a thought to all that came before.
    seal = "encrypted_content" if fields.get("id", "").startswith("rs_") else "signature"
    block = {
        "type": "thinking",
        "thinking": fields.pop("content"),
        seal: fields.pop("signature", None),
    }
    return Slot("thought", fields, block)


def _part(slot: Slot, text: str) -> ModelResponsePart:
    block = slot.block or {}
    match slot.place:
        case "text":
            held = {"content": text}
        case "call":
            name, arguments = block["function"]["name"], block["function"]["arguments"]
            held = {"tool_name": name, "args": arguments, "tool_call_id": block["id"]}
        case "thought":
            signature = block.get("signature") or block.get("encrypted_content")
            held = {"content": block["thinking"], **({"signature": signature} if signature else {})}
        case "hosted":
            held = block
    return _PART.validate_python(slot.fields | held)


def _block(content: UserContent) -> JsonObject | None:
    match content:
        case str(text) | TextContent(content=text):
            return {"type": "text", "text": text}
        case ImageUrl(url=url) | BinaryContent(is_image=True, data_uri=url):
            return {"type": "image_url", "image_url": {"url": url}}
        case BinaryContent(data_uri=uri):
            return {"type": "file", "file": {"filename": content.identifier, "file_data": uri}}
    name = getattr(content, "url", None) or getattr(content, "file_id", None)
    return link(name, _FILE.dump_python(cast(Any, content), mode="json")) if name else None


def _revived(message: JsonObject) -> Native:
    content = content_of(_FRAMEWORK, message)
    given = content if isinstance(content, str) else list(map(_content, content))
    if message["role"] == "user":
        return UserPromptPart(given)
    if message["role"] == "tool":
        return ToolReturnPart("", given, message["tool_call_id"])
    texts = [given] if isinstance(given, str) else given
    if found := outlined(_FRAMEWORK, message):
        about, slots = found
        text = "".join(text for text in texts if isinstance(text, str))
        return ModelResponse(
            [_part(slot, text) for slot in slots if text or slot.place != "text"], **about
        )
    calls = [
        ToolCallPart(call["function"]["name"], call["function"]["arguments"], call["id"])
        for call in message.get("tool_calls") or ()
    ]
    said = [TextPart(text) for text in texts if text and isinstance(text, str)]
    return ModelResponse([*said, *calls])


def _content(block: JsonObject) -> UserContent:
    match block:
        case {"link": native}:
            return _FILE.validate_python(native)
        case {"image_url": {"url": str(url)}}:
            return BinaryContent.from_data_uri(url) if url.startswith("data:") else ImageUrl(url)
        case {"file": {"file_data": str(uri)}} if uri.startswith("data:"):
            return BinaryContent.from_data_uri(uri)
    return str(block.get("text") or block.get("refusal") or "[attachment]")


def _noted(native: Native, note: str) -> Native:
    assert isinstance(native, UserPromptPart)
    if isinstance(native.content, str):
        return replace(native, content=f"{note}\n\n{native.content}")
    return replace(native, content=[note, *native.content])


def grouped(natives: Sequence[Native]) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    tool_names: dict[str, str] = {}
    for native in natives:
        if isinstance(native, ModelResponse):
            tool_names = {call.tool_call_id: call.tool_name for call in native.tool_calls}
            messages.append(native)
            continue
        # A stored result does not name its tool, and some providers want it to.
        if isinstance(native, ToolReturnPart) and not native.tool_name:
            id = native.tool_call_id
            native = ToolReturnPart(tool_names[id], native.content, id)
        if messages and isinstance(request := messages[-1], ModelRequest):
            request.parts = [*request.parts, native]
        else:
            messages.append(ModelRequest([native]))
    return messages
