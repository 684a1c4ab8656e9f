"""Memory for Strands Agents: a plugin that builds each prompt, or a store for `MemoryManager`."""

import hashlib
import uuid
from collections.abc import Sequence
from typing import Any, Unpack, cast

from strands import Agent
from strands.hooks import AfterInvocationEvent
from strands.memory import AddMessagesContext, InvocationTrigger, MemoryEntry, MemoryStore
from strands.memory.types import SearchOptions
from strands.middleware import InvokeModelContext, InvokeModelStage
from strands.plugins import Plugin
from strands.tools.tools import PythonAgentTool
from strands.types.content import Message, SystemContentBlock, SystemPrompt
from strands.types.tools import ToolResult, ToolSpec, ToolUse

from longthread.adapters._conversation import Memory, Piece, Recipe, ToolChoice, after, bound
from longthread.client import ContextOptions, payload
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
        self._last_stored: str | None = None

    async def init_agent(self, agent: Agent) -> None:
        agent.add_middleware(InvokeModelStage.Input, self._with_memory)
        agent.add_hook(self._store_rest, AfterInvocationEvent)
        for definition in await self._recipe.tools(self._memory):
            agent.tool_registry.register_tool(self._tool(definition))

    async def _with_memory(self, call: InvokeModelContext) -> InvokeModelContext:
        pieces = _pieces(call.agent.messages)
        context = await self._recipe.prompt(self._memory, after(self._last_stored, pieces))
        self._last_stored = pieces[-1].id if pieces else None
        # The stored form is Strands' own, so its objects hold nothing more.
        messages = (
            list(map(_revived, context.messages))
            if self._recipe.has_history
            else self._recipe.messages(context, pieces, _revived, _noted)
        )
        system = _with_system(call.system_prompt, context.system)
        return call.replace(messages=messages, system_prompt=system)

    async def _store_rest(self, event: AfterInvocationEvent) -> None:
        pieces = _pieces(event.agent.messages)
        new = after(self._last_stored, pieces)
        if event.result and event.result.stop_reason == "guardrail_intervened":
            # The user's message was stored before the guardrail redacted it.
            last = [it for it in pieces if it.native["role"] == "user"][-1:]
            new = [*(it for it in last if it not in new), *new]
        await self._recipe.store(self._memory, new)
        self._last_stored = pieces[-1].id if pieces else None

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
        return [_entry(it) for it in found.results]

    async def add(self, content: str, metadata: dict[str, Any] | None = None) -> None:
        # Writes come at least once, so the same words are the same fact.
        await self._memory.memories.add(content, id=_digest(content), metadata=metadata or {})

    async def add_messages(
        self, messages: list[Message], context: AddMessagesContext | None = None
    ) -> None:
        numbers = (context and context.sequence_numbers) or [uuid.uuid4().int for _ in messages]
        pieces = [
            Piece(_digest(self._run, number, _stored(message)), message, _stored(message))
            for number, message in zip(numbers, messages, strict=True)
        ]
        await Recipe("converse", False, {}).store(self._memory, pieces)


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
    # A message that the caller put into `agent.messages` may have no id.
    return [
        Piece(it.get("tracking_id") or _digest(at, _stored(it)), it, _stored(it))
        for at, it in enumerate(messages)
    ]


def _revived(message: JsonObject) -> Message:
    return cast(Message, with_bytes(message))


def _noted(message: Message, note: str) -> Message:
    return {**message, "content": [{"text": note}, *message["content"]]}


def _with_system(own: SystemPrompt, system: str) -> SystemPrompt:
    if not (own and system):
        return own or system or None
    blocks: list[SystemContentBlock] = [{"text": own}] if isinstance(own, str) else own
    return [*blocks, {"text": system}]
