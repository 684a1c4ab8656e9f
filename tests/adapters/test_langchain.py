"""What is particular to LangChain: checkpoints, other middleware, and files."""

import asyncio
import json

import pytest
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

from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.openai_agents import LongthreadSession
from tests.adapters import models
from tests.adapters.threads import roles, stored
from tests.rig.chat import REFUSAL, Call, weather


def test_an_async_hook_listed_first_masks_the_reply_without_a_checkpointer(chat, memory):
    @after_agent
    async def mask(state, runtime):
        assert roles(stored(memory)) == ["user"]
        return {"messages": [state["messages"][-1].model_copy(update={"content": "****"})]}

    agent = create_agent("openai:gpt-6.1-terra", middleware=[mask, LongthreadMiddleware(memory)])
    asyncio.run(agent.ainvoke({"messages": "My PIN?"}))
    assert [message["content"] for message in stored(memory)] == ["My PIN?", "****"]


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
