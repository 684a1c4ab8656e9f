"""What is particular to the OpenAI Agents SDK: the session alone, streams and handoffs."""

import asyncio
import json
from contextlib import nullcontext

import agents
import pytest
from agents.extensions.handoff_filters import remove_all_tools
from agents.run_internal import session_persistence

from longthread import LongthreadError
from longthread.adapters.openai_agents import LongthreadSession
from tests.adapters.threads import roles, stored
from tests.rig.chat import REFUSAL, Call, weather
from tests.rig.provider_rules import assert_follows_rules
from tests.rig.talk import assistant, calls, result, turns, user


def test_a_session_behaves_as_the_sdks_own(memory):
    async def exercise(session):
        items = [{"role": "user", "content": "ok"}, {"type": "reasoning", "id": "r", "summary": []}]
        seen = [await session.pop_item(), await session.clear_session()]
        await session.add_items([])
        await session.add_items(items * 2)
        seen += [await session.get_items(limit) for limit in (None, 3, 0)]
        seen += [await session.pop_item(), await session.get_items()]
        await session.clear_session()
        await session.add_items(items)
        return [*seen, await session.get_items()]

    ours, theirs = LongthreadSession(memory), agents.SQLiteSession("main")
    assert asyncio.run(exercise(ours)) == asyncio.run(exercise(theirs))


def test_a_streamed_run_stores_each_item_once_and_no_note(chat, memory):
    memory.append("I want to eat at Taberna Azul.", thread="dinner")
    session = LongthreadSession(memory)
    agent = agents.Agent("Guide", tools=[agents.function_tool(weather)])

    async def say(text):
        run = agents.Runner.run_streamed(
            agent, text, session=session, run_config=session.run_config()
        )
        return [event async for event in run.stream_events()] and run.final_output

    chat.replies = [Call("weather", {"city": "Porto"})]
    assert [asyncio.run(say("ok")) for _ in range(2)] == ["Taberna Azul it is."] * 2
    turn = ["user", "reasoning", "function_call", "function_call_output", "assistant"]
    assert roles(chat.messages) == [*turn, "user"]
    assert roles(stored(memory)) == [*turn, "user", "assistant"]
    assert "memory_note" not in json.dumps(stored(memory))


def test_a_handoffs_filter_and_an_agent_used_as_a_tool_keep_their_input(chat, memory):
    memory.working_memory.put({"diet": "vegan"})
    session, tool = LongthreadSession(memory), agents.function_tool(weather)
    booker = agents.handoff(agents.Agent("booker", tools=[tool]), input_filter=remove_all_tools)
    scout = agents.Agent("scout").as_tool("scout", "Looks around.")
    guide = agents.Agent("Guide", tools=[scout], handoffs=[booker])
    chat.replies = [Call("scout", {"input": "Look."}), "A secret."]
    chat.replies += [Call("transfer_to_booker"), Call("weather", {"city": "Porto"})]
    agents.Runner.run_sync(guide, "Book.", session=session, run_config=session.run_config())
    assert [item["content"] for item in chat.requests[1]["input"]] == ["Look."]
    assert "A secret." in json.dumps(chat.requests[2])
    assert "A secret." not in chat.prompt
    assert "19 degrees" in chat.prompt and "vegan" in chat.prompt


def test_a_run_resumes_in_a_new_session_after_an_approval(chat, memory):
    agent = agents.Agent("Guide", tools=[agents.function_tool(weather, needs_approval=True)])

    def run(input):
        session = LongthreadSession(memory)
        return agents.Runner.run_sync(
            agent, input, session=session, run_config=session.run_config()
        )

    chat.replies = [Call("weather", {"city": "Porto"})]
    paused = run("How is the weather?")
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    run(state)
    turn = ["user", "reasoning", "function_call", "function_call_output"]
    assert roles(chat.messages) == turn
    assert roles(stored(memory)) == [*turn, "assistant"]


def test_a_bare_session_is_given_memory_and_a_valid_prompt_within_its_budget(chat, memory):
    memory.working_memory.put({"diet": "vegan"})
    memory.append([*turns(60), user("Weather?"), *calls("c1"), result("c1", "rain " * 5_000)])
    memory.append(calls("c2", shape="anthropic"))
    session = LongthreadSession(memory, max_tokens=2_000)
    agents.Runner.run_sync(agents.Agent("Guide"), "Go on.", session=session)
    assert_follows_rules(chat.messages, "responses")
    assert roles(chat.messages)[-5:] == [*["function_call", "function_call_output"] * 2, "user"]
    assert "vegan" in chat.prompt and chat.prompt.count("lorem") + chat.prompt.count("rain") < 2_000
    assert roles(stored(memory))[-3:] == ["assistant", "user", "assistant"]
    assert "vegan" not in json.dumps(stored(memory))
    assert roles(asyncio.run(session.get_items(4)))[:2] == ["function_call", "function_call_output"]


def test_a_bare_session_prompts_a_retry_once_and_keeps_any_other_request(chat, memory):
    def say(text):
        agents.Runner.run_sync(agents.Agent("Guide"), text, session=LongthreadSession(memory))

    chat.replies = [REFUSAL] * 3
    for text in "Pay the fee.", "Pay the fee.", "Hello?":
        with pytest.raises(Exception, match="Busy"):
            say(text)
    say("Hello?")
    assert [item["content"] for item in chat.messages] == ["Pay the fee.", "Hello?"]
    assert json.dumps(chat.requests[1]).count("Pay the fee.") == 1
    assert roles(stored(memory)) == ["user", "user", "assistant"]


@pytest.mark.parametrize(("behavior", "turns"), [("run_llm_again", 1), ("stop_on_first_tool", 2)])
def test_a_bare_session_tells_a_retry_after_a_tool_from_a_second_turn(
    chat, memory, behavior, turns
):
    agent = agents.Agent("Guide", tools=[agents.function_tool(weather)], tool_use_behavior=behavior)
    for _ in range(2):
        chat.replies = [Call("weather", {"city": "Porto"}), REFUSAL]
        with pytest.raises(Exception, match="Busy") if turns == 1 else nullcontext():
            agents.Runner.run_sync(agent, "Weather?", session=LongthreadSession(memory))
    assert roles(stored(memory)).count("user") == turns
    retry = chat.requests[2 if turns == 1 else 1]["input"]
    assert json.dumps(retry).count("Weather?") == turns
    assert roles(retry) == ["user", "reasoning", "function_call", "function_call_output", "user"]


def test_a_runner_that_reads_a_bare_session_in_another_way_is_refused(chat, memory, monkeypatch):
    async def in_a_task(*given, read=session_persistence._session_get_items, **named):
        return await asyncio.create_task(read(*given, **named))

    monkeypatch.setattr(session_persistence, "_session_get_items", in_a_task)
    with pytest.raises(LongthreadError, match=r"run_config\(\)"):
        agents.Runner.run_sync(agents.Agent("Guide"), "Hello.", session=LongthreadSession(memory))
    assert chat.requests == []


def test_a_tools_output_is_remembered_once_a_filter_has_passed_it(chat, memory):
    session = LongthreadSession(memory)
    config = session.run_config(call_model_input_filter=lambda call: call.model_data)
    agent = agents.Agent("Guide", tools=[agents.function_tool(weather)])
    chat.replies = [Call("weather", {"city": city}) for city in ("Porto", "Faro")]
    with pytest.raises(agents.MaxTurnsExceeded):
        agents.Runner.run_sync(agent, "Weather?", session=session, run_config=config, max_turns=2)
    outputs = [item for item in memory.messages.list() if "output" in item.message]
    assert [item.remember for item in outputs] == [True, False]


def test_a_session_keeps_what_another_provider_needs_back(memory):
    about = {"id": "__fake_id__", "provider_data": {"model": "claude"}}
    thought = {"type": "reasoning", "summary": [], "encrypted_content": "signed", **about}
    session = LongthreadSession(memory)
    asyncio.run(session.add_items([user("Hi."), thought, assistant("Hello.")]))
    read = asyncio.run(session.get_items(session.session_settings.limit))
    assert (read[1]["encrypted_content"], read[1]["provider_data"]) == (
        "signed",
        {"model": "claude"},
    )
    assert "signed" not in json.dumps(memory.context(format="responses").messages)


def test_a_subclass_with_the_plain_calls_still_prompts_a_retry_once(chat, memory):
    class Own(LongthreadSession):
        async def get_items(self, limit=None):
            return await super().get_items(limit)

    chat.replies = [REFUSAL]
    with pytest.raises(Exception, match="Busy"):
        agents.Runner.run_sync(agents.Agent("Guide"), "Pay the fee.", session=Own(memory))
    agents.Runner.run_sync(agents.Agent("Guide"), "Pay the fee.", session=Own(memory))
    assert chat.prompt.count("Pay the fee.") == 1
