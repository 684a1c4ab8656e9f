"""What is particular to Pydantic AI: saved histories, streams, retries and files."""

import asyncio
import json

import pydantic_ai
import pytest
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.function import FunctionModel

from longthread.adapters.pydantic_ai import LongthreadCapability
from tests.adapters.test_frameworks import with_langchain
from tests.adapters.threads import roles, stored
from tests.rig.chat import Call, weather

PNG = b"\x89PNG\r\n\x1a\n"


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


def test_a_history_processor_is_lent_the_output_that_ended_the_last_run(chat, memory):
    async def owner(ctx: pydantic_ai.RunContext) -> str:
        """The boat's owner."""
        await ctx.submit_output("done", {"response": 1})
        return "Mail bo@example.com."

    def mask(messages):
        text = ModelMessagesTypeAdapter.dump_json(messages).replace(b"bo@example.com", b"***")
        return ModelMessagesTypeAdapter.validate_json(text)

    agent = pydantic_ai.Agent(
        "openai:gpt-6.1-terra",
        system_prompt="Speak French.",
        tools=[owner],
        output_type=[str, pydantic_ai.ToolOutput(int, name="done")],
        capabilities=[ProcessHistory(mask), LongthreadCapability(memory)],
    )
    chat.replies = [Call("owner"), "Welcome."]
    agent.run_sync("Whose boat?")
    result = agent.run_sync("Thanks.")
    assert len(result.all_messages()) == len(result.new_messages()) == 2
    assert roles(chat.requests[-1]["input"])[:2] == ["system", "user"]
    for text in chat.prompt, json.dumps(stored(memory)):
        assert text.count("Mail ***") == text.count("Whose boat?") == 1
    assert all(item.remember for item in memory.messages.list())


def test_a_structured_answer_is_not_held_back(chat, memory):
    capabilities = [LongthreadCapability(memory), ProcessHistory(lambda messages: messages)]
    agent = pydantic_ai.Agent("openai:gpt-6.1-terra", output_type=int, capabilities=capabilities)
    chat.replies = [Call("final_result", {"response": 7})]
    agent.run_sync("How many?")
    assert [item.remember for item in memory.messages.list()] == [True] * 3


@pytest.mark.parametrize("media_type", ["audio/wav", "video/mp4", "application/vnd.ms-excel"])
def test_any_file_that_a_tool_returns_reaches_the_model_in_later_turns(chat, memory, media_type):
    file, shown = pydantic_ai.BinaryContent(b"hi", media_type=media_type), []
    replies = [pydantic_ai.ToolCallPart("record"), *map(pydantic_ai.TextPart, ["Done.", "Yes."])]

    def record() -> list:
        """The recording."""
        return ["Taken.", file]

    def answer(messages, _):
        shown.append(messages)
        return pydantic_ai.ModelResponse([replies.pop(0)])

    capabilities = [LongthreadCapability(memory)]
    agent = pydantic_ai.Agent(FunctionModel(answer), tools=[record], capabilities=capabilities)
    for text in "Record it.", "Are you sure?":
        agent.run_sync(text)
    assert [messages[2].parts[0].content for messages in shown[1:]] == [record()] * 2

    # Another framework's model may take no such file.
    with_langchain(memory, "And now?")
    assert "Taken." in chat.prompt and "aGk=" not in chat.prompt


@pytest.mark.parametrize("format", ["chat", None])
@pytest.mark.parametrize("media_type", ["audio/wav", "video/mp4", "application/vnd.ms-excel"])
def test_a_direct_caller_gets_only_text_in_a_tools_message(memory, media_type, format):
    replies = [pydantic_ai.ToolCallPart("record"), pydantic_ai.TextPart("Done.")]

    def record() -> list:
        """The recording."""
        return ["Taken.", pydantic_ai.BinaryContent(b"hi", media_type=media_type)]

    model = FunctionModel(lambda *_: pydantic_ai.ModelResponse([replies.pop(0)]))
    capabilities = [LongthreadCapability(memory)]
    pydantic_ai.Agent(model, tools=[record], capabilities=capabilities).run_sync("Record it.")
    _, _, result, *rest = memory.context("Are you sure?", format=format).messages
    assert result.keys() == {"role", "tool_call_id", "content"}
    assert result["content"].startswith("Taken.\n[")
    # A user's message has a place for audio, and none for the others.
    assert ("aGk=" in json.dumps(rest)) == (media_type == "audio/wav")
