"""A framework's messages, and how they correspond to what is stored and to what a model is sent."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any, Generic, TypeVar

from longthread.client import Context
from longthread.client.replies import JsonObject

Native = TypeVar("Native")

_NOTE = re.compile(r"\A<memory_note\b.*?</memory_note>\s*", re.DOTALL)
_FILES_FOLLOW = "[attachments follow]"
_FIRST, _LAST = object(), object()
# How Pydantic AI, LangChain and Strands answer the call that gives a structured output.
_ACKNOWLEDGEMENTS = (
    "Final result processed.",
    "Returning structured response: ",
    "Successfully validated ",
)


# Hundreds are made for each step, and a frozen dataclass takes several times as long to make.
@dataclass(slots=True)
class Piece(Generic[Native]):
    """One of a framework's messages. It is converted only if it is new, or in the running turn."""

    id: str
    native: Native
    # "user", "assistant" or "tool". None for what is never stored, such as a system message.
    role: str | None
    convert: Callable[[Native], JsonObject]
    # Whether the framework wrote it, though it has the user's role.
    is_synthetic: bool = False
    # The message as it was before the application's hooks ran.
    original: "Piece[Native] | None" = None
    _form: JsonObject | None = None

    @property
    def stored(self) -> JsonObject:
        """What a hook took out stays out. What it added, as retrieval does, was not said."""
        return self.original.stored if self.original and not self.is_masked else self._converted

    @property
    def is_masked(self) -> bool:
        original = self.original
        if not original or original.native is self.native or original.native == self.native:
            return False
        return self.hides(original.stored)

    def hides(self, message: JsonObject) -> bool:
        """Whether it lacks any of the message's words."""
        words = self.words
        return any(text not in words for text in _strings(message))

    @property
    def words(self) -> str:
        return "\n".join(_strings(self._converted))

    @property
    def _converted(self) -> JsonObject:
        if self._form is None:
            converted = self.convert(self.native)
            self._form = without_note(converted) if self.role == "user" else converted
        return self._form

    def made_of(self, original: "Piece[Native]") -> "Piece[Native]":
        if self.native is original.native:
            return original
        return Piece(original.id, self.native, self.role, self.convert, self.is_synthetic, original)


@dataclass(frozen=True)
class Dialect(Generic[Native]):
    """How one framework's messages are read and made."""

    name: str
    pieces: Callable[[Sequence[Native]], list[Piece[Native]]]
    # From the stored form.
    revived: Callable[[JsonObject], Native]
    # With the note before the user's words.
    noted: Callable[[Native, str], Native]


def after(mark: str | None, pieces: Sequence[Piece[Native]]) -> Sequence[Piece[Native]] | None:
    """Those that follow the piece with this id, or None if no piece has it."""
    found = (at for at in reversed(range(len(pieces))) if pieces[at].id == mark)
    return next((pieces[at + 1 :] for at in found), None)


def as_sent(own: Sequence[Piece[Native]], sent: Sequence[Piece[Native]]) -> list[Piece[Native]]:
    """The messages that the application's hooks made of `own`, each under its original's id.

    A message that a hook added for this call alone has no role, so that it is not stored.
    """
    own_ids, sent_ids = [piece.id for piece in own], [piece.id for piece in sent]
    if own_ids == sent_ids:
        return list(map(Piece.made_of, sent, own))
    pieces = list(sent)
    changes = SequenceMatcher(None, own_ids, sent_ids, autojunk=False).get_opcodes()
    for change, own_from, own_to, start, end in changes:
        if change == "equal":
            pieces[start:end] = map(Piece.made_of, sent[start:end], own[own_from:own_to])
            continue
        pieces[start:end] = [replace(piece, role=None) for piece in sent[start:end]]
        # A hook that rebuilds a message loses its id, so the original is told by its words.
        for original in reversed(own[own_from:own_to]):
            alike = [at for at in range(end - 1, start - 1, -1) if sent[at].role == original.role]
            if original.role and alike:
                end = _most_like(original, {at: sent[at] for at in alike})
                pieces[end] = sent[end].made_of(original)
    return pieces


def amendment(
    handed: Piece[Native], sent: Mapping[str, Piece[Native]], own: JsonObject | None = None
) -> JsonObject:
    """The fields of an envelope that keep what hooks hid from the model out of memory too.

    `own` is the envelope's message, if `handed` may hold others as well.
    """
    if handed.id not in sent:
        return {"remember": False}
    if not sent[handed.id].is_masked:
        return {}
    masked = sent[handed.id].stored
    if own and (span := span_in(handed.stored, own)) and isinstance(masked["content"], list):
        masked = masked | {"content": masked["content"][span] or masked["content"]}
    elif own and isinstance(own["content"], list) and _is_split(handed.stored):
        files = [block for block in own["content"] if block.get("type") != "text"]
        text = "\n".join(_strings(masked["content"])).removesuffix(_FILES_FOLLOW).rstrip()
        masked = own | {"content": [{"type": "text", "text": text}, *files]}
    return {"message": masked}


def span_in(joined: JsonObject, message: JsonObject) -> slice | None:
    """Where a message stands among its neighbours, which Converse joins if they have one role."""
    contents = joined.get("content"), message.get("content")
    whole, own = (
        [block.get("text") for block in content] if isinstance(content, list) else []
        for content in contents
    )
    starts = reversed(range(len(whole) - len(own) + 1) if 0 < len(own) < len(whole) else ())
    return next((slice(at, at + len(own)) for at in starts if whole[at:][: len(own)] == own), None)


def call_ids(message: JsonObject) -> tuple[str, ...]:
    """The calls that a message makes or answers, in Chat Completions or Converse."""
    if "tool_call_id" in message:
        return (message["tool_call_id"],)
    blocks = message["content"] if isinstance(message.get("content"), list) else []
    traffic = (block.get("toolUse") or block.get("toolResult") for block in blocks)
    calls = (call["id"] for call in message.get("tool_calls") or ())
    return (*calls, *(each["toolUseId"] for each in traffic if each))


def is_acknowledgement(output: JsonObject) -> bool:
    """Whether a tool's message only repeats the model's own answer, which no hook need check."""
    texts = _strings(output["content"])
    is_alone = len(call_ids(output)) == 1
    return is_alone and any(text.startswith(_ACKNOWLEDGEMENTS) for text in texts)


def without_note(message: JsonObject) -> JsonObject:
    match message.get("content"):
        case str(text):
            return {**message, "content": _NOTE.sub("", text)}
        case [{"text": str(text)} as first, *rest] if _NOTE.match(text):
            left = _NOTE.sub("", text)
            return {**message, "content": [first | {"text": left}, *rest] if left else rest}
    return message


def with_note_alone(
    context: Context, pieces: Sequence[Piece[Native]], dialect: Dialect[Native]
) -> Iterator[tuple[str | None, Native, bool]]:
    """In place of `in_prompt`, with `history=False`: the framework's messages, and the note."""
    request = next((piece for piece in reversed(pieces) if piece.role == "user"), None)
    for piece in pieces:
        is_noted = piece is request and context.note
        native = dialect.noted(piece.native, context.note) if is_noted else piece.native
        yield piece.id, native, False


def in_prompt(
    context: Context, pieces: Sequence[Piece[Native]], dialect: Dialect[Native]
) -> Iterator[tuple[str | None, Native, bool]]:
    """The prompt as the framework's messages, each with its id and whether a breakpoint follows.

    The running turn keeps the framework's own objects unless the service changed them: they hold
    what the stored form does not, such as the signatures that a tool loop must send back.
    """
    turn = (at for at in reversed(range(len(pieces))) if _is_request(pieces[at]))
    running = {piece.id: piece for piece in pieces[next(turn, len(pieces)) :] if piece.role}
    unstored = _unstored_by_successor(pieces, set(context.message_ids))
    # Without this warning, reasoning that is missing is only reasoning that was never stored.
    fields: tuple[str, ...] = ("tool_calls", "tool_call_id")
    if any(warning.code == "reasoning_dropped" for warning in context.warnings):
        fields += ("thinking_blocks",)

    yield from ((None, native, False) for native in unstored.pop(_FIRST, ()))
    for at, (id, message) in enumerate(zip(context.message_ids, context.messages, strict=True)):
        for native in unstored.pop(id, ()):
            yield None, native, False
        piece = running.pop(id or "", None)
        bare = without_note(message) if piece and piece.role == "user" else message
        if not (piece and _is_same(bare, piece.stored, fields)):
            shown = dialect.revived(message)
        elif bare == message:
            shown = piece.native
        else:
            shown = dialect.noted(piece.native, _note_in(message))
        yield id, shown, at in context.breakpoints
    yield from ((None, native, False) for native in unstored.pop(_LAST, ()))


def _unstored_by_successor(
    pieces: Sequence[Piece[Native]], shown: set[str | None]
) -> dict[object, list[Native]]:
    """What has no stored form, by the id of the next message that the prompt shows."""
    found: dict[object, list[Native]] = {}
    waiting: list[Native] = []
    for piece in pieces:
        if not piece.role:
            waiting.append(piece.native)
        elif _FIRST not in found:
            found[_FIRST], waiting = waiting, []
        elif waiting and piece.id in shown:
            found[piece.id], waiting = waiting, []
    return found | {_LAST: waiting}


def _is_split(message: JsonObject) -> bool:
    """Chat Completions shows a result's files in a message of their own, after its text."""
    return "tool_call_id" in message and str(message["content"]).endswith(_FILES_FOLLOW)


def _is_request(piece: Piece[Any]) -> bool:
    return piece.role == "user" and not piece.is_synthetic


def _is_same(shown: JsonObject, stored: JsonObject, fields: Sequence[str]) -> bool:
    if shown == stored:
        return True
    same_content = (shown.get("content") or "") == (stored.get("content") or "")
    return same_content and all(shown.get(field) == stored.get(field) for field in fields)


def _note_in(message: JsonObject) -> str:
    content = message["content"]
    note = _NOTE.match(content if isinstance(content, str) else content[0]["text"])
    return note[0].rstrip() if note else ""


def _most_like(original: Piece[Native], candidates: Mapping[int, Piece[Native]]) -> int:
    def likeness(at: int) -> float:
        return SequenceMatcher(None, original.words, candidates[at].words).quick_ratio()

    return max(candidates, key=likeness)


def _strings(value: Any) -> Iterator[str]:
    """The texts in a message, without the names of its blocks."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name not in ("type", "role"):
                yield from _strings(item)
