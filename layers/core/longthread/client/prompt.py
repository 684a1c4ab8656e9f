"""A context, and how it becomes the arguments of a provider's SDK."""

import base64
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from pydantic import Field, SkipValidation

from longthread.client import breakpoints
from longthread.client.errors import invalid
from longthread.client.replies import Explanation, JsonObject, Notice, Reply

Format: TypeAlias = Literal["chat", "responses", "anthropic", "converse"]
Scope: TypeAlias = Literal["resource", "thread"]

_MARKERS: dict[str | None, breakpoints.Marker] = {
    "chat": breakpoints.for_chat,
    "responses": breakpoints.for_responses,
    "anthropic": breakpoints.for_anthropic,
    "converse": breakpoints.for_converse,
}
# In a Converse block these hold the caller's own JSON, whose names mean nothing to us.
_OPAQUE = ("input", "json")


class RecallOptions(TypedDict, total=False):
    query: str
    max_tokens: int
    min_score: float
    top_k: int
    neighbors: int | dict[str, int]
    metadata: dict[str, Any]


class ContextOptions(TypedDict, total=False):
    """docs/context.md explains each."""

    format: Format | Literal["ai-sdk"] | None
    max_tokens: int | None
    last_messages: int | None
    recall: bool | RecallOptions | None
    scope: Scope | None
    shared: Sequence[str] | None
    notes: Literal["turn", "keep"] | None
    history: bool | None
    expect: Scope | None
    preview: bool | None
    explain: bool | None
    resent: bool | None
    adapter_files: bool | None
    drop_tools: bool | Sequence[str] | None


class Tokens(Reply):
    total: int
    system: int
    history: int
    note: int


class Quoted(Reply):
    resource: str | None = None
    kind: str
    thread: str | None
    id: str


class Standing(Reply):
    resource: str
    thread: str
    agent: str


class Changed(Reply):
    id: str
    metadata: JsonObject
    remember: bool
    surface: str | None


class News(Reply):
    """With `resent`: the input's first `held` messages are not to be stored, unless `changed`."""

    held: int
    changed: list[Changed]
    after: str | None


class Context(Reply):
    """The prompt for one model call: `system` after your instructions, then `messages`."""

    system: str
    # Checking would copy each of some hundreds.
    messages: SkipValidation[list[JsonObject]]
    message_ids: list[str | None]
    stable: int
    breakpoints: list[int]
    cut: bool
    note: str
    tokens: Tokens
    sources: list[Quoted]
    address: Standing
    warnings: list[Notice]
    explanation: Explanation | None = None
    news: News | None = None
    redacted: dict[str, int] = Field(default={})
    format: str | None = Field(default=None, exclude=True, description="As it was asked for.")

    def arguments(
        self, instructions: str = "", *, model: str | None = None, cache: bool = True
    ) -> dict[str, Any]:
        """Keyword arguments for the SDK of this context's `format`, your instructions first.

        Name the `model`, and the prompt gets the cache breakpoints that the model needs, and none
        that it refuses. With no model, only Anthropic and Converse get any.
        """
        if self.format not in _MARKERS:
            raise invalid('Ask for the context with a format, such as format="chat".')
        mark = _MARKERS[self.format] if cache and self._takes_breakpoints(model) else None
        messages = with_bytes(self.messages) if self.format == "converse" else list(self.messages)
        if cache:
            messages = list(map(breakpoints.removed, messages))
        if mark:
            messages = breakpoints.placed(messages, self.breakpoints, mark)

        texts = [text for text in (instructions, self.system) if text.strip()]
        if not texts:
            return {"input" if self.format == "responses" else "messages": messages}
        system = {"role": "system", "content": self._system_content(texts)}
        if mark and len(self.breakpoints) < breakpoints.MOST:
            system = mark(system) or system
        match self.format:
            case "chat":
                return {"messages": [system, *messages]}
            case "responses" if mark:
                # `instructions` cannot take a breakpoint.
                return {"input": [system | {"role": "developer"}, *messages]}
            case "responses":
                return {"input": messages, "instructions": system["content"]}
        return {"messages": messages, "system": system["content"]}

    def _takes_breakpoints(self, model: str | None) -> bool:
        if self.format == "converse":
            return model is None or breakpoints.bedrock_takes(model)
        return self.format == "anthropic" or breakpoints.openai_takes(model)

    def _system_content(self, texts: list[str]) -> str | list[JsonObject]:
        if self.format == "anthropic":
            return [{"type": "text", "text": text} for text in texts]
        if self.format == "converse":
            return [{"text": text} for text in texts]
        return "\n\n".join(texts)


class Receipt(Reply):
    id: str
    seq: int


class Appended(Reply):
    """The receipts of an append and, if it was asked for, the next context."""

    thread: str
    items: list[Receipt]
    context: Context | None = None
    redacted: dict[str, int] = Field(default={})
    warnings: list[Notice] = Field(default=[])


def with_bytes(value: Any, name: str = "") -> Any:
    """boto3 takes bytes where JSON has base64."""
    if name in ("bytes", "redactedContent") and isinstance(value, str):
        return base64.b64decode(value)
    if isinstance(value, list):
        return [with_bytes(item) for item in value]
    if isinstance(value, dict) and name not in _OPAQUE:
        return {field: with_bytes(item, field) for field, item in value.items()}
    return value
