"""The adapters give a model back its reasoning and its ids, in the same turn and in later ones."""

import json
from dataclasses import replace

import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import messages as parts
from pydantic_ai.models.function import FunctionModel

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.pydantic_ai import LongthreadCapability
from tests.rig.chat import Call, weather

THOUGHT = parts.ThinkingPart("Hm.", signature="signed", provider_name="anthropic")
HOSTED = [
    parts.NativeToolCallPart("web_search", {"query": "rain"}, "s1", provider_name="anthropic"),
    parts.NativeToolReturnPart("web_search", ["dry"], "s1", provider_name="anthropic"),
]


def call(id, **more):
    return parts.ToolCallPart("weather", '{"city":"Porto"}', id, **more)


def last_prompt(memory, *turns, **options):
    """Each turn is a list of replies, and is run by a new agent. "Done." ends it."""
    prompts = []
    for turn in turns:
        replies = [*turn, [parts.TextPart("Done.")]]

        def answer(messages, _, replies=replies):
            prompts.append(messages)
            return parts.ModelResponse(replies.pop(0))

        capabilities = [LongthreadCapability(memory, **options)]
        agent = pydantic_ai.Agent(FunctionModel(answer), tools=[weather], capabilities=capabilities)
        agent.run_sync("How is the weather?")
    return prompts[-1]


def replies_in(prompt):
    return [list(message.parts) for message in prompt if isinstance(message, parts.ModelResponse)]


@pytest.mark.parametrize(
    "reply",
    [
        [THOUGHT, parts.TextPart("Looking."), call("x" * 50)],
        [THOUGHT, *HOSTED, replace(THOUGHT, content="So."), call("c1")],
        [replace(THOUGHT, id="rs_1"), replace(call("c1", provider_name="openai"), id="fc_1")],
        [parts.ThinkingPart("", id="reasoning_content", provider_name="deepseek"), call("c1")],
        [call("c1", provider_name="google", provider_details={"thought_signature": "signed"})],
    ],
)
def test_pydantic_ai_gets_a_reply_back_whole_in_a_later_turn(memory, reply):
    assert replies_in(last_prompt(memory, [reply], []))[0] == reply


def test_pydantic_ai_keeps_reasoning_when_a_repeated_id_is_replaced(memory):
    prompt = last_prompt(memory, [[THOUGHT, call("call_0")]] * 2)
    thoughts, calls = zip(*replies_in(prompt), strict=True)
    results = [
        part for message in prompt for part in message.parts if part.part_kind == "tool-return"
    ]
    assert thoughts == (THOUGHT, THOUGHT)
    assert [part.tool_call_id for part in calls] == [part.tool_call_id for part in results]


def test_pydantic_ai_is_not_sent_reasoning_that_was_signed_before_a_cut(memory):
    long = [THOUGHT, parts.TextPart("rain " * 300), call("c1")]
    replies = replies_in(last_prompt(memory, [long], [long], [], max_tokens=800))
    assert replies and not any(THOUGHT in reply for reply in replies)


def test_langchain_sends_reasoning_back_in_a_later_turn(chat, memory):
    model = ChatOpenAI(model="scripted", use_responses_api=True)
    agent = create_agent(model, [weather], middleware=[LongthreadMiddleware(memory)])
    chat.replies = [Call("weather", {"city": "Porto"})]
    agent.invoke({"messages": "How is the weather?"})
    within_turn = chat.messages
    agent.invoke({"messages": "And tomorrow?"})
    assert "sealed" in json.dumps(within_turn)
    assert chat.messages[1:4] == within_turn[1:]
