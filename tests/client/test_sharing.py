import json

import pytest
from langchain.agents import create_agent

from longthread.adapters.langchain import LongthreadMiddleware
from tests.rig.chat import Call


@pytest.fixture
def team(client):
    client.resource("acme").memories.add("Refunds are paid within 30 days.")
    client.resource("acme").settle()


def test_a_memory_draws_on_its_shared_resources_in_every_call(client, team):
    memory = client.resource("alice", shared="acme").at(thread="refund")
    assert "30 days" in memory.context("Hello").system
    assert "30 days" in memory.append("Hello", context={}).context.system
    assert [result.resource for result in memory.search("refunds").results][:1] == ["acme"]
    assert "30 days" in memory.tools.run("search_memory", {"query": "refunds"}).text
    assert memory.context("Hello", shared=[]).system == ""
    assert "30 days" in client.resource("alice").context("Hello", shared=["acme"]).system


def test_an_adapters_option_reaches_its_prompt_and_its_tools(memory, team, chat):
    middleware = LongthreadMiddleware(memory, tools=True, shared=["acme"])
    chat.replies = [Call("search_memory", {"query": "refunds"}), "Soon."]
    agent = create_agent("openai:gpt-6.1-terra", middleware=[middleware])
    found = agent.invoke({"messages": "Hello"})["messages"][-2]
    assert "30 days" in json.dumps(chat.requests[0])
    assert found.type == "tool" and "30 days" in found.text
