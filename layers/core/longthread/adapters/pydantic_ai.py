"""Memory for Pydantic AI's agents."""

from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import replace
from typing import Any, Unpack

import anyio
from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import (
    CachePoint,
    InstructionPart,
    ModelMessage,
    ModelResponse,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext

from longthread.adapters._conversation import Conversation, Memory, Recipe, ToolChoice, bound
from longthread.adapters._pydantic_ai_messages import Native, dialect, grouped, ungrouped
from longthread.client import AsyncResourceClient, ContextOptions
from longthread.client.replies import JsonObject

__all__ = ["LongthreadCapability"]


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
        self._given = memory if callable(memory) else bound(memory)
        self._recipe = Recipe("chat", tools, options)
        # These belong to one run, which has its own copy.
        self._memory: AsyncResourceClient
        self._toolset: FunctionToolset[Any] | None = None
        self._conversation: Conversation[Native]
        # The run's history, which grows. The list that `wrap_run` is given does not.
        self._history: list[ModelMessage] = []

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> "LongthreadCapability":
        run = copy(self)
        run._memory = bound(self._given(ctx)) if callable(self._given) else self._given
        if tools := await self._recipe.tools(run._memory):
            run._toolset = FunctionToolset([run._tool(definition) for definition in tools])
        run._conversation = Conversation(self._recipe, dialect(), run._memory)
        return run

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    def get_ordering(self) -> CapabilityOrdering:
        # So that what is stored is what the application's own hooks let the model see.
        return CapabilityOrdering(position="innermost")

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._history = ctx.messages
        own, sent = ungrouped(ctx.messages), ungrouped(request_context.messages)
        prompt = await self._conversation.prompt(own, sent)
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
            await self._conversation.store()
        return response

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: Callable[[], Awaitable[AgentRunResult[Any]]]
    ) -> AgentRunResult[Any]:
        try:
            result = await handler()
        except BaseException:
            # A request that got no answer is not stored, as its caller keeps nothing of it either.
            if any(last.kind == "response" and last.parts for last in self._history[-1:]):
                with anyio.CancelScope(shield=True):
                    await self._conversation.finish(ungrouped(self._history), has_failed=True)
            raise
        await self._conversation.finish(ungrouped(result.all_messages()))
        return result

    def _tool(self, definition: JsonObject) -> Tool[Any]:
        name = definition["name"]

        async def run(**arguments: Any) -> str:
            return (await self._recipe.run_tool(self._memory, name, arguments)).text

        return Tool.from_schema(run, name, definition["description"], definition["inputSchema"])


def _takes_cache_points(model: Model) -> bool:
    if model.system == "bedrock":
        return "claude" in model.model_name
    takes_openais = model.profile.get("openai_supports_prompt_cache_breakpoints")
    return model.system == "anthropic" or bool(takes_openais)
