"""Memory for Strands Agents: a plugin that builds each prompt, or a store for `MemoryManager`."""

import hashlib
import math
import uuid
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import Any, Unpack, cast

from strands import Agent
from strands.hooks import (
    AfterInvocationEvent,
    BeforeInvocationEvent,
    BeforeModelCallEvent,
    BeforeToolsEvent,
)
from strands.memory import AddMessagesContext, InvocationTrigger, MemoryEntry, MemoryStore
from strands.memory.types import SearchOptions
from strands.middleware import InvokeModelContext, InvokeModelStage
from strands.models import BedrockModel, Model
from strands.plugins import Plugin
from strands.tools.tools import PythonAgentTool
from strands.types.content import Message, SystemContentBlock, SystemPrompt
from strands.types.tools import ToolResult, ToolSpec, ToolUse

from longthread.adapters._conversation import Conversation, Prompt
from longthread.adapters._pieces import Dialect, Piece
from longthread.adapters._recipe import Memory, Recipe, ToolChoice, bound
from longthread.adapters._requests import append
from longthread.client import ContextOptions, breakpoints, payload
from longthread.client.prompt import with_bytes
from longthread.client.replies import JsonObject, Result

__all__ = ["LongthreadMemoryStore", "LongthreadPlugin"]


class LongthreadPlugin(Plugin):
    """Stores the conversation, and builds each model call's prompt."""

    name = "longthread"

    def __init__(
        self, memory: Memory, *, tools: ToolChoice = False, **options: Unpack[ContextOptions]
    ) -> None:
        super().__init__()
        self._memory, self._recipe = bound(memory), Recipe("converse", tools, options)
        self._conversation = Conversation(self._recipe, _DIALECT, self._memory)
        self._prompt: Prompt[Message] | None = None
        self._handed_back: list[str] = []
        self._before_ending: dict[str, int] = {}
        self._is_watching = False

    async def init_agent(self, agent: Agent) -> None:
        agent.add_middleware(InvokeModelStage.Input, self._with_memory)
        agent.add_hook(self._hand_back, BeforeInvocationEvent, order=-math.inf)
        agent.add_hook(self._watch_last, BeforeInvocationEvent)
        agent.add_hook(self._store_request, BeforeToolsEvent)
        # Around the application's own, which may yet mask the reply or what came before it.
        agent.add_hook(self._begin_ending, AfterInvocationEvent, order=-math.inf)
        agent.add_hook(self._store_rest, AfterInvocationEvent, order=math.inf)
        for definition in await self._recipe.tools(self._memory):
            agent.tool_registry.register_tool(self._tool(definition))

    async def _with_memory(self, call: InvokeModelContext) -> InvokeModelContext:
        self._prompt = await self._conversation.prompt(call.agent.messages, call.messages)
        system = _with_system(call.system_prompt, self._prompt.system)
        return call.replace(messages=list(self._prompt.messages), system_prompt=system)

    async def _hand_back(self, event: BeforeInvocationEvent) -> None:
        messages = event.agent.messages
        self._conversation.has_hooks = self._has_hooks(event.agent)
        is_first = next(event.agent.hooks.get_callbacks_for(event)) == self._hand_back
        # Without messages, this is a call that goes past all middleware.
        if is_first and event.messages is not None:
            step = await self._conversation.handed_back([*messages, *event.messages])
            messages[:0], self._handed_back = step, [each["tracking_id"] for each in step]

    def _has_hooks(self, agent: Agent) -> bool:
        """Whether a hook or a middleware of the application's can change a prompt."""
        for event in BeforeInvocationEvent(agent), BeforeModelCallEvent(agent):
            for hook in agent.hooks.get_callbacks_for(event):
                module = getattr(getattr(hook, "__self__", hook), "__module__", None) or ""
                # Every agent has some of Strands' own, such as its conversation manager's.
                if module != __name__ and not module.startswith("strands.agent."):
                    return True
        # This list is private to Strands. If it moves, ours are not found, and the answer is yes.
        stages = getattr(getattr(agent, "_middleware_registry", None), "_handlers", {})
        return len(stages.get(InvokeModelStage, ())) != (2 if self._is_watching else 1)

    def _watch_last(self, event: BeforeInvocationEvent) -> None:
        """By now all other middleware is registered, so this comes after it."""
        if not self._is_watching:
            event.agent.add_middleware(InvokeModelStage, self._watch)
            self._is_watching = True

    async def _watch(
        self, call: InvokeModelContext, invoke: Callable[[InvokeModelContext], AsyncGenerator[Any]]
    ) -> AsyncGenerator[Any]:
        assert self._prompt
        positions = await self._conversation.follow(self._prompt, call.messages)
        async for event in invoke(_with_breakpoints(call, positions)):
            yield event

    async def _store_request(self, event: BeforeToolsEvent) -> None:
        await self._conversation.store()

    def _begin_ending(self, event: AfterInvocationEvent) -> None:
        messages = event.agent.messages
        messages[:] = [own for own in messages if own.get("tracking_id") not in self._handed_back]
        self._before_ending = self._conversation.fingerprints(messages)

    async def _store_rest(self, event: AfterInvocationEvent) -> None:
        messages, result = event.agent.messages, event.result
        if result and result.stop_reason == "guardrail_intervened":
            # The guardrail has redacted the last message that the model was sent.
            self._conversation.amend([sent for sent in messages if sent["role"] == "user"][-1])
        await self._conversation.follow_ending(self._before_ending, messages)
        self._conversation.has_hooks = self._has_hooks(event.agent)
        await self._conversation.finish(messages, has_failed=not result)

    def _tool(self, definition: JsonObject) -> PythonAgentTool:
        name = definition["name"]

        async def run(use: ToolUse, /, **_: Any) -> ToolResult:
            result = await self._recipe.run_tool(self._memory, name, use["input"])
            return ToolResult(
                toolUseId=use["toolUseId"],
                status="error" if result.is_error else "success",
                content=[{"text": result.text}],
            )

        schema = {"json": definition["inputSchema"]}
        spec = ToolSpec(name=name, description=definition["description"], inputSchema=schema)
        return PythonAgentTool(name, spec, run)


class LongthreadMemoryStore(MemoryStore):
    """Stores each turn and searches all threads, while Strands keeps the conversation."""

    def __init__(self, memory: Memory, *, name: str = "longthread") -> None:
        self._memory = bound(memory)
        self.name = name
        self.description = "What was said and learnt in this user's conversations."
        self.max_search_results = None
        self.writable = True
        # The default is every fifth turn, which an agent that lives for one request never reaches.
        self.extraction = {"trigger": InvocationTrigger()}
        self._run = uuid.uuid4().hex

    async def initialize(self) -> None:
        # Each agent that takes this store numbers its messages from zero.
        self._run = uuid.uuid4().hex

    async def search(self, query: str, options: SearchOptions | None = None) -> list[MemoryEntry]:
        found = await self._memory.search(query, limit=(options or {}).get("max_search_results"))
        return list(map(_entry, found.results))

    async def add(self, content: str, metadata: dict[str, Any] | None = None) -> None:
        # Writes come at least once, so the same words are the same fact.
        await self._memory.memories.add(content, id=_digest(content), metadata=metadata or {})

    async def add_messages(
        self, messages: list[Message], context: AddMessagesContext | None = None
    ) -> None:
        numbers = (context and context.sequence_numbers) or [uuid.uuid4().int for _ in messages]
        envelopes = [
            {"id": _digest(self._run, number, message), "message": message}
            for number, message in zip(numbers, map(_stored, messages), strict=True)
        ]
        await append(self._memory, envelopes)


def _entry(result: Result) -> MemoryEntry:
    day = f"{result.occurred_at or result.created_at:%Y-%m-%d}"
    fields = result.model_dump(include={"resource", "id", "kind", "thread", "score"})
    whose = f" (shared by {result.resource!r})" if result.shared else ""
    return MemoryEntry(f"{day} {result.role or result.kind}{whose}: {result.text}", metadata=fields)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(payload.body({"parts": parts})).hexdigest()[:32]


def _stored(message: Message) -> JsonObject:
    content = [block for block in message["content"] if "cachePoint" not in block]
    return {"role": message["role"], "content": content}


def _pieces(messages: Sequence[Message]) -> list[Piece[Message]]:
    return [_piece(message, at) for at, message in enumerate(messages)]


def _piece(message: Message, at: int) -> Piece[Message]:
    # A message that the caller put into `agent.messages` may have no id.
    id = message.get("tracking_id") or _digest(at, _stored(message))
    if message["role"] == "assistant":
        return Piece(id, message, "assistant", _stored)
    for block in message["content"]:
        if "toolResult" in block:
            return Piece(id, message, "tool", _stored)
    # Strands records `agent.tool.name()` as a request of the user's.
    text = "".join(block.get("text", "") for block in message["content"][:1])
    is_direct_call = text.startswith("agent.tool.") and "direct tool call" in text
    return Piece(id, message, "user", _stored, is_synthetic=is_direct_call)


def _revived(message: JsonObject) -> Message:
    return cast(Message, with_bytes(message) | {"tracking_id": str(id(message))})


def _noted(message: Message, note: str) -> Message:
    return {**message, "content": [{"text": note}, *message["content"]]}


_DIALECT = Dialect[Message]("strands", _pieces, _revived, _noted)


def _with_breakpoints(call: InvokeModelContext, positions: list[int]) -> InvokeModelContext:
    own = call.system_prompt or []
    system: list[Any] = [{"text": own}] if isinstance(own, str) else list(own)
    blocks = [*system, *(block for message in call.messages for block in message["content"])]
    # An application that places its own could end up with more than a request may have.
    if not _takes_breakpoints(call.model) or any("cachePoint" in block for block in blocks):
        return call
    if system and len(positions) < breakpoints.MOST:
        system.append(breakpoints.BEDROCK)
    messages = breakpoints.placed(cast(Any, call.messages), positions, breakpoints.for_converse)
    return call.replace(messages=cast(Any, messages), system_prompt=system or None)


def _takes_breakpoints(model: Model) -> bool:
    config = model.get_config()
    if not isinstance(config, dict) or config.get("cache_config") or config.get("cache_prompt"):
        return False
    if isinstance(model, BedrockModel):
        return breakpoints.bedrock_takes(config.get("model_id"))
    return type(model).__name__ == "AnthropicModel"


def _with_system(own: SystemPrompt, system: str) -> SystemPrompt:
    if not (own and system):
        return own or system or None
    blocks: list[SystemContentBlock] = [{"text": own}] if isinstance(own, str) else own
    return [*blocks, {"text": system}]
