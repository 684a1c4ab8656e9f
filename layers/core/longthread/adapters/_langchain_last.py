"""Acting after all other middleware, wherever ours stands. LangChain has no hook for that."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import Context
from functools import cache
from typing import Annotated, Any, NotRequired

from langchain.agents import create_agent
from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    PrivateStateAttr,
    after_agent,
)
from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.messages import AnyMessage, BaseMessage, HumanMessage
from langgraph.channels import UntrackedValue
from langgraph.config import get_config
from langsmith import tracing_context

from longthread.client import LongthreadError
from longthread.client.sync_async import run_blocking

# From the model that is about to be called, its messages and its settings, to the messages to send.
LastHook = Callable[[BaseChatModel, list[AnyMessage], dict[str, Any]], Awaitable[list[AnyMessage]]]
_Work = Callable[[Any], Coroutine[Any, Any, Any]]


def with_last_hook(request: ModelRequest[Any], hook: LastHook) -> ModelRequest[Any]:
    """The same request, whose model calls `hook` first, even if later middleware swaps it."""
    fields: dict[str, Any] = {**vars(request), "model": _ModelCalls(request.model, hook).copy}
    return _Hooked(**fields)


class _Hooked(ModelRequest[Any]):
    """A request that passes its hook on to any model that takes the place of its own."""

    def override(self, **changes: Any) -> ModelRequest[Any]:
        calls = getattr(self.model.invoke, "__self__", None)
        if isinstance(calls, _ModelCalls) and changes.get("model", self.model) is not self.model:
            changes["model"] = _ModelCalls(changes["model"], calls.hook).copy
        return super().override(**changes)


class _ModelCalls:
    """Takes the calls of a copy of the model. Other middleware still sees the model's class."""

    def __init__(self, model: BaseChatModel, hook: LastHook) -> None:
        self._model, self.hook = model, hook
        self.copy = model.model_copy(update={"invoke": self.invoke, "ainvoke": self.ainvoke})

    def invoke(self, messages: Any, config: Any = None, **settings: Any) -> Any:
        sent = run_blocking(self._final(messages, config, settings))
        return self._model.invoke(sent, config, **settings)

    async def ainvoke(self, messages: Any, config: Any = None, **settings: Any) -> Any:
        sent = await self._final(messages, config, settings)
        return await self._model.ainvoke(sent, config, **settings)

    async def _final(self, messages: Any, config: Any, settings: dict[str, Any]) -> Any:
        # Other middleware may ask the model a question of its own. The agent's call comes through
        # a binding, which always passes a config, and not through `with_structured_output`.
        is_agents = config is not None and "ls_structured_output_format" not in settings
        is_list = isinstance(messages, list)
        if is_agents and is_list and all(isinstance(sent, BaseMessage) for sent in messages):
            return await self.hook(self._model, messages, settings)
        return messages


class RunEnd(UntrackedValue[None]):
    """A channel that holds no value. LangGraph tells each channel when no node is left to run."""

    work: Callable[[], None] | None = None

    def finish(self) -> bool:
        work, self.work = self.work, None
        if work:
            work()
        return False


class StateWithEnd(AgentState[Any]):
    """The state of a middleware that calls `leave_to_the_end`."""

    longthread_end: NotRequired[Annotated[None, RunEnd, PrivateStateAttr]]


def leave_to_the_end(fields: Sequence[str], work: _Work) -> bool:
    """In an `after_agent` hook: if others follow, have `work` done on the state that they leave."""
    # These hooks run from the list's end.
    if is_listed_first("after_agent"):
        return False
    read = _reader()
    [end] = (channel for channel in read.args[1].values() if isinstance(channel, RunEnd))
    end.work = lambda: run_blocking(work(read(list(fields))))
    return True


def is_listed_first(hook: str) -> bool:
    """In a hook of this name: whether no middleware that is listed earlier has one."""
    # Each node has a channel, in the list's order.
    first: str = next(name for name in _reader().args[1] if name.endswith(f".{hook}"))
    return first == f"branch:to:{get_config()['metadata']['langgraph_node']}"


def _reader() -> Any:
    # This `partial` is private to LangGraph, which gives a channel no other way to read the state.
    return get_config()["configurable"]["__pregel_read"]


@cache
def require_last_hooks() -> None:
    """Try both ways on a small agent. If one broke, replies would be lost or stored unmasked."""
    ending = after_agent(lambda *_: {"messages": [("ai", "last")]}, name="ending")  # type: ignore
    agent = create_agent(
        FakeListChatModel(responses=["reply"]), middleware=[ending, trial := _Trial()]
    )

    def run() -> None:
        with tracing_context(enabled=False):
            agent.invoke({"messages": [HumanMessage("request")]})

    # In a context of its own, or it would count as part of whatever graph is running.
    Context().run(run)
    if trial.seen != ["request", "last"]:
        raise LongthreadError(
            "With this version of LangChain or LangGraph, Longthread cannot act after other "
            "middleware. Upgrade Longthread, or go back to langchain 1.7 and langgraph 1.3."
        )


class _Trial(AgentMiddleware[StateWithEnd, Any]):
    """Notes the last message that the model is sent, and the last that the run leaves."""

    state_schema = StateWithEnd

    def __init__(self) -> None:
        self.seen: list[str] = []

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return handler(with_last_hook(request, lambda _, messages, __: self._note(messages)))

    def after_agent(self, state: StateWithEnd, runtime: Any) -> None:
        leave_to_the_end(["messages"], lambda left: self._note(left["messages"]))

    async def _note(self, messages: list[AnyMessage]) -> list[AnyMessage]:
        self.seen.append(messages[-1].text)
        return messages
