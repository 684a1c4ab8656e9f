"""What becomes of a held step when the hooks do not simply pass it."""

import json
import math
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as hooks
from langchain_core.messages import (
    AIMessage,
    RemoveMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, Hooks, ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter
from strands.hooks import BeforeInvocationEvent, BeforeModelCallEvent
from strands.middleware import InvokeModelStage

from longthread.adapters.langchain import LongthreadMiddleware
from tests.adapters.booking import BOOK, MODEL, on_langchain, on_pydantic_ai, on_strands, remembered
from tests.adapters.threads import stored
from tests.rig.chat import Call

BOOKING = Call("book", {"ship": "Zephyr"})


# Each makes a hook of a function that changes a list of messages, given as JSON.
def in_langchain(change, messages):
    changed = change([message.model_dump() for message in messages])
    kinds = {message.type: type(message) for message in messages}
    return [kinds[message["type"]](**message) for message in changed]


def langchain_state(change, hook=hooks.before_model):
    def own(state, runtime):
        changed = in_langchain(change, state["messages"])
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *changed]}

    return hook(own)


def langchain_call(change):
    def own(request, handler):
        return handler(request.override(messages=in_langchain(change, request.messages)))

    return hooks.wrap_model_call(own)


def processor(change):
    def own(messages):
        changed = change(ModelMessagesTypeAdapter.dump_python(messages, mode="json"))
        return ModelMessagesTypeAdapter.validate_json(json.dumps(changed))

    return ProcessHistory(own)


def strands_state(change, event=BeforeModelCallEvent, **order):
    def own(event):
        event.agent.messages[:] = change(deepcopy(event.agent.messages))

    return lambda agent: agent.add_hook(own, event, **order)


def strands_call(change):
    def own(call):
        return call.replace(messages=change(deepcopy(call.messages)))

    return lambda agent: agent.add_middleware(InvokeModelStage.Input, own)


@dataclass
class Outermost(AbstractCapability):
    def get_ordering(self):
        return CapabilityOrdering(position="outermost", wraps=[AbstractCapability])

    async def wrap_model_request(self, ctx, *, request_context, handler):
        return await handler(request_context)


def app(run, hook, place="own"):
    def say(memory, text, change=list, history=(), /, **options):
        return run(memory, text, history, **{place: [hook(change)]}, **options)

    return say


APPS = {
    "langchain state": app(on_langchain, langchain_state),
    "langchain earlier call": app(on_langchain, langchain_call),
    "langchain later call": app(on_langchain, langchain_call, "later"),
    "pydantic-ai": app(on_pydantic_ai, processor),
    "strands state": app(on_strands, strands_state),
    "strands later call": app(on_strands, strands_call),
}
TOO_EARLY = {
    "langchain": app(on_langchain, lambda change: langchain_state(change, hooks.before_agent)),
    "pydantic-ai run": app(on_pydantic_ai, lambda _: Hooks(before_run=lambda ctx: None)),
    "pydantic-ai wrapped node": app(
        on_pydantic_ai, lambda _: Hooks(before_node_run=lambda ctx, node: node).prefix_tools("own")
    ),
    "pydantic-ai outermost": app(on_pydantic_ai, lambda _: Outermost()),
    "strands": app(
        on_strands,
        lambda change: strands_state(change, BeforeInvocationEvent, order=-math.inf),
        "earlier",
    ),
}
each_app = pytest.mark.parametrize("say", APPS.values(), ids=list(APPS))


def without_the_step(messages):
    return [message for message in messages if BOOKING.id not in json.dumps(message)]


def masking(messages):
    return json.loads(json.dumps(messages).replace("Zephyr", "***"))


def stopping(word):
    def guard(messages):
        if word in json.dumps(messages):
            raise PermissionError("Blocked")
        return messages

    return guard


def assert_is_held(chat, memory, work):
    work()
    for words in "Zephyr", "Cabin 7":
        assert words not in chat.prompt + memory.search(words).text
        assert json.dumps(stored(memory)).count(words) == 1
    assert chat.prompt.count("Book.") == 1


def assert_has_passed(chat, memory):
    assert chat.prompt.count("Cabin 7") == json.dumps(stored(memory)).count("Cabin 7") == 1
    assert all(remembered(memory))


@pytest.fixture(autouse=True)
def _booking(chat):
    chat.replies = [BOOKING]


@each_app
def test_a_step_that_a_hook_removes_stays_out_of_every_later_prompt(say, chat, memory, work):
    say(memory, "Book.")
    chat.replies = [Call("weather", {"city": "Porto"})]
    say(memory, "Weather?", without_the_step)
    assert "Cabin 7" not in json.dumps(chat.requests)
    for text in "Thanks.", "Bye.":
        say(memory, text, without_the_step)
        assert_is_held(chat, memory, work)


@each_app
def test_a_call_whose_output_a_hook_removes_is_not_stored_again(say, chat, memory):
    def change(messages):
        return masking([message for message in messages if "Cabin 7" not in json.dumps(message)])

    say(memory, "Book.")
    count = len(stored(memory))
    say(memory, "Thanks.", change)
    assert len(stored(memory)) == count + 2
    assert "Cabin 7" not in chat.prompt and "Zephyr" not in chat.prompt


@each_app
def test_a_guardrail_that_stops_the_step_does_not_stop_the_thread(say, chat, memory, work):
    say(memory, "Book.")
    for _ in range(2):
        with pytest.raises(Exception, match="Blocked"):
            say(memory, "Thanks.", stopping("Cabin 7"))
    for text in "Thanks.", "Bye.", "Bye again.":
        say(memory, text, stopping("Cabin 7"))
        assert_is_held(chat, memory, work)


@each_app
def test_a_guardrail_that_stops_the_request_costs_the_thread_nothing(say, chat, memory):
    say(memory, "Book.")
    with pytest.raises(Exception, match="Blocked"):
        say(memory, "Damn.", stopping("Damn"))
    say(memory, "Thanks.", stopping("Damn"))
    assert_has_passed(chat, memory)


@pytest.mark.parametrize("word", ["Cabin 7", "Damn"])
def test_a_guardrail_may_answer_in_the_models_place(word, chat, memory, work):
    @hooks.wrap_model_call
    def guard(request, handler):
        read = request.messages if word == "Cabin 7" else request.messages[-1]
        return AIMessage("No.") if word in str(read) else handler(request)

    for text in "Book.", "Damn.", "Thanks.", "Bye.":
        on_langchain(memory, text, later=[guard])
    assert "Bye." in chat.prompt
    if word == "Damn":
        assert "Cabin 7" in chat.prompt and all(remembered(memory)[:3])
    else:
        assert_is_held(chat, memory, work)


def test_a_checkpointer_does_not_keep_a_step_that_was_lent_to_a_stopped_run(chat, memory, work):
    guard = langchain_state(stopping("Cabin 7"))
    on_langchain(memory, "Book.", own=[guard])
    middleware = [LongthreadMiddleware(memory), guard]
    agent = create_agent(MODEL, [BOOK], middleware=middleware, checkpointer=InMemorySaver())
    for text in "Thanks.", "Hello?", "Bye.":
        with suppress(PermissionError):
            agent.invoke({"messages": text}, {"configurable": {"thread_id": "main"}})
    assert "Bye." in chat.prompt
    assert_is_held(chat, memory, work)


@pytest.mark.parametrize("call", [Call("weather", {"city": "Zephyr"}), BOOKING], ids=["mid", "end"])
@each_app
def test_a_mask_on_a_calls_arguments_holds_wherever_the_step_stands(say, call, chat, memory, work):
    chat.replies = [call]
    say(memory, "Book.", masking)
    work()
    assert "Zephyr" not in str([item for item in memory.messages.list() if item.remember])
    say(memory, "Thanks.", masking)
    for text in json.dumps(chat.requests), json.dumps(stored(memory)):
        assert "***" in text and "Zephyr" not in text
    assert all(remembered(memory))


@each_app
def test_a_step_that_the_hooks_pass_is_unchanged(say, chat, memory):
    say(memory, "Book.")
    before = stored(memory)
    say(memory, "Thanks.")
    assert stored(memory)[:-2] == before
    assert_has_passed(chat, memory)


def test_a_step_is_passed_though_a_hook_adds_one_of_its_own(chat, memory):
    @hooks.before_model
    def look_up(state, runtime):
        call = AIMessage("", tool_calls=[{"name": "weather", "args": {}, "id": str(uuid4())}])
        return {"messages": [call, ToolMessage("Mild.", tool_call_id=call.tool_calls[0]["id"])]}

    for text in "Book.", "Thanks.":
        on_langchain(memory, text, own=[look_up])
    assert_has_passed(chat, memory)


@pytest.mark.parametrize("say", TOO_EARLY.values(), ids=list(TOO_EARLY))
def test_a_step_that_a_hook_cannot_be_shown_stays_held(say, chat, memory, work):
    say(memory, "Book.")
    for text in "Thanks.", "Bye.", "Bye again.":
        say(memory, text)
        assert_is_held(chat, memory, work)


@pytest.mark.parametrize("say", TOO_EARLY.values(), ids=list(TOO_EARLY))
def test_such_a_hook_sees_the_step_in_the_frameworks_own_history(say, chat, memory):
    say(memory, "Thanks.", list, say(memory, "Book."))
    assert_has_passed(chat, memory)


@each_app
def test_without_history_a_step_that_is_never_sent_stays_held(say, chat, memory):
    for text in "Book.", "Thanks.":
        say(memory, text, history=False)
    assert "Cabin 7" not in chat.prompt
    assert remembered(memory)[:3] == [True, False, False]


@each_app
def test_without_history_the_frameworks_own_shows_the_step_to_the_hooks(say, chat, memory):
    history = say(memory, "Book.", history=False)
    if isinstance(history[1], AIMessage):
        # As from a web page, without ids.
        history = convert_to_openai_messages(history)
    say(memory, "Thanks.", masking, history, history=False)
    assert_has_passed(chat, memory)
    assert "Zephyr" not in json.dumps(stored(memory))
