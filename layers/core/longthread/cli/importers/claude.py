"""Claude's conversations.json. Anthropic publishes no schema for it."""

from collections import Counter

from pydantic import BaseModel

from longthread.cli.failure import quoted
from longthread.cli.importers.conversation import Conversation, branch
from longthread.cli.importers.fields import folded
from longthread.cli.importers.staging import Noting
from longthread.cli.importers.times import Times
from longthread.formats.parts import as_text
from longthread.values.jsontext import Json, JsonObject

_ROLES = {"human": "user", "user": "user", "assistant": "assistant", "system": "system"}


class _File(BaseModel):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(BaseModel):
    uuid: str
    sender: str
    text: str | None = None
    content: list[JsonObject] | None = None
    created_at: Json = None
    attachments: list[_File] | None = None
    files: list[_File] | None = None
    parent_message_uuid: str | None = None


class _Export(BaseModel):
    uuid: str
    name: str | None = None
    created_at: Json = None
    updated_at: Json = None
    chat_messages: list[_Message]
    current_leaf_message_uuid: str | None = None


def conversation_of(value: Json, times: Times, note: Noting) -> Conversation:
    export = _Export.model_validate(value)
    created_at, updated_at = times.read(export.created_at), times.read(export.updated_at)
    conversation = Conversation(export.uuid, export.name, created_at, updated_at)
    for message in _kept(export, times, note):
        conversation.begin(message.uuid, times.read_local(message.created_at))
        _take(message, conversation, note)
    return conversation


def _kept(export: _Export, times: Times, note: Noting) -> list[_Message]:
    """Older exports are flat. Newer ones hold every edit and retry."""
    messages = {message.uuid: message for message in export.chat_messages}
    parents = {name: message.parent_message_uuid for name, message in messages.items()}
    ordered, forks = _in_order(export.chat_messages, times), set(parents.values())
    if not all(message.parent_message_uuid for message in ordered[1:]) or forks.isdisjoint(
        messages
    ):
        return ordered
    last = export.current_leaf_message_uuid
    newest = ([message for message in ordered if message.uuid not in forks] or ordered)[-1]
    kept = branch(parents, last if last in messages else newest.uuid)
    note("Messages on branches that were not kept, left out", count=len(messages) - len(kept))
    return [messages[name] for name in kept]


def _in_order(messages: list[_Message], times: Times) -> list[_Message]:
    """Exports of 2024 are shuffled, and give an answer the very time of its question."""
    moments = [moment for message in messages if (moment := times.read(message.created_at))]
    answers = [folded(message.sender) == "assistant" for message in messages]
    takes_turns = answers == [at % 2 == 1 for at in range(len(messages))]
    if len(moments) < len(messages) or (takes_turns and moments == sorted(moments)):
        return messages
    # Of several at one moment, the first question and answer come first, then the second.
    seen, places = Counter[object](), []
    for moment, is_answer in zip(moments, answers, strict=True):
        seen[moment, is_answer] += 1
        places.append((moment, seen[moment, is_answer], is_answer))
    return [messages[at] for at in sorted(range(len(messages)), key=places.__getitem__)]


def _take(message: _Message, conversation: Conversation, note: Noting) -> None:
    if not (role := _ROLES.get(folded(message.sender))):
        raise ValueError(f"message {message.uuid} has the unknown sender {quoted(message.sender)}")
    # Where there are blocks, `text` mixes the thinking with the answer, and omits the tools.
    blocks = [
        block for block in message.content or () if block.get("type") != "text" or block.get("text")
    ]
    blocks = blocks or [{"type": "text", "text": message.text}]
    attached = {
        file.file_name: file for file in [*(message.files or ()), *(message.attachments or ())]
    }
    files = [file for file in message.files or () if attached[file.file_name] is file]
    blocks += [{"text": _described(file, note)} for file in [*(message.attachments or ()), *files]]
    taken = [_take_block(block, role, conversation, note) for block in blocks]
    if not any(taken):
        note("Empty messages left out")


def _take_block(block: JsonObject, role: str, conversation: Conversation, note: Noting) -> bool:
    match block:
        case {"type": "tool_use"}:
            conversation.call(as_text(block.get("name")), block.get("input") or {}, block.get("id"))
        case {"type": "tool_result"}:
            conversation.answer(_output(block.get("content")), block.get("tool_use_id"))
        case {"type": "thinking" | "redacted_thinking"}:
            note("Reasoning left out")
            return False
        case {"text": text}:
            if not as_text(text).strip():
                return False
            conversation.say(role, as_text(text))
        case _:
            note(f"Blocks of type {quoted(block.get('type'))} left out")
            return False
    return True


def _described(file: _File, note: Noting) -> str:
    if not file.extracted_content:
        note("Images and files left out, with a mark in their place")
    return f"[file: {file.file_name or 'pasted text'}]\n{file.extracted_content or ''}".rstrip()


def _output(content: Json) -> str:
    match content:
        case list():
            return "\n".join(map(_output, content))
        case {"type": "text", "text": str(text)}:
            return text
    return as_text(content)
