"""ChatGPT's conversations.json. OpenAI publishes no schema, so unknown content is kept as JSON."""

from pydantic import AliasChoices, BaseModel, Field

from longthread.cli.importers import chatgpt_marks
from longthread.cli.importers.conversation import Conversation, branch
from longthread.cli.importers.staging import Noting
from longthread.cli.importers.times import Times
from longthread.formats.parts import as_text
from longthread.values.jsontext import Json, JsonObject

_REASONING = ("thoughts", "reasoning_recap")
_PROFILE = ("user_profile", "user_instructions", "model_set_context")


class _Author(BaseModel):
    role: str


class _Message(BaseModel):
    author: _Author
    content: JsonObject | None = None
    create_time: Json = None
    recipient: str | None = None
    metadata: JsonObject | None = None


class _Node(BaseModel):
    message: _Message | None = None
    parent: str | None = None


class _Export(BaseModel):
    id: str | None = Field(default=None, validation_alias=AliasChoices("conversation_id", "id"))
    title: str | None = None
    create_time: Json = None
    update_time: Json = None
    mapping: dict[str, _Node]
    current_node: str | None = None


def conversation_of(value: Json, times: Times, note: Noting) -> Conversation:
    export = _Export.model_validate(value)
    kept = _kept(export, times, note)
    thread = export.id or next(iter(kept), "")
    created_at, updated_at = times.read(export.create_time), times.read(export.update_time)
    conversation = Conversation(thread, export.title, created_at, updated_at)
    for name in kept:
        if message := export.mapping[name].message:
            conversation.begin(name, times.read_local(message.create_time or None))
            _take(message, conversation, note)
    return conversation


def _kept(export: _Export, times: Times, note: Noting) -> list[str]:
    nodes, last = export.mapping, export.current_node
    parents = {name: node.parent for name, node in nodes.items()}
    if nodes and last not in nodes:
        note("Conversations that name no kept branch, so the newest is taken")

        def written_at(name: str) -> float:
            message = nodes[name].message
            moment = times.read(message.create_time or None) if message else None
            return moment.timestamp() if moment else 0

        forks = set(parents.values())
        last = max([name for name in reversed(nodes) if name not in forks] or nodes, key=written_at)
    kept = branch(parents, last)
    if kept and parents[kept[0]] and len(kept) < len(nodes):
        note("Conversations with a missing message, taken from the gap onward")
    others = sum(1 for name in nodes.keys() - set(kept) if nodes[name].message)
    note("Messages on branches that were not kept, left out", count=others)
    return kept


def _take(message: _Message, conversation: Conversation, note: Noting) -> None:
    content, metadata, role = message.content or {}, message.metadata or {}, message.author.role
    if content.get("content_type") in _REASONING:
        note("Reasoning left out")
        return
    text = chatgpt_marks.as_shown(_text(content, note), is_users=role == "user")
    # Early custom instructions are an empty message, with the words in its metadata.
    if not text.strip() and isinstance(given := metadata.get("user_context_message_data"), dict):
        text = "\n\n".join(as_text(words) for words in given.values() if words)
    attachments = metadata.get("attachments") if role == "user" else None
    for attachment in attachments if isinstance(attachments, list) else ():
        if isinstance(attachment, dict) and as_text(attachment.get("id", "?")) not in text:
            note("Images and files left out, with a mark in their place")
            text += f"\n[file: {attachment.get('name')}]"
    if role == "tool":
        conversation.answer(text)
    elif not text.strip():
        note("Empty messages left out")
    elif role == "assistant" and message.recipient not in (None, "all"):
        conversation.call(message.recipient or "", text)
    else:
        # Custom instructions and the like were never the user's turn.
        is_hidden = metadata.get("is_visually_hidden_from_conversation")
        is_aside = is_hidden or str(content.get("content_type")).endswith("editable_context")
        is_spoken = role in ("user", "assistant") and not is_aside
        conversation.say(role if is_spoken else "system", text)


def _text(content: Json, note: Noting) -> str:
    match content:
        case {"parts": list(parts)}:
            return "\n".join(filter(None, (_text(part, note) for part in parts)))
        case {"content_type": str(kind)} if kind.endswith("asset_pointer"):
            note("Images and files left out, with a mark in their place")
            pointer = content.get("asset_pointer")
            return f"[image: {pointer}]" if kind.startswith("image") else "[audio]"
        case {"text": str(text)} | {"result": str(text)} | {"content": str(text)}:
            return text
        case dict() if not content.keys().isdisjoint(_PROFILE):
            return "\n\n".join(as_text(content[field]) for field in _PROFILE if content.get(field))
        case dict():
            return as_text({k: v for k, v in content.items() if v and k != "content_type"} or None)
    return as_text(content)
