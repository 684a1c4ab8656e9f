"""What every adapter promises, on the real framework and its real provider binding."""

import json

import agents
import pydantic_ai
import pytest
import strands
from langchain.agents import create_agent

from longthread import Invalid
from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.openai_agents import LongthreadSession
from longthread.adapters.pydantic_ai import LongthreadCapability
from longthread.adapters.strands import LongthreadPlugin
from tests.adapters import models
from tests.rig.chat import Call, weather


def with_openai_agents(memory, text, tools=False, **options):
    session = LongthreadSession(memory, **options)
    own = [agents.function_tool(weather), *session.tools(tools)]
    agent = agents.Agent("Guide", instructions="Be brief.", tools=own)
    result = agents.Runner.run_sync(agent, text, session=session, run_config=session.run_config())
    return result.final_output


def with_langchain(memory, text, **options):
    middleware = [LongthreadMiddleware(memory, **options)]
    model = models.langchain("gpt-6.1-terra")
    agent = create_agent(model, [weather], system_prompt="Be brief.", middleware=middleware)
    return agent.invoke({"messages": text})["messages"][-1].text


def with_pydantic_ai(memory, text, **options):
    capability = LongthreadCapability(memory, **options)
    agent = pydantic_ai.Agent("openai:gpt-6.1-terra", instructions="Be brief.", tools=[weather])
    return agent.run_sync(text, capabilities=[capability]).output


def with_strands(memory, text, **options):
    plugins, tools = [LongthreadPlugin(memory, **options)], [strands.tool(weather)]
    agent = strands.Agent(models.strands(), system_prompt="Be brief.", plugins=plugins, tools=tools)
    return str(agent(text)).strip()


FRAMEWORKS = [with_openai_agents, with_langchain, with_pydantic_ai, with_strands]
each_framework = pytest.mark.parametrize("say", FRAMEWORKS)


@each_framework
def test_a_new_process_carries_the_thread_on(say, chat, memory):
    memory.append("I want to eat at Taberna Azul.", thread="dinner")
    memory.working_memory.put({"diet": "vegan"})
    chat.replies = [Call("weather", {"city": "Lisbon"}), "It is mild.", "You are welcome."]

    assert say(memory, "How is the weather?") == "It is mild."
    first, second = (request.get("messages") or request["input"] for request in chat.requests)
    assert second[: len(first)] == first
    assert chat.prompt.index("Be brief.") < chat.prompt.index("vegan")
    assert "Taberna Azul" in json.dumps(chat.messages[0])

    assert say(memory, "Thank you.") == "You are welcome."
    said = ["How is the weather?", "19 degrees in Lisbon", "It is mild.", "Thank you."]
    stored = json.dumps([item.message for item in memory.messages.list()])
    for text in json.dumps(chat.messages), stored:
        assert [text.count(words) for words in said] == [1, 1, 1, 1]
        assert sorted(said, key=text.index) == said
    assert stored.count("You are welcome.") == 1
    assert "memory_note" not in stored


@each_framework
def test_the_budget_holds_inside_a_turn(say, chat, memory, caplog):
    chat.replies = [Call("weather", {"city": "Bergen"}), "It is wet."]
    say(memory, "How is the weather?", max_tokens=2_000)
    assert 100 < chat.prompt.count("rain") < 1_000
    assert "message_shortened" in caplog.text
    assert json.dumps([item.message for item in memory.messages.list()]).count("rain") == 5_000


@each_framework
def test_the_model_uses_its_memory_tools(say, chat, memory):
    chat.replies = [
        Call("store_fact", {"txet": "?"}),
        Call("store_fact", {"text": "Vegan."}),
        "Ok.",
    ]
    assert say(memory, "I am vegan.", tools=True) == "Ok."
    assert "update_working_memory" in json.dumps(chat.requests[0])
    assert json.dumps(chat.messages).count("txet") == 2, "the call, and the mistake named"
    assert [fact.text for fact in memory.memories.list()] == ["Vegan."]


@each_framework
def test_thread_scope_binds_the_prompt_and_the_tools(say, chat, memory, work):
    memory.append("I want to eat at Taberna Azul.", thread="private")
    work()
    chat.replies = [Call("search_memory", {"query": "eat"})]
    assert say(memory, "Where to eat?", tools=["search_memory"], scope="thread") == "I do not know."


@each_framework
def test_without_history_the_framework_keeps_its_own(say, chat, memory):
    memory.append("I want to eat at Taberna Azul.", thread="dinner")
    chat.replies = [Call("weather", {"city": "Bergen"})]
    assert say(memory, "Where to eat?", history=False, max_tokens=2_000) == "Taberna Azul it is."
    assert chat.prompt.count("rain") == 5_000


def test_one_thread_passes_from_framework_to_framework(chat, memory):
    for n, say in enumerate(FRAMEWORKS * 2):
        chat.replies = [Call("weather", {"city": f"City {n}"}), f"Answer {n}."]
        say(memory, f"Question {n}?")
        assert chat.prompt.count("19 degrees in City") == n + 1
        assert chat.prompt.count("Answer ") == n


@each_framework
def test_mistakes_are_named_before_the_model_is_called(say, chat, client, memory):
    with pytest.raises(Invalid, match=r"client\.resource"):
        say(client, "Hello.")
    with pytest.raises(Invalid, match="no option budget"):
        say(memory, "Hello.", budget=1)
    assert chat.requests == []
