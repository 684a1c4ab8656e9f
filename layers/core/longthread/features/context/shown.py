"""A stored message as the prompt has it: repaired, converted, and counted as that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace

from longthread.features.history.entry import Entry, Header
from longthread.formats import editing, note_tags
from longthread.formats.message import Format, Message
from longthread.formats.parts import Kind, Part
from longthread.formats.repair import Repair
from longthread.values import jsontext

_COUNTED_AS_STORED = (Kind.TEXT, Kind.CALL, Kind.RESULT, Kind.EXCHANGE)
_SIZES_KEPT = 4


@dataclass(slots=True)
class TailEntry(Entry):
    """An entry that a warm function keeps between turns, with what has been made of it."""

    is_preview: bool = False
    shown: dict[Format | None, "Shown"] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, entry: Entry) -> "TailEntry":
        return cls(**{each.name: getattr(entry, each.name) for each in fields(Entry)})

    @classmethod
    def load_preview(cls, header: Header, body: str) -> "TailEntry":
        return replace(cls.of(Entry.load(header, body)), is_preview=True)


@dataclass(slots=True)
class Shown:
    """One stored message in a prompt. It is never changed, since later turns use it again."""

    entry: Entry
    # What is kept of it, in the shape that it was stored in.
    message: Message
    # What it becomes. `tokens` and `size` are those of these messages.
    converted: Sequence[Message]
    tokens: int
    size: int
    asked: Format | None
    # The format of `converted`: the one asked for, or else the message's own, if it tells it.
    format: Format | None
    is_own: bool = False
    lost: Collection[Kind] = ()
    repairs: Sequence[Repair] = ()
    is_shortened: bool = False
    # One of ours, which is no stored message. Its `entry` is the one that it is there for.
    is_added: bool = False
    # By the tokens that each was shortened to, or None for the one without media.
    _smaller: dict[int | None, "Shown"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls, entry: Entry, message: Message, asked: Format | None, repairs: Sequence[Repair] = ()
    ) -> "Shown":
        if not isinstance(entry, TailEntry):
            return cls._made(entry, message, asked, repairs)
        is_as_stored = message is entry.message and not repairs
        if is_as_stored and (known := entry.shown.get(asked)):
            return known
        # A preview is counted anew, as any copy is: its header has the size of the whole.
        shown = cls._made(entry, replace(message) if entry.is_preview else message, asked, repairs)
        shown.is_shortened = entry.is_preview
        if is_as_stored:
            entry.shown[asked] = shown
        return shown

    @classmethod
    def _made(
        cls, entry: Entry, message: Message, asked: Format | None, repairs: Sequence[Repair]
    ) -> "Shown":
        message = note_tags.escaped(message)
        tokens, size = entry.header.tokens, entry.header.size
        if message is not entry.message:
            tokens, size = message.count_tokens(), _size(message)
        elif not (message.is_simple or all(map(_is_counted_as_stored, message.parts))):
            tokens = message.count_tokens()
        if message.is_simple and "name" not in message.raw:
            # Most of a prompt. Every format but one takes it as it is, and none adds a token.
            sent = editing.in_blocks(message) if asked == "converse" else message
            return cls(entry, message, [sent], tokens, size, asked, asked, repairs=repairs)
        # Not at the top, so that a cold start does without the formats until it needs them.
        from longthread.formats.conversion.converter import convert

        made = convert(message, asked, entry.seq)
        if not (len(made.messages) == 1 and made.messages[0] is message):
            tokens, size = tokens + made.added_tokens(message), sum(map(_size, made.messages))
        shown = cls(entry, message, made.messages, tokens, size, asked, made.format, made.is_own)
        shown.lost, shown.repairs = made.lost, [*repairs, *made.repairs]
        return shown

    @classmethod
    def added(
        cls, entry: Entry, raw: jsontext.JsonObject, asked: Format | None, why: Repair
    ) -> "Shown":
        return replace(cls._made(entry, Message.read(raw), asked, ()), repairs=[why], is_added=True)

    def without_media(self) -> "Shown":
        """Itself if it has none."""
        if not any(part.estimate and part.rewrite for part in self.message.parts):
            return self
        return self._smaller.get(None) or self._keep(
            None, self._cut_down(editing.without_attachments(self.message))
        )

    def shortened(self, limit: int) -> "Shown":
        if self.tokens <= limit or self.is_added:
            return self
        return self._smaller.get(limit) or self._keep(limit, self._shortened(limit))

    def _keep(self, limit: int | None, smaller: "Shown") -> "Shown":
        if len(self._smaller) >= _SIZES_KEPT:
            self._smaller.clear()
        self._smaller[limit] = smaller
        return smaller

    def _cut_down(self, message: Message) -> "Shown":
        shown = self._made(self.entry, replace(message), self.asked, self.repairs)
        return replace(shown, is_shortened=True, is_added=self.is_added)

    def _shortened(self, limit: int) -> "Shown":
        room, least_step = limit, 1
        while True:
            short = self._cut_down(editing.shortened(self.message, room, self.entry.id))
            as_stored = short.message.count_tokens()
            if short.tokens <= max(limit, as_stored) or room <= 0:
                return short
            # Converting added some.
            room = min(room, as_stored) - max(short.tokens - limit, least_step)
            least_step *= 2


def _is_counted_as_stored(part: Part) -> bool:
    """Text and tool traffic. What else a message holds may be counted better now than then."""
    is_beside = part.kind is Kind.TEXT and part.path[0] not in ("content", "parts")
    return part.kind in _COUNTED_AS_STORED and not (part.estimate or is_beside)


def _size(message: Message) -> int:
    return jsontext.wire_size(jsontext.dump(message.raw))
