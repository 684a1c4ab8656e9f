"""What the adapters share: store what is new, get the prompt, and lend the model its tools."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from longthread.client import AsyncResourceClient, Context, ContextOptions, ResourceClient
from longthread.client.errors import invalid
from longthread.client.payload import body
from longthread.client.prompt import Format
from longthread.client.replies import JsonObject, ToolResult
from longthread.client.resource import ResourceRoutes, awaited
from longthread.values.batching import batches
from longthread.values.jsontext import wire_size

Native = TypeVar("Native")
Memory: TypeAlias = ResourceClient | AsyncResourceClient
# All of them, none, or those named.
ToolChoice: TypeAlias = bool | Sequence[str]

_MESSAGES_PER_WRITE = 100
_NOT_FOR_ADAPTERS = {"format", "expect", "explain"}

log = logging.getLogger("longthread")


@dataclass(frozen=True)
class Piece(Generic[Native]):
    """One of a framework's messages, and the form in which it is stored, if it has one."""

    id: str
    native: Native
    stored: JsonObject | None


def after(mark: str | None, pieces: Sequence[Piece[Native]]) -> Sequence[Piece[Native]]:
    """Those that follow the last one stored. If that is unknown all do, and their ids dedupe."""
    ids = [piece.id for piece in pieces]
    return pieces[ids.index(mark) + 1 :] if mark in ids else pieces


def bound(memory: Memory) -> AsyncResourceClient:
    if not isinstance(memory, ResourceRoutes):
        given = type(memory).__name__
        raise invalid(f'Give the adapter a memory, as from client.resource("alice"), not {given}.')
    return awaited(memory)


class Recipe:
    """An adapter's settings. It holds nothing of any one user."""

    def __init__(self, format: Format, tools: ToolChoice, options: ContextOptions) -> None:
        if unknown := options.keys() - (ContextOptions.__optional_keys__ - _NOT_FOR_ADAPTERS):
            raise invalid(f"An adapter has no option {', '.join(sorted(unknown))}.")
        self.options: ContextOptions = {**options, "format": format}
        self.has_history = options.get("history") is not False
        self._tools = tools
        self._definitions: dict[tuple[str | None, bool], list[JsonObject]] = {}

    async def store(self, memory: AsyncResourceClient, pieces: Sequence[Piece[Any]]) -> None:
        for write in writes(_envelopes(pieces)):
            await memory.append(write)

    async def prompt(self, memory: AsyncResourceClient, new: Sequence[Piece[Any]]) -> Context:
        """Store what is new, and get the context that follows: as a rule, in one request."""
        *earlier, last = writes(_envelopes(new)) or [[]]
        for write in earlier:
            await memory.append(write)
        context = (await memory.append(last, context=self.options)).context if last else None
        return heeded(context or await memory.context(**self.options))

    async def tools(self, memory: AsyncResourceClient) -> list[JsonObject]:
        """Each has a `name`, a `description` and an `inputSchema`."""
        alike = memory.agent, bool(memory.shared)
        if self._tools and alike not in self._definitions:
            self._definitions[alike] = await memory.tools.definitions(
                "mcp",
                names=None if self._tools is True else self._tools,
                scope=self.options.get("scope"),
                shared=self.options.get("shared"),
            )
        return self._definitions.get(alike, [])

    async def run_tool(
        self, memory: AsyncResourceClient, name: str, arguments: Mapping[str, Any] | str
    ) -> ToolResult:
        # What the prompt may not show, a tool may not fetch.
        scope, shared = self.options.get("scope"), self.options.get("shared")
        return await memory.tools.run(name, arguments, scope=scope, shared=shared)

    def messages(
        self,
        context: Context,
        pieces: Sequence[Piece[Native]],
        revive: Callable[[JsonObject], Native],
        noted: Callable[[Native, str], Native],
    ) -> list[Native]:
        """The prompt, as the framework's messages.

        The running turn keeps the framework's own objects unless the service changed them: they
        hold what the stored form does not, such as the signatures that a tool loop must send back.
        """
        starts = [at for at, it in enumerate(pieces) if it.stored and opens_turn(it.stored)]
        turn = pieces[starts[-1] :] if starts else []
        natives = {piece.id: piece.native for piece in pieces}
        if turn and context.note:
            natives[turn[0].id] = noted(turn[0].native, context.note)
        if not self.has_history:
            return list(natives.values())

        running = {piece.id: piece.stored for piece in turn}
        followers, note = _followers(pieces), context.note
        messages = followers.pop("", [])
        # Without this warning, reasoning that is missing is only reasoning that was never stored.
        fields: tuple[str, ...] = ("tool_calls", "tool_call_id")
        if any(it.code == "reasoning_dropped" for it in context.warnings):
            fields += ("thinking_blocks",)
        for id, message in zip(context.message_ids, context.messages, strict=True):
            stored = running.pop(id or "", None)
            is_whole = stored and _gist(message, note, fields) == _gist(stored, note, fields)
            messages.append(natives[id] if id and is_whole else revive(message))
            messages += followers.pop(id or "", [])
        return messages


def writes(envelopes: list[JsonObject]) -> list[list[JsonObject]]:
    """In groups that fit a request, which a few pictures can fill."""
    return list(batches(envelopes, _MESSAGES_PER_WRITE, lambda it: wire_size(body(it).decode())))


def heeded(context: Context) -> Context:
    """The caller never sees the reply, so its warnings go to the log."""
    for warning in context.warnings:
        log.warning("%s: %s", warning.code, warning.detail)
    return context


def opens_turn(message: Mapping[str, Any]) -> bool:
    blocks = message.get("content")
    has_result = isinstance(blocks, list) and any("toolResult" in block for block in blocks)
    return message.get("role") == "user" and not has_result


def _envelopes(pieces: Sequence[Piece[Any]]) -> list[JsonObject]:
    return [{"id": piece.id, "message": piece.stored} for piece in pieces if piece.stored]


def _followers(pieces: Sequence[Piece[Native]]) -> dict[str, list[Native]]:
    """What has no stored form, such as a system message, by the id of the message before it."""
    followers: dict[str, list[Native]] = {}
    leader = ""
    for piece in pieces:
        if piece.stored:
            leader = piece.id
        else:
            followers.setdefault(leader, []).append(piece.native)
    return followers


def _gist(message: JsonObject, note: str, fields: Sequence[str]) -> list[Any]:
    """What a message says, apart from the note, and these of its fields."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return [content.removeprefix(f"{note}\n\n"), *map(message.get, fields)]
    return [[block for block in content if block.get("text") != note], *map(message.get, fields)]
