"""What the adapters share: store each step once, get the prompt, and lend the model its tools."""

import hashlib
import logging
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias

from longthread.adapters._pieces import Native, Piece, after, amendment, as_sent, in_prompt
from longthread.client import AsyncResourceClient, Context, ContextOptions, ResourceClient
from longthread.client.errors import invalid
from longthread.client.payload import body
from longthread.client.prompt import Format
from longthread.client.replies import JsonObject, ToolResult
from longthread.client.resource import ResourceRoutes, awaited
from longthread.values.batching import batches
from longthread.values.jsontext import wire_size

Memory: TypeAlias = ResourceClient | AsyncResourceClient
# All of them, none, or those named.
ToolChoice: TypeAlias = bool | Sequence[str]

_RESENT: ContextOptions = {"resent": True}
# Asks for nothing but which of the input's messages the thread holds.
COMPARING: ContextOptions = {"resent": True, "history": False, "recall": False, "preview": True}
_MESSAGES_PER_WRITE = 100
_NOT_FOR_ADAPTERS = {"format", "expect", "explain", "resent"}

log = logging.getLogger("longthread")


class Recipe:
    """An adapter's settings. It holds nothing of any one user."""

    def __init__(self, format: Format, tools: ToolChoice, options: ContextOptions) -> None:
        if unknown := options.keys() - (ContextOptions.__optional_keys__ - _NOT_FOR_ADAPTERS):
            raise invalid(f"An adapter has no option {', '.join(sorted(unknown))}.")
        self.options: ContextOptions = {**options, "format": format}
        self.has_history = options.get("history") is not False
        self._tools = tools
        self._definitions: dict[tuple[str | None, bool], list[JsonObject]] = {}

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


@dataclass(frozen=True)
class Dialect(Generic[Native]):
    """How one framework's messages are read and made."""

    name: str
    pieces: Callable[[Sequence[Native]], list[Piece[Native]]]
    # From the stored form.
    revived: Callable[[JsonObject], Native]
    # With the note before the user's words.
    noted: Callable[[Native, str], Native]


@dataclass
class Progress:
    """How far a conversation is stored. It is plain data, so that a framework can keep it."""

    # The id of the framework's last message that has been dealt with.
    mark: str | None = None
    # The id of the caller's last message. None until the run's first model call.
    asked: str | None = None
    # A digest of the marked message, if it is a reply that a later hook may yet mask.
    reply: str | None = None


@dataclass
class Prompt(Generic[Native]):
    """What one model call is to be sent."""

    system: str
    messages: list[Native]
    # Positions in `messages`.
    breakpoints: list[int]
    # The envelopes of the messages that are new in this call, by their position.
    new: dict[int, JsonObject]
    # What was waiting to be stored when the prompt was made.
    unstored: list[JsonObject]


class Conversation(Generic[Native]):
    """One run of an agent on one thread."""

    def __init__(
        self,
        recipe: Recipe,
        dialect: Dialect[Native],
        memory: AsyncResourceClient,
        progress: Progress | None = None,
    ) -> None:
        self._recipe, self._dialect, self._memory = recipe, dialect, memory
        self.progress = progress or Progress()
        # A request waits here for the model's first answer, so that a failed call stores nothing.
        self._unstored: list[JsonObject] = []

    async def prompt(self, own: Sequence[Native], sent: Sequence[Native]) -> Prompt[Native]:
        """`own` is the framework's conversation, and `sent` what earlier hooks have made of it."""
        progress, originals = self.progress, self._dialect.pieces(own)
        is_untouched = len(own) == len(sent) and all(map(operator.is_, own, sent))
        pieces = originals if is_untouched else as_sent(originals, self._dialect.pieces(sent))
        envelopes = self._new_envelopes(originals, pieces)
        if self._is_under_way(originals):
            context = await self._after_step(envelopes)
        else:
            self._follow_last_reply(originals)
            context = await self._after_resending(envelopes, self._recipe.options)
            # An approved tool has run before the first model call, and that must not be lost.
            if originals and originals[-1].role == "tool":
                await self.store()
        if originals:
            self.progress = Progress(originals[-1].id, progress.asked or originals[-1].id)

        hidden = {piece.id for piece in originals} - {piece.id for piece in pieces}
        by_id = {envelope["id"]: envelope for envelope in envelopes}
        if not self._recipe.has_history:
            return self._own_prompt(heeded(context), pieces, by_id)
        prompt = Prompt[Native](heeded(context).system, [], [], {}, list(self._unstored))
        for at, native in in_prompt(context, pieces, self._dialect.revived, self._dialect.noted):
            id = None if at is None else context.message_ids[at]
            if id not in hidden:
                prompt.messages.append(native)
            if id in by_id:
                prompt.new[len(prompt.messages) - 1] = by_id[id]
            if at in context.breakpoints and prompt.messages:
                prompt.breakpoints.append(len(prompt.messages) - 1)
        return prompt

    def follow(self, prompt: Prompt[Native], sent: Sequence[Native]) -> list[int]:
        """Keep what later hooks hid from the model out of memory. Answers the moved breakpoints."""
        handed = self._dialect.pieces(prompt.messages)
        pieces = {piece.id: piece for piece in as_sent(handed, self._dialect.pieces(sent))}
        # A hook may call the model more than once, and the last call counts.
        self._unstored = list(prompt.unstored)
        for at, envelope in prompt.new.items():
            if changes := amendment(handed[at], pieces):
                self._amend(envelope | changes)
        positions = {id: at for at, id in enumerate(pieces)}
        ids = (handed[at].id for at in prompt.breakpoints)
        return [positions[id] for id in ids if id in positions]

    async def finish(self, own: Sequence[Native], *, has_failed: bool = False) -> None:
        """Store the rest. After a failure, the same request again carries this turn on."""
        # What a guardrail stopped before any model saw it is not to be remembered.
        if not self.progress.asked:
            return
        pieces = self._dialect.pieces(own)
        envelopes = self._new_envelopes(pieces, pieces)
        if self._is_under_way(pieces):
            self._unstored += envelopes
        else:
            await self._after_resending(envelopes, COMPARING)
        self.progress = Progress(pieces[-1].id, reply=_digest(pieces[-1])) if pieces else Progress()
        await self.store(ends_turn=not has_failed)

    def amend(self, native: Native) -> None:
        """Have a message that has been dealt with stored as it is now."""
        [piece] = self._dialect.pieces([native])
        self._amend({"id": piece.id, "message": piece.stored})

    async def store(
        self, *, ends_turn: bool = False, context: ContextOptions | None = None
    ) -> Context | None:
        """Store what waits. With `context`, the last write answers one."""
        answer = None
        for write in writes(self._unstored):
            is_last = len(write) == len(self._unstored)
            appended = await self._memory.append(
                write,
                ends_turn=(is_last and ends_turn) or None,
                context=context if is_last else None,
            )
            self._unstored, answer = self._unstored[len(write) :], appended.context
        return answer

    async def _after_step(self, step: list[JsonObject]) -> Context:
        """A step has ended, or else the model is being asked again."""
        options, answer = self._recipe.options, None
        if step:
            self._unstored += step
            answer = await self.store(context=options)
        return answer or await self._memory.context(self._unstored, **options)

    async def _after_resending(self, given: list[JsonObject], options: ContextOptions) -> Context:
        """The service says which of the messages the thread holds already."""
        await self.store()
        *earlier, last = writes(given) or [[]]
        context = await self._memory.context(last, **options | _RESENT)
        new, has_met = _news_in(last, context)
        if has_met or not earlier:
            self._unstored = new
            return context
        while earlier and not has_met:
            batch = earlier.pop()
            older, has_met = _news_in(batch, await self._memory.context(batch, **COMPARING))
            new = older + new
        return await self._after_step(new)

    def _follow_last_reply(self, own: Sequence[Piece[Native]]) -> None:
        """The application may have masked the last run's reply after that was stored."""
        marked = (piece for piece in reversed(own) if piece.id == self.progress.mark)
        reply = next(marked, None) if self.progress.reply else None
        if reply and _digest(reply) != self.progress.reply:
            self.amend(reply.native)

    def _is_under_way(self, own: Sequence[Piece[Native]]) -> bool:
        """Whether all that follows the mark is surely new. A hook may have rewritten history."""
        return bool(self.progress.asked) and after(self.progress.mark, own) is not None

    def _new_envelopes(
        self, own: Sequence[Piece[Native]], sent: Sequence[Piece[Native]]
    ) -> list[JsonObject]:
        """What follows the mark, as the model is sent it. What a hook left out is not stored."""
        new = after(self.progress.mark, own)
        by_id = {piece.id: piece for piece in sent}
        # What turns up in the user's role once the run has begun was written by a hook.
        later = {piece.id for piece in after(self.progress.asked, own) or ()}
        envelopes = []
        for original in own if new is None else new:
            if original.role and (piece := by_id.get(original.id)):
                envelope: JsonObject = {"id": piece.id, "message": piece.stored}
                if original.role == "user" and (original.is_synthetic or piece.id in later):
                    envelope["metadata"] = {"written_by": self._dialect.name}
                envelopes.append(envelope)
        return envelopes

    def _own_prompt(
        self, context: Context, pieces: Sequence[Piece[Native]], new: Mapping[str, JsonObject]
    ) -> Prompt[Native]:
        """With `history=False`: the framework's messages, and the note."""
        messages = [piece.native for piece in pieces]
        requests = [at for at, piece in enumerate(pieces) if piece.role == "user"]
        if requests and context.note:
            messages[requests[-1]] = self._dialect.noted(messages[requests[-1]], context.note)
        by_position = {at: new[piece.id] for at, piece in enumerate(pieces) if piece.id in new}
        return Prompt(context.system, messages, [], by_position, list(self._unstored))

    def _amend(self, envelope: JsonObject) -> None:
        unstored = self._unstored
        ids = [waiting["id"] for waiting in unstored]
        if envelope["id"] in ids:
            unstored[ids.index(envelope["id"])] = envelope
        else:
            unstored.append(envelope)


def bound(memory: Memory) -> AsyncResourceClient:
    if not isinstance(memory, ResourceRoutes):
        given = type(memory).__name__
        raise invalid(f'Give the adapter a memory, as from client.resource("alice"), not {given}.')
    return awaited(memory)


def writes(envelopes: list[JsonObject]) -> list[list[JsonObject]]:
    """In groups that fit a request, which a few pictures can fill."""
    return list(batches(envelopes, _MESSAGES_PER_WRITE, _size))


def heeded(context: Context) -> Context:
    """The caller never sees the reply, so its warnings go to the log."""
    for warning in context.warnings:
        log.warning("%s: %s", warning.code, warning.detail)
    return context


def _digest(piece: Piece[Any]) -> str | None:
    if piece.role != "assistant":
        return None
    return hashlib.sha256(body({"content": piece.stored["content"]})).hexdigest()[:16]


def _size(envelope: JsonObject) -> int:
    return wire_size(body(envelope).decode())


def _news_in(given: list[JsonObject], context: Context) -> tuple[list[JsonObject], bool]:
    """Those to store, and whether the thread holds any."""
    assert context.news
    held, changed = context.news.held, {message.id for message in context.news.changed}
    return [sent for sent in given[:held] if sent["id"] in changed] + given[held:], held > 0
