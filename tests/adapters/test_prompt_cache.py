"""By each provider's own rule, a turn reads the cache that the turn before it wrote."""

import json
import random

import agents
import pydantic_ai
import pytest
import strands
from anthropic import Anthropic
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from openai import OpenAI
from strands.models.anthropic import AnthropicModel

from benchmarks import chatter
from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.openai_agents import LongthreadSession
from longthread.adapters.pydantic_ai import LongthreadCapability
from longthread.adapters.strands import LongthreadPlugin
from tests.adapters import models
from tests.rig.chat import Call, weather
from tests.rig.prompt_caches import AnthropicCache, OpenAICache
from tests.rig.talk import calls, result

GPT, CLAUDE, ON_BEDROCK = "gpt-6.1-terra", "claude-haiku-5-5", "global.anthropic.claude-sonnet-4-6"


def by_hand(format, send):
    def say(memory, text, model):
        new = text
        while new:
            prompt = memory.append(new, context={"format": format}).context
            reply, ids = send(model, prompt.arguments("Be brief.", model=model))
            memory.append(reply)
            new = [result(id, "Mild.") for id in ids]

    return say


def to_responses(model, arguments):
    reply = OpenAI().responses.create(model=model, **arguments)
    return reply, [item.call_id for item in reply.output if item.type == "function_call"]


def to_chat(model, arguments):
    reply = OpenAI().chat.completions.create(model=model, **arguments)
    return reply, [call.id for call in reply.choices[0].message.tool_calls or ()]


def to_anthropic(model, arguments):
    reply = Anthropic().messages.create(model=model, max_tokens=9, **arguments)
    # Without signed reasoning a turn loses its note, which is the harder case.
    said = {"role": "assistant", "content": reply.content[1:]}
    return said, [block.id for block in reply.content if block.type == "tool_use"]


def with_openai_agents(memory, text, model):
    session = LongthreadSession(memory)
    agent = agents.Agent("Guide", model=model, tools=[agents.function_tool(weather)])
    config = session.run_config()
    agents.Runner.run_sync(agent, text, session=session, run_config=config, max_turns=50)


def with_langchain(memory, text, model):
    chat_model = (
        ChatAnthropic(model=model, max_tokens=9)
        if model == CLAUDE
        else models.langchain(model, use_responses_api=False)
    )
    agent = create_agent(chat_model, [weather], middleware=[LongthreadMiddleware(memory)])
    agent.invoke({"messages": text})


def with_pydantic_ai(memory, text, model):
    provider = {CLAUDE: "anthropic", ON_BEDROCK: "bedrock"}.get(model, "openai")
    capabilities = [LongthreadCapability(memory)]
    settings = {"max_tokens": 9}
    agent = pydantic_ai.Agent(f"{provider}:{model}", tools=[weather], capabilities=capabilities)
    agent.run_sync(text, model_settings=settings)


def with_strands(memory, text, model):
    plugins, tools = [LongthreadPlugin(memory)], [strands.tool(weather)]
    is_direct = model == CLAUDE
    model = AnthropicModel(model_id=model, max_tokens=9) if is_direct else models.strands(model)
    strands.Agent(model, plugins=plugins, tools=tools, callback_handler=None)(text)


ON_OPENAI = {
    "responses": by_hand("responses", to_responses),
    "chat": by_hand("chat", to_chat),
    "openai-agents": with_openai_agents,
    "langchain": with_langchain,
    "pydantic-ai": with_pydantic_ai,
}
# The service places the breakpoints, so one long loop for each provider's rule is enough.
WAYS = {name: (say, GPT, OpenAICache, 1) for name, say in ON_OPENAI.items()} | {
    "responses": (ON_OPENAI["responses"], GPT, OpenAICache, 21),
    "anthropic": (by_hand("anthropic", to_anthropic), CLAUDE, AnthropicCache, 12),
    "pydantic-ai on anthropic": (with_pydantic_ai, CLAUDE, AnthropicCache, 1),
    "pydantic-ai on bedrock": (with_pydantic_ai, ON_BEDROCK, AnthropicCache, 1),
    "langchain on anthropic": (with_langchain, CLAUDE, AnthropicCache, 1),
    "strands": (with_strands, ON_BEDROCK, AnthropicCache, 12),
    "strands on anthropic": (with_strands, CLAUDE, AnthropicCache, 1),
}


@pytest.mark.parametrize(("say", "model", "cache", "steps"), WAYS.values(), ids=WAYS)
def test_the_history_is_read_also_after_a_long_tool_loop(say, model, cache, steps, chat, memory):
    memory.append(chatter.turns(16, random.Random(1)))
    for turn, count in enumerate((0, steps, 0)):
        # So that each turn has a note of its own.
        memory.working_memory.patch({"turn": turn})
        chat.replies = [*(Call("weather", {"city": "Porto"}) for _ in range(count)), "Mild."]
        say(memory, f"How is the weather on day {turn}?", model)
    assert "memory_note" in chat.prompt
    first, *later = map(cache().send, chat.requests)
    assert min(usage.read for usage in later) > 0.85 * first.total


@pytest.mark.parametrize(
    ("say", "model"),
    [*((say, "gpt-5.5") for say in ON_OPENAI.values()), (with_strands, "meta.llama4-scout")],
)
def test_a_model_that_refuses_breakpoints_is_sent_none(say, model, chat, memory):
    memory.append(chatter.turns(2, random.Random(1)))
    say(memory, "Hello.", model)
    assert "breakpoint" not in chat.prompt and "cachePoint" not in chat.prompt


def test_a_step_with_many_parallel_calls_reads_the_step_before_it(memory):
    memory.append([*chatter.turns(40, random.Random(1)), {"role": "user", "content": "Look."}])
    cache, usages = AnthropicCache(), []
    for ids in ["a"], [f"b{n}" for n in range(15)]:
        step = [*calls(*ids), *(result(id, "Mild.") for id in ids)]
        arguments = memory.append(step, context={"format": "anthropic"}).context.arguments("Hi.")
        assert json.dumps(arguments).count("cache_control") <= 3
        usages.append(cache.send(arguments))
    assert usages[1].read == usages[0].total
