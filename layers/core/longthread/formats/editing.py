"""Copies of a message for the prompt. The stored one is never touched."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from longthread.formats import attachments
from longthread.formats.abridging import abridge
from longthread.formats.message import Message, Shape
from longthread.formats.parts import Kind, Part, Path
from longthread.runtime import tokens
from longthread.values import jsontext
from longthread.values.jsontext import Json, JsonObject

# As the new value in an edit, it takes the old one out.
REMOVED = object()
# Opens the mark that stands where text was left out.
SHORTENED = "[… shortened"
# Mastra repeats its parts in these older fields, which an edit would leave out of date.
_MASTRA_MIRRORS = ("content", "toolInvocations", "reasoning", "experimental_attachments")


def user_message(text: str, shape: Shape = "plain") -> JsonObject:
    parts = [{"type": "text", "text": text}]
    match shape:
        case "converse":
            return {"role": "user", "content": [{"text": text}]}
        case "parts":
            return {"role": "user", "parts": parts}
        case "mastra":
            return {"role": "user", "content": {"format": 2, "parts": parts}}
    return {"role": "user", "content": text}


def in_blocks(simple: Message) -> Message:
    """A simple message as Converse has it."""
    text = simple.raw["content"]
    raw = {"role": simple.role, "content": [{"text": text}]}
    part = Part(Kind.TEXT, text, path=("content", 0), block=raw["content"][0])
    return Message(raw, simple.role, "converse", [part], True)


def without(message: Message, parts: Iterable[Part]) -> Message | None:
    return remainder(message, {part.path: REMOVED for part in parts})


def remainder(message: Message, edits: Mapping[Path, Json]) -> Message | None:
    """None when nothing worth sending is left."""
    if () in edits:
        return None
    rest = edited(message, edits) if edits else message
    return None if rest.is_blank else rest


def shortened(message: Message, limit: int, message_id: str | None) -> Message:
    """Bring it within `limit` tokens where that can be done, taking from its longest parts."""
    whole = f"; the whole is message {jsontext.dump(message_id)}" if message_id else ""
    mark = f"\n{SHORTENED}{whole} …]\n"
    message = _without_opaque(message, limit // 2)
    # A part that is no longer than its marks would only grow.
    least = tokens.count(mark)
    sizes = {
        part: size
        for part in message.parts
        if part.rewrite
        and (size := _size(part, limit)) > least * (2 if part.kind is Kind.EXCHANGE else 1)
    }
    rest = replace(message, parts=[part for part in message.parts if part not in sizes])
    room = limit - rest.count_tokens()
    while True:
        share = tokens.fair_share(list(sizes.values()), room)
        long = [part for part, size in sizes.items() if size > share]
        short = edited(message, {part.path: _abridged(part, share, mark) for part in long})
        # Escaping, in a call's arguments, can add tokens back.
        excess = short.count_tokens() - limit
        if excess <= 0 or share == 0:
            return short
        room -= max(excess, len(sizes))


def without_attachments(message: Message) -> Message:
    mark = "[attachment left out]"
    edits = {
        part.path: part.rewrite(f"{part.text}\n{mark}".strip())
        for part in message.parts
        if part.estimate and part.rewrite
    }
    return edited(message, edits)


def with_note(message: Message, note: str, gap: str = "\n\n") -> Message:
    """Put the note before the user's words, so that the request is what the model reads last."""
    if isinstance(content := message.raw.get("content"), str) and message.shape == "plain":
        return edited(message, {("content",): f"{note}{gap}{content}"})
    path = message.parts[0].path[:-1]
    content = value_at(message.raw, path)
    if message.shape == "converse":
        block = {"text": note}
    else:
        # Chat Completions has `input_audio` too, but nests its fields under that name.
        types = [(str(own.get("type")), own) for own in content if isinstance(own, dict)]
        is_responses = any(kind.startswith("input_") and kind not in own for kind, own in types)
        block = {"type": "input_text" if is_responses else "text", "text": note}
    return edited(message, {path: [block, *content]})


def joined(messages: list[Message]) -> Message:
    """One message with the blocks of all, tool results first, as Anthropic and Converse require."""
    parts = [part for message in messages for part in message.parts]
    content = [part.block for part in sorted(parts, key=lambda part: part.kind is not Kind.RESULT)]
    is_converse = any(message.shape == "converse" for message in messages)
    text_type = {} if is_converse else {"type": "text"}
    blocks = [{**text_type, "text": said} if isinstance(said, str) else said for said in content]
    return Message.read({**messages[0].raw, "content": blocks})


def _without_opaque(message: Message, most: int) -> Message:
    """What is opaque cannot be cut down, only left out. A provider's own tools come in pairs."""
    hosted = message.of_kind(Kind.HOSTED)
    pairs = {part.call_id for part in hosted} & {part.needs for part in hosted if part.is_result}
    unreadable = message.of_kind(Kind.OTHER, Kind.REASONING)
    opaque = [part for part in unreadable if part.text and not part.signed]
    opaque += [part for part in hosted if (part.call_id or part.needs) in pairs]
    if sum(part.tokens for part in opaque) <= most:
        return message
    # Anthropic refuses a citation of a result that is not there.
    uncited = {
        (*part.path, "citations"): REMOVED
        for part in message.of_kind(Kind.TEXT)
        if pairs and isinstance(part.path[-1], int) and type(part.block) is dict
    }
    return without(edited(message, uncited), opaque) or message


def _size(part: Part, limit: int) -> int:
    """Its tokens. Megabytes of text are not counted to the end, but only past the limit."""
    return part.tokens if tokens.fits(part.text, limit) else max(limit, 0) + len(part.text)


def _abridged(part: Part, share: int, mark: str) -> Json:
    assert part.rewrite
    room = share - tokens.count(part.tool)
    if part.kind is Kind.EXCHANGE:
        arguments = abridge(part.arguments, max(room // 2, room - tokens.count(part.text)), mark)
        return part.rewrite(abridge(part.text, room - tokens.count(arguments), mark), arguments)
    text = part.text
    if part.kind is Kind.ATTACHMENT:
        name = attachments.name_in(part.block)[:200]
        # So that the model knows which file the user means, and can search for its words.
        text = attachments.labelled(name, part.words) if name else part.words
    # Rewriting drops a part's attachments, so it is marked even if its text would fit.
    text += mark if part.estimate else ""
    return part.rewrite(abridge(text, room, mark).strip())


def value_at(value: Json, path: Path) -> Json:
    for step in path:
        value = value[step]
    return value


def edited(message: Message, edits: Mapping[Path, Json]) -> Message:
    if not edits:
        return message
    raw = _apply(message.raw, edits)
    for emptied in ("tool_calls", "thinking_blocks"):
        if raw.get(emptied) == []:
            del raw[emptied]
    if raw.get("content") == [] and "tool_calls" in raw:
        raw["content"] = None
    if message.shape == "mastra":
        raw["content"] = {k: v for k, v in raw["content"].items() if k not in _MASTRA_MIRRORS}
    return Message.read(raw)


def _apply(value: Json, edits: Mapping[Path, Json]) -> Json:
    if () in edits:
        return edits[()]
    below: dict[str | int, dict[Path, Json]] = {}
    for path, new in edits.items():
        below.setdefault(path[0], {})[path[1:]] = new
    children = value.items() if isinstance(value, dict) else enumerate(value)
    changed = {at: _apply(child, below[at]) if at in below else child for at, child in children}
    if isinstance(value, dict):
        changed |= {at: new[()] for at, new in below.items() if at not in value and () in new}
    kept = {at: child for at, child in changed.items() if child is not REMOVED}
    return kept if isinstance(value, dict) else list(kept.values())
