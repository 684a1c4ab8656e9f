"""Memory for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import astuple
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, BaseMessage, SystemMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from longthread.adapters._conversation import (
    Conversation,
    Memory,
    Progress,
    Prompt,
    Recipe,
    ToolChoice,
    bound,
)
from longthread.adapters._langchain_messages import DIALECT
from longthread.client import AsyncResourceClient, ContextOptions, breakpoints
from longthread.client.replies import JsonObject
from longthread.client.sync_async import run_blocking

__all__ = ["LongthreadMiddleware"]

_PROGRESS = ("longthread_stored", "longthread_asked", "longthread_reply")
_ToolReply = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    """A run's `Progress`, so that a checkpointed thread is not sent again."""

    longthread_stored: NotRequired[Annotated[str | None, PrivateStateAttr]]
    longthread_asked: NotRequired[Annotated[str | None, PrivateStateAttr]]
    longthread_reply: NotRequired[Annotated[str | None, PrivateStateAttr]]


class LongthreadMiddleware(AgentMiddleware[_State, Any]):
    """Stores the conversation, and builds each model call's prompt. Put it first in the list.

    `memory` is one thread's, or a function from the run's `Runtime` to it.
    """

    state_schema = _State

    def __init__(
        self,
        memory: Memory | Callable[[Runtime[Any]], Memory],
        *,
        tools: ToolChoice = False,
        **options: Unpack[ContextOptions],
    ) -> None:
        self._memory = memory if callable(memory) else bound(memory)
        self._recipe = Recipe("chat", tools, options)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return {"longthread_asked": None}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ExtendedModelResponse:
        conversation = self._conversation(request.state, request.runtime)
        request = run_blocking(self._with_memory(request, conversation))
        try:
            response = handler(request)
        except BaseException:
            run_blocking(_after_failure(request, conversation))
            raise
        return run_blocking(_after_answer(response, conversation))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ExtendedModelResponse:
        conversation = self._conversation(request.state, request.runtime)
        request = await self._with_memory(request, conversation)
        try:
            response = await handler(request)
        except BaseException:
            await _after_failure(request, conversation)
            raise
        return await _after_answer(response, conversation)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolReply]
    ) -> _ToolReply:
        return run_blocking(self._run_own_tool(request)) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolReply]]
    ) -> _ToolReply:
        return await self._run_own_tool(request) or await handler(request)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return run_blocking(self.aafter_agent(state, runtime))

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        conversation = self._conversation(state, runtime)
        await conversation.finish(state["messages"])
        return _update(conversation.progress)

    def _conversation(self, state: Any, runtime: Any) -> Conversation[AnyMessage]:
        progress = Progress(*map(state.get, _PROGRESS))
        return Conversation(self._recipe, DIALECT, self._memory_of(runtime), progress)

    def _memory_of(self, runtime: Any) -> AsyncResourceClient:
        return bound(self._memory(runtime)) if callable(self._memory) else self._memory

    async def _with_memory(
        self, request: ModelRequest[Any], conversation: Conversation[AnyMessage]
    ) -> ModelRequest[Any]:
        prompt = await conversation.prompt(request.state["messages"], request.messages)
        messages = list(prompt.messages)
        # Later middleware may change a message in place, and that must be noticed.
        for at in prompt.new:
            prompt.messages[at] = messages[at].model_copy(
                update={"content": deepcopy(messages[at].content)}
            )
        # Providers refuse two tools of one name, and the agent's own is the one that would run.
        own = {getattr(tool, "name", None) for tool in request.tools}
        lent = await self._recipe.tools(self._memory_of(request.runtime))
        return request.override(
            model=_watched(request.model, prompt, conversation),
            system_message=_with_system(request.system_message, prompt.system),
            messages=messages,
            tools=[
                *request.tools,
                *(_definition(tool) for tool in lent if tool["name"] not in own),
            ],
        )

    async def _run_own_tool(self, request: ToolCallRequest) -> ToolMessage | None:
        if request.tool:
            return None
        memory, call = self._memory_of(request.runtime), request.tool_call
        if call["name"] not in [tool["name"] for tool in await self._recipe.tools(memory)]:
            return None
        result = await self._recipe.run_tool(memory, call["name"], call["args"])
        status = "error" if result.is_error else "success"
        return ToolMessage(result.text, tool_call_id=call["id"], name=call["name"], status=status)


async def _after_answer(
    response: ModelResponse, conversation: Conversation[AnyMessage]
) -> ExtendedModelResponse:
    # The graph may pause or be left after any node, and not reach `after_agent`.
    await conversation.store()
    return ExtendedModelResponse(response, Command(update=_update(conversation.progress)))


async def _after_failure(
    request: ModelRequest[Any], conversation: Conversation[AnyMessage]
) -> None:
    """A checkpointer keeps a request that failed, and so does the thread, to know a retry by."""
    execution = request.runtime.execution_info
    if (execution and execution.thread_id) or request.state.get("longthread_asked"):
        await conversation.store()


def _update(progress: Progress) -> dict[str, Any]:
    return dict(zip(_PROGRESS, astuple(progress), strict=True))


def _watched(
    model: BaseChatModel, prompt: Prompt[AnyMessage], conversation: Conversation[AnyMessage]
) -> BaseChatModel:
    """A copy of the model, whose calls are the only place that comes after all other middleware."""
    if not isinstance(model, BaseChatModel):
        return model

    def final(messages: Any, config: Any, settings: JsonObject) -> Any:
        # Other middleware may ask the model a question of its own. The agent's call comes through
        # a binding, which always passes a config, and not through `with_structured_output`.
        is_agents = config is not None and "ls_structured_output_format" not in settings
        is_list = isinstance(messages, list)
        if not (is_agents and is_list and all(isinstance(sent, BaseMessage) for sent in messages)):
            return messages
        return _with_breakpoints(model, messages, conversation.follow(prompt, messages), settings)

    def invoke(messages: Any, config: Any = None, **settings: Any) -> Any:
        return model.invoke(final(messages, config, settings), config, **settings)

    async def ainvoke(messages: Any, config: Any = None, **settings: Any) -> Any:
        return await model.ainvoke(final(messages, config, settings), config, **settings)

    return model.model_copy(update={"invoke": invoke, "ainvoke": ainvoke})


def _with_breakpoints(
    model: BaseChatModel, messages: list[AnyMessage], positions: list[int], settings: JsonObject
) -> list[AnyMessage]:
    marker = _marker(model)
    # An application that places its own could end up with more than a request may have.
    if not marker or "cache_control" in settings or any(map(_has_breakpoint, messages)):
        return messages

    def mark(message: AnyMessage) -> AnyMessage | None:
        role = "assistant" if message.type == "ai" else "user"
        marked = marker({"role": role, "content": message.content}) if message.content else None
        return message.model_copy(update={"content": marked["content"]}) if marked else None

    has_room = len(positions) < breakpoints.MOST and messages[0].type == "system"
    return breakpoints.placed(messages, [0, *positions] if has_room else positions, mark)


def _marker(model: BaseChatModel) -> breakpoints.Marker | None:
    # By name, since each provider's class is in a package of its own.
    classes = {kind.__name__ for kind in type(model).__mro__}
    if "BaseChatOpenAI" in classes and breakpoints.openai_takes(getattr(model, "model_name", None)):
        return breakpoints.for_chat
    return breakpoints.for_anthropic if "ChatAnthropic" in classes else None


def _has_breakpoint(message: AnyMessage) -> bool:
    content = {"content": message.content}
    return not isinstance(message.content, str) and breakpoints.removed(content) != content


def _with_system(own: SystemMessage | None, system: str) -> SystemMessage | None:
    if not (own and system):
        return SystemMessage(system) if system else own
    if isinstance(own.content, str):
        return own.model_copy(update={"content": f"{own.content}\n\n{system}"})
    return own.model_copy(update={"content": [*own.content, {"type": "text", "text": system}]})


def _definition(tool: JsonObject) -> JsonObject:
    function = {"name": tool["name"], "description": tool["description"]}
    return {"type": "function", "function": function | {"parameters": tool["inputSchema"]}}
