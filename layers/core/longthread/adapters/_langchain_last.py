"""Acting after all other middleware, wherever ours stands. LangChain has no hook for that."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from langchain.agents.middleware.types import ModelRequest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, BaseMessage
from langgraph.channels import UntrackedValue
from langgraph.config import get_config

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
    # The state's messages at the last model call. In the state itself they would be streamed.
    messages: Sequence[AnyMessage] = ()

    def finish(self) -> bool:
        work, self.work = self.work, None
        if work:
            work()
        return False


def run_end() -> RunEnd:
    """That of the run whose node is calling."""
    [end] = (channel for channel in _reader().args[1].values() if isinstance(channel, RunEnd))
    return end


def leave_to_the_end(fields: Sequence[str], work: _Work) -> bool:
    """In an `after_agent` hook: if others follow, have `work` done on the state that they leave."""
    read = _reader()
    # Each node has a channel, in the list's order, and these hooks run from the list's end.
    last = next(name for name in read.args[1] if name.endswith(".after_agent"))
    if last == f"branch:to:{get_config()['metadata']['langgraph_node']}":
        return False
    run_end().work = lambda: run_blocking(work(read(list(fields))))
    return True


def _reader() -> Any:
    """The `partial` with which a node reads the state. Its second argument is the channels."""
    return get_config()["configurable"]["__pregel_read"]
