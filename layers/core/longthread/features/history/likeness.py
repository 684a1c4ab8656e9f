"""Telling that two messages say the same, though a framework has given them other ids or fields."""

from collections.abc import Hashable

from longthread.features.history.draft import content_fingerprint
from longthread.features.history.entry import Entry
from longthread.formats.message import Message
from longthread.formats.parts import Kind, Part
from longthread.values.jsontext import Json, JsonObject


def gist(message: Message) -> Hashable:
    """Who speaks, the words, the tools' traffic and the files. Reasoning is left out."""
    words = "".join(part.text for part in message.of_kind(Kind.TEXT)).strip()
    traffic = message.of_kind(Kind.CALL, Kind.RESULT, Kind.EXCHANGE, Kind.APPROVAL)
    files = (part.block for part in message.of_kind(Kind.ATTACHMENT))
    calls = tuple((part.call_id, part.needs, _arguments(part)) for part in traffic)
    return message.speaker, words, calls, tuple(map(_longest_text, files))


def is_from_chat(message: Message) -> bool:
    """A chat interface keeps each message under one id, so another id means another message."""
    return message.shape == "parts"


def is_edit(stored: Entry, message: Message, *, is_last: bool) -> bool:
    """Whether a message that comes again under its id is meant to replace the stored one."""
    if (
        content_fingerprint(message.raw, stored.remember, stored.attachments)
        in stored.header.fingerprint
    ):
        return False
    if is_from_chat(stored.sent) and is_from_chat(message):
        # The chat may still show words that have been forgotten since.
        is_stale = bool(stored.header.earlier_fingerprints) and not is_last
        # How the application converts a reply's data parts is known only in the next turn.
        is_converted = "chatParts" in message.raw and "chatParts" not in stored.sent.raw
        return not is_stale and (
            is_converted or _as_in_chat(stored.sent.raw) != _as_in_chat(message.raw)
        )
    # A framework trims and rewrites its own history, which must not cost the thread its words.
    return is_last and message.opens_turn and gist(stored.sent) != gist(message)


def _as_in_chat(raw: JsonObject) -> JsonObject:
    """`chatParts` holds what the chat shows, where the model was shown something else."""
    shown = {**raw, "parts": raw.get("chatParts", raw.get("parts"))}
    return {name: value for name, value in shown.items() if name != "chatParts"}


def _arguments(part: Part) -> str:
    """Some providers give every call the same id. Frameworks differ in how they space JSON."""
    return "".join((part.text if part.kind is Kind.CALL else part.arguments).split())


def _longest_text(value: Json) -> str:
    """Of an attachment, its data or its link."""
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return max(map(_longest_text, children), key=len, default="")
    return value if isinstance(value, str) else ""
