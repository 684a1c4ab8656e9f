"""A tool's output that ends a run waits for the application's hooks only if there are any."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as hooks
from pydantic_ai.capabilities import AbstractCapability, Hooks, Instrumentation, ProcessHistory
from strands.agent.conversation_manager import NullConversationManager
from strands.hooks import BeforeInvocationEvent, BeforeModelCallEvent
from strands.middleware import InvokeModelStage

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.client.connection import Connection
from tests.adapters.booking import BOOK, MODEL, on_langchain, on_pydantic_ai, on_strands, remembered
from tests.adapters.threads import stored
from tests.rig.chat import Call


@hooks.before_model
def before_model(state, runtime):
    return None


@hooks.before_agent
def before_agent(state, runtime):
    return None


@hooks.wrap_model_call
def around_model(request, handler):
    return handler(request)


class AfterTool(AbstractCapability):
    async def after_tool_execute(self, ctx, *, result, **_):
        return result


class OwnManager(NullConversationManager):
    pass


def strands_hook(event):
    return lambda agent: agent.add_hook(lambda _: None, event)


def listed_later(memory, text, own):
    return on_langchain(memory, text, later=own)


PROMPT_HOOKS = {
    "langchain before_model": (on_langchain, [before_model]),
    "langchain before_agent": (listed_later, [before_agent]),
    "langchain wrap_model_call": (on_langchain, [around_model]),
    "pydantic-ai processor": (on_pydantic_ai, [ProcessHistory(lambda messages: messages)]),
    "pydantic-ai hooks": (on_pydantic_ai, [Hooks(before_model_request=lambda _, call: call)]),
    "strands model hook": (on_strands, [strands_hook(BeforeModelCallEvent)]),
    "strands run hook": (on_strands, [strands_hook(BeforeInvocationEvent)]),
    "strands manager": (on_strands, [lambda agent: agent.hooks.add_hook(OwnManager())]),
    "strands middleware": (
        on_strands,
        [lambda agent: agent.add_middleware(InvokeModelStage.Input, lambda call: call)],
    ),
}
NO_PROMPT_HOOKS = {
    "langchain": (on_langchain, []),
    "langchain approvals": (on_langchain, [hooks.HumanInTheLoopMiddleware({"pay": True})]),
    "pydantic-ai": (on_pydantic_ai, []),
    "pydantic-ai tracing and tool hook": (on_pydantic_ai, [Instrumentation(), AfterTool()]),
    "pydantic-ai wrapped hooks": (on_pydantic_ai, [Hooks().prefix_tools("own")]),
    "strands": (on_strands, []),
}


def each(apps, *names):
    names = names or list(apps)
    return pytest.mark.parametrize(("run", "own"), [apps[name] for name in names], ids=names)


@each(NO_PROMPT_HOOKS)
def test_without_a_hook_it_is_remembered_at_once_and_costs_no_read(
    run, own, chat, memory, work, monkeypatch
):
    asked, send = [], Connection.send

    def noting(connection, method, path, *more):
        asked.append(f"{method} {path}")
        return send(connection, method, path, *more)

    chat.replies = [Call("book")]
    history = run(memory, "Book.", own=own)
    work()
    assert "Cabin 7" in memory.search("cabin").text

    monkeypatch.setattr(Connection, "send", noting)
    for kept in history, ():
        run(memory, "Thanks.", kept, own)
    assert asked and not [request for request in asked if request.startswith("GET")]


@each(PROMPT_HOOKS)
def test_with_a_hook_it_waits_for_the_next_model_call(run, own, chat, memory):
    chat.replies = [Call("book")]
    run(memory, "Book.", own=own)
    assert remembered(memory)[:3] == [True, False, False]
    run(memory, "Thanks.", own=own)
    assert all(remembered(memory))


@pytest.mark.parametrize("resends", [False, True])
@each(PROMPT_HOOKS, "langchain before_model", "pydantic-ai processor", "strands middleware")
def test_what_waits_for_a_hook_stays_in_the_history_of_an_agent_without_one(
    run, own, resends, chat, memory
):
    chat.replies = [Call("book")]
    history = run(memory, "Book.", own=own)
    run(memory, "Thanks.", history if resends else ())
    for text in chat.prompt, json.dumps(stored(memory)):
        assert [text.count(words) for words in ("Book.", "Cabin 7", "Thanks.")] == [1, 1, 1]
    assert remembered(memory).count(False) == 2


def test_a_middleware_that_serves_an_agent_with_a_hook_too_waits(chat, memory):
    ours = LongthreadMiddleware(memory)
    guarded = create_agent(MODEL, [BOOK], middleware=[ours, around_model])
    create_agent(MODEL, [BOOK], middleware=[ours])
    chat.replies = [Call("book")]
    guarded.invoke({"messages": "Book."})
    assert remembered(memory) == [True, False, False]


@pytest.mark.parametrize(
    "own",
    [{"before_model": lambda self, state, runtime: None}, {"name": "memory"}],
    ids=["a hook of its own", "a name that keeps it from seeing the others"],
)
def test_a_subclass_of_the_middleware_that_may_have_a_hook_waits(own, chat, memory):
    ours = type("Own", (LongthreadMiddleware,), own)(memory)
    chat.replies = [Call("book")]
    create_agent(MODEL, [BOOK], middleware=[ours]).invoke({"messages": "Book."})
    assert remembered(memory) == [True, False, False]
