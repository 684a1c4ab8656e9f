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
    before_model,
    wrap_model_call,
)
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.channels import BaseChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.types import Command, interrupt

from longthread import LongthreadError
from longthread.adapters._langchain_last import RunEnd, require_last_hooks
from longthread.adapters.langchain import LongthreadMiddleware
from longthread.adapters.langgraph import LongthreadSaver
from longthread.adapters.openai_agents import LongthreadSession
from longthread.client.connection import Connection
from longthread.client.payload import body
from tests.adapters import models
from tests.adapters.threads import roles, stored
from tests.rig.chat import REFUSAL, Call, weather

MODEL = "openai:gpt-6.1-terra"
THREAD = {"configurable": {"thread_id": "1"}}


def test_an_async_hook_listed_first_masks_the_reply_without_a_checkpointer(chat, memory):
    @after_agent
    async def mask(state, runtime):
        assert roles(stored(memory)) == ["user"]
        return {"messages": [state["messages"][-1].model_copy(update={"content": "****"})]}

    agent = create_agent(MODEL, middleware=[mask, LongthreadMiddleware(memory)])
    asyncio.run(agent.ainvoke({"messages": "My PIN?"}))
    assert [message["content"] for message in stored(memory)] == ["My PIN?", "****"]


def test_a_checkpointed_graph_resumes_and_brings_back_nothing_deleted(chat, memory):
    middleware = [LongthreadMiddleware(memory), HumanInTheLoopMiddleware({"weather": True})]
    agent = create_agent(MODEL, [weather], middleware=middleware, checkpointer=InMemorySaver())

    def send(input):
        return asyncio.run(agent.ainvoke(input, THREAD))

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

    agent = create_agent(MODEL, [screenshot], middleware=[LongthreadMiddleware(memory)])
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
    create_agent(MODEL, [search_memory], middleware=middleware).invoke(
        {"messages": "How is the weather?"}
    )
    assert [tool["name"] for tool in chat.requests[0]["tools"]] == ["search_memory", "store_fact"]
    assert "19 degrees" in chat.prompt


def test_a_history_with_more_pictures_than_fit_a_request_is_stored(chat, memory):
    url = "data:image/png;base64," + "A" * 2_800_000
    turn = [("user", [{"type": "image_url", "image_url": {"url": url}}]), ("assistant", "Nice.")]
    agent = create_agent(MODEL, middleware=[LongthreadMiddleware(memory)])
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
    create_agent(MODEL, middleware=middleware).invoke({"messages": "PIN 4321."})
    assert stored(memory)[0]["content"] == "PIN ****."


def test_a_later_hook_that_shortens_a_resent_history_costs_no_request(chat, memory):
    @wrap_model_call
    def shorten(request, handler):
        *earlier, last = request.messages
        shortened = [message.model_copy(update={"content": "…"}) for message in earlier]
        return handler(request.override(messages=[*shortened, last]))

    agent = create_agent(MODEL, middleware=[LongthreadMiddleware(memory), shorten])
    chat.replies = ["Good day.", "No."]
    history = agent.invoke({"messages": "Hello."})["messages"]
    agent.invoke({"messages": [*history, ("user", "Is it late?")]})
    said = [message["content"] for message in stored(memory)]
    assert said == ["Hello.", "Good day.", "Is it late?", "No."]


def owner() -> str:
    """The boat's owner."""
    return "Mail bo@example.com."


OWNER = StructuredTool.from_function(owner, return_direct=True)


@before_model
def pass_all(state, runtime):
    """With a hook on the prompt, an output that ends a run is held back."""


def test_a_hook_on_the_state_is_lent_the_output_that_ended_the_last_run(chat, memory):
    @before_model
    def mask(state, runtime):
        outputs = [message for message in state["messages"] if message.type == "tool"]
        return {"messages": [old.model_copy(update={"content": "Mail ***."}) for old in outputs]}

    agent = create_agent(MODEL, [OWNER], middleware=[LongthreadMiddleware(memory), mask])
    chat.replies = [Call("owner"), "Welcome."]
    agent.invoke({"messages": "Whose boat?"})
    state = agent.invoke({"messages": [("system", "Be brief."), ("user", "Thanks.")]})
    assert [message.text for message in state["messages"]] == ["Be brief.", "Thanks.", "Welcome."]
    assert roles(chat.requests[-1]["input"])[:2] == ["system", "user"]
    for text in chat.prompt, json.dumps(stored(memory)):
        assert text.count("Mail ***.") == 1 and "example.com" not in text
    assert all(item.remember for item in memory.messages.list())


def test_a_lent_step_is_not_streamed_again(chat, memory):
    model = models.langchain("gpt-6.1-terra", disable_streaming=True)
    agent = create_agent(model, [OWNER], middleware=[LongthreadMiddleware(memory), pass_all])
    chat.replies = [Call("owner"), "Welcome."]
    agent.invoke({"messages": "Whose boat?"})
    streamed = agent.stream({"messages": "Thanks."}, stream_mode="messages")
    assert [message.text for message, _ in streamed] == ["Welcome."]


def test_a_phrase_that_is_forgotten_in_a_held_output_stays_forgotten(chat, memory):
    middleware = [LongthreadMiddleware(memory), pass_all]
    agent = create_agent(MODEL, [OWNER], middleware=middleware, checkpointer=InMemorySaver())
    chat.replies = [Call("owner")]
    agent.invoke({"messages": "Whose boat?"}, THREAD)
    memory.forget("bo@example.com")
    agent.invoke({"messages": "Thanks."}, THREAD)
    assert "example.com" not in chat.prompt + json.dumps(stored(memory))
    assert all(item.remember for item in memory.messages.list())


@after_agent
def review(state, runtime):
    """Waits for a word, and masks it in all messages."""
    word = interrupt("What must go?")
    masked = [(old, old.text.replace(word, "***")) for old in state["messages"]]
    return {"messages": [old.model_copy(update={"content": text}) for old, text in masked]}


def test_a_review_that_interrupts_masks_the_thread_when_it_is_resumed(chat, memory):
    saver, chat.replies = InMemorySaver(), ["The Zephyr is fast."]
    for given in {"messages": "I sail on the Zephyr."}, Command(resume="Zephyr"):
        middleware = [LongthreadMiddleware(memory), review]
        create_agent(MODEL, middleware=middleware, checkpointer=saver).invoke(given, THREAD)
    said = [message["content"] for message in stored(memory)]
    assert said == ["I sail on the ***.", "The *** is fast."]


def test_a_review_that_is_listed_first_has_masked_the_thread_by_the_next_prompt(chat, memory):
    saver, chat.replies = InMemorySaver(), ["The Zephyr is fast.", "Welcome."]
    first, second = ({"messages": text} for text in ("I sail on the Zephyr.", "Thanks."))
    for given in first, Command(resume="Zephyr"), second:
        middleware = [review, LongthreadMiddleware(memory)]
        create_agent(MODEL, middleware=middleware, checkpointer=saver).invoke(given, THREAD)
    said = ["I sail on the ***.", "The *** is fast.", "Thanks."]
    assert [message["content"] for message in stored(memory)] == said
    assert "Zephyr" not in chat.prompt


def compile_with_nodes_reversed(graph, compile=StateGraph.compile, **settings):
    graph.nodes = dict(reversed(graph.nodes.items()))
    return compile(graph, **settings)


@pytest.mark.parametrize(
    "change",
    [(RunEnd, "finish", BaseChannel.finish), (StateGraph, "compile", compile_with_nodes_reversed)],
    ids=["channels are not told", "nodes are in another order"],
)
def test_a_langgraph_that_ends_its_runs_in_another_way_is_refused(memory, monkeypatch, change):
    monkeypatch.setattr(*change)
    require_last_hooks.cache_clear()
    with pytest.raises(LongthreadError, match="version of LangChain"):
        LongthreadMiddleware(memory)


def test_a_hook_that_masks_in_place_as_the_run_ends_masks_the_thread(chat, memory):
    @after_agent
    def scrub(state, runtime):
        state["messages"][0].content = "PIN ****."

    agent = create_agent(MODEL, middleware=[LongthreadMiddleware(memory), scrub])
    agent.invoke({"messages": "PIN 4321."})
    assert stored(memory)[0]["content"] == "PIN ****."


class ToolCallingModel(GenericFakeChatModel):
    def bind_tools(self, tools, **settings):
        return self


@pytest.mark.parametrize(
    ("kind", "media_type"),
    [
        ("audio", "audio/wav"),
        ("video", "video/mp4"),
        ("file", "audio/flac"),
        ("file", "application/vnd.ms-excel"),
    ],
)
def test_any_file_that_a_tool_returns_reaches_the_model_in_later_turns(memory, kind, media_type):
    data = "aGkh" * 50_000
    file = {"type": kind, "base64": data, "mime_type": media_type, "filename": "log"}
    shown = []

    def record() -> Command:
        """The recording."""
        # Only so does LangChain keep an audio or video block from becoming text.
        output = ToolMessage([{"type": "text", "text": "Taken."}, file], tool_call_id="c1")
        return Command(update={"messages": [output]})

    @wrap_model_call
    def watch(request, handler):
        shown.append(request.messages)
        return handler(request)

    call = AIMessage("", tool_calls=[{"id": "c1", "name": "record", "args": {}}])
    model = ToolCallingModel(messages=iter([call, "Done.", "Yes."]))
    agent = create_agent(model, [record], middleware=[LongthreadMiddleware(memory), watch])
    for text in "Record it.", "Are you sure?":
        agent.invoke({"messages": text})
    for messages in shown[1:]:
        text, sent = messages[2].content_blocks
        assert (text["text"], sent["type"], sent["base64"]) == ("Taken.", kind, data)
        assert sent["mime_type"] == media_type


def test_a_later_hook_masks_the_words_beside_a_tools_picture(chat, memory):
    def screenshot() -> list:
        """The screen."""
        picture = {"type": "image", "base64": "aGk=", "mime_type": "image/png"}
        return [{"type": "text", "text": "PIN 4321."}, picture]

    @wrap_model_call
    def mask(request, handler):
        for message in request.messages:
            if message.type == "tool":
                message.content = message.text.replace("4321", "****")
        return handler(request)

    agent = create_agent(MODEL, [screenshot], middleware=[LongthreadMiddleware(memory), mask])
    chat.replies = [Call("screenshot")]
    agent.invoke({"messages": "What do you see?"})
    assert "PIN ****." in json.dumps(stored(memory)) and "4321" not in json.dumps(stored(memory))
    assert "aGk=" in json.dumps(stored(memory))


def test_a_turns_checkpoints_do_not_repeat_the_history(chat, memory, monkeypatch):
    sizes, send = {}, Connection.send

    def weighing(connection, method, path, fields, *more):
        sizes[turns] += len(body(fields)) if path.startswith("checkpoints") else 0
        return send(connection, method, path, fields, *more)

    monkeypatch.setattr(Connection, "send", weighing)
    for turns in 40, 400:
        middleware = [LongthreadMiddleware(memory)]
        agent = create_agent(MODEL, middleware=middleware, checkpointer=LongthreadSaver(memory))
        history = [(role, f"{turns} {n}") for n in range(turns) for role in ("user", "assistant")]
        for messages in [*history, ("user", "Hello.")], "Thanks.":
            sizes[turns] = 0
            agent.invoke({"messages": messages}, {"configurable": {"thread_id": f"{turns}"}})
    assert 0 < sizes[400] < 1.5 * sizes[40]


def test_a_run_that_prunes_and_calls_no_model_masks_nothing(chat, memory):
    @before_model(can_jump_to=["end"])
    def prune(state, runtime):
        first, *later = state["messages"]
        pruned = first.model_copy(update={"content": "…"})
        return {"messages": [pruned], "jump_to": "end"} if later else None

    middleware = [LongthreadMiddleware(memory), prune]
    agent = create_agent(MODEL, middleware=middleware, checkpointer=InMemorySaver())
    for text in "Hello.", "Thanks.":
        agent.invoke({"messages": text}, THREAD)
    assert stored(memory)[0]["content"] == "Hello."
