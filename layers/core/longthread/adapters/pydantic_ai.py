"""Memory for Pydantic AI's agents."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, Unpack

import anyio
from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import (
    AbstractCapability,
    CapabilityOrdering,
    CombinedCapability,
    Hooks,
    WrapperCapability,
)
from pydantic_ai.messages import (
    CachePoint,
    InstructionPart,
    ModelMessage,
    ModelResponse,
    SystemPromptPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext

from longthread.adapters._conversation import Conversation
from longthread.adapters._pydantic_ai_messages import (
    Native,
    dialect,
    grouped,
    is_of_calls,
    ungrouped,
)
from longthread.adapters._recipe import Memory, Recipe, ToolChoice, bound
from longthread.client import AsyncResourceClient, ContextOptions
from longthread.client.replies import JsonObject

__all__ = ["LongthreadCapability"]

_RUN_HOOKS = ("before_run", "wrap_run", "before_node_run", "wrap_node_run", "after_node_run")
_PROMPT_HOOKS = (
    *_RUN_HOOKS,
    *("before_model_request", "prepare_model_request", "wrap_model_request"),
    *("process_history", "compact_history"),
)
# The modules of the hooks that mask nothing: ours, and those that Pydantic AI adds by itself.
_HARMLESS = {
    __name__,
    "pydantic_ai.capabilities.abstract",
    "pydantic_ai.capabilities.instrumentation",
    "pydantic_ai.capabilities._pending_messages",
    "pydantic_ai.capabilities._tool_search",
}


class LongthreadCapability(AbstractCapability[Any]):
    """Stores the conversation, and builds each model call's prompt.

    `memory` is one thread's, or a function from the `RunContext` to it.
    """

    def __init__(
        self,
        memory: Memory | Callable[[RunContext[Any]], Memory],
        *,
        tools: ToolChoice = False,
        **options: Unpack[ContextOptions],
    ) -> None:
        self._memory = memory if callable(memory) else bound(memory)
        self._recipe = Recipe("chat", tools, options)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        memory = bound(self._memory(ctx)) if callable(self._memory) else self._memory
        tools = [self._tool(memory, definition) for definition in await self._recipe.tools(memory)]
        steps = _Steps(Conversation(self._recipe, dialect(), memory), tools)
        return CombinedCapability([_Outermost(steps), steps])

    def _tool(self, memory: AsyncResourceClient, definition: JsonObject) -> Tool[Any]:
        name = definition["name"]

        async def run(**arguments: Any) -> str:
            return (await self._recipe.run_tool(memory, name, arguments)).text

        return Tool.from_schema(run, name, definition["description"], definition["inputSchema"])


class _Steps(AbstractCapability[Any]):
    """Builds one run's prompts, from what the application's own hooks let the model see."""

    def __init__(self, conversation: Conversation[Native], tools: list[Tool[Any]]) -> None:
        self.conversation = conversation
        self._toolset = FunctionToolset(tools) if tools else None
        # The run's history, which grows. The list that `wrap_run` is given does not.
        self.history: list[ModelMessage] = []
        # The calls of a step that this request has been lent, and that step as the hooks left it.
        self.lent_calls: set[str] = set()
        self._lent: list[ModelMessage] = []

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._lent = self.take_back(ctx.messages)
        return request_context

    def take_back(self, history: list[ModelMessage]) -> list[ModelMessage]:
        """Take the lent step out of the run's history, which is the application's."""
        calls, self.lent_calls = self.lent_calls, set()
        lent = [message for message in history if calls and is_of_calls(message, calls)]
        for message in lent:
            history.remove(message)
        return lent

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self.history = ctx.messages
        own, sent = ungrouped(self._lent + ctx.messages), ungrouped(request_context.messages)
        # The lent step stands before the request that holds the system prompt.
        for natives in (own, sent) if self._lent else ():
            natives.sort(key=lambda native: not isinstance(native, SystemPromptPart))
        prompt = await self.conversation.prompt(own, sent, is_last_hook=True)
        if _takes_cache_points(request_context.model):
            for position in reversed(prompt.breakpoints):
                prompt.messages.insert(position + 1, UserPromptPart([CachePoint()]))
        parameters = request_context.model_request_parameters
        if prompt.system:
            parts = [*(parameters.instruction_parts or ()), InstructionPart(prompt.system)]
            parameters = replace(parameters, instruction_parts=parts)
        return replace(
            request_context, messages=grouped(prompt.messages), model_request_parameters=parameters
        )

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        # A tool may take long. Otherwise one write takes the request and the reply.
        if response.tool_calls:
            await self.conversation.store()
        return response


class _Outermost(AbstractCapability[Any]):
    """Stands around the application's own hooks: lends them a step, and stores a run's end."""

    def __init__(self, steps: _Steps) -> None:
        self._steps = steps

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    async def wrap_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        handler: Callable[[ModelRequestContext], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        steps, listed = self._steps, ctx.capabilities.values()
        steps.conversation.has_hooks = _has_any(listed, _PROMPT_HOOKS)
        # A step is lent only inside this method, so hooks that act outside it would not see one.
        outer = takewhile(lambda capability: capability is not self, listed)
        is_missed = _has_any(listed, _RUN_HOOKS) or _has_any(outer, ["wrap_model_request"])
        if not (steps.history or is_missed):
            step = await steps.conversation.handed_back(ungrouped(ctx.messages))
            steps.lent_calls = {out.tool_call_id for out in step if isinstance(out, ToolReturnPart)}
            ctx.messages[:0] = lent = grouped(step)
            request_context.messages = [*lent, *request_context.messages]
        try:
            return await handler(request_context)
        finally:
            # A hook may have stopped the request.
            steps.take_back(ctx.messages)

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: Callable[[], Awaitable[AgentRunResult[Any]]]
    ) -> AgentRunResult[Any]:
        try:
            return await handler()
        except BaseException as error:
            history = self._steps.history
            replies = [message for message in history[-2:] if message.kind == "response"]
            has_called = any(reply.tool_calls for reply in replies)
            # Otherwise the request got no answer, or one that a guardrail stopped.
            is_left = not isinstance(error, Exception) and replies == history[-1:]
            if has_called or (is_left and any(reply.parts for reply in replies)):
                with anyio.CancelScope(shield=True):
                    await self._steps.conversation.finish(ungrouped(history), has_failed=True)
            raise

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        await self._steps.conversation.finish(ungrouped(result.all_messages()))
        return result


def _has_any(capabilities: Iterable[AbstractCapability[Any]], hooks: Sequence[str]) -> bool:
    return any(_has(capability, hook) for capability in capabilities for hook in hooks)


def _has(capability: Any, hook: str) -> bool:
    """Whether it does anything in this hook. Three kinds have every hook, and only pass it on."""
    module = getattr(capability, hook).__module__
    if module == WrapperCapability.__module__:
        return _has(capability.wrapped, hook)
    if module == CombinedCapability.__module__:
        return _has_any(capability.capabilities, [hook])
    # This table is private to Pydantic AI. If it moves, the answer is yes.
    if module == Hooks.__module__ and hasattr(capability, "_registry"):
        return bool(capability._registry.get(hook))
    return module not in _HARMLESS


def _takes_cache_points(model: Model) -> bool:
    if model.system == "bedrock":
        return "claude" in model.model_name
    takes_openais = model.profile.get("openai_supports_prompt_cache_breakpoints")
    return model.system == "anthropic" or bool(takes_openais)
