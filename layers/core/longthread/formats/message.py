"""A provider's message, read without being changed."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from longthread.formats import blocks, own_text
from longthread.formats.items import read_item
from longthread.formats.parts import Kind, Part, Path, as_text
from longthread.values import markup
from longthread.values.jsontext import Json, JsonObject

ROLES = ("user", "assistant", "system", "developer", "tool", "function", "signal")
# What providers add around a message's content.
FRAMING_TOKENS = 4
_SIMPLE_FIELDS = {"role", "content", "name"}
# Open models write their reasoning into the reply. It may be cut off, and some chat templates put
# the opening tag in the prompt. A tag after a space or a backtick is only spoken about.
_THINK = "(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHTS = re.compile(
    rf"(?:^[ \t]*|(?<![` ]))<({_THINK})>.*?(?:</\1>\s*|\Z)|"
    r"^\[THINK\].*?(?:\[/THINK\]\s*|\Z)",
    re.DOTALL | re.MULTILINE,
)
_END_OF_THOUGHTS = re.compile(r"(?<![` ])</think>\s*")

Role = Literal["user", "assistant", "system", "tool"]
Format = Literal["chat", "responses", "anthropic", "converse", "ai-sdk"]
Shape = Literal["plain", "item", "converse", "parts", "mastra"]


# Hundreds are made for each prompt, and a frozen dataclass takes several times as long to make.
@dataclass(slots=True)
class Message:
    """A message as it was given, and its parts in one form for all providers."""

    raw: JsonObject
    role: Role
    shape: Shape
    parts: list[Part]
    # Only a role and some words, as most are: such a message needs no pairing and no mending.
    is_simple: bool = False

    @classmethod
    def read(cls, raw: JsonObject) -> "Message":
        if "role" not in raw:
            part = _at(read_item, raw)
            is_answer = part.kind is Kind.RESULT or part.approved is not None
            return cls(raw, "tool" if is_answer else "assistant", "item", [part])
        role, content = raw["role"], raw.get("content")
        if role in ("user", "assistant") and type(content) is str and raw.keys() <= _SIMPLE_FIELDS:
            part = Part(Kind.TEXT, content, path=("content",), block=content, rewrite=str)
            return cls(raw, role, "plain", [part], is_simple=bool(content.strip()))
        shape, path, content = _content(raw)
        if role == "function" or (role == "tool" and "tool_call_id" in raw):
            call_id = raw.get("tool_call_id", raw.get("name"))
            part = blocks.result(call_id, content, blocks.setting(raw, "content"))
            part.block = raw
            return cls(raw, "tool", "plain", [part])
        parts = _read_content(content, path)
        if role == "assistant" and shape == "plain":
            parts = [*_read_thoughts(raw), *parts, *_read_said_beside(raw)]
        if shape == "plain":
            parts += _each(blocks.invocation, raw.get("toolInvocations"), "toolInvocations")
        parts += _read_calls(raw)
        if role == "user" and any(part.kind is Kind.RESULT for part in parts):
            role = "tool"
        return cls(raw, role if role in ("user", "assistant", "tool") else "system", shape, parts)

    def of_kind(self, *kinds: Kind) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]

    @property
    def opens_turn(self) -> bool:
        return self.role == "user" and (self.is_simple or not self.is_blank)

    @property
    def is_blank(self) -> bool:
        return all(
            part.kind in (Kind.TEXT, Kind.OTHER) and not part.text.strip() for part in self.parts
        )

    @property
    def is_tool_traffic(self) -> bool:
        return bool(self.of_kind(Kind.CALL, Kind.RESULT, Kind.EXCHANGE))

    @property
    def tool_outputs(self) -> list[str]:
        answered = (part for part in self.parts if part.tool_output)
        return [part.tool_output for part in answered if not own_text.is_lookup(part)]

    @property
    def listed_files(self) -> list[JsonObject]:
        """Before version 5 the AI SDK kept a message's files out of its parts, as Mastra may."""
        holder = self.raw["content"] if self.shape == "mastra" else self.raw
        listed = holder.get("experimental_attachments")
        return [file for file in listed if type(file) is dict] if type(listed) is list else []

    @property
    def speaker(self) -> str:
        name = self.raw.get("name") if self.shape != "item" else None
        return (markup.one_line(name[:64]) if isinstance(name, str) else "") or self.role

    @property
    def words(self) -> str:
        """What the speaker wrote, without tool traffic."""
        spoken = (part for part in self.parts if part.kind is Kind.TEXT or part.is_speech)
        return self._said(part.text or part.words for part in spoken)

    @property
    def text(self) -> str:
        """Its words and its tool traffic, without reasoning or files."""
        return self._said(map(_describe, self.parts))

    def _said(self, texts: Iterable[str]) -> str:
        text = own_text.left_out(markup.lines(*texts))
        return _without_thoughts(text) if self.role == "assistant" else text

    def count_tokens(self) -> int:
        name = 0 if self.speaker == self.role else Part(Kind.TEXT, self.speaker).tokens
        return FRAMING_TOKENS + name + sum(part.tokens for part in self.parts)


def why_unreadable(raw: JsonObject) -> str | None:
    """Why this is no provider's message, if it is not."""
    if "role" not in raw:
        has_type = isinstance(raw.get("type"), str) and raw["type"] != "message"
        return None if has_type else "a message needs a role (or, as a Responses item, a type)"
    if raw["role"] not in ROLES:
        return f"role must be one of {', '.join(ROLES)}"
    content = _content(raw)[2]
    if content is None and raw["role"] == "user":
        return "a user message needs content or parts"
    if not isinstance(content, str | list | None) and raw["role"] not in ("tool", "function"):
        return "content must be text, a list of blocks, or {format: 2, parts}"
    return None


def _without_thoughts(text: str) -> str:
    if "<" not in text and "[THINK]" not in text:
        return text
    return _END_OF_THOUGHTS.split(_THOUGHTS.sub("", text), maxsplit=1)[-1]


def _content(raw: JsonObject) -> tuple[Shape, Path, Json]:
    match raw:
        case {"parts": list(parts)}:
            return "parts", ("parts",), parts
        case {"content": {"parts": list(parts)}}:
            return "mastra", ("content", "parts"), parts
        case {"content": [dict(first), *_] as content} if "type" not in first:
            return "converse", ("content",), content
    return "plain", ("content",), raw.get("content")


def _at(read: Callable[[Json], Part], block: Json, *path: str | int) -> Part:
    """Readers know only a block, and not where it sits."""
    part = read(block)
    part.path, part.block = path, block
    return part


def _each(read: Callable[[Json], Part], listed: Json, *path: str | int) -> list[Part]:
    if not isinstance(listed, list):
        return []
    return [_at(read, block, *path, at) for at, block in enumerate(listed)]


def _read_content(content: Json, path: Path) -> list[Part]:
    if isinstance(content, list | None):
        return _each(blocks.read_block, content, *path)
    return [_at(blocks.read_block, content, *path)]


def _read_calls(raw: JsonObject) -> list[Part]:
    """Chat Completions keeps calls beside the content."""
    if isinstance(legacy := raw.get("function_call"), dict):
        return [_at(_legacy_call, legacy, "function_call")]
    return _each(_chat_call, raw.get("tool_calls"), "tool_calls")


def _read_thoughts(raw: JsonObject) -> list[Part]:
    """Some servers that speak Chat Completions put reasoning beside the content."""
    fields = (name for name in ("reasoning_content", "reasoning") if isinstance(raw.get(name), str))
    parts = [Part(Kind.REASONING, raw[name], path=(name,), block=raw[name]) for name in fields]
    parts += _each(blocks.read_block, raw.get("thinking_blocks"), "thinking_blocks")
    for part in parts:
        part.kind = Kind.REASONING
    # Our adapters keep here what a provider's own tools did, and a model may be sent it.
    specific = raw.get("provider_specific_fields")
    if isinstance(specific, dict) and (hosted := specific.get("hosted_parts")):
        parts.append(_at(blocks.opaque, hosted, "provider_specific_fields", "hosted_parts"))
    return parts


def _read_said_beside(raw: JsonObject) -> list[Part]:
    """Chat Completions has a refusal, and a spoken answer, beside the content."""
    match raw:
        case {"refusal": str(text)} if text:
            return [_at(blocks.read_block, text, "refusal")]
        case {"audio": {"transcript": str(text)}} if not raw.get("content"):
            return [_at(blocks.read_block, text, "audio", "transcript")]
        case {"audio": {"id": _} as audio} if "transcript" not in audio:
            return [_at(blocks.opaque, audio, "audio")]
    return []


def _legacy_call(call: JsonObject) -> Part:
    return blocks.call(call, call.get("name"), "arguments")


def _chat_call(call: Json) -> Part:
    match call:
        case {"id": call_id, "function": dict()}:
            return blocks.call(call, call_id, "function", "arguments")
        case {"id": call_id, "custom": {"name": name, "input": given}}:
            return Part(Kind.CALL, as_text(given), as_text(call_id), as_text(name))
        case {"id": call_id, "name": _, "args": _}:
            # LangChain's.
            return blocks.call(call, call_id, "args")
        case {"id": call_id}:
            return Part(Kind.CALL, as_text(call), as_text(call_id))
    return blocks.opaque(call)


def _describe(part: Part) -> str:
    if own_text.is_lookup(part):
        return f"{part.tool}({part.arguments})" if part.tool else ""
    match part.kind:
        case Kind.TEXT | Kind.RESULT:
            return part.text
        case Kind.CALL:
            return f"{part.tool}({part.text})"
        case Kind.EXCHANGE:
            return f"{part.tool}({part.arguments}) -> {part.text}"
        case Kind.ATTACHMENT if not part.is_speech:
            return ""
        case Kind.HOSTED if part.words:
            return f"{part.tool} -> {part.words}"
    return part.words
