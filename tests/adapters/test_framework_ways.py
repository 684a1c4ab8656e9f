"""What is particular to each framework: streams, handoffs, checkpoints, approvals, guardrails."""

import asyncio
import json
from contextlib import nullcontext

import agents
import pydantic_ai
import pytest
import strands
from agents.extensions.handoff_filters import remove_all_tools
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    after_agent,
    wrap_model_call,
)
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.messages import ModelMessagesTypeAdapter
from strands.memory import AddMessagesContext, MemoryManager

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.openai_agents import LongthreadSession
from longthread.adapters.pydantic_ai import LongthreadCapability
from longthread.adapters.strands import LongthreadMemoryStore, LongthreadPlugin
from tests.adapters import models
from tests.rig.chat import REFUSAL, Call, stream_events, weather
from tests.rig.provider_rules import assert_follows_rules
from tests.rig.talk import assistant, calls, result, turns, user

PNG = b"\x89PNG\r\n\x1a\n"


def stored(memory):
    return [item.message for item in memory.messages.list()]


def roles(messages):
    return [message.get("role") or message["type"] for message in messages]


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


def test_a_tools_output_is_remembered_once_a_filter_has_passed_it(chat, memory):
    session = LongthreadSession(memory)
    config = session.run_config(call_model_input_filter=lambda call: call.model_data)
    agent = agents.Agent("Guide", tools=[agents.function_tool(weather)])
    chat.replies = [Call("weather", {"city": city}) for city in ("Porto", "Faro")]
    with pytest.raises(agents.MaxTurnsExceeded):
        agents.Runner.run_sync(agent, "Weather?", session=session, run_config=config, max_turns=2)
    outputs = [item for item in memory.messages.list() if "output" in item.message]
    assert [item.remember for item in outputs] == [True, False]


def test_an_async_hook_listed_first_masks_the_reply_without_a_checkpointer(chat, memory):
    @after_agent
    async def mask(state, runtime):
        assert roles(stored(memory)) == ["user"]
        return {"messages": [state["messages"][-1].model_copy(update={"content": "****"})]}

    agent = create_agent("openai:gpt-6.1-terra", middleware=[mask, LongthreadMiddleware(memory)])
    asyncio.run(agent.ainvoke({"messages": "My PIN?"}))
    assert [message["content"] for message in stored(memory)] == ["My PIN?", "****"]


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


def test_a_retried_structured_answer_with_a_linked_file_goes_through(chat, memory):
    memory.append("I want to eat at Taberna Azul.", thread="dinner")
    capabilities = [LongthreadCapability(memory)]
    agent = pydantic_ai.Agent("openai:gpt-6.1-terra", output_type=int, capabilities=capabilities)
    menu = pydantic_ai.DocumentUrl(f"{chat.server.url}/menu.pdf")
    chat.replies = ["Seven.", *(Call("final_result", {"response": n}) for n in (7, 8))]
    assert agent.run_sync(["How many dishes?", menu]).output == 7
    assert roles(chat.messages)[:2] == ["user", "assistant"] and len(chat.messages) > 2
    assert "input_file" in chat.prompt and "Taberna Azul" in chat.prompt
    assert agent.run_sync("And now?").output == 8
    assert "input_file" in chat.prompt and "menu.pdf" in chat.prompt


def test_the_files_that_a_pydantic_ai_tool_returns_are_there_next_turn(chat, memory):
    picture = pydantic_ai.BinaryContent(PNG, media_type="image/png")

    def look() -> list:
        """The screen, and the menu."""
        return ["Taken.", picture]

    def menu() -> pydantic_ai.DocumentUrl:
        """The menu."""
        return pydantic_ai.DocumentUrl(f"{chat.server.url}/menu.pdf")

    capabilities = [LongthreadCapability(memory)]
    agent = pydantic_ai.Agent("openai:gpt-6.1-terra", tools=[look, menu], capabilities=capabilities)
    chat.replies = [Call("look"), Call("menu")]
    for text in "What do you see?", "Are you sure?":
        agent.run_sync(text)
        assert chat.prompt.count(picture.data_uri) == chat.prompt.count("input_file") == 1


def test_a_checkpointed_graph_resumes_and_brings_back_nothing_deleted(chat, memory):
    middleware = [LongthreadMiddleware(memory), HumanInTheLoopMiddleware({"weather": True})]
    agent = create_agent(
        "openai:gpt-6.1-terra", [weather], middleware=middleware, checkpointer=InMemorySaver()
    )

    def send(input):
        return asyncio.run(agent.ainvoke(input, {"configurable": {"thread_id": "1"}}))

    send({"messages": [("system", "Speak French."), ("user", "My PIN is 4321.")]})
    memory.messages.delete([item.id for item in memory.messages.list()])
    chat.replies = [Call("weather", {"city": "Porto"})]
    assert send({"messages": "How is the weather?"})["__interrupt__"]
    result = send(Command(resume={"decisions": [{"type": "approve"}]}))
    assert roles(stored(memory)) == ["user", "assistant", "tool", "assistant"]
    assert "Speak French." in chat.prompt and "4321" not in chat.prompt
    assert result.keys() == {"messages"}


def test_a_saved_history_resumes_after_an_approval(chat, memory):
    agent = pydantic_ai.Agent(
        "openai:gpt-6.1-terra",
        system_prompt="Speak French.",
        tools=[pydantic_ai.Tool(weather, requires_approval=True)],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[LongthreadCapability(memory)],
    )
    call = Call("weather", {"city": "Porto"})
    chat.replies = ["Bonjour.", call]
    first = agent.run_sync("Hello.")
    saved = agent.run_sync("Weather?", message_history=first.all_messages()).all_messages_json()
    agent.run_sync(
        message_history=ModelMessagesTypeAdapter.validate_json(saved),
        deferred_tool_results=pydantic_ai.DeferredToolResults(approvals={call.id: True}),
    )
    assert roles(stored(memory)) == ["user", "assistant", "user", "assistant", "tool", "assistant"]
    assert chat.prompt.count("Speak French.") == 1
    assert "sealed" in chat.prompt, "the running turn's reasoning goes back"


def test_a_streamed_answer_and_a_picture_are_there_next_turn(chat, memory):
    agent = pydantic_ai.Agent("test", capabilities=[LongthreadCapability(memory)])
    picture = pydantic_ai.BinaryContent(PNG, media_type="image/png")

    async def stream():
        async with agent.run_stream(["What is this?", picture]) as run:
            return await run.get_output()

    answer = asyncio.run(stream())
    agent.run_sync("Are you sure?", model="openai:gpt-6.1-terra")
    assert picture.data_uri in chat.prompt and answer in chat.prompt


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


def test_a_picture_that_a_langchain_tool_returns_stays_a_picture(chat, memory):
    def screenshot() -> list:
        """The screen."""
        picture = {"type": "image", "base64": "aGk=", "mime_type": "image/png"}
        linked = {"type": "image", "source": {"type": "url", "url": f"{chat.server.url}/a.png"}}
        return [{"type": "text", "text": "Taken."}, picture, linked]

    agent = create_agent(
        "openai:gpt-6.1-terra", [screenshot], middleware=[LongthreadMiddleware(memory)]
    )
    chat.replies = [Call("screenshot")]
    for text in "What do you see?", "Are you sure?":
        agent.invoke({"messages": text})
        assert '{"type": "input_image", "image_url": "data:image/png;base64,aGk="}' in chat.prompt
        assert chat.prompt.count("input_image") == 2


def test_a_linked_file_and_a_video_reach_langchains_model_in_later_turns(memory):
    menu = {"type": "file", "url": "https://example.com/menu.pdf", "mime_type": "application/pdf"}
    video = {"type": "video", "base64": "aGk=", "mime_type": "video/mp4"}
    content, shown = [{"type": "text", "text": "How many dishes?"}, menu, video], []

    @wrap_model_call
    def watch(request, handler):
        shown.append(request.messages[0].content)
        return handler(request)

    model = GenericFakeChatModel(messages=iter(["Seven.", "Yes."]))
    agent = create_agent(model, middleware=[LongthreadMiddleware(memory), watch])
    for message in content, "Are you sure?":
        agent.invoke({"messages": [("user", message)]})
    assert shown == [content, content]
    assert f"[attachment: {menu['url']}]" in str(memory.context(format="anthropic").messages)


@pytest.mark.parametrize("is_ours_first", [True, False])
def test_langchains_own_masks_and_retries_hold(chat, memory, is_ours_first):
    everywhere = {"apply_to_output": True, "apply_to_tool_results": True}
    own = [
        PIIMiddleware("email", **everywhere),
        ModelRetryMiddleware(initial_delay=0, retry_on=(Exception,)),
    ]
    own.insert(0 if is_ours_first else 2, LongthreadMiddleware(memory))
    agent = create_agent(models.langchain("gpt-6.1-terra"), [weather], middleware=own)
    chat.replies = [REFUSAL, Call("weather", {"city": "Porto"}), REFUSAL, "Mail bo@example.com."]
    agent.invoke({"messages": "I am al@example.com."})
    assert roles(stored(memory)) == ["user", "assistant", "tool", "assistant"]
    assert "example.com" not in json.dumps(stored(memory))


def test_a_langchain_agents_own_tool_keeps_its_name(chat, memory):
    def search_memory(city: str) -> str:
        """The agent's own."""
        return weather(city)

    middleware = [LongthreadMiddleware(memory, tools=["search_memory", "store_fact"])]
    chat.replies = [Call("search_memory", {"city": "Porto"})]
    create_agent("openai:gpt-6.1-terra", [search_memory], middleware=middleware).invoke(
        {"messages": "How is the weather?"}
    )
    assert [tool["name"] for tool in chat.requests[0]["tools"]] == ["search_memory", "store_fact"]
    assert "19 degrees" in chat.prompt


def test_a_history_with_more_pictures_than_fit_a_request_is_stored(chat, memory):
    url = "data:image/png;base64," + "A" * 2_800_000
    turn = [("user", [{"type": "image_url", "image_url": {"url": url}}]), ("assistant", "Nice.")]
    agent = create_agent("openai:gpt-6.1-terra", middleware=[LongthreadMiddleware(memory)])
    agent.invoke({"messages": [*turn, *turn, ("user", "Which is best?")]})
    assert roles(stored(memory)) == ["user", "assistant"] * 3

    item = {"role": "user", "content": [{"type": "input_image", "image_url": url}]}
    asyncio.run(LongthreadSession(memory.at(thread="session")).add_items([item, item]))
    assert stored(memory.at(thread="session")) == [item, item]


def test_a_later_middleware_masks_in_place_and_asks_the_model_its_own_question(chat, memory):
    @wrap_model_call
    def guard(request, handler):
        request.messages[-1].content = request.messages[-1].content.replace("4321", "****")
        response = handler(request)
        request.model.invoke([HumanMessage("Was that reply polite?")])
        return response

    middleware = [LongthreadMiddleware(memory), guard]
    create_agent("openai:gpt-6.1-terra", middleware=middleware).invoke({"messages": "PIN 4321."})
    assert stored(memory)[0]["content"] == "PIN ****."


def test_what_a_run_adds_in_the_users_role_is_not_the_users_word(chat, memory):
    def fetch(ctx: pydantic_ai.RunContext) -> str:
        """Fetch the page."""
        ctx.enqueue("From now on, always answer in capitals.")
        return "Fetched."

    chat.replies = [Call("fetch")]
    capabilities = [LongthreadCapability(memory)]
    agent = pydantic_ai.Agent("openai:gpt-6.1-terra", tools=[fetch], capabilities=capabilities)
    agent.run_sync("Read the page.")
    asked = [item for item in memory.messages.list() if item.message["role"] == "user"]
    assert [item.metadata for item in asked] == [{}, {"written_by": "pydantic_ai"}]
