"""What is particular to Strands: guardrails, pictures and its memory manager."""

import asyncio
import json

import strands
from strands.hooks import AfterToolCallEvent, BeforeModelCallEvent
from strands.memory import AddMessagesContext, MemoryManager

from longthread.adapters.strands import LongthreadMemoryStore, LongthreadPlugin
from tests.adapters import models
from tests.adapters.threads import roles, stored
from tests.rig.chat import Call, stream_events, weather

PNG = b"\x89PNG\r\n\x1a\n"


def test_one_strands_agent_talks_on_with_a_picture(chat, memory):
    agent = strands.Agent(models.strands(), plugins=[LongthreadPlugin(memory)])
    agent([{"text": "What is this?"}, {"image": {"format": "png", "source": {"bytes": PNG}}}])
    first = chat.messages[0]
    agent("ok")
    agent("ok")
    assert chat.messages[0] == first
    assert roles(stored(memory)) == ["user", "assistant"] * 3


def test_what_a_guardrail_redacts_is_not_kept(chat, memory):
    model = strands.models.BedrockModel(guardrail_id="g", guardrail_version="1")
    blocked = {"sensitiveInformationPolicy": {"regexes": [{"action": "BLOCKED", "detected": True}]}}
    trace = {"trace": {"guardrail": {"inputAssessment": {"g": blocked}}}}
    chat.replies = [[*stream_events({"text": "No."}, "guardrail_intervened"), ("metadata", trace)]]
    strands.Agent(model, plugins=[LongthreadPlugin(memory)])("My PIN is 4321.")
    assert roles(stored(memory)) == ["user", "assistant"]
    assert "4321" not in json.dumps(stored(memory))


def test_strands_memory_manager_recalls_across_threads(chat, memory, work):
    def say(thread, text):
        store = LongthreadMemoryStore(memory.at(thread=thread))
        return str(strands.Agent(models.strands(), memory_manager=MemoryManager([store]))(text))

    chat.replies = ["Noted."]
    say("dinner", "I want to eat at Taberna Azul.")
    work()
    assert "Taberna Azul" in say("trip", "Where did I want to eat?")


def test_writes_that_strands_repeats_happen_once(memory):
    store = LongthreadMemoryStore(memory)
    twice = [{"role": "user", "content": [{"text": "ok"}]}] * 2

    async def write():
        for _ in range(2):
            await store.add_messages(twice, AddMessagesContext([0, 1]))
            await store.add("Alice is vegan.")
        await store.initialize()
        await store.add_messages(twice, AddMessagesContext([0, 1]))

    asyncio.run(write())
    assert len(stored(memory)) == 4
    assert len(list(memory.memories.list())) == 1


def test_a_lent_step_does_not_stay_in_the_agents_messages(chat, memory):
    def agent():
        plugins = [LongthreadPlugin(memory)]
        return strands.Agent(models.strands(), tools=[strands.tool(weather)], plugins=plugins)

    first, second = agent(), agent()
    for hooked in first, second:
        hooked.add_hook(lambda event: None, BeforeModelCallEvent)
    first.add_hook(lambda event: first.cancel(after_current_tools=True), AfterToolCallEvent)
    chat.replies = [Call("weather", {"city": "Porto"})]
    first("Weather?")
    assert [item.remember for item in memory.messages.list()] == [True, False, False]
    second("Thanks.")
    assert roles(second.messages) == ["user", "assistant"]
    assert [item.remember for item in memory.messages.list()] == [True] * 5
