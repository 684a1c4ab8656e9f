"""Memory for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from dataclasses import astuple
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents import create_agent
from langchain.agents.middleware.types import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, SystemMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import Runtime
from langgraph.types import Command

from longthread.adapters._callers import argument_of
from longthread.adapters._conversation import Conversation, Progress, Prompt
from longthread.adapters._langchain_last import (
    StateWithEnd,
    is_listed_first,
    leave_to_the_end,
    require_last_hooks,
    with_last_hook,
)
from longthread.adapters._langchain_messages import DIALECT
from longthread.adapters._recipe import Memory, Recipe, ToolChoice, bound
from longthread.client import AsyncResourceClient, ContextOptions, breakpoints
from longthread.client.replies import JsonObject
from longthread.client.sync_async import blocking, run_blocking

__all__ = ["LongthreadMiddleware"]

_PROGRESS = ("longthread_stored", "longthread_asked", "longthread_withheld")
# How the ids begin of the messages that the state holds only for one run's hooks to see.
_LENT = "longthread-lent-"
_PROMPT_HOOKS = ("before_agent", "before_model", "wrap_model_call")
_ToolReply = ToolMessage | Command[Any]


class _State(StateWithEnd):
    """A run's `Progress`, so that a checkpointed thread is not sent again."""

    longthread_stored: NotRequired[Annotated[str | None, PrivateStateAttr]]
    longthread_asked: NotRequired[Annotated[str | None, PrivateStateAttr]]
    longthread_withheld: NotRequired[Annotated[list[str] | None, PrivateStateAttr]]
    # The fingerprints of the messages at the last model call.
    longthread_shown: NotRequired[Annotated[dict[str, int], PrivateStateAttr]]
    # Whether the last run has left its end to later hooks.
    longthread_left: NotRequired[Annotated[bool, PrivateStateAttr]]


class LongthreadMiddleware(AgentMiddleware[_State, Any]):
    """Stores the conversation, and builds each model call's prompt.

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
        require_last_hooks()
        self._memory = memory if callable(memory) else bound(memory)
        self._recipe = Recipe("chat", tools, options)
        # Whether any agent that this serves has a hook on the prompt. None until one is seen.
        self._has_hooks: bool | None = None

    @property
    def name(self) -> str:
        # LangChain shows a middleware none of the others, but `create_agent` asks each its name.
        if listed := argument_of(create_agent, "middleware"):
            self._has_hooks = self._has_hooks or any(map(_may_mask, listed))
        return super().name

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        own, conversation = state["messages"], self._conversation(state, runtime)
        # If one of those hooks interrupted, the resumed run has called nothing of ours.
        if state.get("longthread_left"):
            await conversation.follow_ending(_last_shown(state), own)
            await conversation.store()
        anew: dict[str, Any] = {"longthread_asked": None, "longthread_left": False}
        # A checkpointer keeps what was lent to a run that a guardrail stopped.
        kept = [message for message in own if not _is_lent(message)]
        step = await conversation.handed_back(kept) if is_listed_first("before_agent") else []
        return anew | (_lending(step, kept) if step else _taking_back(own))

    before_agent = blocking(abefore_agent)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ExtendedModelResponse:
        call = run_blocking(self._model_call(request))
        try:
            response = handler(call.request)
        except BaseException:
            run_blocking(call.failed())
            raise
        return run_blocking(call.answered(response))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ExtendedModelResponse:
        call = await self._model_call(request)
        try:
            response = await handler(call.request)
        except BaseException:
            await call.failed()
            raise
        return await call.answered(response)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolReply]
    ) -> _ToolReply:
        return run_blocking(self._run_own_tool(request)) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolReply]]
    ) -> _ToolReply:
        return await self._run_own_tool(request) or await handler(request)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        async def finish(state: _State) -> dict[str, Any]:
            conversation = self._conversation(state, runtime)
            await conversation.follow_ending(_last_shown(state), state["messages"])
            await conversation.finish(state["messages"])
            return _update(conversation.progress)

        # A later hook may yet mask the reply, or stop it.
        is_left = leave_to_the_end(["messages", "longthread_shown", *_PROGRESS], finish)
        update = {"longthread_left": True} if is_left else await finish(state)
        return update | _taking_back(state["messages"])

    after_agent = blocking(aafter_agent)

    def _conversation(self, state: Any, runtime: Any) -> Conversation[AnyMessage]:
        progress = Progress(*map(state.get, _PROGRESS))
        conversation = Conversation(self._recipe, DIALECT, self._memory_of(runtime), progress)
        conversation.has_hooks = self._has_hooks is not False
        return conversation

    def _memory_of(self, runtime: Any) -> AsyncResourceClient:
        return bound(self._memory(runtime)) if callable(self._memory) else self._memory

    async def _model_call(self, request: ModelRequest[Any]) -> "_ModelCall":
        conversation = self._conversation(request.state, request.runtime)
        prompt = await conversation.prompt(request.state["messages"], request.messages)
        # Providers refuse two tools of one name, and the agent's own is the one that would run.
        own = {getattr(tool, "name", None) for tool in request.tools}
        lent = await self._recipe.tools(self._memory_of(request.runtime))
        request = request.override(
            system_message=_with_system(request.system_message, prompt.system),
            messages=list(prompt.messages),
            tools=[
                *request.tools,
                *(_definition(tool) for tool in lent if tool["name"] not in own),
            ],
        )
        return _ModelCall(request, conversation, prompt)

    async def _run_own_tool(self, request: ToolCallRequest) -> ToolMessage | None:
        if request.tool:
            return None
        memory, call = self._memory_of(request.runtime), request.tool_call
        if call["name"] not in [tool["name"] for tool in await self._recipe.tools(memory)]:
            return None
        result = await self._recipe.run_tool(memory, call["name"], call["args"])
        status = "error" if result.is_error else "success"
        return ToolMessage(result.text, tool_call_id=call["id"], name=call["name"], status=status)


class _ModelCall:
    """One prompt on its way through the later middleware to the model."""

    def __init__(
        self,
        request: ModelRequest[Any],
        conversation: Conversation[AnyMessage],
        prompt: Prompt[AnyMessage],
    ) -> None:
        self._conversation, self._prompt = conversation, prompt
        is_chat_model = isinstance(request.model, BaseChatModel)
        self.request = with_last_hook(request, self._before_model) if is_chat_model else request
        # What stands for the model's messages, if it is not seen to be called.
        self._unobserved = [] if is_chat_model else request.messages

    async def answered(self, response: ModelResponse) -> ExtendedModelResponse:
        conversation = self._conversation
        # A guardrail may have answered in the model's place.
        if conversation.progress is not self._prompt.progress:
            await conversation.follow(self._prompt, self._unobserved)
        # The graph may pause or be left after any node, and not reach `after_agent`.
        await conversation.store()
        shown = {"longthread_shown": conversation.fingerprints(self.request.state["messages"])}
        update = _update(conversation.progress) | shown
        return ExtendedModelResponse(response, Command(update=update))

    async def failed(self) -> None:
        """A checkpointer keeps a failed request, and so does the thread, to know a retry by."""
        state, execution = self.request.state, self.request.runtime.execution_info
        if (execution and execution.thread_id) or state.get("longthread_asked"):
            await self._conversation.finish(state["messages"], has_failed=True)

    async def _before_model(
        self, model: BaseChatModel, messages: list[AnyMessage], settings: JsonObject
    ) -> list[AnyMessage]:
        positions = await self._conversation.follow(self._prompt, messages)
        return _with_breakpoints(model, messages, positions, settings)


def _may_mask(middleware: AgentMiddleware[Any, Any]) -> bool:
    """Whether it has a hook on the prompt, blocking or not, other than ours."""
    return any(
        getattr(type(middleware), name)
        not in (getattr(AgentMiddleware, name), getattr(LongthreadMiddleware, name))
        for hook in _PROMPT_HOOKS
        for name in (hook, f"a{hook}")
    )


def _last_shown(state: _State) -> dict[str, int]:
    """Empty if the run has called no model.

    The last run's fingerprints stay in the state, or a checkpointer would be sent them all again.
    """
    return state.get("longthread_shown", {}) if state.get("longthread_asked") else {}


def _update(progress: Progress) -> dict[str, Any]:
    return dict(zip(_PROGRESS, astuple(progress), strict=True))


def _lending(step: list[AnyMessage], own: list[AnyMessage]) -> dict[str, Any]:
    """The update that puts a step before the request. As dicts, messages are not streamed."""
    start = next((at for at, message in enumerate(own) if message.type != "system"), 0)
    lent = [message.model_dump() | {"id": f"{_LENT}{at}"} for at, message in enumerate(step)]
    return {"messages": [_removal(REMOVE_ALL_MESSAGES), *own[:start], *lent, *own[start:]]}


def _taking_back(own: list[AnyMessage]) -> dict[str, Any]:
    lent = [str(message.id) for message in own if _is_lent(message)]
    return {"messages": list(map(_removal, lent))} if lent else {}


def _is_lent(message: AnyMessage) -> bool:
    return str(message.id).startswith(_LENT)


def _removal(id: str) -> JsonObject:
    return {"type": "remove", "id": id, "content": ""}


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
