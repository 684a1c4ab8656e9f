"""A tool's output that ends a run waits for the application's hooks only if there are any."""

import json

import pydantic_ai
import pytest
import strands
from langchain.agents import create_agent
from langchain.agents import middleware as hooks
from langchain_core.tools import StructuredTool
from pydantic_ai.capabilities import AbstractCapability, Hooks, Instrumentation, ProcessHistory
from strands.agent.conversation_manager import NullConversationManager
from strands.hooks import AfterToolCallEvent, BeforeInvocationEvent, BeforeModelCallEvent
from strands.middleware import InvokeModelStage

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.pydantic_ai import LongthreadCapability
from longthread.adapters.strands import LongthreadPlugin
from longthread.client.connection import Connection
from tests.adapters import models
from tests.adapters.threads import stored
from tests.rig.chat import Call

MODEL = "openai:gpt-6.1-terra"


def book() -> str:
    """Book a cabin."""
    return "Cabin 7"


BOOK = StructuredTool.from_function(book, return_direct=True)


# Each runs a new agent on a history of its own, and answers that history as the run leaves it.
def on_langchain(memory, text, history=(), own=()):
    agent = create_agent(MODEL, [BOOK], middleware=[*own, LongthreadMiddleware(memory)])
    return agent.invoke({"messages": [*history, ("user", text)]})["messages"]


def on_pydantic_ai(memory, text, history=(), own=()):
    async def book(ctx: pydantic_ai.RunContext) -> str:
        """Book a cabin."""
        await ctx.submit_output("done", {"response": 7})
        return "Cabin 7"

    output = [str, pydantic_ai.ToolOutput(int, name="done")]
    ours = [LongthreadCapability(memory)]
    agent = pydantic_ai.Agent(MODEL, tools=[book], output_type=output, capabilities=ours)
    return agent.run_sync(text, message_history=history, capabilities=own).all_messages()


def on_strands(memory, text, history=(), own=()):
    tools, plugins = [strands.tool(book)], [LongthreadPlugin(memory)]
    agent = strands.Agent(models.strands(), list(history), tools, plugins=plugins)
    agent.add_hook(lambda event: agent.cancel(after_current_tools=True), AfterToolCallEvent)
    for add_to in own:
        add_to(agent)
    agent(text)
    return agent.messages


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


PROMPT_HOOKS = {
    "langchain before_model": (on_langchain, [before_model]),
    "langchain before_agent": (on_langchain, [before_agent]),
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
    "strands": (on_strands, []),
}


def each(apps, *names):
    names = names or list(apps)
    return pytest.mark.parametrize(("run", "own"), [apps[name] for name in names], ids=names)


def remembered(memory):
    return [item.remember for item in memory.messages.list()]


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
    assert remembered(memory)[:3] == [True, True, False]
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
    assert remembered(memory).count(False) == 1


def test_a_middleware_that_serves_an_agent_with_a_hook_too_waits(chat, memory):
    ours = LongthreadMiddleware(memory)
    guarded = create_agent(MODEL, [BOOK], middleware=[ours, around_model])
    create_agent(MODEL, [BOOK], middleware=[ours])
    chat.replies = [Call("book")]
    guarded.invoke({"messages": "Book."})
    assert remembered(memory) == [True, True, False]


@pytest.mark.parametrize(
    "own",
    [{"before_model": lambda self, state, runtime: None}, {"name": "memory"}],
    ids=["a hook of its own", "a name that keeps it from seeing the others"],
)
def test_a_subclass_of_the_middleware_that_may_have_a_hook_waits(own, chat, memory):
    ours = type("Own", (LongthreadMiddleware,), own)(memory)
    chat.replies = [Call("book")]
    create_agent(MODEL, [BOOK], middleware=[ours]).invoke({"messages": "Book."})
    assert remembered(memory) == [True, True, False]
