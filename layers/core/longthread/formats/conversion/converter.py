"""Making one message fit a format: kept if it is its own, else rewritten; then repaired."""

from collections import Counter
from dataclasses import dataclass, field

from longthread.formats import editing, note_tags
from longthread.formats.conversion import origin, rules
from longthread.formats.conversion.ai_sdk import AiSdk
from longthread.formats.conversion.anthropic import Anthropic
from longthread.formats.conversion.chat import Chat
from longthread.formats.conversion.converse import Converse
from longthread.formats.conversion.responses import Responses
from longthread.formats.conversion.target import Target
from longthread.formats.conversion.translation import Translation
from longthread.formats.message import FRAMING_TOKENS, Format, Message
from longthread.formats.outputs import has_embedded_media
from longthread.formats.parts import Kind
from longthread.formats.repair import Repair
from longthread.runtime import tokens
from longthread.values import markup

TARGETS: dict[Format, Target] = {
    "chat": Chat(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "converse": Converse(),
    "ai-sdk": AiSdk(),
}


@dataclass(slots=True)
class Converted:
    """What a stored message has become in a format, and at what loss."""

    messages: list[Message]
    # None if no format was asked for, and the message does not tell its own.
    format: Format | None = None
    # Whether it was in that format as it was stored.
    is_own: bool = False
    # What could not cross.
    lost: set[Kind] = field(default_factory=set)
    repairs: list[Repair] = field(default_factory=list)

    def added_tokens(self, source: Message) -> int:
        """Most text crosses unchanged, and need not be counted again."""
        added = sum(map(_uncounted, self.messages)) - _uncounted(source)
        before, after = _texts([source]), _texts(self.messages)
        if before == after:
            return added
        changes = Counter(after)
        changes.subtract(before)
        return added + sum(tokens.count(text) * times for text, times in changes.items() if times)


def convert(message: Message, asked: Format | None, seq: int) -> Converted:
    """With no format asked for, a message that tells its own is repaired by that one's rules."""
    formats = origin.formats_of(message)
    if not (format := asked or _evident(message, formats)):
        return Converted([message])
    target = TARGETS[format]
    converted = Converted([message], format, format in formats)
    if not (converted.is_own and _takes(target, message)):
        translation = Translation(target, message, str(seq), is_own=converted.is_own)
        converted.messages = [note_tags.escaped(Message.read(raw)) for raw in translation.run()]
        converted.lost = translation.lost
        if converted.is_own and not origin.is_framework_message(message):
            converted.repairs.append(Repair.REWRITTEN)
    if asked == "responses" and rules.is_gateway_reasoning(message):
        return Converted([], format, lost={Kind.REASONING})
    converted.messages = [
        _repaired(written, target, asked, converted.repairs) for written in converted.messages
    ]
    if message.role == "user":
        converted.messages[0] = _with_speaker(converted.messages[0], message)
    return converted


def _evident(message: Message, formats: origin.Formats) -> Format | None:
    if origin.is_framework_message(message):
        return None
    if "chat" in formats and ("name" in message.raw or "tool_calls" in message.raw):
        return "chat"
    return next(iter(formats)) if len(formats) == 1 else None


def _takes(target: Target, message: Message) -> bool:
    return not origin.is_framework_message(message) and all(
        target.takes(message, part) and not (part.rewrite and has_embedded_media(part))
        for part in message.parts
    )


def _repaired(
    message: Message, target: Target, asked: Format | None, made: list[Repair]
) -> Message:
    # A caller who names no format may have a use for fields that a provider has not.
    if asked and (edits := rules.refused_fields(message, asked)):
        message = editing.edited(message, edits)
        made += [Repair.FIELDS] if edits.keys() - {("name",)} else []
    for repair, rule in target.repairs:
        if edits := rule(message):
            message = editing.edited(message, edits)
            made.append(repair)
    return message


def _with_speaker(sent: Message, stored: Message) -> Message:
    """Among several users it matters who spoke, and only Chat Completions has a field for it."""
    name = stored.speaker
    if name == stored.role or sent.speaker in (name, name.replace(" ", "_")):
        return sent
    label = name if markup.name(name) == name else markup.speaker(stored.role, name)
    return editing.with_note(sent, f"{label}:", " ")


def _texts(messages: list[Message]) -> list[str]:
    texts = []
    for message in messages:
        if "name" in message.raw and message.speaker != message.role:
            texts.append(message.speaker)
        for part in message.parts:
            texts += filter(None, (part.text, part.tool, part.arguments))
    return texts


def _uncounted(message: Message) -> int:
    return FRAMING_TOKENS + sum(part.estimate for part in message.parts)
